"""Optimised sources on disk. Losing them, or having nowhere to keep them, only costs time."""

import hashlib
import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

MOST_BYTES = 256 << 20

_DIGEST_BYTES = hashlib.sha256().digest_size
_BLOCK_BYTES = 4096


def load(key: str) -> Any:
    """What was stored, or None. A file starts with the digest of the rest, which shows damage."""
    with suppress(OSError, ValueError):
        path = _private_folder() / key
        data = path.read_bytes()
        if hashlib.sha256(data[_DIGEST_BYTES:]).digest() == data[:_DIGEST_BYTES]:
            with suppress(OSError):
                os.utime(path)
            return json.loads(data[_DIGEST_BYTES:])
    return None


def store(key: str, value: object) -> None:
    data = json.dumps(value).encode()
    with suppress(OSError):
        folder = _private_folder()
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
            draft.write(hashlib.sha256(data).digest() + data)
        Path(draft.name).replace(folder / key)
    with suppress(OSError):
        _trim(_private_folder())


def _private_folder() -> Path:
    """What is kept there gets run, so nobody else may have a hand in it."""
    folder = user_cache_path("polycl") / "builds"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError(folder)
    return folder


def _trim(folder: Path) -> None:
    """The entries that were used longest ago go first, and so do abandoned drafts."""
    files = [(path.stat(), path) for path in folder.iterdir()]
    total = 0
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
        total += max(status.st_size, _BLOCK_BYTES)
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)
