"""Compiles one file in a sandbox, so that whatever goes wrong is a message about that file."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from polycl.compiler.files import read_source
from polycl.compiler.report import Report
from polycl.compiler.results import OPTIMISER_FAILED, Format, Linkage, Result
from polycl.compiler.settings import Settings
from polycl.execution.sandbox import Limits, Sandbox
from polycl.ir.diagnostics import InputError, Location, Remark
from polycl.runtime.errors import CrashError, HangError

if TYPE_CHECKING:
    from polycl.compiler.pipeline import Compilation

_Result = TypeVar("_Result")
_FAULTS = (HangError, CrashError, MemoryError, RuntimeError)


@dataclass(frozen=True, slots=True)
class Job:
    """Without a `source`, the child reads the file. Relative paths start from `folder`."""

    filename: str
    settings: Settings
    source: str | bytes | None = None
    format: Format = "opencl"
    folder: Path = field(default_factory=Path.cwd)


def run(job: Job, sandbox: Sandbox) -> Result:
    """Raises `InputError`. A file that only the optimiser fails on is regenerated unchanged,
    unless the user has asked for a schedule in it.
    """
    start, settings = Location(job.filename, 1, 1), job.settings
    try:
        return _call(_compile, job, sandbox)
    except _FAULTS as fault:
        what_happened = _describe(fault, sandbox.limits)
    if settings.level == 0 or settings.print_after:
        raise InputError.at(start, f"compiling {what_happened}")
    result = run(
        replace(job, settings=replace(settings, level=0, schedules=(), coarsen=None)), sandbox
    )
    if settings.schedules_of(result.kernels):
        raise InputError.at(start, f"applying the schedule {what_happened}")
    message = f"left unchanged because the optimiser {what_happened}"
    remark = Remark(OPTIMISER_FAILED, message, location=start)
    return replace(result, remarks=(*result.remarks, remark))


def run_alone(job: Job, limits: Limits | None) -> Result:
    with Sandbox(limits) as sandbox:
        return run(job, sandbox)


def explain(job: Job, sandbox: Sandbox, *, isl: bool) -> Report:
    report: Report = examine(methodcaller("explain", isl=isl), job, sandbox, "explaining")
    return report


def examine(
    work: Callable[["Compilation"], _Result], job: Job, sandbox: Sandbox, doing: str
) -> _Result:
    """Any other `work` on the job's source, which messages call `doing`. Raises `InputError`."""
    try:
        return _call(partial(_examine, work), job, sandbox)
    except _FAULTS as fault:
        message = f"{doing} {_describe(fault, sandbox.limits)}"
        raise InputError.at(Location(job.filename, 1, 1), message) from None


def attempt(function: Callable[[Job], _Result], job: Job, sandbox: Sandbox) -> _Result | None:
    """None if anything goes wrong, which compiling the file will report."""
    try:
        return sandbox.call(function, job)
    except (*_FAULTS, InputError, OSError):
        return None


def linkage(job: Job) -> Linkage:
    """The function to give `attempt`, for what a file includes, defines and declares."""
    return compilation_of(job, expendable=True).linkage()


def _call(function: Callable[[Job], _Result], job: Job, sandbox: Sandbox) -> _Result:
    """A child dies if clang passes its limits. Only then is a slower parse needed, to say why."""
    try:
        return sandbox.call(function, job)
    except CrashError:
        sandbox.call(_diagnose, job)
        raise


def _describe(fault: Exception, limits: Limits) -> str:
    if isinstance(fault, RuntimeError) and os.environ.get("POLYCL_TRACEBACK"):
        raise fault
    match fault:
        case HangError():
            return f"{fault}; --timeout sets the limit"
        case MemoryError():
            return f"needs more than {limits.megabytes} MiB of memory; --memory sets the limit"
        case CrashError():
            return str(fault)
    return f"met an internal error ({fault}); set POLYCL_TRACEBACK=1 to see where it arose"


def _compile(job: Job) -> Result:
    return compilation_of(job, expendable=True).translate(job.format)


def _examine(work: Callable[["Compilation"], _Result], job: Job) -> _Result:
    return work(compilation_of(job, expendable=True))


def _diagnose(job: Job) -> None:
    compilation_of(job, expendable=False).parse()


def compilation_of(job: Job, *, expendable: bool) -> "Compilation":
    """The child's side, and the only one that needs the compiler loaded."""
    from polycl.compiler.pipeline import Compilation

    os.chdir(job.folder)
    source = read_source(Path(job.filename)) if job.source is None else job.source
    return Compilation(source, job.filename, job.settings, expendable)
