"""`polycl.tune`."""

import os
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Unpack

from polycl.batch.relations import Relations
from polycl.batch.tree import find_excluded, output_name
from polycl.comparison.arena import Arena
from polycl.comparison.pairs import Paths, find_paths, read_pair
from polycl.comparison.preparing import Planned, prepare
from polycl.compiler.coarsening import Coarsening
from polycl.compiler.files import (
    SCHEDULE_SUFFIX,
    AnyPath,
    is_generated,
    is_standard_output,
    names_a_folder,
    real,
    refuse_as_schedule_file,
    refuse_to_overwrite,
    require_folder_of,
    write_text,
)
from polycl.compiler.options import FileOptions, check_keywords
from polycl.compiler.schedules import as_toml, gather, refuse_coarsening
from polycl.compiler.settings import Settings, names
from polycl.compiler.targets import real_device
from polycl.execution import jobs
from polycl.execution.jobs import Job
from polycl.execution.sandbox import Sandbox
from polycl.ir.diagnostics import Diagnostic, InputError, Severity
from polycl.runtime.device import Device
from polycl.runtime.errors import RunError
from polycl.runtime.launchfile.arguments import make_case
from polycl.runtime.runner import Runner
from polycl.tuning.candidates import CANDIDATE_LIMITS, compile_candidate, compile_coarsened
from polycl.tuning.contest import Contest, Entrant
from polycl.tuning.results import TunedFile, TunedKernel, Tuning, Winner

_UNMEASURABLE = "it cannot be measured"
_UNSCHEDULABLE = ("exported", "unknown-device")
"""The remarks on kernels that no steps could change."""
_COARSENED_SECONDS = 1.5
"""What is kept back from the search, to measure one coarsening."""


def tune(
    path: AnyPath,
    output: AnyPath | None = None,
    *,
    budget: float = 60,
    launches: AnyPath | None = None,
    device: Device | str | None = None,
    coarsen: Coarsening | int | Sequence[Coarsening] | None = None,
    exclude: Collection[str] = (),
    timeout: float = 120,
    progress: Callable[[str], None] = lambda _: None,
    **keywords: Unpack[FileOptions],
) -> Tuning:
    """Search for the fastest schedules of a file or a folder, for about `budget` seconds in all.

    `output` gets the OpenCL C, and beside it `NAME.schedule.toml` the schedule. If it ends in
    `.toml`, it gets only the schedule. For a folder, it is a folder. The other arguments are those
    of `compare`; `schedules` are the ones to beat. Each of `coarsen` is measured too, and a bare
    factor stands for its `Coarsening.variants`. Without it, no launch changes.
    """
    check_keywords("tune", keywords, FileOptions)
    deadline, source = time.monotonic() + budget, Path(path)
    given, out = (None if p is None else Path(p) for p in (launches, output))
    is_folder = os.path.isdir(source)
    if out and is_folder and real(out) == real(source):
        raise InputError.at(None, f"the output folder, {out}, is an input: choose another")
    preludes = [*map(Path, keywords.get("preludes", ()))]
    found, _ = find_paths(source, None, given, names(exclude), preludes)
    found = [p for p in found if not (is_folder and out and _is_earlier_output(p.a, source, out))]
    settings = Settings.of_files(device=(chosen := real_device(device)), **keywords)
    settings.check()
    if not (variants := _variants(coarsen)):
        refuse_coarsening(settings.schedules, "so tuning it needs --coarsen")
    inputs = [*(file for paths in found for file in paths.files), *settings.inputs]
    into_folder = output is not None and (is_folder or names_a_folder(output))
    outputs = [
        _outputs(out / output_name(Path(p.name)) if out and into_folder else out) for p in found
    ]
    for paths, pair in zip(found, outputs, strict=True):
        for file in filter(None, pair):
            refuse_to_overwrite(file, inputs)
            refuse_as_schedule_file(file, paths.a)
            require_folder_of(file)

    files = []
    with (
        ThreadPoolExecutor(1) as executor,
        Sandbox() as sandbox,
        Sandbox(CANDIDATE_LIMITS) as for_candidates,
        Runner(chosen, timeout=timeout) as runner,
    ):
        tuner = _Tuner(
            settings, runner, timeout, sandbox, for_candidates, executor, progress, variants
        )
        sources = [paths.a for paths in found]
        sources += find_excluded([source], out, names(exclude), [*sources, *preludes])
        relations = Relations(sources, settings, executor, sandbox, {})
        for file in (file for pair in outputs for file in pair if file and is_folder):
            relations.refuse_to_overwrite(file)
        for at, paths in enumerate(found):
            try:
                own = replace(settings, exported=relations.exported(paths.a) if is_folder else ())
                until = _next_deadline(deadline, len(found) - at)
                tuner = replace(tuner, settings=own)
                files.append(tuner.file(paths, outputs[at], until, lone=not is_folder))
            except InputError as error:
                if not is_folder:
                    raise
                files.append(TunedFile(str(paths.a), errors=error.diagnostics))
    met = {kernel.name for file in files for kernel in file.kernels}
    unmatched = settings.unmatched(met, {name for file in files for name in file.params})
    is_whole = not any(file.errors for file in files)
    return Tuning(settings.target, tuple(files), tuple(unmatched) if is_whole else ())


def _variants(given: Coarsening | int | Sequence[Coarsening] | None) -> tuple[Coarsening, ...]:
    if isinstance(given, int):
        return Coarsening.variants(given)
    return (given,) if isinstance(given, Coarsening) else tuple(given or ())


def _is_earlier_output(file: Path, folder: Path, output: Path) -> bool:
    """Only polycl's own output counts. A user's file there stays an input, and so is kept."""
    is_there = real(file).is_relative_to(real(output)) and real(output).is_relative_to(real(folder))
    return is_there and is_generated(file)


def _outputs(output: Path | None) -> tuple[Path | None, Path | None]:
    """Where the OpenCL C goes, and where the schedule does."""
    if output is None or output.suffix == ".toml" or is_standard_output(output):
        return None, output
    return output, output.with_suffix(SCHEDULE_SUFFIX)


def _decided(found: Sequence[TunedKernel], settings: Settings) -> dict[str, Sequence[str]]:
    """The entries of the schedule file. A kernel that was not tuned keeps the one that it had."""
    given = {schedule.kernel: schedule.entry for schedule in settings.schedules}
    entries: dict[str, Sequence[str]] = {}
    for kernel in found:
        if not (kernel.speedup or (kernel.note or "").startswith(_UNMEASURABLE)):
            entries |= {kernel.name: given[kernel.name]} if kernel.name in given else {}
        elif kernel.entry is not None:
            entries[kernel.name] = kernel.entry
    return entries


def _next_deadline(deadline: float, tasks: int) -> float:
    """When the first of `tasks` must end, if they divide the time that is left equally."""
    now = time.monotonic()
    return now + (deadline - now) / tasks


@dataclass(frozen=True, slots=True)
class _Tuner:
    settings: Settings
    runner: Runner
    timeout: float
    sandbox: Sandbox
    for_candidates: Sandbox
    executor: Executor
    progress: Callable[[str], None]
    variants: tuple[Coarsening, ...]

    def file(
        self, paths: Paths, outputs: tuple[Path | None, Path | None], deadline: float, *, lone: bool
    ) -> TunedFile:
        """The output belongs to one set of build options: that of the first timed launch.

        Only a `lone` file must have every kernel that there is a schedule for.
        """
        self.progress(f"compiling {paths.a}")
        pair = read_pair(paths, self.settings)
        prepared = prepare(pair, self.runner.device.max_buffer_bytes, self.sandbox)
        for file in filter(None, outputs):
            refuse_to_overwrite(file, prepared.files)
        plans = sorted((launch.plan for launch in prepared.launches), key=lambda p: not p.timed)
        own = plans[0].options if plans else ()
        launches = [launch for launch in prepared.launches if launch.plan.options == own]
        warnings = list(prepared.warnings)
        if others := len(plans) - len(launches):
            message = f"{pair.launch_file}: {others} of the launches have other build options"
            warnings.append(Diagnostic(Severity.WARNING, f"{message}, and are not run"))
        job = replace(pair.a, settings=pair.a.settings.after(own))
        found = self._kernels(job if lone else self._with_own_schedules(job), launches, deadline)
        reasons = {r.kernel: r.message for r in prepared.refused}
        found = [replace(kernel, note=reasons.get(kernel.name, kernel.note)) for kernel in found]
        schedules = _decided(found, job.settings)
        final = replace(job, settings=replace(job.settings, schedules=gather(schedules)))
        result, written = jobs.run(final, self.sandbox), []
        if result.fault:
            message = f"the source is {result.fault.message}"
            warnings.append(Diagnostic(Severity.WARNING, message, result.fault.location))
        texts = (result.source, as_toml(schedules))
        for output, text in zip(outputs, texts, strict=True):
            if output and any(kernel.speedup for kernel in found):
                refuse_to_overwrite(output, result.includes)
                write_text(output, text)
                written += [] if is_standard_output(output) else [str(output)]
        made = (tuple(found), *texts, tuple(written), tuple(warnings))
        return TunedFile(str(paths.a), *made, params=result.params)

    def _with_own_schedules(self, job: Job) -> Job:
        if not (given := job.settings.schedules):
            return job
        plain = replace(job.settings, level=0, schedules=())
        kernels = jobs.run(replace(job, settings=plain), self.sandbox).kernels
        own = tuple(schedule for schedule in given if schedule.kernel in kernels)
        return replace(job, settings=replace(job.settings, schedules=own))

    def _kernels(self, job: Job, launches: list[Planned], deadline: float) -> list[TunedKernel]:
        report = jobs.explain(job, self.for_candidates, isl=False)
        asked_for = replace(job.settings, schedules=()).wants
        waiting = [*dict.fromkeys(p.kernel.name for p in launches if asked_for(p.kernel.name))]
        found = []
        for account in report.kernels:
            name, is_transformed = account.remark.kernel or "", account.remark.transformed
            winner = Winner.UNTUNED if is_transformed else Winner.ORIGINAL
            usual = TunedKernel(name, winner, account.schedule)
            is_barred = account.remark.identifier in _UNSCHEDULABLE and not self.variants
            if name in waiting and is_barred:
                found.append(replace(usual, note=account.declined[0].message))
                waiting.remove(name)
            elif name in waiting:
                own = [launch for launch in launches if launch.kernel.name == name]
                found.append(self._kernel(job, usual, own, _next_deadline(deadline, len(waiting))))
                waiting.remove(name)
            else:
                why = "it has no launch" if asked_for(name) else "it was not chosen"
                found.append(replace(usual, note=why))
        return found

    def _kernel(
        self, job: Job, usual: TunedKernel, launches: list[Planned], deadline: float
    ) -> TunedKernel:
        def progress(tried: int, gain: float) -> None:
            self.progress(f"{usual.name}: {tried} tried, {gain:.2f}x gained")

        progress(0, 1)
        untuned = Entrant(usual.winner, usual.steps, launches[0].versions[1].program)
        compiler = partial(compile_candidate, job, usual.name, sandbox=self.for_candidates)
        try:
            room, original = self.runner.device.max_buffer_bytes, launches[0].versions[0].program
            cases = [make_case(launch.plan, launch.kernel, room) for launch in launches]
            timed = [at for at, launch in enumerate(launches) if launch.plan.timed]
            arena = Arena(original, cases, timed, self.runner, self.timeout)
            contest = Contest(usual.name, arena, compiler, self.executor, progress)
            coarsened, refused = self._coarsened(job, usual.name)
            late = deadline - _COARSENED_SECONDS * len(coarsened)
            found = contest.run(
                untuned if usual.winner is Winner.UNTUNED else None, late, coarsened
            )
            return replace(found, rejected=(*found.rejected, *refused))
        except RunError as error:
            return TunedKernel(usual.name, Winner.ORIGINAL, note=f"{_UNMEASURABLE}: {error}")

    def _coarsened(self, job: Job, kernel: str) -> tuple[list[Entrant], list[str]]:
        """The variants that compile and, if none does, why the first does not."""
        entrants, refused = [], []
        for how in self.variants:
            try:
                program = compile_coarsened(job, kernel, how, self.for_candidates)
            except InputError as error:
                refused.append(f"{how}: {error.diagnostics[0].message}")
            else:
                entrants.append(Entrant(Winner.TUNED, (str(how),), program))
        return entrants, [] if entrants else refused[:1]
