"""Tables and progress on the terminal. No text is ever read as Rich's markup."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    Task,
    TextColumn,
    TimeElapsedColumn,
)
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from polycl.compiler.coarsening import in_header
from polycl.compiler.report import counted, printable
from polycl.compiler.results import Batch, FileResult, Status

if TYPE_CHECKING:
    from polycl import Comparison, Device, LaunchResult, ProgramTuning, TunedKernel, Tuning

_UNLIMITED_WIDTH = 1000
_STYLES = {Status.OPTIMISED: "green", Status.UNCHANGED: "", Status.FAILED: "bold red"}


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Shows the latest message beside a spinner, if standard error is a terminal."""
    with _console(stderr=True).status("") as status:
        yield lambda message: status.update(Text(message))


@contextmanager
def countdown(seconds: float) -> Iterator[Callable[[str], None]]:
    """A bar that fills in `seconds`, beside the latest message, if standard error is a terminal."""
    columns = (_Elapsed(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with _bar(*columns) as bar:
        task = bar.add_task("", total=seconds)
        yield lambda message: bar.update(task, description=printable(message))


class _Elapsed(ProgressColumn):
    def render(self, task: Task) -> ProgressBar:
        return ProgressBar(task.total, task.elapsed or 0, width=30)


@contextmanager
def batch_progress() -> Iterator[Callable[[FileResult | None, int, int], None]]:
    """A bar on a terminal, otherwise a line for each file. Errors and warnings show at once."""
    columns = (BarColumn(), MofNCompleteColumn(), "files", TimeElapsedColumn())
    with _bar(*columns) as bar:
        task = bar.add_task("", total=None)

        def show(file: FileResult | None, done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if file is not None:
                if not bar.console.is_terminal:
                    line = f"[{done}/{total}] {printable(file.source)}: {_verdict(file)}"
                    print(line, file=sys.stderr)
                for message in (*file.errors, *file.warnings):
                    print(message, file=sys.stderr)

        yield show


def show_batch(batch: Batch) -> None:
    table = _table("file", "result", "kernel", "what was done, or why not")
    for file in batch.files:
        heads = [Text(printable(file.source)), Text(_verdict(file), _STYLES[file.status])]
        for kernel, detail in _details(file, batch.level):
            table.add_row(*heads, printable(kernel), printable(detail))
            heads = [Text(), Text()]
    _console().print(table)
    counts = batch.counts
    totals = ", ".join(f"{counts[status]} {status}" for status in Status)
    skipped = f" ({counts['up_to_date']} up to date)" if counts["up_to_date"] else ""
    print(f"\n{counted(len(batch.files), 'file')}: {totals}{skipped}")


def _verdict(file: FileResult) -> str:
    return f"{file.status} (up to date)" if file.up_to_date else str(file.status)


def _details(file: FileResult, level: int) -> list[tuple[str, str]]:
    """At least one (kernel, sentence) pair."""
    if file.errors:
        return [("", file.errors[0].message)]
    if file.remarks:
        return [(r.kernel or "", f"{r.message} [{r.identifier}]") for r in file.remarks]
    return [("", "-O0 only round-trips" if level == 0 else "it has no kernel")]


def show_devices(devices: Sequence[Device]) -> None:
    if not devices:
        print("No OpenCL device was found. The extras 'pocl' and 'intel' each install a runtime.")
        return
    table = _table("", "id", "kind", "platform", "driver", "device", "units", "vectors")
    for d in devices:
        names = (d.id, d.kind, d.platform, d.driver_version, d.name)
        table.add_row("*" * d.is_default, *names, str(d.compute_units), f"{d.vector_bytes * 8}-bit")
    _console().print(table)


def show_comparison(comparison: Comparison) -> None:
    """A table, whatever its rows have no room for, and the totals."""
    from polycl.comparison import reports

    results, console = comparison.results, _console()
    has_files, has_devices = len({r.file for r in results}) > 1, len(comparison.devices) > 1

    def where(result: LaunchResult) -> list[str]:
        file, device = [result.file] * has_files, [result.device.id] * has_devices
        return [*map(printable, (*file, *device, result.label))]

    headings = (comparison.a, comparison.b, "speed-up", "95% interval", "builds")
    figures = [Column(h, justify="right", no_wrap=True) for h in headings if comparison.speedups]
    table = _table(*["file"] * has_files, *["device"] * has_devices, "launch", "results", *figures)
    for result in results:
        style = "bold red" if result.complaints else "green" if result.verdict == "same" else ""
        verdict = Text(reports.verdict(result), style)
        table.add_row(*where(result), verdict, *reports.figures(result)[: len(figures)])
    console.print(table)
    lines = [f"{': '.join(where(r))}: {line}" for r in results for line in reports.details(r)]
    lines += [f"device {device.id}: {device}" for device in comparison.devices if has_devices]
    if inferred := len({result.file for result in results if result.inferred and result.versions}):
        lines.append(f"Launches were inferred for {counted(inferred, 'file')}.")
    if comparison.resumed:
        lines.append(f"{comparison.resumed} of the results come from the run that was interrupted.")
    for device, mean in comparison.speedups.items():
        if sum(r.device == device and bool(r.timing) for r in results) > 1:
            lines.append(f"geometric mean{f' on {device.id}' * has_devices}: {mean:.2f}x")
    for line in ("", *lines, reports.summary(comparison)):
        print(printable(line, keep="\n\t"))


def show_tuning(tuning: Tuning, *, stderr: bool) -> None:
    rows, lines = [], list[str]()
    for file in tuning.files:
        for kernel in file.kernels:
            rows.append((file.path, kernel))
            changes = (new for name, new in in_header(file.source) if name == kernel.name)
            lines += [f"{kernel.name}: coarsened, so the launch changes: {new}" for new in changes]
            lines += _notes_on(kernel)
        lines += [f"wrote {path}" for path in file.written]
    _show_winners("file", rows, lines or ["There is no kernel to tune."], stderr=stderr)


def show_program_tuning(tuning: ProgramTuning) -> None:
    if not tuning.kernels:
        print(f"polycl: {tuning.note or 'nothing was tuned'}", file=sys.stderr)
        return
    rows = [(f"{kernel.share:.0%}", kernel) for kernel in tuning.kernels]
    lines = [line for kernel in tuning.kernels for line in _notes_on(kernel)]
    if any(kernel.speedup for kernel in tuning.kernels):
        lines.append("`polycl run` and `polycl.build` will use the winners.")
    _show_winners("share", rows, lines, stderr=True)


def _notes_on(kernel: TunedKernel) -> list[str]:
    lines = [f"{kernel.name}: rejected {why}" for why in kernel.rejected]
    return lines + [f"{kernel.name}: not tuned, since {kernel.note}"] * bool(kernel.note)


def _show_winners(
    heading: str, rows: Sequence[tuple[str, TunedKernel]], lines: Sequence[str], *, stderr: bool
) -> None:
    headings = ("over the original", "over untuned", "tried", "rejected")
    table = _table(heading, "kernel", "winner", *(Column(h, justify="right") for h in headings))
    for first, kernel in rows:
        ratios = (f"{ratio:.2f}x" if ratio else "" for ratio in (kernel.speedup, kernel.gain))
        counts = map(str, (kernel.tried, len(kernel.rejected)))
        table.add_row(printable(first), kernel.name, kernel.winner, *ratios, *counts)
    console = _console(stderr=stderr)
    console.print(table)
    for line in ("", *lines):
        print(printable(line, keep="\n\t"), file=console.file)


def _bar(*columns: str | ProgressColumn) -> Progress:
    console = _console(stderr=True)
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def _table(*columns: str | Column) -> Table:
    table = Table(*columns, box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    return table


def _console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _UNLIMITED_WIDTH  # Keep each row on one line for grep.
    return console
