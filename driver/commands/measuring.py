"""The commands that use devices: compare, tune and devices."""

import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, NoReturn

import typer

import polycl
from polycl.commands import FAILED
from polycl.commands import arguments as arg
from polycl.compiler import files

Launches = Annotated[
    Path | None,
    arg.path_option(
        "--launches", "A launch file or a folder. Default: NAME.toml, or infer them.", "PATH"
    ),
]
RunTimeout = Annotated[
    float, typer.Option("--timeout", metavar="SECONDS", min=0.1, max=1e4, help="For one run.")
]


@dataclass(frozen=True)
class Reports:
    json: Annotated[Path | None, arg.path_option("--json", "Save the results as JSON.")] = None
    junit: Annotated[Path | None, arg.path_option("--junit", "Save them as JUnit XML.")] = None
    html: Annotated[Path | None, arg.path_option("--html", "Save them as a web page.")] = None


def compare(
    a: Annotated[Path, arg.path_argument("A", "A file or a folder.")],
    b: Annotated[Path | None, arg.path_argument("B", "Default: A, optimised.")] = None,
    *,
    devices: Annotated[
        list[str] | None,
        typer.Option("--device", metavar="DEVICE", help="From 'polycl devices'. Repeatable."),
    ] = None,
    reference_device: Annotated[
        str | None, typer.Option(metavar="DEVICE", help="Run A here, and B on each --device.")
    ] = None,
    launches: Launches = None,
    write_launches: Annotated[
        bool, typer.Option("--write-launches", help="Save inferred launches as NAME.toml, to edit.")
    ] = False,
    time: Annotated[bool, typer.Option(help="Time the kernels, or only check them.")] = True,
    timeout: RunTimeout = 120,
    reports: Reports,
    baseline: Annotated[
        Path | None,
        arg.path_option("--baseline", "An earlier --json: fail on what is newly wrong or slower."),
    ] = None,
    slowdown: Annotated[
        float, typer.Option(metavar="PERCENT", min=0, help="What counts as slower.")
    ] = 10,
    replays: Annotated[
        Path, arg.path_option("--replays", "Where to save failed launches.", "FOLDER")
    ] = Path("polycl-replays"),
    resume: Annotated[bool, typer.Option(help="Go on from an interrupted run.")] = True,
    building: arg.Building,
    coarsen: arg.Coarsen,
    spreading: arg.Spreading,
) -> None:
    """Run two versions of a file or a folder, check and time them."""
    from polycl.commands import display

    choices = building.choices
    says_how = building.params or coarsen.chosen or choices != arg.Choices(force=choices.force)
    if b is not None and says_how:
        raise typer.BadParameter(
            "with B nothing is optimised: drop --kernel, --skip-kernel, --schedule, --reassociate, "
            "--param and --coarsen"
        )
    printed = [path for path in vars(reports).values() if path and files.is_standard_output(path)]
    if len(printed) > 1:
        raise typer.BadParameter("only one report can go to standard output")
    building.check()
    with spreading.workers() as workers, display.progress() as progress:
        comparison = polycl.compare(
            a,
            b,
            launches=launches,
            write_launches=write_launches,
            device=devices,
            reference_device=reference_device,
            time=time,
            timeout=timeout,
            baseline=baseline,
            slowdown=slowdown,
            replays=replays,
            resume=resume,
            exclude=spreading.exclude or (),
            workers=workers,
            progress=progress,
            coarsen=coarsen.chosen,
            **vars(reports),
            **building.keywords(),
        )
    arg.tell([f"target: {comparison.target}", *comparison.warnings, *comparison.remarks])
    if not printed:
        display.show_comparison(comparison)
    if not comparison.passed:
        raise typer.Exit(FAILED)


def tune(
    words: Annotated[
        list[str],
        typer.Argument(metavar="PATH | -- COMMAND", help="A file or a folder, or else a program."),
    ],
    *,
    output: Annotated[
        str | None,
        arg.output_option(
            "For a PATH: the tuned source, with its schedule beside it; NAME.toml for only that.",
            "OUT",
        ),
    ] = None,
    budget: Annotated[
        float, typer.Option(metavar="SECONDS", min=1, max=1e6, help="For all kernels together.")
    ] = 60,
    size: Annotated[
        int, typer.Option(min=1, metavar="MIB", help="For a program: the limit for its copies.")
    ] = 1024,
    device: Annotated[
        str | None,
        typer.Option(
            "--device", metavar="DEVICE", help="An id from 'polycl devices', or part of a name."
        ),
    ] = None,
    launches: Launches = None,
    timeout: RunTimeout = 120,
    building: arg.Building,
    coarsen: arg.Coarsen,
    exclude: arg.Exclude = None,
) -> None:
    """Search for faster schedules by measuring."""
    from polycl.commands import display

    path = Path(words[0])
    if output is None and shutil.which(words[0]):
        is_plain = building == arg.Building(choices=building.choices) and coarsen == arg.Coarsen()
        if device or launches or exclude or not is_plain:
            raise typer.BadParameter("a program chooses its own device, options and launches")
        _tune_program(words, budget, size, timeout, building.choices)
    if output is None:
        raise typer.BadParameter(f"'{path}' is not a program, and a PATH needs -o or --output")
    if len(words) > 1:
        raise typer.BadParameter("give one PATH, or else a program and no --output")
    building.check()
    with display.countdown(budget) as progress:
        tuning = polycl.tune(
            path,
            output,
            budget=budget,
            device=device,
            launches=launches,
            timeout=timeout,
            coarsen=coarsen.variants,
            exclude=exclude or (),
            progress=progress,
            **building.keywords(),
        )
    arg.tell([f"target: {tuning.target}", *tuning.warnings])
    arg.tell(message for file in tuning.files for message in (*file.errors, *file.warnings))
    display.show_tuning(tuning, stderr=files.is_standard_output(Path(output)))
    if not tuning.passed:
        raise typer.Exit(FAILED)


def _tune_program(
    command: list[str], budget: float, size: int, timeout: float, choices: arg.Choices
) -> NoReturn:
    """The terminal is the program's until it ends, so the bar starts with the first message."""
    from polycl.commands import display

    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(display.countdown(budget)))
        tuning = polycl.tune_program(
            command,
            budget=budget,
            megabytes=size,
            timeout=timeout,
            progress=lambda message: bar()(message),
            **choices.keywords(),
        )
    display.show_program_tuning(tuning)
    arg.tell(tuning.warnings)
    raise typer.Exit(tuning.status or (0 if tuning.passed else FAILED))


def devices() -> None:
    """List the OpenCL devices."""
    from polycl.commands import display

    display.show_devices(polycl.devices())
