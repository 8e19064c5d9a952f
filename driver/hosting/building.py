"""`polycl.build`: the guest and its host in one process."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import pyopencl as cl

from polycl.compiler.options import Choices, check_keywords
from polycl.hosting.optimiser import Build, Optimiser, choices_of
from polycl.runtime.guest import substitute

if TYPE_CHECKING:
    from polycl.compiler.results import Result
    from polycl.execution.jobs import Job
    from polycl.execution.sandbox import Limits


class Program(cl.Program):
    """A program whose builds are optimised. `polycl` says what became of the latest."""

    def __init__(self, context: cl.Context, source: str | bytes, optimiser: Optimiser) -> None:
        super().__init__(context, source)
        self._polycl_optimiser = optimiser

    @property
    def polycl(self) -> Build:
        return next(reversed(self._polycl_optimiser.builds.values()), Build())


def _ask(program: Program, method: str, *arguments: object, **named: object) -> Any:
    return getattr(program._polycl_optimiser, method)(*arguments, **named)


substitute.patch(Program, lambda program: partial(_ask, program))


def build(
    context: cl.Context,
    source: str | bytes,
    options: str | Sequence[str] | None = None,
    *,
    limits: Limits | None = None,
    **keywords: Unpack[Choices],
) -> Program:
    """`pyopencl.Program(context, source).build(options)`, with its kernels optimised.

    Results are cached on disk. If anything fails the original is built, so errors in the source are
    pyopencl's own. The other arguments are those of `optimize_tree`.
    """
    check_keywords("build", keywords, Choices)
    choices = choices_of(keywords)
    program = Program(context, source, Optimiser(choices, partial(_compile, limits)))
    program.build(options)
    return program


def _compile(limits: Limits | None, job: Job) -> Result:
    from polycl.execution.jobs import run_alone  # A cache hit needs none of this.

    return run_alone(job, limits)
