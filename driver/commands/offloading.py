"""The command for plain C: offload."""

from pathlib import Path
from typing import Annotated

import typer

import polycl
from polycl.commands import arguments as arg


def offload(
    file: Annotated[Path, arg.path_argument("FILE", "A C program.")],
    *,
    output: Annotated[Path, arg.output_option("For the host program and the kernels.", "DIR")],
    level: Annotated[
        int, typer.Option("-O", min=0, max=3, help="-O0 leaves the kernels plain.")
    ] = 2,
    force: arg.Force = False,
    device: arg.DeviceName = None,
    target: arg.TargetKind = None,
    options: Annotated[
        list[str] | None,
        typer.Option(metavar="STRING", help="The C compiler's -D, -U and -I; also on their own."),
    ] = None,
    limiting: arg.Limiting,
) -> None:
    """Move a C program's #pragma scop loops to OpenCL."""
    result = polycl.offload(
        file,
        output,
        options=arg.words_of(options),
        device=device,
        target=target,
        level=level,
        force=force,
        limits=limiting.limits,
    )
    arg.tell([f"target: {result.target}", *result.regions, *result.remarks])
