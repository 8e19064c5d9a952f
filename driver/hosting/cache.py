"""Optimised sources on disk. Losing them, or having nowhere to keep them, only costs time."""

import hashlib
import json
import os
from contextlib import suppress
from typing import Any

from polycl.runtime.user_cache import private_folder, read_private, write_private

MOST_BYTES = 256 << 20

_DIGEST_BYTES = hashlib.sha256().digest_size
_BLOCK_BYTES = 4096


def load(key: str) -> Any:
    """What was stored, or None. A file starts with a digest, which shows damage or renaming."""
    with suppress(OSError, ValueError), private_folder("builds") as folder:
        data = read_private(folder, key)
        if _digest(key, data[_DIGEST_BYTES:]) == data[:_DIGEST_BYTES]:
            with suppress(OSError):
                os.utime(key, dir_fd=folder)
            return json.loads(data[_DIGEST_BYTES:])
    return None


def store(key: str, value: object) -> None:
    data = json.dumps(value).encode()
    with suppress(OSError), private_folder("builds") as folder:
        try:
            write_private(folder, key, _digest(key, data) + data)
        finally:
            _trim(folder)


def _digest(key: str, data: bytes) -> bytes:
    return hashlib.sha256(key.encode() + data).digest()


def _trim(folder: int) -> None:
    """The entries that were used longest ago go first, and so do abandoned drafts."""
    files = [(entry.stat(follow_symlinks=False), entry.name) for entry in os.scandir(folder)]
    total = 0
    for status, name in sorted(files, key=lambda file: -file[0].st_mtime_ns):
        total += max(status.st_size, _BLOCK_BYTES)
        if total > MOST_BYTES:
            with suppress(FileNotFoundError):
                os.unlink(name, dir_fd=folder)
