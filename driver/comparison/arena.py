"""Checks and times versions of one kernel, on all of its launches."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from polycl.comparison.checking import Reference
from polycl.comparison.timing import CLOCK_TICK, Timing, race
from polycl.comparison.trial import Contestant, timeout_after
from polycl.runtime.errors import RunError
from polycl.runtime.launch import Outcome, Program
from polycl.runtime.launchfile.arguments import Case
from polycl.runtime.runner import Runner

_SLOW_SECONDS, _CLEAR_RATIO = 0.1, 4


class VacuousError(RunError):
    """The launches give nothing to compare."""


class Arena:
    """Runs the `original` at once. Every failure is a `RunError`.

    A time is the total of the `timed` cases. Those that write nothing finite are left out, and if
    that leaves none, the others are used instead. `inexact` are the programs that have agreed with
    the original, but not in every bit.
    """

    def __init__(
        self,
        original: Program,
        cases: Sequence[Case],
        timed: Collection[int],
        runner: Runner,
        timeout: float,
    ) -> None:
        self.original, self._cases, self._runner, self._timeout = original, cases, runner, timeout
        self.inexact: set[Program] = set()
        self._judge = Contestant("the original", runner, self.original)
        self._outcomes = [self._judge.run(case) for case in self._cases]
        self._references = [*map(Reference, self._cases, self._outcomes)]
        useful = [at for at, known in enumerate(self._references) if not known.why_vacuous]
        if not useful:
            raise VacuousError("no launch writes a finite value")
        self._timed = [at for at in useful if at in timed] or useful
        self._seconds = {self.original: sum(self._outcomes[at].seconds for at in self._timed)}

    def check_timed(self, program: Program) -> None:
        self._seconds[program] = sum(self._check(program, at) for at in self._timed)

    def check_the_rest(self, program: Program) -> None:
        for at in range(len(self._cases)):
            if at not in self._timed:
                self._check(program, at)
        if not any(reference.shows_anything for reference in self._references):
            raise RunError("the original's results vary too much from run to run to be checked")

    def race(
        self, a: Program, b: Program, seconds: float, is_enough: Callable[[Timing], bool]
    ) -> Timing:
        """Time two checked programs. If `b` or the original was far slower in the check, that
        single measurement is used.
        """
        first = self._seconds[a], self._seconds[b]
        slow = max(first) if a == self.original else first[1]
        if slow > max(_SLOW_SECONDS, _CLEAR_RATIO * min(first)):
            return Timing(first[:1], (max(first[1], CLOCK_TICK),))
        timings = []
        for at in self._timed:
            both = (Contestant("it", self._runner, program) for program in (a, b))
            runs = [partial(each.time, self._cases[at]) for each in both]
            for run in runs:
                run()  # A child that has been restarted builds them again.
            timings.append(race(runs[0], runs[1], seconds / len(self._timed), is_enough))
        sides = ([timing.a for timing in timings], [timing.b for timing in timings])
        return Timing(*(tuple(map(sum, zip(*side, strict=False))) for side in sides))

    def _check(self, program: Program, at: int) -> float:
        case, reference = self._cases[at], self._references[at]
        limit = timeout_after(self._outcomes[at], self._timeout)
        outcome = Contestant("it", self._runner, program).run(case, limit)
        if mismatches := reference.judge(outcome, self._judge.run):
            raise RunError(str(mismatches[0]))
        if not _are_identical(outcome, self._outcomes[at]):
            self.inexact.add(program)
        return outcome.seconds


def _are_identical(a: Outcome, b: Outcome) -> bool:
    return all(ours.tobytes() == b.buffers[n].tobytes() for n, ours in a.buffers.items())
