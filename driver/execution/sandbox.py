"""Calls that run in child processes, within limits on time and memory."""

import gc
import signal
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from polycl.execution.pool import Pool, resident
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


def _next_worker() -> Worker:
    return _started_early.pop() if _started_early else _new_worker()


class Sandbox(Pool[Worker]):
    """Children that have the compiler loaded. It can be sent to another process."""

    def __init__(self, limits: Limits | None = None) -> None:
        super().__init__()
        self.limits = limits or Limits()

    def __reduce__(self) -> tuple[object, ...]:
        return resident, (Sandbox, self.limits)

    def warm_up(self) -> None:
        """Have a child load the compiler, unless one is idle already."""
        with self._borrowed(_next_worker):
            pass

    def call(self, function: Callable[[_Argument], _Result], argument: _Argument) -> _Result:
        """`function(argument)`, or `HangError`, `CrashError` or `MemoryError`."""
        with self._borrowed(_next_worker) as worker:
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
