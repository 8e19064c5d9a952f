"""Results as Markdown, a line at a time."""

from collections.abc import Callable, Iterator, Sequence

from results import Row, mean_speedups, spreads


def _number(value: float | None, scale: float = 1) -> str:
    if value is None:
        return ""
    value *= scale
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


_Columns = dict[str, Callable[[Row], str]]

QUICK: _Columns = {
    "original ms": lambda row: _number(row.original, 1e3),
    "optimised ms": lambda row: _number(row.optimised, 1e3),
    "speed-up": lambda row: _number(row.speedup),
}
FULL: _Columns = QUICK | {
    "OpenBLAS ms": lambda row: _number(row.openblas, 1e3),
    "CLBlast ms": lambda row: _number(row.clblast, 1e3),
    "opt s": lambda row: _number(row.opt_seconds),
    "opt MB": lambda row: _number(row.opt_megabytes),
    "build s before": lambda row: _number(row.original_build),
    "build s after": lambda row: _number(row.optimised_build),
}
_NAME, _DEVICE = 46, 10


def header(columns: _Columns) -> str:
    rule = ("-" * _NAME, "-" * _DEVICE, *("-" * (len(title) - 1) + ":" for title in columns), "---")
    titles = ("kernel".ljust(_NAME), "device".ljust(_DEVICE), *columns, "note")
    return f"{_joined(titles)}\n{_joined(rule)}"


def line(row: Row, columns: _Columns) -> str:
    note = f"**FAILED** {row.failure}" if row.failure else "" if row.transformed else row.remark
    figures = (cell(row).rjust(len(title)) for title, cell in columns.items())
    note = " ".join(note.replace("|", r"\|").split())
    return _joined((row.name.ljust(_NAME), row.device.ljust(_DEVICE), *figures, note))


def summary(rows: Sequence[Row], spread_limit: float) -> Iterator[str]:
    for kind, is_idiom in (("loop nests", False), ("idioms", True)):
        for device, mean in mean_speedups(r for r in rows if r.is_idiom == is_idiom).items():
            yield f"- {device}: the {kind} gain {mean:.2f}x (geometric mean)."
    for (device, sample), spread in spreads(rows).items():
        verdict = f", **beyond the limit of {spread_limit:g}**" if spread > spread_limit else ""
        yield f"- {device}: the spellings of {sample} spread by a factor of {spread:.2f}{verdict}."


def _joined(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
