"""The options that several commands share."""

import shlex
from collections.abc import Collection, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from polycl.ir.diagnostics import InputError
from polycl.ir.target import Kind
from polycl.runtime.options import TAKING_A_VALUE, split_options
from polycl.sandbox import Limits
from polycl.settings import Settings


class TargetChoice(StrEnum):
    CPU = "cpu"
    GPU = "gpu"


class Format(StrEnum):
    IR = "ir"


Level = Annotated[int, typer.Option("-O", min=0, max=3, help="-O0 only round-trips the source.")]
Force = Annotated[
    bool, typer.Option("--force", help="Transform wherever it is legal, profitable or not.")
]
DeviceName = Annotated[
    str | None,
    typer.Option(
        "--device",
        metavar="DEVICE",
        help="An id from 'polycl devices', part of a name, or 'none'. Default: pyopencl's choice.",
    ),
]
TargetKind = Annotated[
    TargetChoice | None,
    typer.Option("--target", help="The kind of schedule. Default: the device's kind."),
]
BuildOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--options",
        metavar="STRING",
        help="OpenCL build options. -D, -U, -I, -cl-*, -w and -Werror also work on their own.",
    ),
]
Preludes = Annotated[
    list[Path] | None,
    typer.Option(
        "--prelude", metavar="FILE", help="Text that comes first. Repeatable.", readable=False
    ),
]
Params = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="NAME", help="Keep an integer macro symbolic. Repeatable."),
]
Kernels = Annotated[
    list[str] | None,
    typer.Option("--kernel", metavar="NAME", help="Optimise only this kernel. Repeatable."),
]
SkipKernels = Annotated[
    list[str] | None,
    typer.Option("--skip-kernel", metavar="NAME", help="Leave this kernel alone. Repeatable."),
]
Reassociate = Annotated[
    bool, typer.Option("--reassociate", help="Allow floating-point sums to be reordered.")
]
ScheduleFile = Annotated[
    Path | None,
    typer.Option(
        "--schedule", metavar="FILE", help="Your own steps, for some kernels.", readable=False
    ),
]
Source = Annotated[
    Path, typer.Argument(metavar="FILE", help="OpenCL C; - is standard input.", readable=False)
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]
Timeout = Annotated[
    float, typer.Option("--timeout", metavar="SECONDS", help="The time limit for one file.")
]
Memory = Annotated[
    int, typer.Option("--memory", metavar="MIB", help="The memory limit for one file.")
]


class TakesBuildOptions(TyperCommand):
    """Left alone, the parser would read `-cl-opt-disable` as a run of one-letter options."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, list(_gather_build_options(args)))


def _gather_build_options(args: list[str]) -> Iterator[str]:
    rest = iter(args)
    for word in rest:
        if word == "--":
            yield from (word, *rest)
        elif word == "--options":
            yield f"--options={next(rest, '')}"
        elif word in TAKING_A_VALUE:
            yield f"--options={shlex.quote(word + next(rest, ''))}"
        elif word.startswith((*TAKING_A_VALUE, "-cl-")) or word in ("-w", "-Werror"):
            yield f"--options={shlex.quote(word)}"
        else:
            yield word


def words_of(options: list[str] | None) -> tuple[str, ...]:
    try:
        return tuple(word for string in options or () for word in split_options(string))
    except InputError as error:
        raise typer.BadParameter(error.diagnostics[0].message) from None


def check_usage(options: tuple[str, ...], params: Collection[str] | None) -> None:
    """A bad option is wrong usage here, where the API calls it bad input."""
    try:
        Settings(options=options, params=tuple(params or ())).check()
    except InputError as error:
        raise typer.BadParameter(error.diagnostics[0].message) from None


def kind_of(choice: TargetChoice | None) -> Kind | None:
    return None if choice is None else choice.value


def limits_of(seconds: float, megabytes: int) -> Limits:
    try:
        return Limits(seconds, megabytes)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
