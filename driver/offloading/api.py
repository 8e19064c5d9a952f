"""`polycl.offload`: the loop nests of a C program become kernels and code to launch them."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from polycl import __version__
from polycl.compiler import files
from polycl.compiler.settings import Settings
from polycl.compiler.targets import resolve_target
from polycl.execution.jobs import Job
from polycl.execution.sandbox import Limits, Sandbox
from polycl.ir.diagnostics import InputError, Location, Remark
from polycl.ir.nodes import Module, Pragma
from polycl.ir.regions import Offloaded, Unfit
from polycl.ir.stack import with_deep_stack
from polycl.ir.target import Kind, Target
from polycl.runtime.device import Device
from polycl.runtime.errors import CrashError, HangError
from polycl.runtime.options import TAKING_A_VALUE, split_options


@dataclass(frozen=True, slots=True)
class Offload:
    """The two modules, and the user's `headers` that the host's needs, by their paths from it.

    `regions` has a remark on each region, and `remarks` one from the optimiser on each kernel.
    """

    host: bytes
    kernels: str
    headers: dict[str, Path]
    regions: tuple[Remark, ...]
    remarks: tuple[Remark, ...]
    target: Target


def offload(
    path: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    options: str | Sequence[str] = (),
    device: Device | str | None = None,
    target: Target | Kind | None = None,
    level: int = 2,
    force: bool = False,
    limits: Limits | None = None,
) -> Offload:
    """Offload the regions of the C file `path`, and write the result into the folder `output`.

    `options` are the C compiler's `-D`, `-U` and `-I`. `level` 0 leaves the kernels plain, and
    `force` skips the tests of profitability. Raises `InputError` or `DeviceError`.
    """
    source, words = Path(path), split_options(options)
    for word in (word for word in words if not word.startswith(TAKING_A_VALUE)):
        raise InputError.at(None, f"offload takes only -D, -U and -I, not {word}")
    job = Job(str(source), Settings(resolve_target(device, target, ()), words, level, force))
    try:
        with Sandbox(limits) as sandbox:
            result, builder = sandbox.call(_offload, job)
    except (HangError, CrashError) as fault:
        raise InputError.in_file(source, f"offloading {fault}") from None
    if output is not None:
        _save(result, source, Path(output))
        if builder and result.target.device:
            from polycl.offloading.prebuilding import prebuild

            prebuild(builder, (limits or Limits()).seconds)
    return result


def _save(result: Offload, source: Path, folder: Path) -> None:
    """A header is copied unless it would land outside the folder, or on another file."""
    outputs = {
        folder / f"{source.stem}_host.c": result.host,
        folder / f"{source.stem}_kernel.cl": result.kernels.encode(errors="surrogateescape"),
    }
    for output in outputs:
        files.refuse_to_overwrite(output, [str(source), *map(str, result.headers.values())])
    for name, header in result.headers.items():
        copy, data = folder / name, files.read_bytes(header)
        if not files.real(copy).is_relative_to(files.real(folder)):
            continue
        if not copy.exists():
            outputs[copy] = data
        elif files.read_bytes(copy) != data:
            raise InputError.at(
                None, f"{copy} differs from {header}: delete it, or choose another folder"
            )
    for output, data in outputs.items():
        files.make_folder(output.parent)
        files.write_bytes(output, data)


def _offload(job: Job) -> tuple[Offload, bytes]:
    os.chdir(job.folder)
    return with_deep_stack(lambda: _translate(job))


def _translate(job: Job) -> tuple[Offload, bytes]:
    """Also a program that only builds the kernels, if there are any."""
    from polycl.cbackend.host import Source, builder, host_program
    from polycl.frontend.plain import find_sites, global_names, preprocess, read_region
    from polycl.polyhedral.offload import outline

    path, options, target = Path(job.filename), job.settings.options, job.settings.target
    if not os.path.isfile(path):
        raise InputError.in_file(job.filename, "there is no such regular file")
    source, program = files.read_bytes(path), preprocess(path, options)
    if not (sites := find_sites(program)):
        raise InputError.in_file(job.filename, "there is no '#pragma scop' in the file")
    stem, done, notes = re.sub(r"\W", "_", path.stem, flags=re.ASCII), list[Offloaded](), []
    for site in sites:
        try:
            _require_plain_text(source, path, site.location, site.last_line)
            region = read_region(program, site, f"polycl_{stem}_{site.location.line}")
            done.append(outline(region, done, target.machine, force=job.settings.force))
            notes.append(
                Remark("offloaded", f"offloaded as {done[-1].summary}", None, site.location, True)
            )
        except Unfit as unfit:
            message = f"the region at line {site.location.line} stays as it is because {unfit}"
            notes.append(Remark("not-offloaded", message, None, unfit.location or site.location))
    kernels, remarks = _device_module(done, job)
    users = Source(source, path.name, options, program.macros, global_names(program))
    host = host_program(users, done, kernels, target)
    result = Offload(host, kernels, program.headers, tuple(notes), remarks, target)
    return result, builder(done, kernels, target) if done else b""


def _require_plain_text(source: bytes, path: Path, start: Location, last_line: int) -> None:
    lines = source.splitlines()[start.line - 1 : last_line]
    is_here = files.real(Path(start.file)) == files.real(path) and len(lines) > 1
    if not (
        is_here
        and re.match(rb"\s*#\s*pragma\s+scop\s*(//.*|/\*.*\*/\s*)?$", lines[0])
        and re.match(rb"\s*#\s*pragma\s+endscop", lines[-1])
    ):
        raise Unfit("its pragmas are not on lines of their own in the file itself")
    for number, line in enumerate(lines[1:-1], start.line + 1):
        if re.match(rb"\s*#(?!\s*pragma\b.*[^\\]$)", line):
            raise Unfit("it has a preprocessor directive inside", replace(start, line=number))


def _device_module(regions: list[Offloaded], job: Job) -> tuple[str, tuple[Remark, ...]]:
    """No product is fused with a sum, as in a C compiler's code for plain x86-64."""
    from polycl import polyhedral
    from polycl.cbackend import print_module
    from polycl.ir.verify import verify
    from polycl.polyhedral.offload import TILE_BY_TILE, shield_plain_kernels

    target = job.settings.target
    dialect, kernels = target.dialect, [kernel for each in regions for kernel in each.kernels]
    pragmas = ["OPENCL EXTENSION cl_khr_fp64 : enable"] * ("cl_khr_fp64" in dialect.extensions)
    support = {function.name: function for each in regions for function in each.support}
    items = (*map(Pragma, [*pragmas, "OPENCL FP_CONTRACT OFF"]), *support.values(), *kernels)
    module = Module(items, dialect.language_version, dialect.address_bits)
    remarks: tuple[Remark, ...] = ()
    verify(module)
    if job.settings.level:
        wanted = {kernel.name for kernel in kernels if kernel.attributes != TILE_BY_TILE}
        how = polyhedral.Settings(target.machine, job.settings.force, wanted=wanted.__contains__)
        module, remarks = polyhedral.optimise(module, how)
        remarks = tuple(remark for remark in remarks if remark.kernel in wanted)
        verify(module)
    header = [
        f"{files.SIGNATURE} {__version__}.",
        f"target: {target}",
        f"from: {Path(job.filename).name}",
    ]
    return print_module(shield_plain_kernels(module, target.machine), header=header), remarks
