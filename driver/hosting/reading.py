"""What is read from a program's source, in a sandbox."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from polycl.execution import jobs
from polycl.execution.sandbox import Sandbox
from polycl.ir.nodes import Function, Module, Var
from polycl.ir.stack import with_deep_stack

if TYPE_CHECKING:
    from polycl.compiler.pipeline import Compilation

_RELAXING_OPTIONS = {
    "-cl-denorms-are-zero",
    "-cl-finite-math-only",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
}


@dataclass(frozen=True, slots=True)
class Signatures:
    """Each kernel's parameters, in the source's order, and the files that were read."""

    kernels: dict[str, tuple[Var, ...]]
    includes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Behaviour:
    """Of a kernel: the parameters whose memory it writes, and those of them that it never reads.

    It `keeps_bits` if nothing in it or its options lets a version round in another way.
    """

    outputs: frozenset[int] = frozenset()
    pure_outputs: frozenset[int] = frozenset()
    keeps_bits: bool = False
    depends_on_groups: bool = True


def read_signatures(job: jobs.Job, sandbox: Sandbox) -> Signatures:
    """Raises `InputError`."""
    return jobs.examine(_signatures, job, sandbox, "reading it")


def read_behaviour(job: jobs.Job, kernel: str, sandbox: Sandbox) -> Behaviour:
    """Raises `InputError`."""
    return jobs.examine(partial(_behaviour, kernel), job, sandbox, "reading it")


def _signatures(compilation: Compilation) -> Signatures:
    parsed = compilation.parse()
    kernels = {name: kernel.params for name, kernel in _kernels(parsed.module).items()}
    return Signatures(kernels, parsed.includes)


def _behaviour(kernel: str, compilation: Compilation) -> Behaviour:
    from polycl.polyhedral.refusal import Refusal
    from polycl.polyhedral.traits import traits_of

    module, settings = compilation.parse().module, compilation.settings
    try:
        traits = with_deep_stack(lambda: traits_of(_kernels(module)[kernel], module))
    except Refusal:
        return Behaviour()
    is_relaxed = (
        compilation.reassociates
        or not _RELAXING_OPTIONS.isdisjoint(settings.options)
        or settings.target.machine.kind != "cpu"  # A GPU's compiler fuses across statements.
    )
    may_round = traits.approximates or (traits.has_floats and is_relaxed)
    keeps_bits = not (may_round or traits.depends_on_order)
    pure_outputs = traits.written - traits.read
    return Behaviour(traits.written, pure_outputs, keeps_bits, traits.depends_on_groups)


def _kernels(module: Module) -> dict[str, Function]:
    return {f.name: f for f in module.items if isinstance(f, Function) and f.is_kernel and f.body}
