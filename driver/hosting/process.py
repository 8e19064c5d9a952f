"""Runs a user's command, with the guest in each of its Python processes, and serves them."""

import os
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from polycl.ir.diagnostics import InputError
from polycl.runtime import guest
from polycl.runtime.device import HOST_VARIABLE
from polycl.runtime.guest import wire

NOTHING_BUILT = (
    "polycl: the command built no program with PyOpenCL. polycl reaches Python through PYTHONPATH,"
    " so it sees nothing under -E, -I or -S, or where that variable is replaced."
)
_STARTER = "sitecustomize.py"
_LONGEST_TEMPORARY_FOLDER = 60  # A socket's whole path has about 100 bytes.
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 0.5


def run_hosted(
    command: Sequence[str], module: Literal["substitute", "recorder"], host: object
) -> int:
    """The command's status, as a shell gives it. The guest's `module` calls the methods of `host`.

    Raises `InputError` if the command cannot be started.
    """
    if isinstance(command, str) or not command:
        raise InputError.at(None, "the command must be a program and its arguments, as a list")
    with tempfile.TemporaryDirectory(prefix="polycl-", dir=_temporary_folder()) as folder:
        Path(folder, _STARTER).symlink_to(Path(guest.__file__).with_name(_STARTER))
        with _serving(address := Path(folder, module), host):
            try:
                child = subprocess.Popen(command, env=_environment(address), close_fds=False)
            except OSError as error:
                raise InputError.at(None, f"cannot run '{command[0]}': {error.strerror}") from None
            with _passing_signals_to(child):
                status = child.wait()
    return status if status >= 0 else 128 - status


def _temporary_folder() -> str:
    usual = tempfile.gettempdir()
    fits = len(os.fsencode(usual)) <= _LONGEST_TEMPORARY_FOLDER and os.pathsep not in usual
    return usual if fits else "/tmp"


def _environment(address: Path) -> dict[str, str]:
    """If polycl itself runs under a host, this one takes its place."""
    outer = str(Path(os.environ.get(HOST_VARIABLE) or address).parent)
    own = path.split(os.pathsep) if (path := os.environ.get("PYTHONPATH")) else []
    folders = [str(address.parent), *(folder for folder in own if folder != outer)]
    return {**os.environ, HOST_VARIABLE: str(address), "PYTHONPATH": os.pathsep.join(folders)}


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, address: Path, host: object) -> None:
        super().__init__(str(address), socketserver.BaseRequestHandler)
        self._host = host

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(Exception):  # The guest sees the connection close, and goes on alone.
            wire.answer(request, self._host)


@contextmanager
def _serving(address: Path, host: object) -> Iterator[None]:
    with _Server(address, host) as server:
        threading.Thread(target=server.serve_forever, args=[_POLL_SECONDS], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


@contextmanager
def _passing_signals_to(child: "subprocess.Popen[bytes]") -> Iterator[None]:
    """The program decides what a signal means, and we end when it does."""

    def forward(number: int, _frame: object) -> None:
        if number != signal.SIGINT:
            child.send_signal(number)
        elif not _is_in_foreground():  # A terminal interrupts the program too, and a caller may.
            timer = threading.Timer(_GRACE_SECONDS, child.send_signal, [number])
            timer.daemon = True
            timer.start()

    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    is_main = threading.current_thread() is threading.main_thread()
    heeded = [n for n in numbers if is_main and signal.getsignal(n) not in (signal.SIG_IGN, None)]
    before = {number: signal.signal(number, forward) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _is_in_foreground() -> bool:
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
