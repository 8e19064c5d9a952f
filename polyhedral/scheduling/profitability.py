"""Tests of profitability. The baseline is the device's own compiler, on the original."""

from collections.abc import Sequence

import islpy as isl

from polycl.ir.build import ref
from polycl.ir.diagnostics import Location
from polycl.ir.nodes import Call, Cast, Conditional, Expr, For, If, Node, While
from polycl.ir.rewrite import walk
from polycl.ir.target import Machine
from polycl.ir.types import scalar_of
from polycl.polyhedral.analysis.access_patterns import AccessPattern, array_of
from polycl.polyhedral.analysis.costs import Style, cycles, streaming_cycles
from polycl.polyhedral.analysis.strides import stride_of
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.groups.phases import Phased
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.normalise.form import has_effect, has_loop, is_load, root, subscript
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.scheduling.cost import Shape, access_cost, memory_cost
from polycl.polyhedral.scheduling.survey import Survey, operations
from polycl.polyhedral.steps.split import coupling
from polycl.polyhedral.vectorise.expressions import is_widenable

LEAST_WEIGHT = 32
"""With fewer operations to a work-item than this, a kernel is bound by memory or by its launch."""

OPERATIONS_PER_GATHER = 4
"""Vector arithmetic makes up for loading lane by lane if there is this much more of it."""

_BARRIER, _IDLE = 1.5, 0.1
"""The cycles that a runtime spends on a work-item at a barrier, and on one that does not lead."""
_LEAST_GAIN = 1.25

_TOO_LITTLE = "a work-item does too little for its order to matter"


def require_gain(survey: Survey, shape: Shape, machine: Machine) -> None:
    """`survey` is of the busiest statement."""
    at, uniformity = survey.place.statement.location, survey.uniformity(shape.vector)
    if shape.images:
        return
    is_straight = not survey.own_loops and not has_loop(*survey.body)
    is_light = survey.weight < LEAST_WEIGHT or (is_straight and machine.vectorises)
    reorders = shape.transposed or _walks_memory_better(survey, shape)
    if is_light and not (reorders or _sheds_masks(survey, shape, machine)):
        raise Refusal(Reason.NO_GAIN, _TOO_LITTLE, at)
    _require_vector_forms(survey.body, uniformity, at)
    for s in survey.divergent(shape.vector):
        inside = (s.then, s.otherwise) if isinstance(s, If) else (s,)
        loads = any(is_load(n) and uniformity.varies(n) for n in walk(*inside))
        if loads and (machine.vectorises or has_loop(s)):
            why = "neighbouring work-items take different paths through memory"
            raise Refusal(Reason.NO_GAIN, why, s.loc or at)
    costs = {a.expr: access_cost(survey, shape, a) * survey.frequency(a) for a in survey.memory}
    _require_arithmetic([e for e, cost in costs.items() if cost > shape.lanes], survey.body, at)


def _walks_memory_better(survey: Survey, shape: Shape) -> bool:
    """Whether the original's neighbours are far apart in memory, and those of `shape` are not."""
    original = Shape(survey.model.work_items[0], shape.lanes)
    return 2 * memory_cost(survey, shape) < memory_cost(survey, original)


def _sheds_masks(survey: Survey, shape: Shape, machine: Machine) -> bool:
    """Whether it only walks along rows, with a test or a clamp that becomes a loop's bound.

    That pays however light the work, since the baseline tests every lane. A baseline that is
    vectorised does that cheaply, unless the kernel cuts the id to 32 bits. Rows of elements that
    are narrower than that gain too little.
    """
    kernel, loop = survey.model.kernel, survey.model.work_items[0]
    whole_id = ref(kernel.axes[0].global_id)
    casts = (n for n in walk(kernel.body) if isinstance(n, Cast) and n.operand == whole_id)
    if shape.vector != loop or survey.trips[loop] < shape.lanes:
        return False
    if machine.vectorises and 32 not in map(_bits, casts):
        return False
    return _has_edge(survey, loop) and all(
        a.certain
        and _bits(a.expr) == 8 * survey.element_bytes
        and survey.pattern(a, loop) in (AccessPattern.UNIFORM, AccessPattern.UNIT_STRIDE)
        for a in survey.memory
    )


def _bits(e: Expr) -> int | None:
    return t.bits if (t := scalar_of(e.type)) else None


def _has_edge(survey: Survey, loop: LoopId) -> bool:
    first, end = survey.model.launched[loop]
    tests = survey.place.statement.domain.gist(sets.between(first, Poly.of(loop), end))
    bounds = (c for piece in tests.get_basic_sets() for c in sets.constraints(piece))
    strides = (
        stride_of(n, survey.uniformity(loop))
        for n in walk(*survey.body)
        if isinstance(n, Conditional)
    )
    return any(c.involves([loop]) for c in bounds) or any(s and s.clamped for s in strides)


def require_common_start(domain: isl.Set, vector: LoopId, inner: list[LoopId]) -> None:
    """Lanes whose loops start at different places would each need their own counter."""
    for constraint in coupling(domain, vector, inner):
        if any(constraint.factor(name) > 0 for name in inner):
            raise Refusal(
                Reason.NO_GAIN, "neighbouring work-items' loops start at different places"
            )


def original_cycles(phased: Phased, machine: Machine, lanes: int) -> float:
    """An estimate for one work-item under the device's own compiler.

    PoCL's vectorises only the loops over work-items that have no loop, call or branch inside.
    """
    body, first = phased.whole.stmts, phased.counters[0]
    uniformity = Uniformity(body, first)
    scalar, vector = (
        cycles(body, uniformity, Style(n, False, _BARRIER, lanes)) for n in (1, lanes)
    )
    is_plain = not any(isinstance(n, For | While | If | Call) for n in walk(*body))
    return min(scalar, vector) if machine.vectorises or is_plain else scalar


def require_phase_gain(phased: Phased, original: float) -> None:
    """Neither version can be faster than memory."""
    body = phased.whole.stmts
    floor = streaming_cycles(body, Uniformity(body, phased.counters[0]))
    before, after = max(original, floor), max(phased.cycles + _IDLE, floor)
    if before < _LEAST_GAIN * after:
        why = f"a work-item would take about {after:.2g} cycles instead of {before:.2g}"
        raise Refusal(Reason.NO_GAIN, why)


def _require_vector_forms(
    body: Sequence[Node], uniformity: Uniformity, at: Location | None
) -> None:
    for call in (n for n in walk(*body) if isinstance(n, Call) and not subscript(n)):
        if has_effect(call) or (uniformity.varies(call) and not is_widenable(call)):
            why = f"{call.callee} has no form for many work-items"
            raise Refusal(Reason.NO_GAIN, why, call.loc or at)


def _require_arithmetic(gathers: list[Expr], body: Sequence[Node], at: Location | None) -> None:
    once = sum(operations(part, iterations=1) for part in body)
    if gathers and once < OPERATIONS_PER_GATHER * len(gathers):
        array = array_of(root(gathers[0])).name.removeprefix(PREFIX)
        why = f"neighbouring work-items use '{array}' far apart"
        raise Refusal(Reason.NO_GAIN, why, gathers[0].loc or at)
