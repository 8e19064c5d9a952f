"""`polycl.bundle`."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar, Unpack

from polycl import __version__
from polycl.binary import offload
from polycl.bundles import contents
from polycl.bundles.contents import NEUTRAL, Version
from polycl.bundles.recipes import For, Recipe
from polycl.bundles.sources import gather, plain_name
from polycl.compiler import files
from polycl.compiler.options import FileOptions, check_keywords
from polycl.compiler.results import GPU_FORMATS, Result
from polycl.compiler.schedules import Schedule
from polycl.execution import jobs
from polycl.execution.sandbox import Limits, Sandbox
from polycl.ir.diagnostics import Diagnostic, InputError, Location, Remark, Severity
from polycl.runtime.device import Device

DEFAULT_TARGETS = ("cpu", "gpu")

_Message = TypeVar("_Message", Diagnostic, Remark)


@dataclass(frozen=True, slots=True)
class Bundle:
    """The file's `data`, and its `versions` from the neutral form on. `results` go by name."""

    data: bytes
    versions: tuple[Version, ...]
    results: dict[str, Result] = field(hash=False)


def bundle(
    file: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    targets: Sequence[For | Device | str] = (),
    *,
    level: int | None = None,
    llvm_passes: str = "",
    limits: Limits | None = None,
    **keywords: Unpack[FileOptions],
) -> Bundle:
    """Write to `output` the neutral form of `file`, and a version for each of the `targets`.

    A target is "cpu", "gpu", a device, "spir64", "spirv", "ptx[:ARCH]" or "amdgcn[:ARCH]"; a `For`
    gives it arguments of its own. The others are those of `optimize`. If `file` is a bundle, it is
    made again from its records. Raises `InputError` or `DeviceError`.
    """
    check_keywords("bundle", keywords, FileOptions)
    path, source = Path(file), files.read_source(Path(file))
    common = For(NEUTRAL, level=level, llvm_passes=llvm_passes, **keywords)
    if isinstance(source, bytes) and source.startswith(offload.MAGIC):
        if targets or level is not None or llvm_passes or any(keywords.values()):
            message = "a bundle is rebuilt as it was recorded, so it takes no targets or options"
            raise InputError.in_file(files.name_of(path), message)
        recorded = contents.read(source, files.name_of(path))
        plans = [_Plan(replace(version, release=__version__)) for version in recorded]
    else:
        given = [targets] if isinstance(targets, str) else targets or DEFAULT_TARGETS
        plans = _plans(path, source, common, [t if isinstance(t, For) else For(t) for t in given])
    if output is not None:
        inputs = (name for plan in plans for name in plan.inputs)
        files.refuse_to_overwrite(Path(output), [str(path), str(files.options_file(path)), *inputs])
    made = _made(plans, limits)
    if output is not None:
        files.write_bytes(Path(output), made.data)
    return made


@dataclass(frozen=True, slots=True)
class _Plan:
    """A version that is yet to be compiled. The rest lets messages cite the user's own files."""

    version: Version
    paths: Mapping[str, str] = field(default_factory=dict)
    schedules: tuple[Schedule, ...] = ()
    inputs: tuple[str, ...] = ()

    def placed(self, messages: Iterable[_Message]) -> tuple[_Message, ...]:
        return tuple(replace(m, location=m.location and self._place(m.location)) for m in messages)

    def _place(self, location: Location) -> Location:
        return replace(location, file=self.paths.get(Path(location.file).name, location.file))


def _plans(path: Path, source: str | bytes, common: For, targets: Sequence[For]) -> list[_Plan]:
    plans: list[_Plan] = []
    for own in (None, *targets):
        settings = (own or For(NEUTRAL)).settings(common, path)
        sources, paths = gather(path, source, settings)
        if own is None:
            version = Version(NEUTRAL, Recipe.of("neutral", None, settings), sources)
        else:
            target = own.find_target(common.target, settings.options)
            name = _unused(own.label, [plan.version.name for plan in plans])
            version = Version(name, Recipe.of(own.format, target, settings), sources)
        plans.append(_Plan(version, paths, settings.schedules, (*paths.values(), *settings.inputs)))
    return plans


def _unused(label: str, taken: Sequence[str]) -> str:
    """A name for a target, which may be given twice. Names must differ as file names, too."""
    choices = (label, *(f"{label}-{number}" for number in range(2, len(taken) + 2)))
    stems = {plain_name(name).lower() for name in taken}
    return next(name for name in choices if plain_name(name).lower() not in stems)


def _made(plans: Sequence[_Plan], limits: Limits | None) -> Bundle:
    neutral = plans[0].version
    versions, results = [replace(neutral, data=neutral.sources.data)], {}
    with Sandbox(limits) as sandbox:
        for plan in plans[1:]:
            try:
                result = results[plan.version.name] = _compiled(plan, sandbox)
            except InputError as error:
                note = Diagnostic(Severity.NOTE, f"in the version for {plan.version.name}")
                raise InputError(*plan.placed(error.diagnostics), note) from None
            versions.append(_finished(plan.version, result))
    if len(data := contents.write(versions)) > files.MOST_BYTES:
        raise InputError.at(None, f"the bundle would be larger than {files.MOST_BYTES >> 20} MiB")
    return Bundle(data, tuple(versions), results)


def _compiled(plan: _Plan, sandbox: Sandbox) -> Result:
    """Compiles the bundle's own copies of the files, so that a rebuild gives the same result."""
    recipe, sources = plan.version.recipe, plan.version.sources
    assert recipe.format != "neutral"
    libraries = tuple(name for name, _ in sources.libraries)
    settings = replace(recipe.settings(), preludes=sources.preludes, libraries=libraries)
    settings = replace(settings, schedules=plan.schedules or settings.schedules)
    with sources.unpacked() as folder:
        job = jobs.Job(sources.name, settings, sources.source, recipe.format, folder)
        result = settings.with_unmatched(jobs.run(job, sandbox))
    remarks, warnings = plan.placed(result.remarks), plan.placed(result.warnings)
    return replace(result, remarks=remarks, warnings=warnings)


def _finished(version: Version, result: Result) -> Version:
    """OpenCL C gets its real triple and its data layout from the device's compiler."""
    recipe, kind = version.recipe, result.target.machine.kind
    data = result.bitcode or result.object or result.source.encode(errors="surrogateescape")
    triple, layout, arch, last = "opencl-c", "", result.target.device or kind, ""
    if recipe.format in ("bitcode", "spirv"):
        stated = dict(re.findall(r'^target (\w+) = "(.*)"', result.source, re.MULTILINE))
        triple, layout, arch = stated["triple"], stated["datalayout"], "generic"
    elif recipe.format in GPU_FORMATS:
        from polycl.llvmir.targets import describe

        triple, layout, arch, last = describe(recipe.format, recipe.arch)
    passes = (recipe.llvm_passes, f"polycl<{kind}>" if recipe.level else "", last)
    version = replace(version, data=data, triple=triple, arch=arch, data_layout=layout)
    return replace(version, pipeline=",".join(filter(None, passes)))
