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


class _DeepThread(threading.Thread):
    """The stack size and the recursion limit belong to the whole interpreter, hence the lock."""

    lock = threading.Lock()
    running = 0
    usual_limit = 0

    def start(self) -> None:
        with self.lock:
            usual_size = threading.stack_size(STACK_BYTES)
            try:
                super().start()
            finally:
                threading.stack_size(usual_size)

    def run(self) -> None:
        with self.lock:
            if not _DeepThread.running:
                _DeepThread.usual_limit = sys.getrecursionlimit()
                sys.setrecursionlimit(max(self.usual_limit, RECURSION_LIMIT))
            _DeepThread.running += 1
        try:
            super().run()
        finally:
            with self.lock:
                _DeepThread.running -= 1
                if not _DeepThread.running:
                    sys.setrecursionlimit(self.usual_limit)


def with_deep_stack(function: Callable[[], T]) -> T:
    """Return `function()`, run on a thread with a large stack and a high recursion limit.

    Calls may nest. Running out of even that much room raises `InputError`.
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

    thread = _DeepThread(target=run, name="polycl", daemon=True)
    thread.start()
    thread.join()
    if errors:
        raise errors.pop()
    return results[0]
