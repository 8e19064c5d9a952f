"""One comparison from start to end, over any number of files and devices."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from polycl.cache.fingerprints import Inputs, digest_of_settings
from polycl.cache.journal import Journal
from polycl.comparison.baseline import Baseline
from polycl.comparison.pairs import Pair, Paths, read_pair
from polycl.comparison.preparing import Prepared, prepare
from polycl.comparison.replay import save_replay
from polycl.comparison.results import Comparison, LaunchResult, Verdict
from polycl.comparison.trial import Trial
from polycl.compiler.files import refuse_to_overwrite, write_text
from polycl.compiler.results import Result
from polycl.compiler.settings import Settings
from polycl.execution.executors import executor_for
from polycl.execution.runners import Runners
from polycl.execution.sandbox import Sandbox
from polycl.ir.diagnostics import Diagnostic, InputError, Severity
from polycl.runtime.device import Device
from polycl.runtime.errors import DeviceError

_Place: TypeAlias = tuple[int, int]
"""Where a result stands in the report: the number of its file and device, and of its launch."""
_REPLAYED = (Verdict.MISMATCH, Verdict.STRAY_WRITE, Verdict.CRASH, Verdict.HANG)
_MOST_AT_ONCE = 256


@dataclass(frozen=True, slots=True)
class _Task:
    """`work` runs on a worker. The calling thread then passes on its result, or its exception."""

    title: str
    work: Callable[[], Any]
    done: Callable[[Any], None]
    failed: Callable[[Exception], None]


@dataclass
class Session:
    """Only the calling thread writes files, so stopping the workers can damage none.

    `settings` has an entry for each device. A `lone` file raises the errors that a folder's
    files have as results. The rest are the arguments of `compare`.
    """

    paths: Sequence[Paths]
    settings: dict[Device, Settings]
    reference_device: Device | None
    lone: bool
    time: bool
    timeout: float
    slowdown: float
    baseline: Baseline | None
    reports: Sequence[Path]
    replays: Path | None
    write_launches: bool
    progress: Callable[[str], None]

    def __post_init__(self) -> None:
        self._files = Inputs()
        self._journal = Journal((Path.cwd(), self.paths, [*self.settings]))
        self._sandbox = Sandbox()
        self._runners = Runners(self.timeout, cold=self.time)
        self._tasks: deque[_Task] = deque()
        self._results: dict[_Place, LaunchResult] = {}
        self._optimised: dict[int, tuple[Result, ...]] = {}
        self._resumed, self._complete = 0, False
        self.warnings: list[Diagnostic] = []

    def run(self, workers: int | Executor, *, resume: bool) -> None:
        if not resume:
            self.forget()
        cases = [(p, device) for p in self.paths for device in self.settings]
        for number, (paths, device) in enumerate(cases):
            self._plan(number, paths, device)
        with executor_for(workers) as executor, self._sandbox, self._runners:
            self._work(executor, _MOST_AT_ONCE if isinstance(workers, Executor) else workers)
        self._complete = True

    def forget(self) -> None:
        """Clear the journal, so that the next run measures afresh."""
        self._journal.clear()

    def comparison(self) -> Comparison:
        """What there is so far."""
        settings = next(iter(self.settings.values()))
        results = [self._concluded(place) for place in sorted(self._results)]
        optimised = [r for number in sorted(self._optimised) for r in self._optimised[number]]
        warnings = list(self.warnings)
        if optimised and self._complete:
            kernels = {name for result in optimised for name in result.kernels}
            warnings += settings.unmatched(kernels, {p for r in optimised for p in r.params})
        if self.baseline:
            results = [*map(self.baseline.judge, results)]
            warnings += self.baseline.missing(results) if self._complete else ()
        return Comparison(
            *(("A", "B") if self.paths[0].b else ("original", "optimised")),
            settings.target,
            tuple(results),
            tuple(dict.fromkeys(remark for result in optimised for remark in result.remarks)),
            tuple(dict.fromkeys(warnings)),
            settings.options,
            settings.force,
            settings.reassociate,
            self._complete,
            self._resumed,
        )

    def _concluded(self, place: _Place) -> LaunchResult:
        """Marks slowdowns. If no inferred launch of a kernel shows anything, the last one fails."""
        result = self._results[place]
        if result.timing:
            return replace(result, is_slower=result.timing.is_slower(self.slowdown))
        if result.verdict is not Verdict.IDLE or not (result.inferred and self._complete):
            return result
        ran = {
            at: other.verdict
            for at, other in self._results.items()
            if (at[0], other.kernel) == (place[0], result.kernel)
            and other.verdict is not Verdict.SKIPPED
        }
        if place != max(ran) or set(ran.values()) != {Verdict.IDLE}:
            return result
        why = f"no inferred launch of '{result.kernel}' shows anything, so it was not checked"
        return replace(result, failures=(f"{why}. Give it a launch file; see --write-launches",))

    def _work(self, executor: Executor, most: int) -> None:
        running: dict[Future[Any], _Task] = {}
        try:
            while self._tasks or running:
                while self._tasks and len(running) < most:
                    task = self._tasks.popleft()
                    self.progress(f"{len(self._results)} done; {task.title}")
                    running[executor.submit(task.work)] = task
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    task, error = running.pop(future), future.exception()
                    if error is None:
                        task.done(future.result())
                    elif isinstance(error, Exception):
                        task.failed(error)
                    else:
                        raise error
        finally:
            for future in running:
                future.cancel()

    # A file on a device

    def _plan(self, number: int, paths: Paths, device: Device) -> None:
        reference = self.reference_device or device
        blank = LaunchResult(
            file=paths.name, device=device, reference_device=reference, verdict=Verdict.ERROR
        )
        failed = partial(self._failed, (number, 0), blank)
        try:
            pair = read_pair(paths, self.settings[device])
        except InputError as error:
            return failed(error)
        key = digest_of_settings(pair)
        room = min(device.max_buffer_bytes, reference.max_buffer_bytes)

        def done(prepared: Prepared) -> None:
            self._journal.save(key, prepared)
            self._prepared(number, pair, prepared, blank)

        kept = self._journal.get(key, Prepared)
        if kept and kept.inputs is not None and self._files.are_current(kept.inputs):
            return self._prepared(number, pair, kept, blank)
        work = partial(prepare, pair, room, self._sandbox)
        return self._tasks.append(_Task(f"compiling {paths.a}", work, done, failed))

    def _prepared(self, number: int, pair: Pair, prepared: Prepared, blank: LaunchResult) -> None:
        for report in self.reports:
            refuse_to_overwrite(report, prepared.files)
        self.warnings += prepared.warnings
        self._optimised[number] = prepared.optimised
        for result in prepared.optimised if self.lone else ():
            pair.a.settings.require_scheduled(result.kernels)
        advice = f"Describe one in {pair.launch_file}; --write-launches starts that file for you"
        if self.write_launches and prepared.template:
            advice = f"Fill in {pair.launch_file}"
            if not os.path.lexists(pair.launch_file):
                write_text(pair.launch_file, prepared.template)
                self.warnings.append(Diagnostic(Severity.NOTE, f"wrote {pair.launch_file}"))
        for at, refusal in enumerate(prepared.refused, len(prepared.launches)):
            notes = (f"{refusal.location}: {refusal.message}. {advice}",)
            skipped = replace(blank, kernel=refusal.kernel or "", verdict=Verdict.SKIPPED)
            self._results[number, at] = replace(skipped, notes=notes, inferred=True)
        if not (prepared.launches or prepared.refused):
            self._results[number, 0] = replace(
                blank, verdict=Verdict.SKIPPED, notes=("it has no kernel to run",)
            )
        devices = (blank.device, blank.reference_device)
        for at, launch in reversed(list(enumerate(prepared.launches))):
            trial = Trial(pair.name, launch, *devices, self.time, self.timeout)
            trial = self.baseline.brief(trial) if self.baseline else trial
            key = (pair, prepared.inputs, at, devices, trial.timed, trial.timeout, trial.earlier)
            self._enter((number, at), trial, None if prepared.inputs is None else key)

    # A launch

    def _enter(self, place: _Place, trial: Trial, identity: object) -> None:
        """A file's launches go ahead of other files, so that results come early."""
        key, blank = digest_of_settings(identity), trial.blank(Verdict.ERROR)

        def done(result: LaunchResult) -> None:
            if identity:
                self._journal.save(key, result)
            self._results[place] = self._with_replay(trial, result)

        if kept := self._journal.get(key, LaunchResult):
            self._resumed += 1
            self._results[place] = self._with_replay(trial, kept)
        else:
            work, failed = partial(trial.run, self._runners), partial(self._failed, place, blank)
            self._tasks.appendleft(_Task(f"running {blank.label}", work, done, failed))

    def _with_replay(self, trial: Trial, result: LaunchResult) -> LaunchResult:
        if self.replays is None or result.verdict not in _REPLAYED:
            return result
        try:
            return replace(result, replay=str(save_replay(self.replays, trial, result)))
        except (InputError, OSError) as error:
            return replace(result, notes=(*result.notes, f"no replay could be saved: {error}"))

    def _failed(self, place: _Place, blank: LaunchResult, error: Exception) -> None:
        is_expected = isinstance(error, InputError | DeviceError)
        is_fatal = self.lone if is_expected else os.environ.get("POLYCL_TRACEBACK")
        if is_fatal:
            raise error
        why = str(error) if is_expected else f"the task failed: {type(error).__name__}: {error}"
        self._results[place] = replace(blank, failures=(why,))
