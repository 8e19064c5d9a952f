"""Reads the parameters of a source's kernels, in a sandbox."""

from dataclasses import dataclass

from polycl.execution.jobs import Job, compilation_of
from polycl.ir.nodes import Function, Var


@dataclass(frozen=True, slots=True)
class Signatures:
    """Each kernel's parameters, in the source's order, and the files that were read."""

    kernels: dict[str, tuple[Var, ...]]
    includes: tuple[str, ...]


def read_signatures(job: Job) -> Signatures:
    parsed = compilation_of(job, expendable=False).parse()
    functions = (item for item in parsed.module.items if isinstance(item, Function))
    kernels = {f.name: f.params for f in functions if f.is_kernel and f.body}
    return Signatures(kernels, parsed.includes)
