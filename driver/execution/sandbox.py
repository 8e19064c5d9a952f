"""Calls that run in child processes, within limits on time and memory."""

import gc
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Self, TypeVar

from polycl.runtime.worker import Worker

_Argument = TypeVar("_Argument")
_Result = TypeVar("_Result")

_MOST_SECONDS = 1_000_000
_ORPHAN_GRACE_SECONDS = 10
# The IR is many small objects with few cycles, so collecting often only makes big files slower.
_ALLOCATIONS_PER_COLLECTION = 200_000

_started_early: list[Worker] = []


@dataclass(frozen=True, slots=True)
class Limits:
    """What one file may take: `seconds` on the clock, and on Linux `megabytes` (MiB) of memory."""

    seconds: float = 120
    megabytes: int = 4096

    def __post_init__(self) -> None:
        if not 0 < self.seconds <= _MOST_SECONDS:
            raise ValueError(f"the time limit must be above 0 and at most {_MOST_SECONDS:,} s")
        if self.megabytes < 1:
            raise ValueError("the memory limit must be at least 1 MiB")


def start_early() -> None:
    """Have a child load the compiler now, while this process does something else."""
    _started_early.append(_new_worker())


def _new_worker() -> Worker:
    return Worker({}, preload="polycl.compiler.pipeline")


class Sandbox:
    """A child for each thread that calls at once. Children are used again until `close`.

    A sandbox can be sent to another process, such as an executor's. There it stands for that
    process's own children, which last as long as it does.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._closed = False

    def __reduce__(self) -> tuple[Callable[[Limits], "Sandbox"], tuple[Limits]]:
        return _resident_sandbox, (self.limits,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Calls in progress end at once, as crashes, and later ones raise `CancelledError`."""
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            while self._idle:
                self._idle.pop().close()

    def call(self, function: Callable[[_Argument], _Result], argument: _Argument) -> _Result:
        """`function(argument)`, or `HangError`, `CrashError` or `MemoryError`."""
        with self._borrowed() as worker:
            seconds, memory = self.limits.seconds, self.limits.megabytes << 20
            try:
                return worker.call(
                    _confined, function, argument, seconds, timeout=seconds, memory=memory
                )
            except (MemoryError, RuntimeError):
                worker.close()  # Its libraries were stopped halfway through something.
                raise
            finally:
                if worker.resident_bytes() > memory // 2:
                    worker.close()  # What it holds on to would count against the next call.

    @contextmanager
    def _borrowed(self) -> Iterator[Worker]:
        with self._lock:
            if self._closed:
                raise CancelledError
            spares = self._idle or _started_early
            worker = spares.pop() if spares else _new_worker()
            self._busy.add(worker)
        try:
            yield worker
        finally:
            with self._lock:
                self._busy.remove(worker)
                if worker.alive and not self._closed:
                    self._idle.append(worker)
                else:
                    worker.close()


@cache
def _resident_sandbox(limits: Limits) -> Sandbox:
    return Sandbox(limits)


def _confined(
    function: Callable[[_Argument], _Result], argument: _Argument, seconds: float
) -> _Result:
    """The child's side. The alarm is for a parent that dies while a C library holds the GIL."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    signal.alarm(int(seconds) + _ORPHAN_GRACE_SECONDS)
    try:
        return function(argument)
    finally:
        signal.alarm(0)
