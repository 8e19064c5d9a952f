"""Chooses the dimension of a box along which vectors lie."""

from collections.abc import Iterator, Mapping
from math import inf

from polycl.ir.nodes import Assign, Block, Expr, For, If, Node, Var, While
from polycl.ir.rewrite import children, walk
from polycl.ir.types import Space
from polycl.polyhedral.analysis.access_patterns import AccessPattern, pattern_of
from polycl.polyhedral.analysis.costs import active_share, trips
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.launch import Axis
from polycl.polyhedral.normalise.form import space_of, subscript


def by_fitness(body: Block, counters: Mapping[Axis, Var]) -> list[Axis]:
    """Groups are nearly always widest along x, so another axis must have rows to offer."""

    def misfit(axis: Axis) -> tuple[bool, float]:
        along = Uniformity(body.stmts, counters[axis])
        rows = _unit_strides(body, along)
        return _is_one_wide(body, along), -rows if rows > 0 or not axis.number else inf

    return sorted(counters, key=misfit)


def _is_one_wide(body: Block, along: Uniformity) -> bool:
    """Whether neighbours would race for all of `__local` memory, as in a filter down columns.

    Then a sound host gives them different groups.
    """
    if any(along.varies(n) for n in walk(body) if space_of(n) is Space.LOCAL):
        return False
    stores = _common_assignments(body, along)
    return any(space_of(s.target) is Space.LOCAL and along.varies(s.value) for s in stores)


def _common_assignments(node: Node, along: Uniformity) -> Iterator[Assign]:
    """Those that no test leaves to a single work-item."""
    if isinstance(node, Assign):
        yield node
    elif not (isinstance(node, If) and active_share(node.condition, along, ()) < 1):
        for child in children(node):
            yield from _common_assignments(child, along)


def _unit_strides(node: Node, uniformity: Uniformity) -> float:
    """A guess at how many accesses would be whole vectors, less those that go lane by lane."""
    is_access = isinstance(node, Expr) and subscript(node)
    pattern = pattern_of(node, uniformity) if isinstance(node, Expr) and is_access else None
    own = (
        {AccessPattern.UNIT_STRIDE: 1, AccessPattern.STRIDED: -1}.get(pattern, 0) if pattern else 0
    )
    inside = own + sum(_unit_strides(child, uniformity) for child in children(node))
    return inside * trips(node) if isinstance(node, For | While) else inside
