"""Checks that each work-item on its own is safe, and measures the memory that all of them need."""

from polycl.inference.footprints.bundles import Bundle, bundled
from polycl.inference.footprints.faults import Fault, Flaw
from polycl.inference.footprints.places import READ
from polycl.inference.footprints.survey import Survey, is_image
from polycl.inference.footprints.symbols import constant_term, factors
from polycl.inference.footprints.trace import Access, Trace
from polycl.ir.nodes import Var
from polycl.ir.types import Space, pointee_of, qualifiers
from polycl.polyhedral.normalise.form import is_array

MAX_BYTES = {Space.LOCAL: 32 << 10, Space.CONSTANT: 64 << 10, Space.GLOBAL: 128 << 20}
"""For one argument. Every device has room for these."""

_WRAPPED = range((1 << 32) - (1 << 24), 1 << 32)


def space_of(array: Var) -> Space:
    if is_image(array):
        return Space.GLOBAL
    inner = qualifiers(pointee_of(array.type)).space if is_array(array) else None
    return inner or qualifiers(array.type).space or Space.PRIVATE


def is_result(access: Access) -> bool:
    return access.mode != READ and space_of(access.array) is Space.GLOBAL


def footprints(survey: Survey, trace: Trace) -> dict[Var, int]:
    """How many bytes of each argument are used. Raises `Fault` if the launch is not safe."""
    if not any(trace.solver.is_possible(a.when) for a in trace.accesses if is_result(a)):
        raise Fault(Flaw.IDLE, causes=survey.tests)
    sizes: dict[Var, int] = {}
    faults = []
    for bundles in bundled(a for a in trace.accesses if not is_image(a.array)):
        for bundle in bundles:
            try:
                array = bundle.first.array
                sizes[array] = _end(survey, trace, bundle, sizes.get(array, 0))
            except Fault as fault:
                faults.append(fault)
                break
    faults += _misaligned(survey, trace)
    faults = faults or [h.fault for h in trace.hazards if trace.solver.is_possible(h.when)]
    if faults:
        raise min(faults, key=lambda fault: fault.progress)
    return {array: size for array, size in sizes.items() if survey.is_buffer(array)}


def _end(survey: Survey, trace: Trace, bundle: Bundle, so_far: int) -> int:
    """The end of what has been used `so_far` and of `bundle`, in bytes."""
    solver, access, unit = trace.solver, bundle.first, bundle.unit
    before, after = bundle.spans[0][0], bundle.spans[-1][1] + 1
    low, high = solver.symbols.span(bundle.base)
    length = survey.length(access.array)
    end = so_far
    if (high + after) * unit > (so_far if length is None else length):
        if (top := solver.greatest(bundle.base, access.when)) is None:
            return so_far
        end = max(so_far, (top + after) * unit)
    if end > (MAX_BYTES[space_of(access.array)] if length is None else length):
        flaw = Flaw.LARGE if length is None else Flaw.OVERRUN
        if (end - 1) // access.width in _WRAPPED and solver.symbols.is_exact(bundle.base):
            flaw = Flaw.NEGATIVE
        raise Fault(
            Flaw.UNKNOWN if _is_unbounded(trace, bundle) else flaw, access.array.name, access.causes
        )
    if low + before < 0:
        bottom = solver.least(bundle.base, access.when)
        if bottom is not None and bottom + before < 0:
            raise Fault(Flaw.NEGATIVE, access.array.name, access.causes)
    return end


def _is_unbounded(trace: Trace, bundle: Bundle) -> bool:
    """Whether some part of the index might be any `int`."""
    symbols = (trace.solver.symbols.table[name] for name in factors(bundle.base))
    return any(not s.exact and s.span[1] - s.span[0] >= 1 << 31 for s in symbols)


def _misaligned(survey: Survey, trace: Trace) -> list[Fault]:
    """The components that are used of one vector must lie in one aligned block."""
    vectors: dict[object, list[Access]] = {}
    for access in trace.accesses:
        if (at := access.causes[0].loc) in survey.alignments:
            base = access.start - constant_term(access.start)
            vectors.setdefault((at, access.array, base), []).append(access)
    faults = []
    for first, *others in vectors.values():
        alignment = survey.alignments[first.causes[0].loc]
        starts = sorted({constant_term(access.start) for access in (first, *others)})
        is_whole = starts[-1] + first.width - starts[0] >= alignment
        straddles = (
            starts[0] % alignment if is_whole else starts[-1] // alignment - starts[0] // alignment
        )
        if straddles or (first.start - constant_term(first.start)).content % alignment:
            faults.append(Fault(Flaw.MISALIGNED, first.array.name, first.causes))
    return faults
