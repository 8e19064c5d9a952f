"""Compiles a pair of files, and plans its launches."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from polycl.binaries.interfaces import interface_of
from polycl.cache.fingerprints import PROBE, Digests, Inputs
from polycl.comparison.pairs import Pair
from polycl.comparison.results import Version
from polycl.comparison.sides import binary_of, is_ir, obscurity, readable
from polycl.compiler.results import Result
from polycl.execution import jobs
from polycl.execution.jobs import Job
from polycl.execution.sandbox import Sandbox
from polycl.ir.diagnostics import Diagnostic, InputError, Remark, Severity
from polycl.ir.nodes import Block, Function, Module
from polycl.ir.stack import with_deep_stack
from polycl.runtime.launch import Program
from polycl.runtime.launchfile.arguments import check_names, kernel_of, make_case
from polycl.runtime.launchfile.document import Document
from polycl.runtime.launchfile.plan import Plan, read_plans
from polycl.runtime.options import anchored

if TYPE_CHECKING:
    from polycl.compiler.pipeline import Compilation
    from polycl.inference.launches import Inferred

_RELAXING = (
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-unsafe-math-optimizations",
    "-cl-no-signed-zeros",
    "-cl-denorms-are-zero",
)


@dataclass(frozen=True, slots=True)
class Planned:
    """One launch of both `versions`. `kernel` is their signature."""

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
    files: tuple[str, ...]
    """The headers, and the data that the launch file names."""


def prepare(pair: Pair, max_buffer_bytes: int, sandbox: Sandbox) -> Prepared:
    """Raises `InputError`."""
    return _Preparer(pair, sandbox).prepared(max_buffer_bytes)


class _Preparer:
    def __init__(self, pair: Pair, sandbox: Sandbox) -> None:
        self._pair, self._sandbox, self._files = pair, sandbox, Inputs()
        self._optimised: list[Result] = []
        self._warnings: list[Diagnostic] = []
        self._inputs: list[Digests | None] = []
        self._named: list[str] = []

    def prepared(self, max_buffer_bytes: int) -> Prepared:
        pair, document = self._pair, self._pair.launches
        refused: tuple[Remark, ...] = ()
        template = ""
        if document is None:
            simpler = readable(min(filter(None, (pair.a, pair.b)), key=obscurity))
            work = partial(_infer, bool(self._relaxation()))
            inferred = jobs.examine(work, simpler, self._sandbox, "inferring launches")
            refused, template = inferred.refused, inferred.template
            if inferred.text:
                document = Document(pair.launch_file, inferred.text, pair.a.folder)
        launches = self._planned(read_plans(document)) if document else []
        for job in () if launches else filter(None, (pair.a, pair.b)):
            with suppress(InputError):  # Nothing is run, but its headers are still inputs.
                self._version("", job)
        if pair.launches:
            check_names([(launch.plan, launch.kernel) for launch in launches])
            for launch in launches:  # Find any mistake before the first launch is run.
                make_case(launch.plan, launch.kernel, max_buffer_bytes)
        data = [str(path) for launch in launches for path in launch.plan.files]
        self._inputs.append(self._files.of("", (), pair.a.settings, others=data))
        self._named += data
        launches = [launch for launch in launches if self._is_defined(launch.plan)]
        known = [digests for digests in self._inputs if digests is not None]
        inputs = {path: digest for digests in known for path, digest in digests.items()}
        found = (tuple(launches), refused, template, tuple(self._optimised), tuple(self._warnings))
        is_known = launches and known == self._inputs
        return Prepared(*found, inputs if is_known else None, tuple(self._named))

    def _relaxation(self, options: tuple[str, ...] = ()) -> str | None:
        """An option of either version under which extreme values have no one right result."""
        sides = [job.settings for job in (self._pair.a, self._pair.b) if job]
        words = [*options, *(word for settings in sides for word in settings.options)]
        found = [word for word in words if word in _RELAXING]
        return next(iter(found), "--reassociate" if sides[0].reassociate else None)

    def _is_defined(self, plan: Plan) -> bool:
        if not (plan.needs_strict_arithmetic and (option := self._relaxation(plan.options))):
            return True
        launch = f"launch '{plan.name}'" if plan.name else "the launch"
        why = f"{launch} is not run, since {option} leaves the results of its extremes open"
        self._warnings.append(Diagnostic(Severity.WARNING, f"{self._pair.launch_file}: {why}"))
        return False

    def _planned(self, plans: list[Plan]) -> list[Planned]:
        compiled = {own: self._compiled(own) for own in dict.fromkeys(p.options for p in plans)}
        inferred = self._pair.launches is None
        return [
            Planned(plan, kernel_of(plan, module), versions, inferred)
            for plan in plans
            for module, versions in [compiled[plan.options]]
        ]

    def _compiled(self, options: tuple[str, ...]) -> tuple[Module, tuple[Version, Version]]:
        """The kernels' signatures and both versions, under a launch's own `options`.

        The signatures are those that the launches were written for: A's if there is a launch file
        and A is no binary, and otherwise those of the side that is easier to infer launches from.
        """
        a, b = (
            job and replace(job, settings=job.settings.after(options))
            for job in (self._pair.a, self._pair.b)
        )
        assert a
        if b is None:
            return self._with_optimised(a)
        first, own = self._version("A", a)
        try:
            second, other = self._version("B", b)
        except InputError:  # Whether B builds is for the device to say, and is a result.
            if is_ir(b):
                raise
            second, other = _version("B", b, None), None
            self._inputs.append(None)
        is_written_for_a = own and self._pair.launches
        job, module = (a, own) if is_written_for_a or obscurity(a) <= obscurity(b) else (b, other)
        return module or self._signatures(job), (first, second)

    def _with_optimised(self, a: Job) -> tuple[Module, tuple[Version, Version]]:
        original, module = self._version("original", a)
        self._optimised.append(result := jobs.run(readable(a), self._sandbox))
        b = replace(a, source=result.source, settings=replace(a.settings, preludes=()))
        return module or self._signatures(a), (original, _version("optimised", b, None))

    def _version(self, label: str, job: Job) -> tuple[Version, Module | None]:
        """With its signatures, unless it is a binary."""
        if binary_of(job):
            return _version(label, job, None), None
        outline = self._outlined(job)
        if is_ir(job):
            job = replace(job, source=outline.merged)
        return _version(label, job, outline), outline.module

    def _signatures(self, job: Job) -> Module:
        """Of a binary, whose code need not be such as OpenCL C can express."""
        if not isinstance(ir := readable(job).source, bytes):
            return self._outlined(job).module
        kernels = interface_of(ir, job.filename, self._sandbox).kernels
        return Module(tuple(replace(kernel, body=Block()) for kernel in kernels.values()))

    def _outlined(self, job: Job) -> _Outline:
        outline = jobs.examine(partial(_outline, is_ir(job)), job, self._sandbox, "reading it")
        self._warnings += outline.warnings
        self._named += (str(job.folder / path) for path in outline.includes)
        inputs = self._files.of(job.filename, outline.includes, job.settings, folder=job.folder)
        self._inputs.append(None if isinstance(job.source, str) and PROBE in job.source else inputs)
        return outline


@dataclass(frozen=True, slots=True)
class _Outline:
    """`module` has only the kernels' signatures. IR, or a file with `includes`, is also `merged`
    into one text of OpenCL C.
    """

    module: Module
    warnings: tuple[Diagnostic, ...]
    includes: tuple[str, ...]
    merged: str | None


def _outline(decompile: bool, compilation: Compilation) -> _Outline:
    parsed = compilation.parse()
    is_needed = decompile or parsed.includes
    merged = with_deep_stack(lambda: compilation.as_opencl(parsed.module)) if is_needed else None
    module = Module(tuple(replace(kernel, body=Block()) for kernel in parsed.module.kernels))
    return _Outline(module, parsed.warnings, parsed.includes, merged)


def _infer(relaxed: bool, compilation: Compilation) -> Inferred:
    from polycl.inference.launches import infer

    module, chosen = compilation.parse().module, replace(compilation.settings, schedules=())
    return with_deep_stack(lambda: infer(module, chosen.wants, relaxed=relaxed))


def _version(label: str, job: Job, outline: _Outline | None) -> Version:
    built = program_of(job)
    includes = tuple(str(job.folder / path) for path in outline.includes) if outline else ()
    return Version(
        label, job.filename, built, includes, (outline and outline.merged) or built.source
    )


def program_of(job: Job) -> Program:
    """A runtime gets only text, so it must be told of the includes that lie beside each file."""
    if isinstance(job.source, bytes):
        return Program(job.source, tuple(w for w in job.settings.options if w.startswith("-cl-")))
    parts = (*job.settings.preludes, (job.filename, job.source or ""))
    beside = dict.fromkeys(f"-I{Path(name).parent}" for name, _ in reversed(parts))
    source = "\n#line 1\n".join(text for _, text in parts)
    return Program(source, anchored([*beside, *job.settings.options], job.folder))
