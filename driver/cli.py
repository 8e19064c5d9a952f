"""The `polycl` command's entry point: however a command ends, it ends in a message and a status."""

import gc
import io
import os
import signal
import sys
from typing import NoReturn

from polycl.commands import FAILED, INTERRUPTED, WRONG_USAGE


def main() -> NoReturn:
    _occupy_standard_descriptors()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _unwind)
    try:
        sys.exit(_run())
    except KeyboardInterrupt:
        os._exit(INTERRUPTED)  # The compiler's thread may be deep in a C library.
    except BrokenPipeError:
        os._exit(FAILED)  # An orderly exit would try the pipe again.
    finally:
        gc.freeze()  # Spares a short run the cost of collecting every module on the way out.


def _occupy_standard_descriptors() -> None:
    """If the caller closed one, the pipe to a child would take its number and be read as input."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _unwind(number: int, _frame: object) -> NoReturn:
    """Being told to stop removes drafts and ends children, as Ctrl-C does."""
    sys.exit(128 + number)


def _run() -> int:
    from polycl import DeviceError, InputError
    from polycl.execution import sandbox

    try:
        if sys.argv[1:2] == ["run"]:
            from polycl.commands.running import run

            return run(sys.argv[2:])
        if sys.argv[1:2] in (["opt"], ["emit"], ["explain"]):
            sandbox.start_early()  # The compiler takes as long to load as the commands do.
        from polycl.commands.app import app

        app(prog_name="polycl")
    except InputError as error:
        return _fail(str(error), FAILED)
    except DeviceError as error:
        return _fail(f"polycl: error: {error}", WRONG_USAGE)
    except BrokenPipeError:
        raise
    except OSError as error:
        return _fail(f"{error.filename or 'polycl'}: error: {error.strerror or error}", FAILED)
    except MemoryError:
        return _fail("polycl: error: out of memory", FAILED)
    except Exception as error:
        if os.environ.get("POLYCL_TRACEBACK"):
            raise
        advice = "This is a bug in polycl. Set POLYCL_TRACEBACK=1 to see where it arose."
        return _fail(f"polycl: internal error: {type(error).__name__}: {error}\n{advice}", FAILED)
    return 0


def _fail(message: str, status: int) -> int:
    print(message, file=sys.stderr)
    return status
