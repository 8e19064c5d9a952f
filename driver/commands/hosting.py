"""The commands that run a user's program: run and capture."""

from pathlib import Path
from typing import Annotated

import typer

import polycl
from polycl.commands.arguments import Choices, Limiting, output_option, tell

Command = Annotated[
    list[str], typer.Argument(metavar="COMMAND", help="After --, a program: python app.py")
]


def run(command: Command, choices: Choices, limiting: Limiting) -> None:
    """Run a PyOpenCL program with its kernels optimised."""
    done = polycl.run(command, limits=limiting.limits, **choices.keywords())
    tell([done])
    raise typer.Exit(done.status)


def capture(
    command: Command,
    output: Annotated[Path, output_option("A new or empty folder.", "DIR")],
    limiting: Limiting,
    launches: Annotated[
        int, typer.Option(min=1, metavar="N", help="Distinct launches to keep of each kernel.")
    ] = 3,
    size: Annotated[
        int, typer.Option(min=1, metavar="MIB", help="The limit for all launches' data.")
    ] = 1024,
) -> None:
    """Record a PyOpenCL program's kernels and launches."""
    done = polycl.capture(
        command, output, launches=launches, megabytes=size, limits=limiting.limits
    )
    tell([done])
    raise typer.Exit(done.status)
