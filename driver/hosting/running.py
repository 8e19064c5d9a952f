"""`polycl run`: a program, with its kernels optimised as it builds them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Unpack

from polycl.compiler.options import Choices, check_keywords
from polycl.compiler.report import counted, printable
from polycl.execution import jobs
from polycl.execution.sandbox import Limits, Sandbox
from polycl.hosting.optimiser import Build, Optimiser, choices_of
from polycl.hosting.process import NOTHING_BUILT, run_hosted
from polycl.ir.diagnostics import Diagnostic


@dataclass(frozen=True, slots=True)
class Run:
    """The program's exit `status`, and its `builds` in order. As a string, it is the summary."""

    status: int
    builds: tuple[Build, ...]
    warnings: tuple[Diagnostic, ...] = ()

    def __str__(self) -> str:
        if not self.builds:
            return NOTHING_BUILT
        devices = dict.fromkeys(build.device for build in self.builds if build.device)
        distinct = dict.fromkeys(replace(build, cached=False) for build in self.builds)
        details = Counter(line for build in distinct for line in _details(build))
        optimised = sum(len(build.optimised) for build in distinct)
        kernels = counted(sum(len(build.kernels) for build in distinct), "kernel")
        builds, hits = counted(len(self.builds), "build"), sum(b.cached for b in self.builds)
        lines = [
            f"polycl: optimised {optimised} of {kernels} in {builds} ({hits} from the cache)",
            *(f"  device: {device}" for device in devices),
            *(f"  {line}" + f" ({n} programs)" * (n > 1) for line, n in details.items()),
        ]
        return "\n".join([*map(printable, lines), *map(str, self.warnings)])


def _details(build: Build) -> Iterator[str]:
    whole = ", ".join(build.kernels) or "a program"
    if build.fallback:
        yield f"{whole}: fell back to the original: {build.fallback}"
    else:
        yield from (f"{r.kernel or whole}: {r.message} [{r.identifier}]" for r in build.remarks)


def run(
    command: Sequence[str],
    *,
    limits: Limits | None = None,
    **keywords: Unpack[Choices],
) -> Run:
    """Run `command`, and optimise what its Python processes build with PyOpenCL.

    It shares our standard streams. The other arguments are those of `optimize_tree`. Raises
    `InputError` if the command cannot be started, or the schedules cannot be read.
    """
    check_keywords("run", keywords, Choices)
    choices = choices_of(keywords)
    with Sandbox(limits) as sandbox:
        optimiser = Optimiser(choices, partial(jobs.run, sandbox=sandbox))
        status = run_hosted(command, "substitute", optimiser)
        builds = tuple(optimiser.builds.values())
    found = {kernel for build in builds for kernel in build.kernels}
    return Run(status, builds, tuple(choices.unmatched(found, ())))
