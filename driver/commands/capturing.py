"""`polycl capture`."""

from pathlib import Path
from typing import Annotated

import typer

import polycl
from polycl.commands.arguments import Limiting, output_option, tell


def capture(
    command: Annotated[
        list[str], typer.Argument(metavar="COMMAND", help="After --, a program: ./app input")
    ],
    output: Annotated[Path, output_option("A new or empty folder.", "DIR")],
    limiting: Limiting,
    launches: Annotated[
        int, typer.Option(min=1, metavar="N", help="Distinct launches to keep of each kernel.")
    ] = 3,
    size: Annotated[
        int, typer.Option(min=1, metavar="MIB", help="The limit for all launches' data.")
    ] = 1024,
) -> None:
    """Record any OpenCL program's kernels and launches."""
    done = polycl.capture(
        command, output, launches=launches, megabytes=size, limits=limiting.limits
    )
    tell([done])
    raise typer.Exit(done.status)
