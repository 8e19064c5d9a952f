"""Compiles one file in a sandbox, so that whatever goes wrong is a message about that file."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from polycl.files import read_text
from polycl.ir.diagnostics import InputError, Location, Remark
from polycl.results import Result
from polycl.runtime.errors import CrashError, HangError
from polycl.sandbox import Limits, Sandbox
from polycl.settings import Settings

OPTIMISER_FAILED = "optimiser-failed"

_FAULTS = (HangError, CrashError, MemoryError, RuntimeError)


@dataclass(frozen=True, slots=True)
class Job:
    """Without a `source`, the child reads the file. Relative paths start from `folder`."""

    filename: str
    settings: Settings
    source: str | None = None
    format: Literal["opencl", "ir"] = "opencl"
    folder: Path = field(default_factory=Path.cwd)


def run(job: Job, sandbox: Sandbox) -> Result:
    """Raises `InputError`. A file that only the optimiser fails on is regenerated unchanged."""
    start = Location(job.filename, 1, 1)
    try:
        return sandbox.call(_compile, job)
    except _FAULTS as fault:
        if isinstance(fault, RuntimeError) and os.environ.get("POLYCL_TRACEBACK"):
            raise
        what_happened = _describe(fault, sandbox.limits)
    if job.settings.level == 0:
        raise InputError.at(start, f"compiling {what_happened}")
    result = run(replace(job, settings=replace(job.settings, level=0)), sandbox)
    message = f"left unchanged because the optimiser {what_happened}"
    remark = Remark(OPTIMISER_FAILED, message, location=start)
    return replace(result, remarks=(*result.remarks, remark))


def _describe(fault: Exception, limits: Limits) -> str:
    match fault:
        case HangError():
            return f"{fault}; --timeout sets the limit"
        case MemoryError():
            return f"needs more than {limits.megabytes} MiB of memory; --memory sets the limit"
        case CrashError():
            return str(fault)
    return f"met an internal error ({fault}); set POLYCL_TRACEBACK=1 to see where it arose"


def _compile(job: Job) -> Result:
    """The child's side, and the only one that needs the compiler loaded."""
    from polycl.pipeline import Unit

    os.chdir(job.folder)
    source = read_text(Path(job.filename)) if job.source is None else job.source
    unit = Unit(source, job.filename, job.settings)
    return unit.translate(unit.as_ir if job.format == "ir" else unit.as_opencl)
