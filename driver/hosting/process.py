"""Runs a user's command with the layer in each of its processes, and serves them."""

import os
import signal
import subprocess
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from polycl.ir.diagnostics import Diagnostic, InputError, Severity
from polycl.runtime import layer
from polycl.runtime.layer.server import Host, Server

_PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
INTERRUPTED = tuple(128 + number for number in _PASSED_ON)
"""The statuses of a program that was told to stop."""

_NO_LAYER = (
    "polycl was installed without its OpenCL layer, which needs Linux and a C compiler: "
    "install gcc, and then polycl again"
)
_IGNORED = (
    "the command made no OpenCL call or found no runtime (only pyopencl sees those from wheels), "
    "or its OpenCL loader ignores layers. They need ocl-icd 2.3 "
    "or a recent loader of Khronos's: if `ldd` shows another libOpenCL, such as the CUDA "
    "toolkit's, put the system's first in LD_LIBRARY_PATH. The variables OPENCL_LAYERS and "
    "POLYCL_SERVER must also reach the program."
)
_GRACE_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Ended:
    """`status` is as a shell gives it. `note` is for the case that no launch was seen."""

    status: int
    note: str
    faults: tuple[Exception, ...]


def run_hosted(command: Sequence[str], host: Host, variables: Mapping[str, str]) -> Ended:
    """`variables` are added to the environment. Raises `InputError` if it cannot be started."""
    if isinstance(command, str) or not command:
        raise InputError.at(None, "the command must be a program and its arguments, as a list")
    if not (library := layer.library()):
        raise InputError.at(None, _NO_LAYER)
    if os.pathsep in library:
        raise InputError.at(None, f"OpenCL's loader cannot take a path with a colon: {library}")
    is_disabled = os.environ.get("POLYCL_DISABLE", "") not in ("", "0")
    with Server(host) as server:
        added = {} if is_disabled else {**variables, **_reaching(server, library)}
        try:
            child = subprocess.Popen(command, env=os.environ | added, close_fds=False)
        except OSError as error:
            raise InputError.at(None, f"cannot run '{command[0]}': {error.strerror}") from None
        with _passing_signals_to(child):
            status = child.wait()
    note = "the command launched no kernel" if server.processes else _IGNORED
    note = "POLYCL_DISABLE is set, so the layer was off" if is_disabled else note
    return Ended(status if status >= 0 else 128 - status, note, tuple(server.faults))


def warnings_of(faults: Iterable[BaseException]) -> Iterator[Diagnostic]:
    """The program went on regardless."""
    for fault in {repr(fault): fault for fault in faults}.values():
        if os.environ.get("POLYCL_TRACEBACK"):
            raise fault
        advice = "set POLYCL_TRACEBACK=1 to see where it arose"
        yield Diagnostic(Severity.WARNING, f"internal error: {fault!r}; {advice}")


def _reaching(server: Server, library: str) -> dict[str, str]:
    """If polycl itself runs under a server, this one takes its place."""
    others = os.environ.get("OPENCL_LAYERS", "").split(os.pathsep)
    layers = dict.fromkeys(filter(None, [library, *others]))
    return {"OPENCL_LAYERS": os.pathsep.join(layers), "POLYCL_SERVER": server.name}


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

    is_main = threading.current_thread() is threading.main_thread()
    numbers = _PASSED_ON if is_main else ()
    heeded = [n for n in numbers if signal.getsignal(n) not in (signal.SIG_IGN, None)]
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
