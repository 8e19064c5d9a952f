"""The commands that translate files: opt, explain and emit."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import polycl
from polycl.commands import FAILED
from polycl.commands import arguments as arg
from polycl.compiler import files
from polycl.compiler.results import GPU_FORMATS, Batch, FileResult, Result
from polycl.compiler.settings import Settings
from polycl.compiler.targets import NO_DEVICE
from polycl.execution import jobs
from polycl.execution.sandbox import Limits, Sandbox


def opt(
    paths: Annotated[
        list[Path], arg.path_argument("PATH", "Files or folders; - is standard input.")
    ],
    *,
    output: Annotated[
        str | None, arg.output_option("The output file, or a batch's folder.", "OUT")
    ] = None,
    level: arg.Level = 2,
    compiling: arg.Compiling,
    spreading: arg.Spreading,
    limiting: arg.Limiting,
    as_json: arg.AsJson = False,
) -> None:
    """Optimise the kernels of an OpenCL C file, or of whole folders."""
    limits, is_batch = limiting.limits, _is_batch(paths, output) or bool(spreading.scheduler)
    out = Path(output or files.STANDARD_STREAM)
    if is_batch and Path(files.STANDARD_STREAM) in (out, *paths):
        raise typer.BadParameter("a batch reads files and folders, and needs -o FOLDER")
    if as_json and files.is_standard_output(out):
        raise typer.BadParameter("--json takes standard output, so it needs -o")
    settings = compiling.settings(level)
    if is_batch:
        batch = _compile_tree(paths, out, settings, spreading, limits)
    else:
        batch = _compile_alone(jobs.Job(str(paths[0]), settings), out, limits)
    if as_json:
        files.write_text(None, batch.as_json())
    elif is_batch:
        from polycl.commands import display

        display.show_batch(batch)
    if not batch.passed:
        raise typer.Exit(FAILED)


def explain(
    file: arg.Source,
    *,
    isl: Annotated[
        bool, typer.Option("--isl", help="Add the domains, dependences and schedule tree.")
    ] = False,
    as_json: arg.AsJson = False,
    write_schedule: Annotated[
        Path | None, arg.path_option("--write-schedule", "Save the steps, for --schedule.")
    ] = None,
    compiling: arg.Compiling,
    limiting: arg.Limiting,
) -> None:
    """Say what opt does to each kernel, or why it does nothing."""
    limits = limiting.limits
    only_schedule = write_schedule is not None and files.is_standard_output(write_schedule)
    if only_schedule and as_json:
        raise typer.BadParameter("--json takes standard output, so --write-schedule needs a file")
    settings = compiling.settings()
    arg.check_usage(settings.options, settings.params)
    job = jobs.Job(files.name_of(file), settings.for_file(file), files.read_source(file))
    with Sandbox(limits) as sandbox:
        report = jobs.explain(job, sandbox, isl=isl)
    arg.tell(report.warnings)
    if write_schedule:
        inputs = [str(file), str(files.options_file(file)), *settings.inputs, *report.includes]
        files.refuse_to_overwrite(write_schedule, inputs)
        files.refuse_as_schedule_file(write_schedule, file)
        files.write_text(write_schedule, report.as_schedule_file())
    if not only_schedule:
        files.write_text(None, report.as_json() if as_json else f"{report}\n")


def emit(
    file: arg.Source,
    *,
    format: Annotated[arg.Format, typer.Option("--format", help="What to write.")] = "ir",
    output: Annotated[Path | None, arg.output_option("Write here, not to standard output.")] = None,
    arch: Annotated[str, typer.Option(help="For ptx and amdgcn: sm_90, gfx1100...")] = "",
    libraries: arg.Libraries = None,
    print_after: Annotated[
        list[str] | None,
        typer.Option(metavar="PASS", help="Show the IR after this pass, or all. Repeatable."),
    ] = None,
    level: arg.Level = 2,
    compiling: arg.Compiling,
    limiting: arg.Limiting,
) -> None:
    """Write an optimised file in another form. With -O0, it is the source's own IR."""
    limits = limiting.limits
    if format in GPU_FORMATS:
        _check_arch(format, arch)
        building = replace(compiling.building, target=compiling.building.target or "gpu")
        compiling = replace(compiling, device=compiling.device or NO_DEVICE, building=building)
    elif arch or libraries:
        raise typer.BadParameter("--arch and --library are for --format ptx and amdgcn")
    if passes := tuple(print_after or ()):
        _check_print_after(passes, format, level)
    paths = tuple(map(str, libraries or ()))
    settings = replace(compiling.settings(level), arch=arch, libraries=paths, print_after=passes)
    job = jobs.Job(str(file), settings, format=format)
    if not _compile_alone(job, output or Path(files.STANDARD_STREAM), limits).passed:
        raise typer.Exit(FAILED)


def _check_arch(format: str, arch: str) -> None:
    from polycl.llvmir.targets import BACKENDS

    with arg.as_wrong_usage():
        BACKENDS[format].arch(arch)


def _check_print_after(passes: tuple[str, ...], format: arg.Format, level: int) -> None:
    from polycl.compiler.tracing import check_passes

    if format != "ir":
        raise typer.BadParameter("--print-after is for --format ir")
    if level == 0:
        raise typer.BadParameter("-O0 only round-trips, so it runs no pass")
    with arg.as_wrong_usage():
        check_passes(passes)


def _is_batch(paths: list[Path], output: str | None) -> bool:
    into_folder = output is not None and files.names_a_folder(output)
    return into_folder or len(paths) > 1 or os.path.isdir(paths[0])


def _compile_alone(job: jobs.Job, output: Path, limits: Limits) -> Batch:
    """One file, whose messages go to standard error, reported as a batch of one."""
    settings, unmatched = job.settings, []
    try:
        file = FileResult.of(job.filename, str(output), _compile_to(output, job, limits))
        unmatched = list(settings.unmatched(file.kernels, file.params))
    except polycl.InputError as error:
        arg.check_usage(settings.options, settings.params)  # Only now: it loads the front end.
        file = FileResult(job.filename, str(output), errors=error.diagnostics)
    arg.tell([*file.errors, *file.warnings, *unmatched, *file.remarks])
    return Batch(settings.target, settings.options, settings.level, (file,), tuple(unmatched))


def _compile_to(output: Path, job: jobs.Job, limits: Limits) -> Result:
    """The file is read here, since a child has neither our standard input nor our descriptors."""
    path = Path(job.filename)
    inputs = [job.filename, str(files.options_file(path)), *job.settings.inputs]
    files.refuse_to_overwrite(output, inputs)
    own = job.settings.for_file(path)
    job = replace(job, filename=files.name_of(path), settings=own, source=files.read_source(path))
    result = jobs.run_alone(job, limits)
    job.settings.require_scheduled(result.kernels)
    files.refuse_to_overwrite(output, result.includes)
    is_object = job.format == "spirv" or output.suffix == ".o"
    binary = result.bitcode or (result.object if is_object else None)
    files.write_bytes(output, binary or result.source.encode(errors="surrogateescape"))
    return result


def _compile_tree(
    paths: list[Path], output: Path, settings: Settings, spreading: arg.Spreading, limits: Limits
) -> Batch:
    from polycl.batch.api import run_batch
    from polycl.commands import display

    arg.check_usage(settings.options, settings.params)
    exclude = spreading.exclude or []
    with spreading.workers() as workers, display.batch_progress() as progress:
        batch = run_batch(paths, output, settings, exclude, workers, limits, progress)
    arg.tell(batch.warnings)
    return batch
