"""`polycl.optimize`, `polycl.emit` and `polycl.explain`, which compile in the calling process."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Unpack, get_args

from polycl.compiler.options import SourceOptions, check_keywords
from polycl.compiler.pipeline import Compilation
from polycl.compiler.report import Report
from polycl.compiler.results import GPU_FORMATS, Format, Result
from polycl.compiler.settings import Settings, names
from polycl.compiler.targets import gpu_target


def optimize(
    source: str | bytes,
    *,
    filename: str = "<source>",
    level: int = 2,
    **keywords: Unpack[SourceOptions],
) -> Result:
    """OpenCL C that takes the place of `source`, for the build `options` that the host uses.

    `filename` names the source in messages and anchors its `#include`s. `device` and `target` go
    to `find_target`; pass its result as `target` to look the device up only once. `level` 0 only
    round-trips, and `force` skips the tests of profitability.

    `preludes` are (file name, text) pairs that come before the source, and `params` are integer
    macros that stay symbolic. If any `kernels` are named, only they are optimised; `skip_kernels`
    never are.

    The source is LLVM IR if it is bytes, or if `filename` ends in `.ll`. `llvm_passes` are run on
    any source before polycl's own optimiser.

    `reassociate` allows floating-point sums to be reordered. `schedules` replace the automatic
    ones: lists of steps by kernel, or the paths of files.

    `coarsen`, which may be just a factor, merges work-items instead. The host must then launch each
    kernel as the result's `launches` say. Raises `InputError` or `DeviceError`.
    """
    check_keywords("optimize", keywords, SourceOptions)
    settings = Settings.of(level=level, **keywords)
    return settings.with_unmatched(Compilation(source, filename, settings).translate())


def emit(
    source: str | bytes,
    format: Format = "ir",
    *,
    filename: str = "<source>",
    level: int = 2,
    arch: str = "",
    libraries: Collection[str | Path] = (),
    print_after: Collection[str] = (),
    **keywords: Unpack[SourceOptions],
) -> Result:
    """As `optimize`, but the result is in another `format`.

    "ir" is a readable dump of polycl's IR. "llvm" is LLVM's text, and "bitcode" adds `bitcode`.
    So does "spir", in the form of SPIR 1.2. "spirv" adds SPIR-V as `object`.

    "ptx" and "amdgcn" are assembly for `arch`, and the latter adds `object`. They need no device.
    `libraries` are the vendor's bitcode files, which are otherwise looked for.

    `print_after` names normalising passes, or is "all". The result is then the "ir" of each chosen
    kernel after those passes, and its remarks are their refusals.
    """
    check_keywords("emit", keywords, SourceOptions)
    if format not in get_args(Format):
        raise ValueError(f"unknown format {format!r}")
    if format in GPU_FORMATS:
        device, options = keywords.pop("device", None), keywords.get("options", ())
        keywords["target"] = gpu_target(device, keywords.get("target"), options)
    elif arch or libraries:
        raise ValueError("only 'ptx' and 'amdgcn' take an arch or libraries")
    if print_after and format != "ir":
        raise ValueError("only 'ir' can be printed after a pass")
    paths = [libraries] if isinstance(libraries, str | Path) else libraries
    settings = replace(
        Settings.of(level=level, **keywords),
        arch=arch,
        libraries=tuple(map(str, paths)),
        print_after=names(print_after or ()),
    )
    return settings.with_unmatched(Compilation(source, filename, settings).translate(format))


def explain(
    source: str | bytes,
    *,
    filename: str = "<source>",
    isl: bool = False,
    **keywords: Unpack[SourceOptions],
) -> Report:
    """What `optimize` does with the same arguments, and why. `isl` adds the polyhedral view."""
    check_keywords("explain", keywords, SourceOptions)
    return Compilation(source, filename, Settings.of(**keywords)).explain(isl=isl)
