"""Tests of profitability. The rival is a compiler that vectorises across work-items by itself."""

from collections.abc import Sequence

from polycl.ir.diagnostics import Location
from polycl.ir.nodes import Call, Expr, If, Node
from polycl.ir.rewrite import walk
from polycl.polyhedral.codegen.phases import Phased
from polycl.polyhedral.codegen.widen import is_widenable
from polycl.polyhedral.cost import Shape, access_cost
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.normalise.form import has_effect, has_loop, is_load, root, subscript
from polycl.polyhedral.patterns import array_of
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.survey import Survey, Walk, operations, walk_of
from polycl.polyhedral.variance import Variance

LEAST_WEIGHT = 32
"""With fewer operations to a work-item than this, a kernel is bound by memory or by its launch."""

OPERATIONS_PER_GATHER = 6
"""Vector arithmetic makes up for loading lane by lane if there is this much more of it."""

_TOO_LITTLE = "a work-item does too little for its order to matter"
_SCATTERED = (Walk.FAR, Walk.ANYWHERE)


def require_gain(survey: Survey, shape: Shape) -> None:
    """`survey` is of the busiest statement."""
    at = survey.place.statement.location
    if shape.images:
        return
    if survey.weight < LEAST_WEIGHT and not shape.transposed:
        raise Refusal(Reason.NO_GAIN, _TOO_LITTLE, at)
    variance = survey.variance(shape.vector)
    _require_vector_forms(survey.body, variance, at)
    for s in survey.divergent(shape.vector):
        inside = (s.then, s.otherwise) if isinstance(s, If) else (s,)
        if any(is_load(n) and variance.varies(n) for n in walk(*inside)):
            why = "neighbouring work-items take different paths through memory"
            raise Refusal(Reason.NO_GAIN, why, s.loc or at)
    costly = (
        a
        for a in survey.memory
        if access_cost(survey, shape, a) * survey.frequency(a) > shape.lanes
    )
    _require_arithmetic([access.expr for access in costly], survey.body, at)


def require_phase_gain(phased: Phased) -> None:
    """Barriers are slow on a CPU, so it is enough that the busiest phase is made of vectors."""
    busiest = max(phased.phases, key=lambda body: sum(map(operations, body)), default=[])
    core = [s for s in busiest if has_loop(s)] or [s for body in phased.phases for s in body]
    if len(phased.phases) == 1 and sum(map(operations, core)) < LEAST_WEIGHT:
        raise Refusal(Reason.NO_GAIN, _TOO_LITTLE)
    variance = Variance([s for body in phased.phases for s in body], phased.counters[0])
    _require_vector_forms(core, variance, None)
    accesses = (n for n in walk(*core) if isinstance(n, Expr) and subscript(n))
    _require_arithmetic([e for e in accesses if walk_of(e, variance) in _SCATTERED], core, None)


def _require_vector_forms(body: Sequence[Node], variance: Variance, at: Location | None) -> None:
    for call in (n for n in walk(*body) if isinstance(n, Call) and not subscript(n)):
        if has_effect(call) or (variance.varies(call) and not is_widenable(call)):
            why = f"{call.callee} has no form for many work-items"
            raise Refusal(Reason.NO_GAIN, why, call.loc or at)


def _require_arithmetic(gathers: list[Expr], body: Sequence[Node], at: Location | None) -> None:
    once = sum(operations(part, turns=1) for part in body)
    if gathers and once < OPERATIONS_PER_GATHER * len(gathers):
        array = array_of(root(gathers[0])).name.removeprefix(PREFIX)
        why = f"neighbouring work-items use '{array}' far apart"
        raise Refusal(Reason.NO_GAIN, why, gathers[0].loc or at)
