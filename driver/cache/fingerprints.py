"""Tells whether compiling again would give the same output, without compiling."""

import hashlib
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from importlib import util
from pathlib import Path
from typing import TypeAlias

from polycl.compiler.headers import searched_folders
from polycl.compiler.settings import Settings

Digests: TypeAlias = dict[str, str | None]
"""Files' digests by path; None where there is no file."""

_PACKAGES = ("ir", "frontend", "polyhedral", "cbackend", "llvmir", "binary", "runtime")
_LIBRARIES = ("islpy", "libclang")
PROBE = "__has_include"
"""Which files this asks after is not known, so a source that uses it is always compiled."""


class Inputs:
    """The files that compilations read. It reads each file once.

    Make it before they start, or say when they `started`, in nanoseconds since the epoch.
    """

    def __init__(self, started: int | None = None) -> None:
        self._started = started or time.time_ns()
        self._digests: Digests = {}
        self._asks_for_files: set[str] = set()

    def are_current(self, digests: Digests) -> bool:
        return all(self._digest(path) == digest for path, digest in digests.items())

    def of(
        self,
        filename: str,
        includes: Sequence[str],
        settings: Settings,
        *,
        others: Iterable[str] = (),
        folder: Path = Path(),
    ) -> Digests | None:
        """The files that decided what the source called `filename` compiled to, with `others`.

        None if they cannot be known, or changed meanwhile. Relative paths start from `folder`. The
        source's own text is not among them, and must not use `PROBE`.
        """
        read = [str(folder / path) for path in includes]
        rest = (*others, *_shadowing_paths(filename, includes, settings))
        digests = {path: self._digest(path) for path in (*read, *(str(folder / p) for p in rest))}
        texts = (*settings.options, *(text for _, text in settings.preludes))
        if any(PROBE in text for text in texts) or not self._asks_for_files.isdisjoint(digests):
            return None
        seen = (path for path, digest in digests.items() if digest or path in read)
        return digests if all(map(self._is_settled, seen)) else None

    def _digest(self, path: str) -> str | None:
        if path not in self._digests:
            contents = _contents(Path(path))
            self._digests[path] = _digest(contents)
            if contents and PROBE.encode() in contents:
                self._asks_for_files.add(path)
        return self._digests[path]

    def _is_settled(self, path: str) -> bool:
        """A file that changed during the run may not be what the compiler read."""
        return os.path.isfile(path) and Path(path).stat().st_ctime_ns <= self._started


def _shadowing_paths(filename: str, includes: Sequence[str], settings: Settings) -> list[str]:
    """Where else a header of the same name could appear, and then be found first."""
    includers = (filename, *includes, *(name for name, _ in settings.preludes))
    folders = {Path(), *(Path(path).parent for path in includers)}
    folders |= {*searched_folders(settings.options)}
    spellings = {
        path.relative_to(folder)
        for path in map(Path, includes)
        for folder in folders
        if path.is_relative_to(folder)
    }
    return sorted({str(folder / name) for folder in folders for name in spellings})


def digest_of_file(path: Path) -> str | None:
    return _digest(_contents(path))


def digest_of_settings(settings: object) -> str:
    """Of anything with a faithful `repr`, together with this polycl."""
    return hashlib.sha256(ascii((settings, _digest_of_code())).encode()).hexdigest()


@cache
def _digest_of_code() -> str:
    """The code itself is hashed, since in a checkout it changes while the version does not."""
    from importlib import metadata  # Slow to import, and a program may start meanwhile.

    digest = hashlib.sha256(ascii([*map(metadata.version, _LIBRARIES)]).encode())
    specs = filter(None, map(util.find_spec, ("polycl", *(f"polycl.{p}" for p in _PACKAGES))))
    folders = [folder for spec in specs for folder in spec.submodule_search_locations or ()]
    walks = (entry for folder in folders for entry in os.walk(folder))
    for path in sorted({f"{at}/{n}" for at, _, names in walks for n in names if n.endswith(".py")}):
        digest.update(Path(path).read_bytes())
    return digest.hexdigest()


def _contents(path: Path) -> bytes | None:
    with suppress(OSError):
        if path.is_file():
            return path.read_bytes()
    return None


def _digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()
