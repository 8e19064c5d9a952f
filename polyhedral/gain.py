"""Tests of profitability. The rival is a compiler that vectorises across work-items by itself."""

from collections.abc import Sequence

from polycl.ir.diagnostics import Location
from polycl.ir.nodes import Call, Expr, For, If, Node, While
from polycl.ir.rewrite import walk
from polycl.polyhedral.codegen.phases import Phased
from polycl.polyhedral.codegen.widen import is_widenable
from polycl.polyhedral.cost import Shape, access_cost
from polycl.polyhedral.normalise.form import has_effect, has_loop, is_load, subscript
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.survey import Survey, Walk, operations, walk_of
from polycl.polyhedral.variance import Variance

LEAST_WEIGHT = 32
"""With fewer operations to a work-item than this, a kernel is bound by memory or by its launch."""

_SCATTERED = (Walk.FAR, Walk.ANYWHERE)
_TOO_LITTLE = "a work-item does too little for its order to matter"


def require_gain(survey: Survey, shape: Shape) -> None:
    """`survey` is of the busiest statement."""
    at = survey.place.statement.location
    if shape.images:
        return
    if survey.weight < LEAST_WEIGHT and not shape.transposed:
        raise Refusal(Reason.NO_GAIN, _TOO_LITTLE, at)
    _require_vectors(survey.body, survey.variance(shape.vector), at)
    for access in survey.memory:
        if access_cost(survey, shape, access) * survey.frequency(access) > shape.lanes:
            raise _scattered(access.target.name, access.expr.loc or at)


def require_phase_gain(phased: Phased) -> None:
    busiest = max(phased.phases, key=lambda body: sum(map(operations, body)), default=[])
    loops = [s for s in walk(*busiest) if isinstance(s, For | While)]
    if not has_loop(*busiest) and sum(map(operations, busiest)) < LEAST_WEIGHT:
        raise Refusal(Reason.NO_GAIN, _TOO_LITTLE)
    variance = Variance(busiest, phased.counters[0])
    _require_vectors(loops or busiest, variance, None)
    for node in walk(*(loops or busiest)):
        found = subscript(node)
        if found and isinstance(node, Expr) and walk_of(node, variance) in _SCATTERED:
            raise _scattered(found[0].name, node.loc)


def _scattered(array: str, at: Location | None) -> Refusal:
    why = f"neighbouring work-items use '{array.removeprefix('pcl_')}' far apart"
    return Refusal(Reason.NO_GAIN, why, at)


def _require_vectors(body: Sequence[Node], variance: Variance, at: Location | None) -> None:
    """Refuse a `body` that would mostly run lane by lane."""
    for node in walk(*body):
        if isinstance(node, Call) and not subscript(node):
            if has_effect(node) or (variance.varies(node) and not is_widenable(node)):
                why = f"{node.callee} has no form for many work-items"
                raise Refusal(Reason.NO_GAIN, why, node.loc or at)
        elif isinstance(node, If | For | While) and variance.diverges(node):
            inside = (node.then, node.otherwise) if isinstance(node, If) else (node,)
            if any(is_load(n) and variance.varies(n) for n in walk(*inside)):
                why = "neighbouring work-items take different paths through memory"
                raise Refusal(Reason.NO_GAIN, why, node.loc or at)
