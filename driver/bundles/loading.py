"""`polycl.load`."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pyopencl as cl

from polycl.building.api import build_for
from polycl.bundles import contents
from polycl.bundles.contents import NEUTRAL, Version
from polycl.compiler import files
from polycl.compiler.settings import Settings
from polycl.execution import jobs
from polycl.execution.sandbox import Limits
from polycl.runtime.errors import DeviceError
from polycl.runtime.in_process import device_of, first_error, kernel_names
from polycl.runtime.options import spelled, split_options
from polycl.runtime.target import target_of
from polycl.runtime.text import source_of, text_of

_REASONS = ("made for this device", "made for this device, with another driver", "made for any {}")
# This option changes what a source means, and no macro reveals it.
_SINGLE_CONSTANTS = "-cl-single-precision-constant"
# What earlier releases transformed gives wrong results for some kernels and runtimes.
_FIRST_SOUND_RELEASE = (0, 3)


@dataclass(frozen=True, slots=True)
class Choice:
    """The `version` that was built, and why. `passed_over` has (version, reason) pairs."""

    version: str
    reason: str
    passed_over: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        others = (f"\n  not {name}: {reason}" for name, reason in self.passed_over)
        return f"chose {self.version}: {self.reason}{''.join(others)}"


class Program(cl.Program):
    """`polycl` says which version this is."""

    polycl: Choice


def load(
    bundle: str | os.PathLike[str] | bytes,
    context: cl.Context,
    options: str | Sequence[str] | None = None,
    *,
    limits: Limits | None = None,
) -> Program:
    """The built program of the `bundle`, a path or its bytes, that best suits the `context`.

    The first that builds is taken of the versions for its device, those for its kind, and the
    neutral form, which is optimised now. `options` follow the recorded build options. Raises
    `InputError` for a bad bundle, and pyopencl's own error if even the source does not build.
    """
    neutral, *others = _read(bundle)
    words = split_options(options if isinstance(options, str) else " ".join(options or ()))
    ranks = {v.name: max((_rank(v, d) for d in context.devices), key=_order) for v in others}
    unfit = {name: rank for name, rank in ranks.items() if isinstance(rank, str)}
    for version in sorted(others, key=lambda version: _order(ranks[version.name])):
        if isinstance(rank := ranks[version.name], str):
            break
        if objection := _objection(version, context, words):
            unfit[version.name] = objection
            continue
        try:
            program = _built(context, text_of(version.data), _options(version, words))
        except cl.Error as error:
            unfit[version.name] = f"it did not build: {first_error(error)}"
            continue
        assert version.recipe.target
        reason = _REASONS[rank].format(version.recipe.target.machine.kind)
        program.polycl = Choice(version.name, reason, tuple(unfit.items()))
        return program
    program, outcome = _on_the_spot(neutral, context, words, limits)
    program.polycl = Choice(NEUTRAL, f"no version fits; {outcome}", tuple(unfit.items()))
    return program


def _read(bundle: str | os.PathLike[str] | bytes) -> tuple[Version, ...]:
    if isinstance(bundle, bytes):
        return contents.read(bundle, "<bundle>")
    return contents.read(files.read_bytes(Path(bundle)), str(bundle))


def _rank(version: Version, device: cl.Device) -> int | str:
    """An index of `_REASONS`, or why the version is not for `device`."""
    recipe, facts = version.recipe, device_of(device)
    assert recipe.target
    if recipe.format == "bitcode":
        return "bitcode cannot check a device's macros, and only a recent LLVM reads it"
    if recipe.format == "spirv":
        return "SPIR-V cannot check a device's macros"
    if recipe.format != "opencl":
        return f"it is for {'CUDA' if recipe.format == 'ptx' else 'HSA'} runtimes, not for OpenCL"
    made_for, kind = recipe.target.device, recipe.target.machine.kind
    if made_for is None:
        return 2 if kind == facts.kind else f"it is for a {kind}"
    if not made_for.startswith(model := f"{facts.name}, {facts.platform} "):
        return f"it is for {made_for}"
    return 0 if made_for == model + facts.driver_version else 1


def _objection(version: Version, context: cl.Context, words: Sequence[str]) -> str | None:
    """Why a version that is meant for the devices is not to be built after all."""
    recipe = version.recipe
    assert recipe.target
    if _SINGLE_CONSTANTS in words and _SINGLE_CONSTANTS not in recipe.options:
        return f"it was made without {_SINGLE_CONSTANTS}"
    is_optimised = b"#if defined(__clang__) && __SIZEOF_POINTER__" in version.data
    release = tuple(map(int, re.findall(r"\d{1,9}", version.release)))
    if (is_optimised or recipe.llvm_passes) and release < _FIRST_SOUND_RELEASE:
        return f"polycl {version.release} made it, and its code may give wrong results"
    if is_optimised and recipe.target.machine.kind == "cpu" and not _takes_cpu_code(context):
        return "its code is not known to run right on this runtime"
    return None


def _takes_cpu_code(context: cl.Context) -> bool:
    """True if the device cannot be probed, which leaves it to the version's own feature tests."""
    device = device_of(context.devices[0])
    try:
        return target_of(device, (), partial(kernel_names, context)).machine.takes_cpu_code
    except DeviceError:
        return True


def _order(rank: int | str) -> int:
    return len(_REASONS) if isinstance(rank, str) else rank


def _options(version: Version, words: Sequence[str]) -> list[str]:
    """The host's `words` replace the recorded ones that set the same thing."""
    replaced = set(map(_subject, words))
    return [*(word for word in version.recipe.options if _subject(word) not in replaced), *words]


def _subject(word: str) -> str:
    macro = re.match(r"-[DU](\w+)", word)
    return macro[1] if macro else word.partition("=")[0]


def _built(context: cl.Context, source: str, words: Sequence[str]) -> Program:
    program = Program(context, source_of(source))
    program.build([*map(spelled, words)])
    return program


def _on_the_spot(
    neutral: Version, context: cl.Context, words: Sequence[str], limits: Limits | None
) -> tuple[Program, str]:
    """Optimise and build the neutral form, as `polycl.build` does and with the same cache."""
    sources, settings = neutral.sources, replace(neutral.recipe.settings(), options=())
    source = "\n".join((*(text for _, text in sources.preludes), sources.text))
    if sources.is_llvm:
        plain = Settings(level=0, llvm_passes=settings.llvm_passes)
        source = jobs.run_alone(jobs.Job(sources.name, plain, sources.source), limits).source
        settings = replace(settings, llvm_passes="")
    with sources.unpacked() as folder:
        words = [*[f"-I{folder}"] * bool(sources.headers), *_options(neutral, words)]
        build = build_for(context, source, [*map(spelled, words)], settings, limits)
        reasons = "; ".join(dict.fromkeys(remark.message for remark in build.remarks))
        outcome = build.fallback or f"no kernel was transformed ({reasons or 'it has none'})"
        try:
            if build.source is not None:
                return _built(context, build.source, words), "it was optimised for this device"
        except cl.Error as error:
            outcome = f"the optimised source did not build: {first_error(error)}"
        return _built(context, source, words), f"it was built unchanged: {outcome}"
