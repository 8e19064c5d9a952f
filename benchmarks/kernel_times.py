"""Checks and times a kernel against its optimised self."""

import time
from typing import TypeAlias

import numpy as np

from polycl import Timing, checking
from polycl.runtime.errors import RunError
from polycl.runtime.launch import Launch, Outcome, Program
from polycl.runtime.launchfile.arguments import Case
from polycl.runtime.runner import Runner

Pair: TypeAlias = tuple[Program, Program]  # The original, and the optimised.

_SECONDS, _FEWEST_ROUNDS, _MOST_ROUNDS = 2.0, 5, 25
_QUICK_ROUNDS, _SLOW_SECONDS, _CLEAR_SPEEDUP = 3, 0.05, 3


def check(runner: Runner, programs: Pair, case: Case) -> tuple[Outcome, Outcome]:
    """Runs each program once. Raises `RunError` unless they give the same results."""
    original, optimised = (runner.run(program, case.launch) for program in programs)
    strays = (checking.stray_write(case, outcome) for outcome in (original, optimised))
    for fault in (*filter(None, strays), *checking.differences(case, original, optimised)):
        raise RunError(fault)
    if not checking.wrote_anything(case, original):
        raise RunError("the launch changed no buffer, so it shows nothing")
    return original, optimised


def timing(runner: Runner, programs: Pair, case: Case, *, quick: bool) -> Timing:
    """Checks, then times in turns. If `quick`, an original that is far slower runs only once."""
    original, optimised = check(runner, programs, case)
    if quick and original.seconds > max(_SLOW_SECONDS, _CLEAR_SPEEDUP * optimised.seconds):
        (after,) = runner.time(programs[1:], case.launch, _FEWEST_ROUNDS)
        return Timing((original.seconds,) * len(after), tuple(after))
    affordable = int(_SECONDS / (original.seconds + optimised.seconds))
    rounds = _QUICK_ROUNDS if quick else min(max(affordable, _FEWEST_ROUNDS), _MOST_ROUNDS)
    before, after = runner.time(programs, case.launch, rounds)
    return Timing(tuple(before), tuple(after))


def build_seconds(runner: Runner, program: Program, case: Case) -> float:
    """How much longer the first run of a program that `runner` has not met takes than the second.

    That covers PoCL too, which compiles the machine code only when a kernel is first enqueued.
    """
    _start_compiler(runner)
    clock = [time.perf_counter()]
    for _ in range(2):
        runner.run(program, case.launch)
        clock.append(time.perf_counter())
    first, second = np.diff(clock)
    return float(first - second)


def _start_compiler(runner: Runner) -> None:
    """Keeps the runtime's start-up out of the first build."""
    source = "__kernel void start(__global int *a) { a[0] = 1; }"
    launch = Launch("start", (1,), None, None, (np.zeros(1, np.int32),))
    Runner.run(runner, Program(source), launch)
