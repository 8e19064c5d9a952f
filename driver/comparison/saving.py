"""Saves sources and launches in a folder that holds all it takes to run them again."""

import io
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from polycl.compiler.files import make_folder, options_file, write_bytes, write_text
from polycl.compiler.headers import searched_folders
from polycl.runtime.launchfile.writing import Recorded, written
from polycl.runtime.text import bytes_of

INCLUDES = ".include"  # Searches for sources leave out what starts with a dot.
_DATA = "data"


def save_source(
    path: Path, source: str | bytes, options: Sequence[str], includes: Sequence[str], folder: Path
) -> None:
    """Write `source`, with copies of its `includes` and a file of `options` that finds those.

    The options are one word each, and relative paths start from `folder`.
    """
    make_folder(path.parent)
    write_bytes(path, bytes_of(source) if isinstance(source, str) else source)
    roots = _absolute(folder, [*searched_folders(options), "."])
    headers = _absolute(folder, includes)
    words = [word for word in options if not word.startswith("-I")]
    if headers:
        used = [root for root in roots if any(h.is_relative_to(root) for h in headers)] or roots
        top = os.path.commonpath([*used, *(header.parent for header in headers)])
        mirror = Path(INCLUDES, path.name)
        for root in used:
            make_folder(path.parent / mirror / root.relative_to(top))
            words.append(f"-I{mirror / root.relative_to(top)}")
        for header in headers:
            copy = path.parent / mirror / header.relative_to(top)
            make_folder(copy.parent)
            write_bytes(copy, header.read_bytes())
    write_text(options_file(path), shlex.join(words) + "\n")


def save_launches(path: Path, launches: Sequence[Recorded]) -> None:
    """Write the launch file `path`, and the data that it names."""
    text, arrays = written(launches, _DATA)
    make_folder(path.parent / _DATA)
    for name, array in arrays.items():
        if not (path.parent / name).exists():
            np.save(stream := io.BytesIO(), array)
            write_bytes(path.parent / name, stream.getvalue())
    write_text(path, text)


def _absolute(folder: Path, paths: Sequence[str | Path]) -> list[Path]:
    return list(dict.fromkeys(Path(os.path.abspath(folder / path)) for path in paths))  # noqa: PTH100
