"""Keeps what a run has done so far, so that the same command can go on after an interruption."""

import pickle
from contextlib import suppress
from typing import TypeVar

from polycl.cache.fingerprints import digest_of_settings
from polycl.runtime.user_cache import Store

_Entry = TypeVar("_Entry")
_RUNS = "runs"
_KEPT_SECONDS = 7 * 24 * 3600


class Journal(Store):
    """The entries of the run that `identity` describes.

    A key holds all that decides its entry, polycl's own code included. Unpickling runs code, so
    an entry that another user could have written is never read.
    """

    def __init__(self, identity: object) -> None:
        super().__init__(_RUNS, digest_of_settings(identity))
        Store(_RUNS).expire(_KEPT_SECONDS)

    def get(self, key: str, kind: type[_Entry]) -> _Entry | None:
        with suppress(Exception):  # Unpickling can raise anything.
            if isinstance(entry := self.load(key), kind):
                return entry
        return None

    def _encode(self, value: object) -> bytes:
        return pickle.dumps(value)

    def _decode(self, data: bytes) -> object:
        return pickle.loads(data)
