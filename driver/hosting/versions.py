"""Compiles the versions of one kernel that are worth a trial."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import gcd

from polycl.building.source import reason_of
from polycl.compiler.schedules import UNCHANGED, gather
from polycl.execution import jobs
from polycl.execution.sandbox import Sandbox
from polycl.hosting.program import HostProgram
from polycl.ir.diagnostics import InputError

_FLOAT_BYTES, _LEAST_VECTOR_BYTES = 4, 16


@dataclass(frozen=True, slots=True)
class Version:
    """`remark` says what was done or, without a `source`, why nothing was. If the optimiser has
    `given_up`, another try may end otherwise.
    """

    remark: str
    source: str | None = None
    given_up: bool = False


def recipes(program: HostProgram, kernel: str, sandbox: Sandbox) -> list[Callable[[], Version]]:
    """The likeliest comes first. A schedule of the user's own is the only one."""
    job = program.job_for(kernel)
    settings = job.settings
    usual = partial(_compiled, job, sandbox)
    if settings.schedules:
        return [usual]
    forced = partial(_compiled, replace(job, settings=replace(settings, force=True)), sandbox)
    ways: list[Callable[[], Version]] = [usual] if settings.force else [usual, forced]
    if settings.target.machine.kind == "cpu":
        ways.insert(1, partial(_scheduled, job, (), "", sandbox))
    if (steps := program.winners.get(kernel, UNCHANGED)) != UNCHANGED:
        ways.insert(0, partial(_scheduled, job, steps, " (tuned)", sandbox))
    return ways


def fitting_vector_bytes(program: HostProgram, group_width: int) -> int | None:
    """The size of narrower vectors of floats, if only such fill the rows of a group.

    `opt` cannot know the group, and hosts often take the small multiple that a runtime suggests.
    """
    settings = program.job.settings
    machine = settings.target.machine
    fitting = gcd(machine.vector_bytes, _FLOAT_BYTES * group_width)
    is_open = machine.kind == "cpu" and not settings.schedules
    return fitting if is_open and _LEAST_VECTOR_BYTES <= fitting < machine.vector_bytes else None


def narrowed(program: HostProgram, kernel: str, vector_bytes: int, sandbox: Sandbox) -> Version:
    """The version for a machine with such vectors."""
    job = program.job_for(kernel)
    target = job.settings.target
    target = replace(target, machine=replace(target.machine, vector_bytes=vector_bytes))
    return _compiled(replace(job, settings=replace(job.settings, target=target)), sandbox)


def _scheduled(job: jobs.Job, steps: Sequence[str], label: str, sandbox: Sandbox) -> Version:
    """Steps that do not apply say nothing of the kernel."""
    with suppress(InputError):
        schedules = gather(dict.fromkeys(job.settings.kernels, steps))
        found = _compiled(
            replace(job, settings=replace(job.settings, schedules=schedules)), sandbox
        )
        if found.source:
            return replace(found, remark=found.remark + label)
    return Version("")


def _compiled(job: jobs.Job, sandbox: Sandbox) -> Version:
    try:
        result = jobs.run(job, sandbox)
    except InputError as error:
        return Version(reason_of(error), given_up=True)
    remarks = (remark for remark in result.remarks if remark.kernel in job.settings.kernels)
    remark = result.fault or next(remarks)
    if remark.transformed:
        return Version(remark.message.removeprefix("optimised: "), result.source)
    reason = remark.message.removeprefix("left unchanged because ")
    return Version(f"{reason} [{remark.identifier}]", given_up=bool(result.fault))
