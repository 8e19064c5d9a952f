"""Tunes one kernel: candidates challenge the leader until the time is up."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from polycl.comparison.arena import Arena
from polycl.comparison.timing import Timing
from polycl.runtime.errors import RunError
from polycl.runtime.launch import Program
from polycl.tuning.candidates import Candidate
from polycl.tuning.results import TunedKernel, Winner
from polycl.tuning.search import Search

if TYPE_CHECKING:
    from polycl.polyhedral.search_space import Setting

Compiler: TypeAlias = Callable[["Setting", set[tuple[str, ...]]], Candidate | None]

_MARGIN = 1.03
"""A challenger must be at least this much faster, and surely faster."""
_HEAT_SECONDS, _FINAL_SECONDS = 0.8, 2.0


@dataclass(frozen=True, slots=True)
class Entrant:
    kind: Winner
    steps: tuple[str, ...]
    program: Program


class Contest:
    """`progress` hears how many candidates have run, and the gain so far."""

    def __init__(
        self,
        name: str,
        arena: Arena,
        compiler: Compiler,
        executor: Executor,
        progress: Callable[[int, float], None],
    ) -> None:
        self._name, self._arena, self._progress = name, arena, progress
        self._compiler, self._executor, self._search = compiler, executor, Search()
        self._original = self._leader = Entrant(Winner.ORIGINAL, (), arena.original)
        self._known: set[tuple[str, ...]] = set()
        self._rejected: list[str] = []
        self._tried, self._gain = 0, 1.0

    def run(
        self, untuned: Entrant | None, deadline: float, coarsened: Iterable[Entrant] = ()
    ) -> TunedKernel:
        """`untuned` is None where the cost model leaves the kernel alone. The `coarsened` are timed
        against the best drop-in schedule, even after the deadline.
        """
        if untuned:
            self._known.add(untuned.steps)
            untuned = untuned if self._challenge(untuned, margin=False) is not None else None
        start = self._leader
        self._gain = 1.0
        self._climb(deadline - 2 * _FINAL_SECONDS)
        for entrant in coarsened:
            self._tried += 1
            self._challenge(entrant)
            self._progress(self._tried, self._gain)
        if self._leader is not start and not _wins(self._final(start, self._leader)):
            self._leader = start
        leader = self._leader
        speedup = self._final(self._original, leader).speedup
        usual = untuned or self._original
        gain = speedup if usual is self._original else self._final(usual, leader).speedup
        return TunedKernel(
            self._name, leader.kind, leader.steps, speedup, gain, self._tried, tuple(self._rejected)
        )

    def _climb(self, deadline: float) -> None:
        """The next candidate is compiled while the device builds this one, never during a race."""
        coming = self._order()
        while coming and wait([coming], max(0, deadline - time.monotonic())).done:
            candidate = coming.result()
            if candidate:
                self._known.add(candidate.steps)
                if not candidate.setting:
                    self._search.move_to(candidate.setting, candidate.knobs)
            if time.monotonic() >= deadline:
                return
            coming = self._order()
            if candidate and candidate.program:
                self._tried += 1
                entrant = Entrant(Winner.TUNED, candidate.steps, candidate.program)
                if self._challenge(entrant, busy=coming):
                    self._search.move_to(candidate.setting, candidate.knobs)
                    coming = coming or self._order()
            self._progress(self._tried, self._gain)
        wait([coming] if coming else [])

    def _order(self) -> Future[Candidate | None] | None:
        if (setting := self._search.next()) is None:
            return None
        return self._executor.submit(self._compiler, setting, set(self._known))

    def _challenge(
        self, entrant: Entrant, *, margin: bool = True, busy: Future[Candidate | None] | None = None
    ) -> bool | None:
        """Whether `entrant` takes the lead; None if it fails on any launch that it runs."""
        arena = self._arena
        try:
            arena.check_timed(entrant.program)
            wait([busy] if busy else [])
            timing = arena.race(self._leader.program, entrant.program, _HEAT_SECONDS, _is_decided)
            if not (_wins(timing) if margin else timing.speedup > 1):
                return False
            arena.check_the_rest(entrant.program)
        except RunError as error:
            self._rejected.append(f"{'; '.join(entrant.steps) or entrant.kind}: {error}")
            return None
        self._leader, self._gain = entrant, self._gain * timing.speedup
        return True

    def _final(self, a: Entrant, b: Entrant) -> Timing:
        """Time the winner afresh, since the best of many measurements owes something to luck."""
        if a is b:
            return Timing((1.0,), (1.0,))
        return self._arena.race(a.program, b.program, _FINAL_SECONDS / 2, lambda t: t.is_precise)


def _wins(timing: Timing) -> bool:
    return timing.speedup >= _MARGIN and timing.interval[0] > 1


def _is_decided(timing: Timing) -> bool:
    low, high = timing.interval
    return low > _MARGIN or high < _MARGIN
