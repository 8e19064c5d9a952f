"""Hides vectors of induction variables from Intel's CPU compiler.

In a loop whose counter advances by the width of a vector, it takes `splat(x) + (0, 1, 2...)` for
its own vectoriser's ids, and gives what depends on that an increment of its own. If the splat has
other uses, the increment can be wrong. So `x` passes through the unknown zero of `extremes.py`:

    (int4)(x)    ->    (int4)(zero() ^ x)
"""

from dataclasses import replace

from polycl.ir.build import binary, cast, is_integer, uncast
from polycl.ir.nodes import Assign, Call, Cast, Expr, For, Function, IntLit, Node, Ref
from polycl.ir.rewrite import N, rewrite
from polycl.ir.types import INT, VECTOR_LANES, Vector, scalar_of
from polycl.polyhedral.analysis.uniformity import Uniformity


def hide_inductions(item: N, unknown: Function) -> N:
    zero = Call(INT, unknown.name, (), builtin=False)

    def rule(node: Node) -> Node:
        match node:
            case For(step=Assign(_, Ref(var=counter), value, "+" | "-")):
                if isinstance(step := uncast(value), IntLit) and abs(step.value) in VECTOR_LANES:
                    along = Uniformity(node.body.stmts, counter)
                    return _hidden(node, along, abs(step.value), zero)
        return node

    return rewrite(item, rule)


def _hidden(loop: For, along: Uniformity, width: int, zero: Expr) -> For:
    def rule(node: Node) -> Node:
        match node:
            case Cast(Vector(lanes=lanes), x) if lanes == width and scalar_of(x.type):
                if is_integer(x) and along.varies(x):
                    return replace(node, operand=cast(binary("^", zero, x), x.type))
        return node

    return rewrite(loop, rule)
