"""Tables and progress on the terminal. No text is ever read as Rich's markup."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

if TYPE_CHECKING:
    from polycl import Comparison, Device, LaunchResult, Timing

_UNLIMITED_WIDTH = 1000


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Shows the latest message beside a spinner, if standard error is a terminal."""
    with _console(stderr=True).status("") as status:
        yield lambda message: status.update(Text(message))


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
