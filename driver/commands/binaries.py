"""The commands for vendors' binaries: extract and inject."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

import polycl
from polycl.commands import arguments as arg
from polycl.compiler import files
from polycl.compiler.report import printable

Section = Annotated[
    str | None, typer.Option(metavar="NAME", help="The ELF section with the IR, for other vendors.")
]


def extract(
    binary: Annotated[Path, arg.path_argument("BINARY", "A binary or a bundle.")],
    *,
    output: Annotated[
        Path | None, arg.output_option("The IR, as text if .ll; or a bundle's folder.")
    ] = None,
    section: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The ELF section with the IR, or a bundle's version."),
    ] = None,
    unchecked: Annotated[
        bool, typer.Option("--unchecked", help="Copy the IR even if LLVM rejects it.")
    ] = False,
    limiting: arg.Limiting,
) -> None:
    """List a vendor's binary or a bundle, and write what it holds."""
    limits = limiting.limits
    found = polycl.extract(binary, output, section=section, unchecked=unchecked, limits=limits)
    if output and files.is_standard_output(output):
        arg.tell(_listing(found))
    else:
        files.write_text(None, "".join(f"{line}\n" for line in _listing(found)))


def _listing(found: "polycl.Extraction") -> Iterator[str]:
    yield f"format: {found.format}"
    for name, size in found.sections:
        mark = "  IR" if name == found.section else ""
        yield f"  {printable(name) or '(no name)':<20} {size:>11,} bytes{mark}"
    if found.versions:
        yield from (printable(line) for version in found.versions for line in _described(version))
    elif found.ir is None:
        yield "IR: none found" + "; --section can say where it is" * bool(found.sections)
    elif found.producer:
        yield printable(f"IR: bitcode from {found.producer}, for '{found.triple}'")


def _described(version: "polycl.Version") -> Iterator[str]:
    yield f"  {version.name:<20} {len(version.data):>11,} bytes"
    recipe, is_neutral = version.recipe, version.recipe.target is None
    facts = {
        "files": ", ".join(name for name, _ in version.sources.files if is_neutral),
        "triple": version.triple,
        "arch": version.arch,
        "data layout": version.data_layout,
        "pipeline": version.pipeline,
        "made by": f"polycl {version.release}" * is_neutral,
        "options": shlex.join(recipe.words),
        "schedules": ", ".join(recipe.schedules),
    }
    yield from (f"    {name}: {value}" for name, value in facts.items() if value)


def inject(
    file: Annotated[Path, arg.path_argument("FILE", "A .cl, .ll or .bc file.")],
    *,
    output: Annotated[Path, arg.output_option("The new binary.")],
    into: Annotated[
        Path | None, arg.path_option("--into", "The container. Default: --device's.", "BINARY")
    ] = None,
    section: Section = None,
    unchecked: Annotated[
        bool, typer.Option("--unchecked", help="Neither convert the IR nor check it.")
    ] = False,
    level: arg.Level = 2,
    device: arg.DeviceName = None,
    llvm_passes: arg.LlvmPasses = "",
    building: arg.Building,
    limiting: arg.Limiting,
) -> None:
    """Put LLVM IR, or optimised OpenCL C, into a vendor's binary."""
    building.check(llvm_passes)
    done = polycl.inject(
        file,
        output,
        into=into,
        section=section,
        unchecked=unchecked,
        level=level,
        device=device,
        llvm_passes=llvm_passes,
        limits=limiting.limits,
        **building.keywords(),
    )
    target = [f"target: {done.target}"] if done.target else []
    removed = f"; removed {printable(', '.join(done.removed))}" if done.removed else ""
    arg.tell([*target, *done.warnings, *done.remarks, f"format: {done.format}{removed}"])
