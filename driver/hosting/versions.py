"""Compiles the versions of one kernel that are worth a trial."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from polycl.building.source import reason_of
from polycl.compiler.schedules import UNCHANGED, gather
from polycl.execution import jobs
from polycl.execution.sandbox import Sandbox
from polycl.hosting.program import HostProgram
from polycl.ir.diagnostics import InputError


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
    ways = [(settings, "")]
    if not settings.schedules:
        ways += [(replace(settings, force=True), "")] * (not settings.force)
        if (steps := program.winners.get(kernel, UNCHANGED)) != UNCHANGED:
            with suppress(InputError):
                ways.insert(0, (replace(settings, schedules=gather({kernel: steps})), " (tuned)"))
    return [partial(_compiled, replace(job, settings=own), label, sandbox) for own, label in ways]


def _compiled(job: jobs.Job, label: str, sandbox: Sandbox) -> Version:
    try:
        result = jobs.run(job, sandbox)
    except InputError as error:
        return Version(reason_of(error), given_up=True)
    remarks = (remark for remark in result.remarks if remark.kernel in job.settings.kernels)
    remark = result.fault or next(remarks)
    if remark.transformed:
        return Version(remark.message.removeprefix("optimised: ") + label, result.source)
    reason = remark.message.removeprefix("left unchanged because ")
    return Version(f"{reason} [{remark.identifier}]", given_up=bool(result.fault))
