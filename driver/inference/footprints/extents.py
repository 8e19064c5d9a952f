"""Guesses how many work-items a kernel means to have, by giving it endlessly many.

Along an axis, a bounds check stops them. Without one, they go on until their subscripts run into
the next row.
"""

from dataclasses import replace

from polycl.inference.footprints.bundles import Bundle, bundled
from polycl.inference.footprints.faults import Meter
from polycl.inference.footprints.loops import trace as traced
from polycl.inference.footprints.safety import is_result, space_of
from polycl.inference.footprints.survey import Survey, is_image
from polycl.inference.footprints.symbols import factors
from polycl.inference.footprints.trace import Trace
from polycl.inference.footprints.tracer import ENDLESS_GROUPS
from polycl.inference.footprints.trial import Grid, Trial
from polycl.ir.types import Space


def fitted(survey: Survey, trial: Trial, meter: Meter, margin: int, capped: bool) -> Grid:
    """The grid of `trial` has the sizes to fall back on, and the local size that is wanted.

    `margin` work-items are left out at the end of an axis that has no bounds check. If `capped`,
    the NDRange is no larger than the trial's, whatever the checks allow.
    """
    trace, grid = traced(survey, trial, meter, probing=True), trial.grid
    shared = (a for a in trace.accesses if space_of(a.array) in (Space.GLOBAL, Space.CONSTANT))
    bundles = [bundle for array in bundled(shared) for bundle in array]
    sizes = tuple(
        _Axis(survey, trial, trace, bundles, at).size(margin, capped)
        for at in range(len(grid.size))
    )
    divides = all(size % side == 0 for size, side in zip(sizes, grid.local, strict=True))
    return replace(grid, size=sizes, local=grid.local if divides else ())


class _Axis:
    """Counts in groups, which are single work-items if the kernel cannot tell."""

    def __init__(
        self, survey: Survey, trial: Trial, trace: Trace, bundles: list[Bundle], number: int
    ) -> None:
        self._trace, self._bundles, self._group = trace, bundles, trace.groups[number]
        self._lane = trace.lanes[number]
        (self._name,) = factors(self._group)
        self._local, self._offset = trial.grid.local[number], trial.grid.offset[number]
        self._unit = self._local if survey.has_groups else 1
        self._usual = max(trial.grid.size[number] // self._unit, 1)
        self._is_used = survey.spreads_along(number)
        pictures = (b.first.array for b in bundles if is_image(b.first.array))
        sides = (trial.images[image][number] // self._unit for image in pictures)
        self._sides = [min(side, self._usual) for side in sides]

    def size(self, margin: int, capped: bool) -> int:
        if not self._is_used:
            return self._unit
        checked, row = self._checked(), self._row()
        if checked and (row is None or checked < 2 * row):
            items = (min(checked, self._usual) if capped else checked) * self._unit
            return -(-items // self._local) * self._local
        groups = row or self._usual * self._folds()
        groups = min(groups, self._usual) if capped else groups
        return max((groups * self._unit - self._offset - margin) // self._unit, 1) * self._unit

    def _checked(self) -> int | None:
        """How many groups pass the bounds checks around writes or, with none there, reads."""
        solver, ends = self._trace.solver, {}
        for when in dict.fromkeys(bundle.first.when for bundle in self._bundles):
            last = solver.greatest(self._group, when)
            ends[when] = 0 if last is None else last + 1
        writing = max((ends[b.first.when] for b in self._bundles if is_result(b.first)), default=0)
        if writing < ENDLESS_GROUPS // 2:
            return writing
        reading = [end for end in ends.values() if self._usual // 2 <= end < ENDLESS_GROUPS // 2]
        return max(reading, default=None)

    def _row(self) -> int | None:
        """The groups that fit in the shortest row that is written, or else read."""
        rows = [(is_result(b.first), row) for b in self._bundles if (row := self._row_of(b))]
        written = [row for writes, row in rows if writes] + self._sides
        read = [row for _, row in rows if self._usual // 2 <= row <= self._usual * 2]
        return min(written or read, default=None)

    def _row_of(self, bundle: Bundle) -> int | None:
        symbols, steps = self._trace.solver.symbols, factors(bundle.base)
        if any(n != self._name and self._name in symbols.table[n].roots for n in steps):
            return None
        own = abs(steps.get(self._name, 0))
        mine = symbols.roots(self._group, self._lane)
        least = own if self._unit > 1 else 2 * own
        others = (abs(step) for name, step in steps.items() if name not in mine)
        return min((step // own for step in others if own and step >= least), default=None)

    def _folds(self) -> int:
        """The size by which the id is divided, if it stands for two dimensions, and else 1."""
        table = self._trace.solver.symbols.table
        names = {name for bundle in self._bundles for name in factors(bundle.base)}
        parts = (table[n] for n in names if n != self._name and table[n].roots == {self._name})
        divisors = (round(ENDLESS_GROUPS * self._unit / max(p.span[1], 1)) for p in parts)
        usual = self._usual * self._unit
        return max((d for d in divisors if usual // 2 <= d <= usual * 2), default=1)
