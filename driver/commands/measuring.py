"""The commands that use devices: compare, tune and devices."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

import polycl
from polycl.commands import FAILED
from polycl.commands import arguments as arg
from polycl.compiler import files

Launches = Annotated[
    Path | None,
    arg.path_option("--launches", "The launch file. Default: NAME.toml, or else infer launches."),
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
    b: Annotated[Path | None, arg.path_argument("[B]", "Default: A, optimised.")] = None,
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
        raise typer.BadParameter("with B nothing is optimised: drop the options that say how")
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
    path: Annotated[Path, arg.path_argument("PATH", "A file or a folder.")],
    *,
    output: Annotated[
        str,
        arg.output_option(
            "The tuned source, with its schedule beside it; NAME.toml for only the schedule.", "OUT"
        ),
    ],
    budget: Annotated[
        float, typer.Option(metavar="SECONDS", min=1, max=1e6, help="For all kernels together.")
    ] = 60,
    device: arg.DeviceName = None,
    launches: Launches = None,
    timeout: RunTimeout = 120,
    building: arg.Building,
    coarsen: arg.Coarsen,
    exclude: arg.Exclude = None,
) -> None:
    """Search for faster schedules by measuring."""
    from polycl.commands import display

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


def devices() -> None:
    """List the OpenCL devices."""
    from polycl.commands import display

    display.show_devices(polycl.devices())
