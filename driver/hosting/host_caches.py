"""Hosts that keep binaries between runs, and so never show the runtime their source again.

A binary that the layer saw being saved is mapped back to its source. For those that were saved
earlier, the two commonest libraries can be made to build once more.
"""

import hashlib
import os
import re
from dataclasses import replace
from pathlib import Path

from platformdirs import user_cache_path

from polycl.building.source import Source
from polycl.runtime.user_cache import Store

UNKNOWN_BINARY = (
    "its program is a binary that was saved without polycl. pyopencl and OpenCV will rebuild "
    "theirs in the next run; for other programs, clear their kernel cache once"
)
TURNED_OFF = {"PYOPENCL_NO_CACHE": "1", "OPENCV_OPENCL_CACHE_ENABLE": "0"}
"""The environment for a run that must see every source, and may be slow."""

_SOURCES = Store("sources", most_bytes=256 << 20)
_GENERATION = "generation"
_OWN_OPTION = re.compile(r" ?-DPOLYCL_CACHE_\w+")
_PYOPENCL_SUFFIX = re.compile(r"\n\n__constant int pyopencl_defeat_cache_\w+ = 0;\Z")


def remember(binaries: list[bytes], source: Source, built_at: int) -> None:
    entry = [source.text, source.options, str(source.folder), built_at]
    _SOURCES.save_all({_key(binary): entry for binary in binaries if binary})


def recall(binaries: list[bytes]) -> tuple[Source, int] | None:
    """The source that all of `binaries` were built from, and when that was."""
    first, *others = (_SOURCES.load(_key(binary)) for binary in binaries)
    if first is None or any(other != first for other in others):
        return None
    text, options, folder, built_at = first
    return Source(text, options, Path(folder)), built_at


def start_afresh() -> None:
    """From the next run on, give the libraries caches that the layer sees being filled."""
    if _SOURCES.load(_GENERATION) is None:
        _SOURCES.save(_GENERATION, os.urandom(4).hex())


def environment() -> dict[str, str]:
    """pyopencl's cache cannot be moved, but the options are part of its keys."""
    if (generation := _SOURCES.load(_GENERATION)) is None:
        return {}
    options = _OWN_OPTION.sub("", os.environ.get("PYOPENCL_BUILD_OPTIONS", ""))
    return {
        "PYOPENCL_BUILD_OPTIONS": f"{options} -DPOLYCL_CACHE_{generation}",
        "OPENCV_OPENCL_CACHE_DIR": str(user_cache_path("polycl") / "opencv" / generation),
    }


def as_written(source: Source) -> Source:
    """Without what was added only to miss a cache."""
    text, options = _PYOPENCL_SUFFIX.sub("", source.text), _OWN_OPTION.sub("", source.options)
    return replace(source, text=text, options=options)


def _key(binary: bytes) -> str:
    return hashlib.sha256(binary).hexdigest()
