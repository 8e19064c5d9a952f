"""Keeps what a run has done so far, so that the same command can go on after an interruption."""

import pickle
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path

from polycl.files import write_bytes
from polycl.fingerprints import digest_of_settings
from polycl.ir.diagnostics import InputError

_Entry = TypeVar("_Entry")
_KEPT_SECONDS = 7 * 24 * 3600


class Journal:
    """The entries of the run that `identity` describes. Losing them only costs time.

    A key holds all that decides its entry, polycl's own code included.
    """

    def __init__(self, identity: object) -> None:
        runs = user_cache_path("polycl") / "runs"
        self._folder = runs / digest_of_settings(identity)
        with suppress(OSError):
            for folder in runs.iterdir():
                if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    shutil.rmtree(folder)

    def get(self, key: str, kind: type[_Entry]) -> _Entry | None:
        with suppress(Exception):  # Unpickling a damaged file can raise anything.
            if isinstance(entry := pickle.loads(self._path(key).read_bytes()), kind):
                return entry
        return None

    def put(self, key: str, entry: object) -> None:
        with suppress(OSError, InputError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_bytes(self._path(key), pickle.dumps(entry))

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, key: str) -> Path:
        return self._folder / key
