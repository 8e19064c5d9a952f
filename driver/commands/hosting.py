"""The commands that run a user's program: run and capture."""

from pathlib import Path
from typing import Annotated

import typer

import polycl
from polycl.commands.arguments import Choices, Limiting, output_option, path_option, tell

Command = Annotated[
    list[str], typer.Argument(metavar="COMMAND", help="After --, a program: ./app input")
]


def run(
    command: Command,
    choices: Choices,
    limiting: Limiting,
    eager: Annotated[
        bool, typer.Option("--eager", help="Wait for each kernel's trial at its first launch.")
    ] = False,
    replace: Annotated[
        Path | None, path_option("--replace", "Use the edited programs of this capture.", "DIR")
    ] = None,
    size: Annotated[
        int, typer.Option(min=1, metavar="MIB", help="The limit for the copies that trials need.")
    ] = 512,
    json: Annotated[Path | None, path_option("--json", "Save the whole profile as JSON.")] = None,
) -> None:
    """Run any OpenCL program with its hot kernels optimised."""
    done = polycl.run(
        command,
        eager=eager,
        replace=replace,
        megabytes=size,
        json=json,
        limits=limiting.limits,
        progress=lambda message: tell([message]),
        **choices.keywords(),
    )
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
    """Record any OpenCL program's kernels and launches."""
    done = polycl.capture(
        command, output, launches=launches, megabytes=size, limits=limiting.limits
    )
    tell([done])
    raise typer.Exit(done.status)
