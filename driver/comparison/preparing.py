"""Compiles a pair of files, and plans its launches."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from polycl import jobs
from polycl.comparison.pairs import Pair
from polycl.comparison.results import Version
from polycl.files import SIGNATURE
from polycl.fingerprints import PROBE, Digests, Inputs
from polycl.ir.diagnostics import Diagnostic, InputError, Remark
from polycl.ir.nodes import Block, Function, Module
from polycl.ir.stack import with_deep_stack
from polycl.jobs import Job
from polycl.results import Result
from polycl.runtime.launch import Program
from polycl.runtime.launchfile.arguments import check_names, kernel_of, make_case
from polycl.runtime.launchfile.document import Document
from polycl.runtime.launchfile.plan import Plan, read_plans
from polycl.runtime.options import anchored
from polycl.sandbox import Sandbox

if TYPE_CHECKING:
    from polycl.inference import Inferred
    from polycl.pipeline import Unit


@dataclass(frozen=True, slots=True)
class Planned:
    """One launch of both `versions`. `kernel` is A's signature."""

    plan: Plan
    kernel: Function
    versions: tuple[Version, Version]
    inferred: bool


@dataclass(frozen=True, slots=True)
class Prepared:
    """`refused` are the kernels for which no launch could be inferred, and `template` is a launch
    file to start from. `inputs` are the other files that were read, if those are known.
    """

    launches: tuple[Planned, ...]
    refused: tuple[Remark, ...]
    template: str
    optimised: tuple[Result, ...]
    warnings: tuple[Diagnostic, ...]
    inputs: Digests | None


def prepare(pair: Pair, max_buffer_bytes: int, sandbox: Sandbox) -> Prepared:
    """Raises `InputError`."""
    return _Preparer(pair, sandbox).prepared(max_buffer_bytes)


class _Preparer:
    def __init__(self, pair: Pair, sandbox: Sandbox) -> None:
        self._pair, self._sandbox, self._files = pair, sandbox, Inputs()
        self._optimised: list[Result] = []
        self._warnings: list[Diagnostic] = []
        self._inputs: list[Digests | None] = []

    def prepared(self, max_buffer_bytes: int) -> Prepared:
        pair, document = self._pair, self._pair.launches
        refused: tuple[Remark, ...] = ()
        template = ""
        if document is None:
            inferred = jobs.examine(_infer, self._simpler(), self._sandbox, "inferring launches")
            refused, template = inferred.refused, inferred.template
            if inferred.text:
                document = Document(pair.launch_file, inferred.text, pair.a.folder)
        launches = self._planned(read_plans(document)) if document else []
        if pair.launches:
            check_names([(launch.plan, launch.kernel) for launch in launches])
            for launch in launches:  # A mistake in the last should not wait for the others to run.
                make_case(launch.plan, launch.kernel, max_buffer_bytes)
        data = [str(path) for launch in launches for path in launch.plan.files]
        self._inputs.append(self._files.of("", (), pair.a.settings, others=data))
        known = [digests for digests in self._inputs if digests is not None]
        inputs = {path: digest for digests in known for path, digest in digests.items()}
        found = (tuple(launches), refused, template, tuple(self._optimised), tuple(self._warnings))
        return Prepared(*found, inputs if launches and known == self._inputs else None)

    def _simpler(self) -> Job:
        """The version to infer launches from: not polycl's output, if there is a choice."""
        a, b = self._pair.a, self._pair.b
        return b if b and SIGNATURE in (a.source or "") else a

    def _planned(self, plans: list[Plan]) -> list[Planned]:
        compiled = {own: self._compiled(own) for own in dict.fromkeys(p.options for p in plans)}
        inferred = self._pair.launches is None
        return [
            Planned(plan, kernel_of(plan, module), versions, inferred)
            for plan in plans
            for module, versions in [compiled[plan.options]]
        ]

    def _compiled(self, options: tuple[str, ...]) -> tuple[Module, tuple[Version, Version]]:
        """A's signatures and both versions, under a launch's own `options`."""
        a, b = (
            job and replace(job, settings=job.settings.after(options))
            for job in (self._pair.a, self._pair.b)
        )
        assert a
        outline = self._outlined(a)
        if b is None:
            self._optimised.append(result := jobs.run(a, self._sandbox))
            b = replace(a, source=result.source, settings=replace(a.settings, preludes=()))
            return outline.module, (
                _version("original", a, outline),
                _version("optimised", b, None),
            )
        try:
            other = self._outlined(b)
        except InputError:  # Whether B builds is for the device to say, and is a result.
            other = None
            self._inputs.append(None)
        return outline.module, (_version("A", a, outline), _version("B", b, other))

    def _outlined(self, job: Job) -> _Outline:
        outline = jobs.examine(_outline, job, self._sandbox, "reading it")
        self._warnings += outline.warnings
        inputs = self._files.of(job.filename, outline.includes, job.settings, folder=job.folder)
        self._inputs.append(None if PROBE in (job.source or "") else inputs)
        return outline


@dataclass(frozen=True, slots=True)
class _Outline:
    """`module` has only the kernels' signatures. A file with `includes` has them `merged` in."""

    module: Module
    warnings: tuple[Diagnostic, ...]
    includes: tuple[str, ...]
    merged: str | None


def _outline(unit: Unit) -> _Outline:
    parsed = unit.parse()
    kernels = (i for i in parsed.module.items if isinstance(i, Function) and i.is_kernel and i.body)
    merged = with_deep_stack(lambda: unit.as_opencl(parsed.module)) if parsed.includes else None
    module = Module(tuple(replace(kernel, body=Block()) for kernel in kernels))
    return _Outline(module, parsed.warnings, parsed.includes, merged)


def _infer(unit: Unit) -> Inferred:
    from polycl.inference import infer

    module, chosen = unit.parse().module, replace(unit.settings, schedules=())
    return with_deep_stack(lambda: infer(module, chosen.wants))


def _version(label: str, job: Job, outline: _Outline | None) -> Version:
    built = program_of(job)
    includes = tuple(str(job.folder / path) for path in outline.includes) if outline else ()
    return Version(
        label, job.filename, built, includes, (outline and outline.merged) or built.source
    )


def program_of(job: Job) -> Program:
    """A runtime gets only text, so it must be told of the includes that lie beside each file."""
    parts = (*job.settings.preludes, (job.filename, job.source or ""))
    beside = dict.fromkeys(f"-I{Path(name).parent}" for name, _ in reversed(parts))
    source = "\n#line 1\n".join(text for _, text in parts)
    return Program(source, anchored([*beside, *job.settings.options], job.folder))
