"""Compiles the schedule that a setting stands for."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from polycl.comparison.preparing import program_of
from polycl.compiler.coarsening import Coarsening
from polycl.compiler.schedules import Schedule
from polycl.execution import jobs
from polycl.execution.jobs import Job
from polycl.execution.sandbox import Limits, Sandbox
from polycl.ir.diagnostics import InputError
from polycl.ir.nodes import Function
from polycl.ir.stack import with_deep_stack
from polycl.runtime.launch import Program

if TYPE_CHECKING:
    from polycl.compiler.pipeline import Compilation
    from polycl.polyhedral.search_space import Knobs, Setting

CANDIDATE_LIMITS = Limits(seconds=20)
"""No candidate is worth a long wait."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """There is no `program` if the steps have been tried, or no code can be made of them."""

    setting: Setting
    knobs: Knobs
    steps: tuple[str, ...]
    program: Program | None


def compile_candidate(
    job: Job, kernel: str, setting: Setting, tried: set[tuple[str, ...]], sandbox: Sandbox
) -> Candidate | None:
    """None if the scheduler refuses `setting`, or passes the sandbox's limits on it."""
    with suppress(InputError):
        work = partial(_compiled, job, kernel, setting, tried)
        return jobs.examine(work, job, sandbox, "scheduling")
    return None


def compile_coarsened(job: Job, kernel: str, how: Coarsening, sandbox: Sandbox) -> Program:
    """Raises `InputError` if the kernel cannot be coarsened so."""
    schedule = Schedule(kernel, (), coarsening=how)
    own = replace(job.settings, kernels=(kernel,), schedules=(schedule,))
    text = jobs.run(replace(job, settings=own), sandbox).source
    return program_of(replace(job, source=text, settings=replace(own, preludes=())))


def _compiled(
    job: Job, kernel: str, setting: Setting, tried: set[tuple[str, ...]], compilation: Compilation
) -> Candidate | None:
    """The steps are compiled just as a schedule file's would be."""
    from polycl.polyhedral.search_space import propose

    module, machine = compilation.parse().module, compilation.settings.target.machine
    (source,) = (f for f in module.items if isinstance(f, Function) and f.body and f.name == kernel)
    proposal = with_deep_stack(
        lambda: propose(source, module, machine, compilation.reassociates, setting)
    )
    if proposal is None:
        return None
    steps, knobs = proposal
    candidate = Candidate(setting, knobs, tuple(map(str, steps)), None)
    if candidate.steps not in tried:
        own = replace(compilation.settings, kernels=(kernel,), schedules=(Schedule(kernel, steps),))
        with suppress(InputError):
            text = replace(compilation, settings=own).translate().source
            output = replace(job, source=text, settings=replace(own, preludes=()))
            return replace(candidate, program=program_of(output))
    return candidate
