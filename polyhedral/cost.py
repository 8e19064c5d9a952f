"""The cost model: which loops to vectorise and to jam, how large to make tiles, and whether to bother."""

from collections.abc import Sequence
from dataclasses import dataclass

from polycl.ir.nodes import If
from polycl.ir.rewrite import walk
from polycl.ir.target import Machine
from polycl.polyhedral.model.accesses import Access
from polycl.polyhedral.normalise.form import has_loop, is_load
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.survey import UNKNOWN_TRIPS, Survey, Walk

LEAST_WEIGHT = 24
"""With fewer operations to a work-item than this, a kernel is bound by memory or by its launch."""

PACK_BYTES = 32 * 1024
"""Packed operands should stay in the first-level cache."""


@dataclass(frozen=True)
class Shape:
    """How a statement's loops are to be arranged.

    `vector` runs `lanes * copies` turns at a time, and `row`, if there is one, `rows` turns. These
    share the `packed` reads. `transposed` pairs the reads that cross rows with the loop along them.
    A shape that `streams` sweeps whole rows of an array that is read once.
    """

    vector: str
    lanes: int
    copies: int = 1
    row: str | None = None
    rows: int = 1
    packed: tuple[Access, ...] = ()
    transposed: tuple[tuple[Access, str], ...] = ()
    streams: bool = False

    @property
    def width(self) -> int:
        return self.lanes * self.copies


def lanes_for(survey: Survey, machine: Machine) -> int:
    return max(2, min(16, machine.vector_bytes // survey.element_bytes))


def best_shape(survey: Survey, parallel: Sequence[str], machine: Machine) -> tuple[Shape, float]:
    """The cheapest shape over the `parallel` loops, and the cost of its memory accesses per vector."""
    lanes = lanes_for(survey, machine)
    candidates = [n for n in parallel if n not in survey.own_loops or survey.trips[n] >= lanes]
    shapes = [_shape(survey, name, parallel, lanes, machine) for name in reversed(candidates)]
    costs = [
        _memory_cost(survey, shape) + 0.05 * (shape.vector in survey.own_loops) for shape in shapes
    ]
    return shapes[costs.index(min(costs))], min(costs)


def _shape(
    survey: Survey, vector: str, parallel: Sequence[str], lanes: int, machine: Machine
) -> Shape:
    moving = [a for a in survey.memory if survey.walk(a, vector) is not Walk.SAME]
    reads = [a for a in moving if not a.writes and survey.frequency(a) == 1]
    known = [a for a in reads if a.certain and a.index is not None]
    registers = 32 if machine.vector_bytes >= 64 else 16
    if survey.divergent(vector) and has_loop(*survey.divergent(vector)):
        return Shape(vector, lanes)

    def shared(row: str) -> list[Access]:
        return [a for a in reads if survey.walk(a, row) is Walk.SAME]

    rows = [n for n in reversed(parallel) if n != vector and shared(n) and not survey.divergent(n)]
    if rows and set(survey.own_loops) - {vector, rows[0]}:
        row = max(rows, key=lambda name: len(shared(name)))
        sums = max(1, len({a.expr for a in survey.place.statement.accesses if a.writes}))
        copies = 4 if registers == 32 and sums == 1 else 2
        height = max(2, min(6, registers * 3 // 4 // (copies * sums), survey.trips[row]))
        return Shape(
            vector, lanes, copies, row, height, tuple(a for a in shared(row) if a in known)
        )

    far = [a for a in known if survey.walk(a, vector) is Walk.FAR]
    inner = survey.own_loops[-1:] or [n for n in survey.loops if n != vector][-1:]
    along = [n for n in inner if n != vector and survey.trips[n] >= lanes]
    if transposed := tuple((a, n) for a in far for n in along if survey.walk(a, n) is Walk.NEXT):
        return Shape(vector, lanes, transposed=transposed)
    sweeps = [n for n in survey.own_loops if n != vector]
    streams = (
        len(sweeps) == 1
        and survey.trips[sweeps[0]] >= UNKNOWN_TRIPS
        and any(
            survey.walk(a, vector) is Walk.NEXT and _jumps_rows(survey, a, sweeps[0]) for a in known
        )
    )
    is_light = survey.operations <= 12
    copies = 1 if not sweeps and not has_loop(*survey.body) else 4 if is_light else 2
    return Shape(vector, lanes, copies, streams=streams)


def _jumps_rows(survey: Survey, access: Access, loop: str) -> bool:
    slope = access.index.slope(loop) if access.index else None
    return slope is not None and (slope.constant is None or abs(slope.constant) >= 256)


def _memory_cost(survey: Survey, shape: Shape) -> float:
    return sum(access_cost(survey, shape, a) * survey.frequency(a) for a in survey.memory)


def access_cost(survey: Survey, shape: Shape, access: Access) -> float:
    """In units of one vector load."""
    kind = survey.walk(access, shape.vector)
    if kind in (Walk.SAME, Walk.NEXT):
        return 1 / shape.rows if access in shape.packed or kind is Walk.SAME else 1
    if access in shape.packed:
        return 1.5 / shape.rows
    return 4 if any(access == read for read, _ in shape.transposed) else 2 * shape.lanes


def require_gain(survey: Survey, shape: Shape) -> None:
    """Refuse unless the result is sure to beat a compiler that vectorises across work-items itself."""
    at = survey.place.statement.location
    if survey.weight < LEAST_WEIGHT and not shape.transposed:
        raise Refusal(Reason.NO_GAIN, "a work-item does too little for its order to matter", at)
    if calls := survey.serial_calls(shape.vector):
        raise Refusal(
            Reason.NO_GAIN, f"{calls[0].callee} has no form for many work-items", calls[0].loc
        )
    variance = survey.variance(shape.vector)
    for s in survey.divergent(shape.vector):
        if not isinstance(s, If) or any(
            is_load(n) and variance.varies(n) for n in walk(s.then, s.otherwise)
        ):
            raise Refusal(
                Reason.NO_GAIN, "neighbouring work-items take different paths", s.loc or at
            )
    for access in survey.memory:
        if access_cost(survey, shape, access) * survey.frequency(access) > shape.lanes:
            why = f"neighbouring work-items use '{access.target.name}' far apart"
            raise Refusal(Reason.NO_GAIN, why, access.expr.loc or at)
