"""A child process that calls functions on the parent's behalf.

`multiprocessing` will not do: forking copies a loaded OpenCL runtime without its threads, spawning
runs the user's main module again, and neither gives the child an environment of its own.
"""

import math
import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import IO, NoReturn, Self, TypeVar, TypeVarTuple

from polycl.ir.diagnostics import InputError
from polycl.runtime.errors import CrashError, DeviceError, HangError, RunError

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")

_BOOTSTRAP = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import serve; serve()"
_NO_BLAS_THREADS = {"OPENBLAS_NUM_THREADS": "1"}
"""Importing NumPy would start a thread for each core, and they spin for a tenth of a second."""
_LAST_WORDS_BYTES = 1000
_WATCH_SECONDS = 0.05


class Worker:
    """One child, with `environment` added to ours. It starts at once and ends with `close`.

    It imports the module `preload` without waiting for the first call.
    """

    def __init__(self, environment: Mapping[str, str], *, preload: str = __name__) -> None:
        self._connection, theirs = Pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            arguments = map(str, (theirs.fileno(), preload, *sys.path))
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOTSTRAP, *arguments],
                env={**os.environ, **_NO_BLAS_THREADS, **environment},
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

    def kill(self) -> None:
        """For another thread to cut a call short. The caller sees a crash."""
        _kill(self._process)

    def resident_bytes(self) -> int:
        """The memory that the child holds, or 0 where there is no `/proc` to tell."""
        with suppress(OSError):
            pages = Path(f"/proc/{self._process.pid}/statm").read_text().split()[1]
            return int(pages) * resource.getpagesize()
        return 0

    def call(
        self,
        function: Callable[[*_Arguments], _Result],
        *arguments: *_Arguments,
        timeout: float,
        memory: float = math.inf,
    ) -> _Result:
        """`function(*arguments)` in the child, which may hold `memory` bytes.

        After a crash, a hang or too much memory, the worker is closed.
        """
        try:
            result: _Result
            result, error = self._exchange((function, arguments), timeout, memory)
        except BaseException:
            self.close()
            raise
        if error is not None:
            raise error
        return result

    def _exchange(
        self, request: object, timeout: float, memory: float
    ) -> tuple[_Result, Exception | None]:
        try:
            self._connection.send(request)
            self._await_reply(timeout, memory)
            reply: tuple[_Result, Exception | None] = self._connection.recv()
        except (EOFError, ConnectionError):
            raise CrashError(self._cause_of_death()) from None
        return reply

    def _await_reply(self, timeout: float, memory: float) -> None:
        """Memory is watched from outside. A limit on the child would make allocations fail inside
        libraries, few of which survive that or report it.
        """
        deadline = time.monotonic() + timeout
        while not self._connection.poll(min(timeout, _WATCH_SECONDS)):
            if self.resident_bytes() > memory:
                raise MemoryError
            if time.monotonic() >= deadline:
                raise HangError(f"did not finish within {timeout:g} s")

    def _cause_of_death(self) -> str:
        status = self._process.wait()
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([f"crashed ({cause})", *last_words])


def _stop(process: "subprocess.Popen[bytes]", connection: Connection, log: IO[bytes]) -> None:
    with process, connection, log:
        _kill(process)


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """The child leads a process group, which holds whatever it has started."""
    if process.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def serve() -> NoReturn:
    """The child's main loop."""
    connection = Connection(int(sys.argv[1]))
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    import_module(sys.argv[2])
    while True:
        function, arguments = connection.recv()
        try:
            connection.send((function(*arguments), None))
        except (DeviceError, InputError, RunError, MemoryError) as error:
            connection.send((None, error))
        except Exception as error:  # Libraries' own exceptions may not survive pickling.
            fault = RuntimeError(f"{type(error).__name__}: {error}")
            fault.add_note(traceback.format_exc())
            connection.send((None, fault))


def _exit_with_parent() -> None:
    """Our standard input closes however the parent ends, even while a kernel spins here."""
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)
