"""What one side of a comparison is made of: OpenCL C, LLVM IR, or a binary."""

from dataclasses import replace
from pathlib import Path

from polycl.binary.formats import recognise, refuse_bundle
from polycl.compiler.files import LLVM_SUFFIXES, SIGNATURE, read_source
from polycl.compiler.settings import Settings
from polycl.execution.jobs import Job


def read_side(path: Path, settings: Settings) -> Job:
    """Only OpenCL C takes the preludes, and polycl's output holds them already."""
    refuse_bundle(source := read_source(path), str(path))
    job = Job(str(path), settings, source)
    return job if _is_handwritten(job) else replace(job, settings=replace(settings, preludes=()))


def is_ir(job: Job) -> bool:
    """Whether it is LLVM IR, which runs as the OpenCL C that it decompiles to."""
    return Path(job.filename).suffix.lower() in LLVM_SUFFIXES


def binary_of(job: Job) -> bytes | None:
    """The bytes that the device loads as they are. That includes bitcode, unless `is_ir`."""
    return job.source if isinstance(job.source, bytes) and not is_ir(job) else None


def readable(job: Job) -> Job:
    """The job that polycl can parse: for a binary, its IR. Raises `InputError`."""
    if binary := binary_of(job):
        return replace(job, source=recognise(binary, job.filename).require_ir())
    return job


def obscurity(job: Job) -> int:
    """The lower, the easier it is to infer launches from."""
    if binary := binary_of(job):
        return 3 if recognise(binary, job.filename).ir is None else 1
    return 0 if _is_handwritten(job) else 1 if is_ir(job) else 2


def _is_handwritten(job: Job) -> bool:
    return isinstance(job.source, str) and not is_ir(job) and SIGNATURE not in job.source
