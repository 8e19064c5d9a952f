"""Tables and progress on the terminal. No text is ever read as Rich's markup."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from polycl.report import printable
from polycl.results import Batch, FileResult, Status

if TYPE_CHECKING:
    from polycl import Comparison, Device, LaunchResult, Timing

_UNLIMITED_WIDTH = 1000
_STYLES = {Status.OPTIMISED: "green", Status.UNCHANGED: "", Status.FAILED: "bold red"}


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Shows the latest message beside a spinner, if standard error is a terminal."""
    with _console(stderr=True).status("") as status:
        yield lambda message: status.update(Text(message))


@contextmanager
def batch_progress() -> Iterator[Callable[[FileResult | None, int, int], None]]:
    """A bar on a terminal, otherwise a line for each file. Errors and warnings show at once."""
    console = _console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), "files", TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)

        def show(file: FileResult | None, done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if file is not None:
                if not console.is_terminal:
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
    print(f"\n{len(batch.files)} file{'s' * (len(batch.files) != 1)}: {totals}{skipped}")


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
    headings = (comparison.a, comparison.b, "speed-up")
    figures = [Column(heading, justify="right") for heading in headings]
    table = _table("launch", "results", *figures)
    for result in comparison.results:
        verdict = Text("FAILED", "bold red") if result.failures else Text("same", "green")
        table.add_row(_label(result), verdict, *_figures(result.timing))
    console = _console()
    console.print(table)
    for result in comparison.results:
        for failure in result.failures:
            console.print(f"{_label(result)}: {failure}", soft_wrap=True)


def _label(result: LaunchResult) -> str:
    return f"{result.kernel} ({result.name})" if result.name else result.kernel


def _figures(timing: Timing | None) -> list[str]:
    if timing is None:
        return []
    times = [f"{statistics.median(seconds) * 1e3:.3f} ms" for seconds in (timing.a, timing.b)]
    return [*times, f"{timing.speedup:.2f}x"]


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
