"""Files in the user's cache folder. What is kept there gets run, so nobody else may write to it.

`XDG_CACHE_HOME` may name a shared place such as /tmp, where another user can get in first.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from secrets import token_hex

from platformdirs import user_cache_path

_WRITABLE_BY_OTHERS = 0o022


@contextmanager
def private_folder(*names: str) -> Iterator[int]:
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


def read_private(folder: int, name: str) -> bytes:
    """Raises `OSError` unless the file is the user's, and only the user can have changed it."""
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # Opening a pipe must not wait.
    with os.fdopen(os.open(name, flags, dir_fd=folder), "rb") as file:
        status = os.fstat(file.fileno())
        if status.st_uid != os.geteuid() or status.st_mode & _WRITABLE_BY_OTHERS:
            raise PermissionError(name)
        return file.read()


def write_private(folder: int, name: str, data: bytes) -> None:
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
