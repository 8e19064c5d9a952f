"""The user's cache folder. What is kept there gets run, so nobody else may write to it.

`XDG_CACHE_HOME` may name a shared place such as /tmp, where another user can get in first.
"""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from secrets import token_hex
from typing import Any

from platformdirs import user_cache_path

_WRITABLE_BY_OTHERS = 0o022
_DIGEST_BYTES = hashlib.sha256().digest_size
_BLOCK_BYTES = 4096


class Store:
    """Values by key, in the folder that `names` lead to. Losing them only costs time, so a folder
    that is damaged or cannot be written is no error. Past `most_bytes`, the oldest values go.
    """

    def __init__(self, *names: str, most_bytes: int | None = None) -> None:
        self._names, self._most_bytes = names, most_bytes

    def load(self, key: str) -> Any:
        """What was saved, or None. A file starts with a digest, which shows damage or renaming."""
        with suppress(OSError, ValueError), _private_folder(*self._names) as folder:
            data = _read_private(folder, key)
            if _digest(key, data[_DIGEST_BYTES:]) == data[:_DIGEST_BYTES]:
                with suppress(OSError):
                    os.utime(key, dir_fd=folder)
                return self._decode(data[_DIGEST_BYTES:])
        return None

    def save(self, key: str, value: object) -> None:
        self.save_all({key: value})

    def save_all(self, values: Mapping[str, object]) -> None:
        with suppress(OSError), _private_folder(*self._names) as folder:
            try:
                for key, value in values.items():
                    data = self._encode(value)
                    _write_private(folder, key, _digest(key, data) + data)
            finally:
                if self._most_bytes:
                    _trim(folder, self._most_bytes)

    def clear(self) -> None:
        with suppress(OSError), _private_folder(*self._names[:-1]) as outer:
            shutil.rmtree(self._names[-1], dir_fd=outer)

    def expire(self, seconds: float) -> None:
        """Remove the stores inside this one to which nothing was saved for so long."""
        with suppress(OSError), _private_folder(*self._names) as folder:
            for inner in list(os.scandir(folder)):
                if inner.stat(follow_symlinks=False).st_mtime < time.time() - seconds:
                    shutil.rmtree(inner.name, ignore_errors=True, dir_fd=folder)

    def _encode(self, value: object) -> bytes:
        return json.dumps(value).encode()

    def _decode(self, data: bytes) -> object:
        return json.loads(data)


class ByteStore(Store):
    """A store whose values are bytes."""

    def _encode(self, value: object) -> bytes:
        assert isinstance(value, bytes)
        return value

    def _decode(self, data: bytes) -> object:
        return data


def _digest(key: str, data: bytes) -> bytes:
    return hashlib.sha256(key.encode() + data).digest()


def _trim(folder: int, most_bytes: int) -> None:
    """The entries that were used longest ago go first, and so do abandoned drafts."""
    files = [(entry.stat(follow_symlinks=False), entry.name) for entry in os.scandir(folder)]
    total = 0
    for status, name in sorted(files, key=lambda file: -file[0].st_mtime_ns):
        total += max(status.st_size, _BLOCK_BYTES)
        if total > most_bytes:
            with suppress(FileNotFoundError):
                os.unlink(name, dir_fd=folder)


@contextmanager
def _private_folder(*names: str) -> Iterator[int]:
    """A descriptor of the folder that `names` lead to, which is made if need be.

    Raises `OSError` if a folder on the way is a link or another user's. Work through the
    descriptor: a path could come to mean another folder after the check.
    """
    root = user_cache_path("polycl")
    root.mkdir(parents=True, exist_ok=True)
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in names:
            outer, folder = folder, _entered(folder, name)
            os.close(outer)
        yield folder
    finally:
        os.close(folder)


def _read_private(folder: int, name: str) -> bytes:
    """Raises `OSError` unless the file is the user's, and only the user can have changed it."""
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # Opening a pipe must not wait.
    with os.fdopen(os.open(name, flags, dir_fd=folder), "rb") as file:
        status = os.fstat(file.fileno())
        if status.st_uid != os.geteuid() or status.st_mode & _WRITABLE_BY_OTHERS:
            raise PermissionError(name)
        return file.read()


def _write_private(folder: int, name: str, data: bytes) -> None:
    """A reader sees all of the file or none. Raises `OSError`."""
    draft = f"{name}.{token_hex(4)}"
    with open(draft, "xb", opener=partial(os.open, mode=0o600, dir_fd=folder)) as file:
        file.write(data)
    os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)


def _entered(outer: int, name: str) -> int:
    with suppress(FileExistsError):
        os.mkdir(name, 0o700, dir_fd=outer)
    inner = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=outer)
    try:
        status = os.fstat(inner)
        if status.st_uid != os.geteuid():
            raise PermissionError(name)
        if status.st_mode & _WRITABLE_BY_OTHERS:
            os.fchmod(inner, 0o700)
    except OSError:
        os.close(inner)
        raise
    return inner
