"""Checks and times a kernel against its optimised self."""

from functools import partial
from typing import TypeAlias

from polycl import Timing
from polycl.comparison.checking import Reference
from polycl.comparison.timing import race
from polycl.comparison.trial import Contestant
from polycl.runtime.errors import RunError
from polycl.runtime.launch import Outcome, Program
from polycl.runtime.launchfile.arguments import Case
from polycl.runtime.runner import Runner

Pair: TypeAlias = tuple[Program, Program]  # The original, and the optimised.

_SECONDS, _QUICK_SECONDS = 2.0, 0.2
_QUICK_ROUNDS, _SLOW_SECONDS, _CLEAR_SPEEDUP = 5, 0.05, 3


def check(runner: Runner, programs: Pair, case: Case) -> tuple[Outcome, Outcome]:
    """Runs each program once. Raises `RunError` unless they give the same results."""
    sides = zip(("original", "optimised"), programs, strict=True)
    original, optimised = (Contestant(label, runner, p).run(case) for label, p in sides)
    reference = Reference(case, original)
    for mismatch in reference.mismatches(optimised):
        raise RunError(str(mismatch))
    if reference.why_vacuous:
        raise RunError(f"the launch {reference.why_vacuous}, so it shows nothing")
    return original, optimised


def timing(runner: Runner, programs: Pair, case: Case, *, quick: bool) -> Timing:
    """Checks, then times alternately. If `quick`, an original that is far slower runs only once."""
    original, optimised = check(runner, programs, case)
    before, after = (partial(runner.time, program, case.launch) for program in programs)
    if quick and original.seconds > max(_SLOW_SECONDS, _CLEAR_SPEEDUP * optimised.seconds):
        return Timing(
            (original.seconds,) * _QUICK_ROUNDS, tuple(after() for _ in range(_QUICK_ROUNDS))
        )
    return race(before, after, _QUICK_SECONDS if quick else _SECONDS)
