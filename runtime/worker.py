"""A child process that calls functions on the parent's behalf.

`multiprocessing` will not do: forking copies a loaded OpenCL runtime without its threads, spawning
runs the user's main module again, and neither gives the child an environment of its own.
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
import weakref
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection, Pipe
from typing import IO, NoReturn, Self, TypeVar, TypeVarTuple

from polycl.runtime.errors import CrashError, DeviceError, HangError, RunError

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")

_BOOTSTRAP = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve()"
_LAST_WORDS_BYTES = 1000


class Worker:
    """One child, with `environment` added to ours. It starts at once and ends with `close`."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._connection, theirs = Pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOTSTRAP, str(theirs.fileno()), *map(str, sys.path)],
                env={**os.environ, **environment},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the parent to handle.
            )
        self._stop = weakref.finalize(self, _stop, self._process, self._connection, self._log)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def alive(self) -> bool:
        return self._stop.alive

    def close(self) -> None:
        self._stop()

    def call(
        self, function: Callable[[*_Arguments], _Result], *arguments: *_Arguments, timeout: float
    ) -> _Result:
        """`function(*arguments)` in the child. After a crash or a hang the worker is closed."""
        try:
            result: _Result
            result, error = self._exchange((function, arguments), timeout)
        except BaseException:
            self.close()
            raise
        if error is not None:
            raise error
        return result

    def _exchange(self, request: object, timeout: float) -> tuple[_Result, Exception | None]:
        try:
            self._connection.send(request)
            if not self._connection.poll(timeout):
                raise HangError(f"did not finish within {timeout:g} s")
            reply: tuple[_Result, Exception | None] = self._connection.recv()
        except (EOFError, ConnectionError):
            raise CrashError(self._cause_of_death()) from None
        return reply

    def _cause_of_death(self) -> str:
        status = self._process.wait()
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([f"crashed ({cause})", *last_words])


def _stop(process: "subprocess.Popen[bytes]", connection: Connection, log: IO[bytes]) -> None:
    with process, connection, log:
        process.kill()


def serve() -> NoReturn:
    """The child's main loop."""
    connection = Connection(int(sys.argv[1]))
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    while True:
        function, arguments = connection.recv()
        try:
            connection.send((function(*arguments), None))
        except (DeviceError, RunError, MemoryError) as error:
            connection.send((None, error))
        except Exception as error:  # Libraries' own exceptions may not survive pickling.
            fault = RuntimeError(f"{type(error).__name__}: {error}")
            fault.add_note(traceback.format_exc())
            connection.send((None, fault))


def _exit_with_parent() -> NoReturn:
    """Our standard input closes however the parent ends, even while a kernel spins here."""
    os.read(0, 1)
    os._exit(0)
