"""Optimises many files at once, into a folder that mirrors theirs."""

import os
from collections.abc import Callable, Collection, Generator, Sequence
from concurrent.futures import Executor, Future, as_completed
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias, Unpack

from polycl.batch.records import Records
from polycl.batch.relations import Relations
from polycl.batch.tree import SUFFIX, Entry, find_entries, find_excluded
from polycl.compiler.files import (
    AnyPath,
    is_generated,
    make_folder,
    real,
    refuse_to_overwrite,
    write_text,
)
from polycl.compiler.options import TreeOptions, check_keywords
from polycl.compiler.results import Batch, FileResult, Linkage, Result
from polycl.compiler.settings import Settings, names
from polycl.execution import jobs
from polycl.execution.executors import executor_for, processors
from polycl.execution.sandbox import Limits, Sandbox
from polycl.ir.diagnostics import InputError, Location

Progress: TypeAlias = Callable[[FileResult | None, int, int], None]


def optimize_tree(
    paths: AnyPath | Sequence[AnyPath],
    output: AnyPath,
    *,
    level: int = 2,
    exclude: Collection[str] = (),
    workers: int | Executor | None = None,
    limits: Limits | None = None,
    progress: Progress = lambda *_: None,
    **keywords: Unpack[TreeOptions],
) -> Batch:
    """Optimise the files among `paths`, and the `.cl` files below the folders, into `output`.

    The settings are those of `optimize`, but `preludes` are files. `exclude` holds patterns of
    names not to search. `workers` is how many files to compile at once, by default one for each
    processor, or an executor that sees the same files. Either way, each is compiled in a child
    process within `limits`. `progress` hears the latest result (at first None), how many there are,
    and how many there will be.

    A bad file is a result. `InputError` means that the batch as a whole makes no sense.
    """
    check_keywords("optimize_tree", keywords, TreeOptions)
    sources = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    settings = Settings.of_files(level=level, **keywords)
    settings.check()
    return run_batch(sources, Path(output), settings, names(exclude), workers, limits, progress)


def run_batch(
    sources: Sequence[Path],
    output: Path,
    settings: Settings,
    exclude: Collection[str],
    workers: int | Executor | None,
    limits: Limits | None,
    progress: Progress,
) -> Batch:
    """`optimize_tree`, for settings that have been gathered and checked."""
    entries = _entries(sources, output, exclude, [*map(Path, settings.inputs)])
    taken = [*(entry.source for entry in entries), *map(Path, settings.inputs)]
    excluded = tuple(find_excluded(sources, output, exclude, taken))
    run = _Run(settings, Records(output, settings), tuple(map(real, sources)), excluded)
    results: dict[Entry, FileResult] = {}
    progress(None, 0, len(entries))
    with closing(run.records), closing(run.results(entries, workers, limits)) as arriving:
        for entry, result in arriving:
            results[entry] = result
            progress(result, len(results), len(entries))
    files = tuple(results[entry] for entry in entries)
    if any(file.errors for file in files):  # Their kernels are not known, and may be the ones.
        settings = replace(settings, schedules=())
    unmatched = settings.unmatched(
        {name for file in files for name in file.kernels},
        {name for file in files for name in file.params},
    )
    return Batch(settings.target, settings.options, settings.level, files, tuple(unmatched))


def _entries(
    sources: Sequence[Path], output: Path, exclude: Collection[str], preludes: list[Path]
) -> list[Entry]:
    if real(output) in map(real, sources):
        raise InputError.at(None, f"the output folder, {output}, is an input: choose another")
    entries = find_entries(sources, output, exclude=exclude, preludes=preludes) if sources else []
    if not entries:
        raise InputError.at(None, f"there is no {SUFFIX} file in {', '.join(map(str, sources))}")
    make_folder(output)
    return entries


@dataclass(frozen=True, slots=True)
class _Run:
    """Only the calling thread writes files, so stopping the workers can damage none."""

    settings: Settings
    records: Records
    roots: tuple[Path, ...]
    excluded: tuple[Path, ...]

    def results(
        self, entries: list[Entry], workers: int | Executor | None, limits: Limits | None
    ) -> Generator[tuple[Entry, FileResult], None, None]:
        """Results as they come. The largest files start first, so that none holds up the end."""
        workers = processors() if workers is None else workers
        with executor_for(workers) as executor, Sandbox(limits) as sandbox, ExitStack() as stack:
            sources = (*(entry.source for entry in entries), *self.excluded)
            known = {e.source: old for e in entries if (old := self.records.linkage(e))}
            relations = Relations(sources, self.settings, executor, sandbox, known)
            stale = []
            for entry in entries:
                if problem := entry.problem or self._danger(entry):
                    yield entry, _failure(entry, InputError.at(None, problem))
                elif earlier := self.records.current(entry, relations.exported(entry.source)):
                    yield entry, earlier
                else:
                    stale.append(entry)
            pending: dict[Future[Result], tuple[Entry, Settings]] = {}
            stack.callback(lambda: [future.cancel() for future in pending])
            ready = []
            for entry in sorted(stale, key=lambda entry: -entry.size):
                try:
                    relations.refuse_to_overwrite(entry.output)
                    own = self.settings.for_file(entry.source)
                except InputError as error:
                    yield entry, _failure(entry, error)
                else:
                    ready.append((entry, replace(own, exported=relations.exported(entry.source))))
            for entry, own in ready:
                job = jobs.Job(str(entry.source), own)
                pending[executor.submit(jobs.run, job, sandbox)] = entry, own
            for future in as_completed(pending):
                entry, own = pending.pop(future)
                yield entry, self._finish(entry, own, future, relations.linkages.get(entry.source))

    def _danger(self, entry: Entry) -> str | None:
        """An output folder inside an input folder is not searched, yet it may hold sources."""
        destination = real(entry.output)
        if entry in self.records or not any(map(destination.is_relative_to, self.roots)):
            return None
        if os.path.isfile(destination) and not is_generated(destination):
            return f"its output, {entry.output}, would overwrite a source that polycl did not write"
        return None

    def _finish(
        self, entry: Entry, own: Settings, future: Future[Result], linkage: Linkage | None
    ) -> FileResult:
        try:
            result = future.result()
            refuse_to_overwrite(entry.output, result.includes)
            make_folder(entry.output.parent)
            write_text(entry.output, result.source)
        except InputError as error:
            return _failure(entry, error)
        except OSError as error:
            return _failure(entry, InputError.at(None, f"cannot compile it: {error.strerror}"))
        file = FileResult.of(str(entry.source), str(entry.output), result)
        if not result.fault:
            self.records.add(entry, file, result.includes, own, linkage)
        return file


def _failure(entry: Entry, error: InputError) -> FileResult:
    """Among many files, a message with no position of its own needs the file's."""
    start = Location(str(entry.source), 1, 1)
    errors = tuple(replace(line, location=line.location or start) for line in error.diagnostics)
    return FileResult(str(entry.source), str(entry.output), errors=errors)
