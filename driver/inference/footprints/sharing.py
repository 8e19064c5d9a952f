"""Checks that results do not depend on chance: on a race, or on memory that nobody wrote."""

from itertools import combinations_with_replacement, product

import islpy as isl

from polycl.inference.footprints.bundles import Bundle, bundled, joined
from polycl.inference.footprints.conditions import split
from polycl.inference.footprints.faults import Fault, Flaw
from polycl.inference.footprints.places import WRITE
from polycl.inference.footprints.safety import space_of
from polycl.inference.footprints.solver import Region, any_of, primed
from polycl.inference.footprints.survey import Survey
from polycl.inference.footprints.trace import Trace
from polycl.ir.types import Space
from polycl.polyhedral.model.poly import Poly

MAX_PIECES = 16
"""For each of two work-items."""


def check_sharing(survey: Survey, trace: Trace) -> None:
    """Raises `Fault`."""
    arrays = [(space_of(b[0].first.array), b) for b in bundled(trace.accesses)]
    for space, bundles in arrays:
        if space in (Space.LOCAL, Space.PRIVATE) and bundles[0].first.array not in survey.tables:
            _check_written(trace, bundles, space)
    for space, bundles in arrays:
        for a, b in combinations_with_replacement(bundles, 2) if space is not Space.PRIVATE else ():
            if (a.first.mode != b.first.mode or a.first.mode == WRITE) and _race(
                trace, a, b, space
            ):
                raise Fault(Flaw.RACE, a.first.array.name, (*b.first.causes, *a.first.causes))


def _race(trace: Trace, a: Bundle, b: Bundle, space: Space) -> bool:
    if space is not Space.LOCAL and _meet(trace, a, b, same_group=False):
        return True
    (low, high), (first, last) = (trace.solver.symbols.span(x.first.epoch) for x in (a, b))
    return low <= last and first <= high and _meet(trace, a, b, same_group=True)


def _meet(trace: Trace, a: Bundle, b: Bundle, *, same_group: bool) -> bool:
    """Whether two work-items of one group, or of two, can do `a` and `b` to one element at once."""
    solver, symbols = trace.solver, trace.solver.symbols
    if not (ids := [i for i in (trace.lanes if same_group else trace.groups) if i]):
        return False
    common = symbols.roots(*trace.groups) if same_group else frozenset()
    shared = [name for name, symbol in symbols.table.items() if symbol.roots <= common]
    epochs = (a.first.epoch, b.first.epoch) if same_group else (Poly(), Poly())
    one, other = (
        solver.region(x.first.when, *ids, x.base, epoch, most=MAX_PIECES)
        for x, epoch in zip((a, b), epochs, strict=True)
    )
    gaps = joined((y[0] - x[1], y[1] - x[0]) for x, y in product(a.spans, b.spans))
    gap = f"{a.base} - ({primed(b.base, shared)})"
    both = (
        one
        & Region(primed(other.formula, shared), other.pieces)
        & Region(f"{epochs[0]} = {primed(epochs[1], shared)}")
        & any_of([f"{low} <= {gap} <= {high}" for low, high in gaps])
        & any_of([f"{i} {op} {primed(i)}" for i in ids for op in ("<" if a is b else "<>")])
    )
    return not solver.points(both).is_empty()


def _check_written(trace: Trace, bundles: list[Bundle], space: Space) -> None:
    """Each read needs a write by its group, or its work-item, that is not after a later barrier."""
    owners = trace.groups if space is Space.LOCAL else (*trace.groups, *trace.lanes)
    writes = [bundle for bundle in bundles if bundle.first.mode == WRITE]
    written: dict[int, isl.Set | None] = {}
    for read in (bundle for bundle in bundles if bundle.first.mode != WRITE):
        if _is_plainly_written(read, writes):
            continue
        left = _positions(trace, read, owners)
        for write in writes:
            is_update = write.rank > read.rank and _is_alike(read, write)
            if write.rank not in written:
                written[write.rank] = _positions(trace, write, owners)
            if left is not None and (cover := written[write.rank]) is not None and not is_update:
                left = left.subtract(cover)
                left = None if left.is_empty() else left
        if left is not None and not left.is_empty():
            raise Fault(Flaw.UNWRITTEN, read.first.array.name, read.first.causes)


def _is_alike(a: Bundle, b: Bundle) -> bool:
    return (a.base, a.spans, a.first.epoch) == (b.base, b.spans, b.first.epoch)


def _is_plainly_written(read: Bundle, writes: list[Bundle]) -> bool:
    """Whether the work-item itself has just written there."""
    return any(
        write.rank < read.rank
        and write.base == read.base
        and joined(write.spans + read.spans) == write.spans
        and set(split("and", write.first.when)) <= set(split("and", read.first.when))
        for write in writes
    )


def _positions(trace: Trace, bundle: Bundle, owners: tuple[Poly, ...]) -> isl.Set | None:
    """Owners, positions and epochs. A write lasts for all later ones, and must be certain."""
    access, writes = bundle.first, bundle.first.mode == WRITE
    region = trace.solver.region(access.when, bundle.base, access.epoch, *owners)
    if writes and not region.exact:
        return None
    inside = any_of([f"{low} <= t0 - ({bundle.base}) <= {high}" for low, high in bundle.spans])
    dated = Region(f"t1 {'>=' if writes else '='} {access.epoch}")
    return trace.solver.points(region & inside & dated, [*owners, "t0", "t1"])
