"""`polycl.tune_program`."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Unpack

from polycl.building.source import choices_of, reason_of
from polycl.building.winners import with_winner
from polycl.comparison.preparing import program_of
from polycl.compiler.options import Choices, check_keywords
from polycl.execution import jobs
from polycl.execution.sandbox import Limits, Sandbox
from polycl.hosting.host_caches import TURNED_OFF
from polycl.hosting.ledger import Binaries
from polycl.hosting.process import INTERRUPTED, run_hosted, warnings_of
from polycl.hosting.profile import HostKernel, SizeClass
from polycl.hosting.sampling import LEAST_SHARE, Sampling
from polycl.hosting.trials import Refused, Trials
from polycl.ir.diagnostics import InputError
from polycl.runtime.errors import RunError
from polycl.runtime.layer import LeftAlone
from polycl.tuning.candidates import CANDIDATE_LIMITS, compile_candidate
from polycl.tuning.contest import Contest, Entrant
from polycl.tuning.results import ProgramTuning, TunedKernel, Winner


def tune_program(
    command: Sequence[str],
    *,
    budget: float = 60,
    megabytes: int = 1024,
    timeout: float = 120,
    progress: Callable[[str], None] = lambda _: None,
    **keywords: Unpack[Choices],
) -> ProgramTuning:
    """Run `command` once, then search for the fastest schedules of its hot kernels.

    They divide `budget` seconds by their shares of the time. `run` and `build` use the winners from
    then on. The copies of launches may take `megabytes` (MiB), and one run of a kernel `timeout`
    seconds. Raises `InputError` if the command cannot be started.
    """
    check_keywords("tune_program", keywords, Choices)
    choices = choices_of(keywords)
    with (
        Sandbox(Limits(seconds=timeout)) as sandbox,
        Sandbox(CANDIDATE_LIMITS) as for_candidates,
        ThreadPoolExecutor(1) as executor,
    ):
        sampling = Sampling(choices, sandbox, megabytes << 20)
        ended = run_hosted(command, sampling, TURNED_OFF)
        waiting = {} if ended.status in INTERRUPTED else _hot_kernels(sampling)
        trials = Trials(sandbox, Binaries(), is_paused=True)
        tuner = _Tuner(sampling, trials, for_candidates, executor, progress)
        deadline, found = time.monotonic() + budget, []
        try:
            for kernel, share in list(waiting.items()):
                now = time.monotonic()
                until = now + (deadline - now) * share / sum(waiting.values())
                found.append(replace(tuner.kernel(kernel, until), share=waiting.pop(kernel)))
        finally:
            trials.cancel()
            trials.rest()
            sampling.save()
    unmatched = choices.unmatched({kernel.name for kernel in sampling.kernels}, ())
    note = None if sampling.kernels else ended.note
    return ProgramTuning(ended.status, tuple(found), note, (*warnings_of(ended.faults), *unmatched))


def _seconds(sizes: Sequence[SizeClass]) -> float:
    return sum(size.original.seconds for size in sizes)


def _hot_kernels(sampling: Sampling) -> dict[HostKernel, float]:
    """With their shares of this run's time, hottest first."""
    total = _seconds([*sampling.sizes]) or 1
    shares = [(kernel, _seconds([*kernel.sizes.values()]) / total) for kernel in sampling.kernels]
    return {k: share for k, share in sorted(shares, key=lambda p: -p[1]) if share >= LEAST_SHARE}


@dataclass(frozen=True, slots=True)
class _Tuner:
    sampling: Sampling
    trials: Trials
    for_candidates: Sandbox
    executor: Executor
    progress: Callable[[str], None]

    def kernel(self, kernel: HostKernel, deadline: float) -> TunedKernel:
        """The search runs on the hottest size class that has a copy."""
        hottest = sorted(kernel.sizes.values(), key=lambda size: -size.original.seconds)
        sizes = [size for size in hottest if size in self.sampling.snapshots]
        if not (sizes and kernel.program):
            why = kernel.obstacle or self.sampling.obstacles.get(hottest[0])
            return TunedKernel(kernel.name, Winner.ORIGINAL, note=why or "no launch was copied")
        try:
            found = self._searched(kernel, sizes[0], deadline)
        except (InputError, LeftAlone, RunError) as error:
            return TunedKernel(kernel.name, Winner.ORIGINAL, note=reason_of(error))
        program = kernel.program
        program.winners = with_winner(
            program.source, program.device.description, kernel.name, found.entry
        )
        kernel.record.heed(found.entry)
        least = LEAST_SHARE * _seconds(hottest)
        for size in (size for size in sizes if size.original.seconds >= least):
            self.progress(f"{kernel.name}: trying the winner for {size.name}")
            with suppress(InputError, LeftAlone, Refused):
                launch = self.sampling.snapshots[size].launch()
                *_, size.record.verdict = self.trials.verdicts(program, launch)
        return found

    def _searched(self, kernel: HostKernel, size: SizeClass, deadline: float) -> TunedKernel:
        def progress(tried: int, gain: float) -> None:
            self.progress(f"{name}: {tried} tried, {gain:.2f}x gained")

        name, program, sandbox = kernel.name, kernel.program, self.for_candidates
        assert program
        progress(0, 1)
        job, untuned = program.job_for(name), None
        accounts = jobs.explain(job, sandbox, isl=False).kernels
        (account,) = (own for own in accounts if own.remark.kernel == name)
        if account.remark.transformed:
            source = jobs.run(job, sandbox).source
            usual = program_of(replace(job, source=source))
            untuned = Entrant(Winner.UNTUNED, account.schedule, usual)
        arena = self.trials.arena_for(program, self.sampling.snapshots[size].launch())
        compiler = partial(compile_candidate, job, name, sandbox=sandbox)
        return Contest(name, arena, compiler, self.executor, progress).run(untuned, deadline)
