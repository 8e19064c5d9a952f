"""Reads the parameters of a source's kernels, in a sandbox."""

import os
from dataclasses import dataclass

from polycl.execution.jobs import Job
from polycl.execution.sandbox import Sandbox
from polycl.ir.nodes import Function, Var


@dataclass(frozen=True, slots=True)
class Signatures:
    """Each kernel's parameters, in the source's order, and the files that were read."""

    kernels: dict[str, tuple[Var, ...]]
    includes: tuple[str, ...]


def read_signatures(job: Job, sandbox: Sandbox) -> Signatures:
    return sandbox.call(_parse, job)


def _parse(job: Job) -> Signatures:
    from polycl.compiler.pipeline import Compilation

    os.chdir(job.folder)
    parsed = Compilation(job.source or "", job.filename, job.settings).parse()
    functions = (item for item in parsed.module.items if isinstance(item, Function))
    kernels = {f.name: f.params for f in functions if f.is_kernel and f.body}
    return Signatures(kernels, parsed.includes)
