"""Proposes which loops of a statement to vectorise and to jam, and how large to make tiles."""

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

BOX_ROWS = 8
"""The tallest register tile in a group."""

HALO = 24
"""How many more pixels than its own a tile may read across, where the source does not say."""

REDUCTION = LoopId("the reduction")
"""Stands for the outermost reduction loop, in `Candidate.scales`."""


@dataclass(frozen=True)
class Candidate:
    """How a statement's loops are to be arranged.

    The register tile is `lanes * copies` iterations of `vector` by `rows` of `row`, if there is
    one. Its rows share the `packed` reads. `transposed` pairs each access that is strided along
    `vector` with the loop along which it has unit stride. One that `streams` sweeps whole rows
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


def proposed(survey: Survey, parallel: Sequence[LoopId], machine: Machine) -> list[Candidate]:
    """One for each of the `parallel` loops that can fill a vector, the innermost first."""
    lanes, images = lanes_for(survey.body, machine), _reused_images(survey)
    long = (n for n in reversed(parallel) if n not in survey.own_loops or survey.trips[n] >= lanes)
    found = (_along(survey, n, parallel, lanes, machine) for n in long)
    if survey.model.box:
        return [_within_box(survey, candidate, machine) for candidate in found]
    return [replace(candidate, images=images) for candidate in found]


def _within_box(survey: Survey, candidate: Candidate, machine: Machine) -> Candidate:
    """A group's sides are short powers of two, and its rows are in the cache already."""
    vector, row = candidate.vector, candidate.row
    copies = max(1, min(candidate.copies, survey.trips[vector] // candidate.lanes))
    room = _accumulating_registers(machine) // (copies * survey.accumulators)
    rows = 1 << max(2, min(BOX_ROWS, room, survey.trips[row])).bit_length() - 1 if row else 1
    packed = (a for a in candidate.packed if survey.pattern(a, vector) not in _DENSE)
    return replace(candidate, copies=copies, rows=rows, packed=tuple(packed), streams=False)


def reassociating(survey: Survey, lanes: int) -> Candidate | None:
    """One that vectorises the innermost loop as a reduction, if that is long enough."""
    for name in survey.own_loops[-1:]:
        candidate = Candidate(name, lanes, 2, survey.model.work_items[0], 4, reduces=True)
        if survey.trips[name] >= min(UNKNOWN_TRIPS, 2 * candidate.width):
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


def _along(
    survey: Survey, vector: LoopId, parallel: Sequence[LoopId], lanes: int, machine: Machine
) -> Candidate:
    if has_loop(*(divergent := survey.divergent(vector))):
        copies = 4 if machine.vector_bytes >= 64 else 2
        return Candidate(vector, lanes, copies if is_speculatable(*divergent) else 1)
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
        return Candidate(
            vector, lanes, copies, row, height, tuple(a for a in shared(row) if a in known)
        )
    crossings = survey.crossings(vector)
    if transposed := tuple((a, n) for a, n in crossings if a.certain and survey.trips[n] >= lanes):
        return Candidate(vector, lanes, transposed=transposed)
    sweeps = [name for name in survey.own_loops if name != vector]
    if not sweeps and not has_loop(*survey.body):
        return Candidate(vector, lanes)
    along_rows = [a for a in known if survey.pattern(a, vector) in _DENSE]
    streams = len(sweeps) == 1 and any(_jumps_rows(survey, a, sweeps[0]) for a in along_rows)
    chains = 4 if survey.operations <= 16 else 2 if survey.operations <= 200 else 1
    copies = max(1, min(chains, 4 // survey.accumulators))
    waits = 2 * survey.latency > survey.operations and survey.accumulators <= 4
    return Candidate(vector, lanes, max(copies, 2) if waits else copies, streams=streams)


def reduction_loops(survey: Survey, block: list[LoopId]) -> list[LoopId]:
    """The kernel's own loops that lie inside those of the register tile."""
    own = survey.own_loops
    return own[max((own.index(name) + 1 for name in block if name in own), default=0) :]


def _register_tile(survey: Survey, row: LoopId, machine: Machine) -> tuple[int, int]:
    """Vectors across and rows down."""
    copies = 4 if machine.vector_bytes >= 64 and survey.accumulators == 1 else 2
    rows = _accumulating_registers(machine) // (copies * survey.accumulators)
    return copies, max(2, min(6, rows, survey.trips[row]))


def _accumulating_registers(machine: Machine) -> int:
    """Three quarters of the vector registers."""
    return 24 if machine.vector_bytes >= 64 else 12


def _jumps_rows(survey: Survey, access: Access, loop: LoopId) -> bool:
    coefficient = access.index.coefficient(loop) if access.index else None
    if coefficient is None or survey.trips[loop] < UNKNOWN_TRIPS:
        return False
    return coefficient.constant is None or abs(coefficient.constant) >= 256


def extent(survey: Survey, candidate: Candidate, loop: LoopId, machine: Machine) -> tuple[int, int]:
    """The length of a tile along a parallel `loop`, and what that should be a multiple of."""
    crosses = [name for _, name in candidate.transposed]
    unit = {candidate.vector: candidate.width, candidate.row: candidate.rows}.get(loop, 1)
    if candidate.images:
        size = 64 if loop == candidate.vector else 32 // candidate.shrink
    elif loop == candidate.row:
        row_bytes = PACK_BYTES // candidate.width
        size = min(264, machine.cache_bytes // 2 // row_bytes) // candidate.shrink
    elif loop == candidate.vector and candidate.streams:
        size = STREAM_BYTES // survey.element_bytes // candidate.shrink
    elif loop == candidate.vector and not (crosses or survey.own_loops or has_loop(*survey.body)):
        size = ROW_LENGTH // candidate.shrink
    elif loop == candidate.vector:
        is_narrow = candidate.packed or candidate.row in survey.own_loops
        size = candidate.width if is_narrow else 64 if crosses else 1024 // candidate.shrink
    else:
        size, unit = (64, candidate.lanes) if loop in crosses else (8 // candidate.shrink, 1)
    return max(1, candidate.scaled(loop, size) // unit) * unit, unit


def reduction_tile(survey: Survey, candidate: Candidate, reductions: list[LoopId]) -> int | None:
    """How many iterations of the outermost of the `reductions` to take at a time, if not all."""
    if candidate.streams:
        swept = (a for a in survey.memory if survey.frequency(a) == 1)
        kinds = {a: survey.pattern(a, candidate.vector) for a in swept}
        rows = {
            a.array if kind is AccessPattern.INTERLEAVED else a.expr
            for a, kind in kinds.items()
            if kind in _DENSE
        }
        return candidate.scaled(REDUCTION, min(STREAM_ROWS, MAX_STREAMS // max(1, len(rows))))
    if not candidate.packed:
        return None
    iteration_bytes = candidate.width * survey.element_bytes * len(candidate.packed)
    depth = candidate.scaled(
        REDUCTION, PACK_BYTES // iteration_bytes // prod(survey.trips[n] for n in reductions[1:])
    )
    return None if survey.trips[reductions[0]] <= min(depth, UNKNOWN_TRIPS - 1) else depth
