"""Keeps Intel's loop optimiser away from loops with very many accesses.

It tests stores against all other accesses of a nest, which takes it many seconds for a few hundred
of them. The original escapes that, having no loop over work-items yet. The optimiser skips any loop
that touches a volatile variable, so a large one gets a store to such a variable.
"""

from dataclasses import replace

from polycl.ir.build import declare, literal
from polycl.ir.nodes import (
    Assign,
    Block,
    Comment,
    Expr,
    FeatureTest,
    For,
    Function,
    Index,
    Node,
    Ref,
)
from polycl.ir.rewrite import map_children, walk
from polycl.ir.types import INT, Qualified
from polycl.polyhedral.normalise.form import temporary
from polycl.polyhedral.vectorise.maths.library import ON_INTELS_CPU_RUNTIME

_MOST_PAIRS = 10_000
"""Of a store and an access. So many add up to 0.2 s to a build, and the time grows faster."""


def fence_large_loops(function: Function) -> Function:
    """A fence serves the loops around it too."""
    fences: list[Node] = []

    def visit(node: Node) -> Node:
        if isinstance(node, Expr):
            return node
        before = len(fences)
        node = map_children(node, visit)
        if isinstance(node, For) and node.hints and len(fences) == before and _is_large(node):
            fences.append(node)
            return replace(node, body=Block((_fence(), *node.body.stmts)))
        return node

    return map_children(function, visit)


def _is_large(loop: For) -> bool:
    nodes = list(walk(loop.body))
    stores = sum(isinstance(n, Assign) and not isinstance(n.target, Ref) for n in nodes)
    return stores * sum(isinstance(n, Index) for n in nodes) > _MOST_PAIRS


def _fence() -> FeatureTest:
    why = Comment("Spare the compiler a slow analysis of this loop.")
    store = declare(temporary("fence", Qualified(INT, volatile=True)), literal(0))
    return FeatureTest(ON_INTELS_CPU_RUNTIME, (why, store))
