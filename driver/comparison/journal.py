"""Keeps what a run has done so far, so that the same command can go on after an interruption."""

import os
import pickle
import shutil
import time
from contextlib import suppress
from typing import TypeVar

from polycl.cache.fingerprints import digest_of_settings
from polycl.runtime.user_cache import private_folder, read_private, write_private

_Entry = TypeVar("_Entry")
_RUNS = "runs"
_KEPT_SECONDS = 7 * 24 * 3600


class Journal:
    """The entries of the run that `identity` describes. Losing them only costs time.

    A key holds all that decides its entry, polycl's own code included. Unpickling runs code, so
    an entry that another user could have written is never read.
    """

    def __init__(self, identity: object) -> None:
        self._name = digest_of_settings(identity)
        with suppress(OSError), private_folder(_RUNS) as runs:
            for run in list(os.scandir(runs)):
                if run.stat(follow_symlinks=False).st_mtime < time.time() - _KEPT_SECONDS:
                    shutil.rmtree(run.name, ignore_errors=True, dir_fd=runs)

    def get(self, key: str, kind: type[_Entry]) -> _Entry | None:
        # Unpickling a damaged file can raise anything.
        with suppress(Exception), private_folder(_RUNS, self._name) as folder:
            if isinstance(entry := pickle.loads(read_private(folder, key)), kind):
                return entry
        return None

    def put(self, key: str, entry: object) -> None:
        with suppress(OSError), private_folder(_RUNS, self._name) as folder:
            write_private(folder, key, pickle.dumps(entry))

    def clear(self) -> None:
        with suppress(OSError), private_folder(_RUNS) as runs:
            shutil.rmtree(self._name, dir_fd=runs)
