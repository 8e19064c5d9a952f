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
from polycl import files, jobs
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
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Optimise the kernels of an OpenCL C file, or of whole folders."""
    limits, is_batch = arg.limits_of(timeout, memory), _is_batch(paths, output)
    out = Path(output or files.STANDARD_STREAM)
    if is_batch and Path(files.STANDARD_STREAM) in (out, *paths):
        raise typer.BadParameter("a batch reads files and folders, and needs -o FOLDER")
    if as_json and files.is_standard_output(out):
        raise typer.BadParameter("--json takes standard output, so it needs -o")
    chosen = (params, kernels, skip_kernels)
    settings = _settings(device, target, options, level, force, preludes, *chosen)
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
def emit(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="OpenCL C; - is standard input.", readable=False),
    ],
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
    timeout: arg.Timeout = _LIMITS.seconds,
    memory: arg.Memory = _LIMITS.megabytes,
) -> None:
    """Write an optimised file in another form. With -O0, it is the source's own IR."""
    limits = arg.limits_of(timeout, memory)
    chosen = (params, kernels, skip_kernels)
    settings = _settings(device, target, options, level, force, preludes, *chosen)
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
) -> None:
    """Run two versions of a file, check the results and time them."""
    from polycl import display

    if b is not None and (params or kernels or skip_kernels):
        raise typer.BadParameter("with B nothing is optimised: drop --param and the kernels' names")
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
    schedule: arg.Schedule | None,
    options: list[str] | None,
    level: int,
    force: bool,
    preludes: list[Path] | None,
    *chosen: list[str] | None,
) -> Settings:
    """Also announces the target. `chosen` are the params, the kernels and the skipped kernels."""
    words, texts = arg.words_of(options), files.read_preludes(preludes or ())
    target = polycl.find_target(device, arg.kind_of(schedule))
    _tell([f"target: {target}"])
    return Settings(target, words, level, force, texts, *(names(given or ()) for given in chosen))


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
    files.refuse_to_overwrite(output, [job.filename, *(name for name, _ in job.settings.preludes)])
    path = Path(job.filename)
    job = replace(job, filename=files.name_of(path), source=files.read_text(path))
    with Sandbox(limits) as sandbox:
        result = jobs.run(job, sandbox)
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
