"""The commands and their options. Each calls one function of the API and shows its result."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import polycl
from polycl.cli import FAILED
from polycl.files import read_text, write_text
from polycl.ir.target import Kind
from polycl.runtime.options import TAKING_A_VALUE, split_options

app = typer.Typer(
    help="Make existing OpenCL C kernels faster, with no change to the host program.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Schedule(StrEnum):
    CPU = "cpu"
    GPU = "gpu"


class Format(StrEnum):
    IR = "ir"


File = Annotated[Path, typer.Argument(metavar="FILE", help="An OpenCL C file.", readable=False)]
Output = Annotated[
    Path | None,
    typer.Option("-o", "--output", help="Write here, not to standard output.", readable=False),
]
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
    Schedule | None,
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


class _TakesBuildOptions(TyperCommand):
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


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"polycl {polycl.__version__}")
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command(cls=_TakesBuildOptions)
def opt(
    file: File,
    output: Output = None,
    level: Level = 2,
    force: Force = False,
    device: DeviceName = None,
    target: TargetKind = None,
    options: BuildOptions = None,
) -> None:
    """Optimise the kernels of an OpenCL C file."""
    source = read_text(file)
    result = polycl.optimize(
        source,
        filename=str(file),
        options=_checked(options),
        target=_announced_target(device, target),
        level=level,
        force=force,
    )
    _tell([*result.warnings, *result.remarks])
    write_text(output, result.source)


@app.command(cls=_TakesBuildOptions)
def emit(
    file: File,
    format: Annotated[Format, typer.Option("--format", help="What to write.")] = Format.IR,
    output: Output = None,
    level: Level = 2,
    force: Force = False,
    device: DeviceName = None,
    target: TargetKind = None,
    options: BuildOptions = None,
) -> None:
    """Write an optimised file in another form. With -O0, it is the source's own IR."""
    source = read_text(file)
    result = polycl.emit(
        source,
        format=format.value,
        filename=str(file),
        options=_checked(options),
        target=_announced_target(device, target),
        level=level,
        force=force,
    )
    _tell([*result.warnings, *result.remarks])
    write_text(output, result.source)


@app.command(cls=_TakesBuildOptions)
def compare(
    a: Annotated[Path, typer.Argument(metavar="A", help="The reference.", readable=False)],
    b: Annotated[
        Path | None, typer.Argument(metavar="B", help="Default: A, optimised.", readable=False)
    ] = None,
    launches: Annotated[
        Path | None, typer.Option(help="The launch file. Default: A with the suffix .toml.")
    ] = None,
    time: Annotated[bool, typer.Option(help="Time the kernels, or only check them.")] = True,
    timeout: Annotated[float, typer.Option(min=0.1, max=1e4, help="Seconds for one run.")] = 120,
    force: Force = False,
    device: DeviceName = None,
    target: TargetKind = None,
    options: BuildOptions = None,
) -> None:
    """Run two versions of a file, check the results and time them."""
    from polycl import display

    with display.progress() as progress:
        comparison = polycl.compare(
            a,
            b,
            launches=launches,
            options=_checked(options),
            device=device,
            target=_kind(target),
            force=force,
            time=time,
            timeout=timeout,
            progress=progress,
        )
    _tell([f"target: {comparison.target}", *comparison.warnings, *comparison.remarks])
    display.show_comparison(comparison)
    if not comparison.passed:
        raise typer.Exit(FAILED)


@app.command()
def devices() -> None:
    """List the OpenCL devices."""
    from polycl import display

    display.show_devices(polycl.devices())


def _checked(options: list[str] | None) -> tuple[str, ...]:
    """A bad build option is wrong usage here, where the API calls it bad input."""
    from polycl.frontend import parse_options

    try:
        words = tuple(word for string in options or () for word in split_options(string))
        parse_options(words)
    except polycl.InputError as error:
        raise typer.BadParameter(error.diagnostics[0].message) from None
    return words


def _kind(schedule: Schedule | None) -> Kind | None:
    return None if schedule is None else schedule.value


def _announced_target(device: str | None, schedule: Schedule | None) -> "polycl.Target":
    target = polycl.find_target(device, _kind(schedule))
    _tell([f"target: {target}"])
    return target


def _tell(messages: Iterable[object]) -> None:
    for message in messages:
        print(message, file=sys.stderr)
