"""Reading and writing users' files. Bytes that are not UTF-8 pass through unchanged."""

import errno
import os
import shutil
import sys
from pathlib import Path

from polycl.ir.diagnostics import InputError, Location


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise _failure(path, "read", error) from None


def write_text(path: Path | None, text: str) -> None:
    """A file is replaced whole or not at all. None and `-` are standard output."""
    data = text.encode(errors="surrogateescape")
    if path is None or str(path) in ("-", "/dev/stdout"):
        with open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
            stdout.write(data)
        return
    try:
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _failure(path, "write", error) from None


def _is_stream(path: Path) -> bool:
    """A device, a pipe or an open descriptor, even one that leads to a regular file."""
    if path.parent.resolve() in (Path("/dev"), Path("/dev/fd").resolve()):
        return True
    return path.exists() and not path.is_file()


def _replace(path: Path, data: bytes) -> None:
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    draft = path.with_name(f".polycl-{os.urandom(8).hex()}")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _failure(path: Path, action: str, error: OSError) -> InputError:
    return InputError.at(Location(str(path), 1, 1), f"cannot {action} the file: {error.strerror}")
