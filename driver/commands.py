"""The commands. Each hands its arguments to the driver and shows the result."""

import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import polycl
from polycl import arguments as arg
from polycl import files, jobs, schedules
from polycl.cli import FAILED
from polycl.results import Batch, FileResult, Result
from polycl.sandbox import Limits, Sandbox
from polycl.settings import Settings, names

app = typer.Typer(
    help="Make existing OpenCL C kernels faster, with no change to the host program.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_LIMITS = Limits()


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


@app.command(cls=arg.TakesBuildOptions)
def opt(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...", help="Files or folders; - is standard input.", readable=False
        ),
    ],
    output: Annotated[
        str | None,
        typer.Option("-o", "--output", metavar="OUT", help="The output file, or a batch's folder."),
    ] = None,
    level: arg.Level = 2,
    force: arg.Force = False,
    device: arg.DeviceName = None,
    target: arg.TargetKind = None,
    options: arg.BuildOptions = None,
    preludes: arg.Preludes = None,
    params: arg.Params = None,
    kernels: arg.Kernels = None,
    skip_kernels: arg.SkipKernels = None,
    reassociate: arg.Reassociate = False,
    schedule: arg.ScheduleFile = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Leave out such files and folders. Repeatable."),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option("-j", "--jobs", min=1, help="Files at once. Default: one for each processor."),
    ] = None,
    timeout: arg.Timeout = _LIMITS.seconds,
    memory: arg.Memory = _LIMITS.megabytes,
    as_json: arg.AsJson = False,
) -> None:
    """Optimise the kernels of an OpenCL C file, or of whole folders."""
    limits, is_batch = arg.limits_of(timeout, memory), _is_batch(paths, output)
    out = Path(output or files.STANDARD_STREAM)
    if is_batch and Path(files.STANDARD_STREAM) in (out, *paths):
        raise typer.BadParameter("a batch reads files and folders, and needs -o FOLDER")
    if as_json and files.is_standard_output(out):
        raise typer.BadParameter("--json takes standard output, so it needs -o")
    chosen = (params, kernels, skip_kernels)
    settings = _settings(
        device, target, options, level, force, reassociate, schedule, preludes, *chosen
    )
    if is_batch:
        batch = _compile_tree(paths, out, settings, exclude or [], workers, limits)
    else:
        batch = _compile_alone(jobs.Job(str(paths[0]), settings), out, limits)
    if as_json:
        files.write_text(None, batch.as_json())
    elif is_batch:
        from polycl import display

        display.show_batch(batch)
    if not batch.passed:
        raise typer.Exit(FAILED)


@app.command(cls=arg.TakesBuildOptions)
def explain(
    file: arg.Source,
    isl: Annotated[
        bool, typer.Option("--isl", help="Add the domains, dependences and schedule tree.")
    ] = False,
    as_json: arg.AsJson = False,
    write_schedule: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save the steps, for --schedule.", readable=False),
    ] = None,
    force: arg.Force = False,
    device: arg.DeviceName = None,
    target: arg.TargetKind = None,
    options: arg.BuildOptions = None,
    preludes: arg.Preludes = None,
    params: arg.Params = None,
    kernels: arg.Kernels = None,
    skip_kernels: arg.SkipKernels = None,
    reassociate: arg.Reassociate = False,
    schedule: arg.ScheduleFile = None,
    timeout: arg.Timeout = _LIMITS.seconds,
    memory: arg.Memory = _LIMITS.megabytes,
) -> None:
    """Say what opt finds in each kernel and does to it, or why it does nothing."""
    limits = arg.limits_of(timeout, memory)
    only_schedule = write_schedule is not None and files.is_standard_output(write_schedule)
    if only_schedule and as_json:
        raise typer.BadParameter("--json takes standard output, so --write-schedule needs a file")
    chosen = (params, kernels, skip_kernels)
    settings = _settings(
        device, target, options, 2, force, reassociate, schedule, preludes, *chosen
    )
    arg.check_usage(settings.options, settings.params)
    job = jobs.Job(files.name_of(file), settings, files.read_text(file))
    with Sandbox(limits) as sandbox:
        report = jobs.explain(job, sandbox, isl=isl)
    _tell(report.warnings)
    if write_schedule:
        files.refuse_to_overwrite(write_schedule, [str(file), *settings.inputs, *report.includes])
        files.write_text(write_schedule, report.as_schedule_file())
    if not only_schedule:
        files.write_text(None, report.as_json() if as_json else f"{report}\n")


@app.command(cls=arg.TakesBuildOptions)
def emit(
    file: arg.Source,
    format: Annotated[arg.Format, typer.Option("--format", help="What to write.")] = arg.Format.IR,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="Write here, not to standard output.", readable=False),
    ] = None,
    level: arg.Level = 2,
    force: arg.Force = False,
    device: arg.DeviceName = None,
    target: arg.TargetKind = None,
    options: arg.BuildOptions = None,
    preludes: arg.Preludes = None,
    params: arg.Params = None,
    kernels: arg.Kernels = None,
    skip_kernels: arg.SkipKernels = None,
    reassociate: arg.Reassociate = False,
    schedule: arg.ScheduleFile = None,
    timeout: arg.Timeout = _LIMITS.seconds,
    memory: arg.Memory = _LIMITS.megabytes,
) -> None:
    """Write an optimised file in another form. With -O0, it is the source's own IR."""
    limits = arg.limits_of(timeout, memory)
    chosen = (params, kernels, skip_kernels)
    settings = _settings(
        device, target, options, level, force, reassociate, schedule, preludes, *chosen
    )
    job = jobs.Job(str(file), settings, format=format.value)
    if not _compile_alone(job, output or Path(files.STANDARD_STREAM), limits).passed:
        raise typer.Exit(FAILED)


@app.command(cls=arg.TakesBuildOptions)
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
    force: arg.Force = False,
    device: arg.DeviceName = None,
    target: arg.TargetKind = None,
    options: arg.BuildOptions = None,
    preludes: arg.Preludes = None,
    params: arg.Params = None,
    kernels: arg.Kernels = None,
    skip_kernels: arg.SkipKernels = None,
    reassociate: arg.Reassociate = False,
    schedule: arg.ScheduleFile = None,
) -> None:
    """Run two versions of a file, check the results and time them."""
    from polycl import display

    if b is not None and (params or kernels or skip_kernels or reassociate or schedule):
        raise typer.BadParameter("with B nothing is optimised: drop the options that say how")
    words = arg.words_of(options)
    arg.check_usage(words, params)
    with display.progress() as progress:
        comparison = polycl.compare(
            a,
            b,
            launches=launches,
            options=words,
            device=device,
            target=arg.kind_of(target),
            force=force,
            preludes=preludes or (),
            params=params or (),
            kernels=kernels or (),
            skip_kernels=skip_kernels or (),
            reassociate=reassociate,
            schedules=schedule,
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


def _is_batch(paths: list[Path], output: str | None) -> bool:
    into_folder = output is not None and (output.endswith("/") or os.path.isdir(output))
    return into_folder or len(paths) > 1 or os.path.isdir(paths[0])


def _settings(
    device: str | None,
    kind: arg.TargetChoice | None,
    options: list[str] | None,
    level: int,
    force: bool,
    reassociate: bool,
    schedule: Path | None,
    preludes: list[Path] | None,
    *chosen: list[str] | None,
) -> Settings:
    """Also announces the target. `chosen` are the params, the kernels and the skipped kernels."""
    if schedule and level == 0:
        raise typer.BadParameter("-O0 only round-trips, so it takes no --schedule")
    words, texts = arg.words_of(options), files.read_preludes(preludes or ())
    target = polycl.find_target(device, arg.kind_of(kind), words)
    _tell([f"target: {target}"])
    params, kernels, skipped = (names(given or ()) for given in chosen)
    own = schedules.gather(schedule)
    return Settings(target, words, level, force, texts, params, kernels, skipped, reassociate, own)


def _compile_alone(job: jobs.Job, output: Path, limits: Limits) -> Batch:
    """One file, whose messages go to standard error, reported as a batch of one."""
    settings, unmatched = job.settings, []
    try:
        file = FileResult.of(job.filename, str(output), _compile_to(output, job, limits))
        unmatched = list(settings.unmatched(file.kernels, file.params))
    except polycl.InputError as error:
        arg.check_usage(settings.options, settings.params)  # Only now: it loads the front end.
        file = FileResult(job.filename, str(output), errors=error.diagnostics)
    _tell([*file.errors, *file.warnings, *unmatched, *file.remarks])
    return Batch(settings.target, settings.options, settings.level, (file,), tuple(unmatched))


def _compile_to(output: Path, job: jobs.Job, limits: Limits) -> Result:
    """The file is read here, since a child has neither our standard input nor our descriptors."""
    files.refuse_to_overwrite(output, [job.filename, *job.settings.inputs])
    path = Path(job.filename)
    job = replace(job, filename=files.name_of(path), source=files.read_text(path))
    with Sandbox(limits) as sandbox:
        result = jobs.run(job, sandbox)
    job.settings.require_scheduled(result.kernels)
    files.refuse_to_overwrite(output, result.includes)
    files.write_text(output, result.source)
    return result


def _compile_tree(
    paths: list[Path],
    output: Path,
    settings: Settings,
    exclude: list[str],
    workers: int | None,
    limits: Limits,
) -> Batch:
    from polycl import display
    from polycl.batch import run_batch

    arg.check_usage(settings.options, settings.params)
    with display.batch_progress() as progress:
        batch = run_batch(paths, output, settings, exclude, workers, limits, progress)
    _tell(batch.warnings)
    return batch


def _tell(messages: Iterable[object]) -> None:
    for message in messages:
        print(message, file=sys.stderr)
