"""The cost model: which loops to vectorise and to jam, and how large to make tiles."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

from polycl.ir.target import Machine
from polycl.polyhedral.analysis.access_patterns import AccessPattern, lanes_for
from polycl.polyhedral.model.accesses import Access
from polycl.polyhedral.model.handles import ArrayId, LoopId
from polycl.polyhedral.model.pixels import pixels
from polycl.polyhedral.normalise.form import has_loop, is_speculatable
from polycl.polyhedral.scheduling.survey import UNKNOWN_TRIPS, Survey

PACK_BYTES = 32 * 1024
"""Packed operands should stay in the first-level cache."""

STREAM_ROWS, STREAM_BYTES = 8, 4096
"""A streamed array is read in this many runs at a time, each of this length."""

MAX_STREAMS = 16
"""More runs than this, in all arrays together, evict each other from the first-level cache."""

_DENSE = AccessPattern.UNIT_STRIDE, AccessPattern.INTERLEAVED

ROW_LENGTH = 8192
"""Work-items without a loop reuse little, so their tiles are long enough for the prefetcher."""

HALO = 24
"""How many more pixels than its own a tile may read across, where the source does not say."""

REDUCTION = LoopId("the reduction")
"""Stands for the outermost reduction loop, in `Shape.scales`."""


@dataclass(frozen=True)
class Shape:
    """How a statement's loops are to be arranged.

    The register tile is `lanes * copies` iterations of `vector` by `rows` of `row`, if there is
    one. Its rows share the `packed` reads. `transposed` pairs each access that is strided along
    `vector` with the loop along which it has unit stride. A shape that `streams` sweeps whole rows
    of an array that is read once. In one that `reduces`, `vector` is a reduction loop. `images` are
    fetched. Tiles are `shrink` times smaller than usual, and then multiplied by their `scales`.
    """

    vector: LoopId
    lanes: int
    copies: int = 1
    row: LoopId | None = None
    rows: int = 1
    packed: tuple[Access, ...] = ()
    transposed: tuple[tuple[Access, LoopId], ...] = ()
    streams: bool = False
    reduces: bool = False
    images: tuple[ArrayId, ...] = ()
    shrink: int = 1
    scales: tuple[tuple[LoopId, float], ...] = ()

    def scaled(self, loop: LoopId, size: int) -> int:
        return max(1, int(size * dict(self.scales).get(loop, 1)))

    @property
    def width(self) -> int:
        return self.lanes * self.copies


def ranked_shapes(survey: Survey, parallel: Sequence[LoopId], machine: Machine) -> list[Shape]:
    """Shapes over the `parallel` loops, by the cost of their accesses. Work-items win ties."""
    lanes = lanes_for(survey.body, machine)
    candidates = [n for n in parallel if n not in survey.own_loops or survey.trips[n] >= lanes]
    shapes = (_shape(survey, name, parallel, lanes, machine) for name in reversed(candidates))
    own, images = survey.own_loops, _reused_images(survey)
    ranked = sorted(shapes, key=lambda s: memory_cost(survey, s) + 0.05 * (s.vector in own))
    return [replace(shape, images=images) for shape in ranked]


def reducing_shape(survey: Survey, shape: Shape) -> Shape | None:
    """A shape that vectorises the innermost loop, if that reads memory better than `shape` does."""
    for name in survey.own_loops[-1:]:
        candidate = Shape(name, shape.lanes, 2, survey.model.work_items[0], 4, reduces=True)
        is_long = survey.trips[name] >= min(UNKNOWN_TRIPS, 2 * candidate.width)
        if is_long and 2 * memory_cost(survey, candidate) < memory_cost(survey, shape):
            return candidate
    return None


def _reused_images(survey: Survey) -> tuple[ArrayId, ...]:
    """The images of which several work-items read each pixel."""
    ids, readers = survey.model.work_items, Counter[ArrayId]()
    for pixel in pixels(survey.place.statement):
        shared = [c for c in pixel.position if c.involves(ids)]
        sweeps = (name for name in survey.own_loops if any(c.involves([name]) for c in shared))
        readers[pixel.image] += prod(survey.trips[name] for name in sweeps)
    return tuple(image for image, count in readers.items() if count >= 3)


def _shape(
    survey: Survey, vector: LoopId, parallel: Sequence[LoopId], lanes: int, machine: Machine
) -> Shape:
    if has_loop(*(divergent := survey.divergent(vector))):
        copies = 4 if machine.vector_bytes >= 64 else 2
        return Shape(vector, lanes, copies if is_speculatable(*divergent) else 1)
    moving = [a for a in survey.memory if survey.pattern(a, vector) is not AccessPattern.UNIFORM]
    reads = [a for a in moving if not a.writes and survey.frequency(a) == 1]
    known = [a for a in reads if a.certain and a.index is not None]

    def shared(row: LoopId) -> list[Access]:
        return [a for a in reads if survey.pattern(a, row) is AccessPattern.UNIFORM]

    rows = [n for n in reversed(parallel) if n != vector and shared(n) and not survey.divergent(n)]
    if rows and set(survey.own_loops) - {vector, rows[0]}:
        row = max(rows, key=lambda name: (len(shared(name)), min(survey.trips[name], 6)))
        copies, height = _register_tile(survey, row, machine)
        deeper = reduction_loops(survey, [row, vector])[1:]
        known = known if all(survey.trips[name] < UNKNOWN_TRIPS for name in deeper) else []
        return Shape(
            vector, lanes, copies, row, height, tuple(a for a in shared(row) if a in known)
        )
    crossings = survey.crossings(vector)
    if transposed := tuple((a, n) for a, n in crossings if a.certain and survey.trips[n] >= lanes):
        return Shape(vector, lanes, transposed=transposed)
    sweeps = [name for name in survey.own_loops if name != vector]
    if not sweeps and not has_loop(*survey.body):
        return Shape(vector, lanes)
    along_rows = [a for a in known if survey.pattern(a, vector) in _DENSE]
    streams = len(sweeps) == 1 and any(_jumps_rows(survey, a, sweeps[0]) for a in along_rows)
    chains = 4 if survey.operations <= 16 else 2 if survey.operations <= 200 else 1
    copies = max(1, min(chains, 4 // survey.accumulators))
    waits = 2 * survey.latency > survey.operations and survey.accumulators <= 4
    return Shape(vector, lanes, max(copies, 2) if waits else copies, streams=streams)


def reduction_loops(survey: Survey, block: list[LoopId]) -> list[LoopId]:
    """The kernel's own loops that lie inside those of the register tile."""
    own = survey.own_loops
    return own[max((own.index(name) + 1 for name in block if name in own), default=0) :]


def _register_tile(survey: Survey, row: LoopId, machine: Machine) -> tuple[int, int]:
    """Vectors across and rows down, such that accumulators fill 3/4 of the registers."""
    registers = 32 if machine.vector_bytes >= 64 else 16
    copies = 4 if registers == 32 and survey.accumulators == 1 else 2
    rows = registers * 3 // 4 // (copies * survey.accumulators)
    return copies, max(2, min(6, rows, survey.trips[row]))


def _jumps_rows(survey: Survey, access: Access, loop: LoopId) -> bool:
    coefficient = access.index.coefficient(loop) if access.index else None
    if coefficient is None or survey.trips[loop] < UNKNOWN_TRIPS:
        return False
    return coefficient.constant is None or abs(coefficient.constant) >= 256


def memory_cost(survey: Survey, shape: Shape) -> float:
    return sum(access_cost(survey, shape, a) * survey.frequency(a) for a in survey.memory)


def access_cost(survey: Survey, shape: Shape, access: Access) -> float:
    """For one vector of iterations, in units of one vector load."""
    kind = survey.pattern(access, shape.vector)
    if kind is AccessPattern.UNIFORM or access in shape.packed:
        cost = 1 if kind in (AccessPattern.UNIFORM, AccessPattern.UNIT_STRIDE) else 1.5
        return cost / shape.rows
    if kind in (AccessPattern.UNIT_STRIDE, AccessPattern.INTERLEAVED):
        return 1 if kind is AccessPattern.UNIT_STRIDE else 2.5
    return 4 if any(access == read for read, _ in shape.transposed) else 2 * shape.lanes


def extent(survey: Survey, shape: Shape, loop: LoopId, machine: Machine) -> tuple[int, int]:
    """The length of a tile along a parallel `loop`, and what that should be a multiple of."""
    crosses = [name for _, name in shape.transposed]
    unit = {shape.vector: shape.width, shape.row: shape.rows}.get(loop, 1)
    if shape.images:
        size = 64 if loop == shape.vector else 32 // shape.shrink
    elif loop == shape.row:
        row_bytes = PACK_BYTES // shape.width
        size = min(264, machine.cache_bytes // 2 // row_bytes) // shape.shrink
    elif loop == shape.vector and shape.streams:
        size = STREAM_BYTES // survey.element_bytes // shape.shrink
    elif loop == shape.vector and not (crosses or survey.own_loops or has_loop(*survey.body)):
        size = ROW_LENGTH // shape.shrink
    elif loop == shape.vector:
        is_narrow = shape.packed or shape.row in survey.own_loops
        size = shape.width if is_narrow else 64 if crosses else 1024 // shape.shrink
    else:
        size, unit = (64, shape.lanes) if loop in crosses else (8 // shape.shrink, 1)
    return max(1, shape.scaled(loop, size) // unit) * unit, unit


def reduction_tile(survey: Survey, shape: Shape, reductions: list[LoopId]) -> int | None:
    """How many iterations of the outermost of the `reductions` to take at a time, if not all."""
    if shape.streams:
        swept = (a for a in survey.memory if survey.frequency(a) == 1)
        kinds = {a: survey.pattern(a, shape.vector) for a in swept}
        rows = {
            a.array if kind is AccessPattern.INTERLEAVED else a.expr
            for a, kind in kinds.items()
            if kind in _DENSE
        }
        return shape.scaled(REDUCTION, min(STREAM_ROWS, MAX_STREAMS // max(1, len(rows))))
    if not shape.packed:
        return None
    iteration_bytes = shape.width * survey.element_bytes * len(shape.packed)
    depth = shape.scaled(
        REDUCTION, PACK_BYTES // iteration_bytes // prod(survey.trips[n] for n in reductions[1:])
    )
    return None if survey.trips[reductions[0]] <= min(depth, UNKNOWN_TRIPS - 1) else depth
