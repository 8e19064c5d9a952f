"""What was measured, and the figures that follow from it."""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(slots=True)
class Row:
    """One benchmark on one device. Times are medians in seconds, and None was not measured."""

    name: str
    device: str
    spelling_of: str | None
    transformed: bool = False
    remark: str = ""
    failure: str | None = None
    original: float | None = None
    optimised: float | None = None
    speedup: float | None = None
    openblas: float | None = None
    clblast: float | None = None
    opt_seconds: float | None = None
    opt_megabytes: float | None = None
    original_build: float | None = None
    optimised_build: float | None = None

    @property
    def is_idiom(self) -> bool:
        return self.name.startswith("idioms/")


def mean_speedups(rows: Iterable[Row]) -> dict[str, float]:
    """The geometric mean on each device. Spellings would count one computation several times."""
    found = defaultdict(list)
    for row in rows:
        if row.speedup and not row.spelling_of:
            found[row.device].append(row.speedup)
    return {device: statistics.geometric_mean(values) for device, values in found.items()}


def spreads(rows: Iterable[Row]) -> dict[tuple[str, str], float]:
    """By device and sample, the slowest spelling's optimised time over the fastest's."""
    found = defaultdict(list)
    for row in rows:
        if row.optimised and row.spelling_of:
            found[row.device, row.spelling_of].append(row.optimised)
    return {key: max(times) / min(times) for key, times in found.items() if len(times) > 1}
