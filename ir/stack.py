"""Room for the recursion that deeply nested programs cause."""

import sys
import threading
from collections.abc import Callable
from typing import TypeVar

from polycl.ir.diagnostics import InputError

T = TypeVar("T")

# Address space only: a page is not backed until a frame reaches it.
STACK_BYTES = 512 << 20
RECURSION_LIMIT = 400_000

_stack_size_lock = threading.Lock()


class _DeepThread(threading.Thread):
    pass


def with_deep_stack(function: Callable[[], T]) -> T:
    """Return `function()`, run on a thread with a large stack. Calls may nest.

    Running out of even that stack raises `InputError`. The recursion limit belongs to the whole
    interpreter, and stays raised because other threads may be relying on it.
    """
    if isinstance(threading.current_thread(), _DeepThread):
        return function()
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(function())
        except RecursionError:
            errors.append(InputError.at(None, "the program is nested too deeply"))
        except BaseException as error:
            errors.append(error)

    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    thread = _DeepThread(target=run, name="polycl", daemon=True)
    with _stack_size_lock:
        usual = threading.stack_size(STACK_BYTES)
        try:
            thread.start()
        finally:
            threading.stack_size(usual)
    thread.join()
    if errors:
        raise errors.pop()
    return results[0]
