"""Turns a byte view into an ordinary one, if all of its subscripts are multiples of its elements.

*(float *)(bytes + 4 * (y * n + x) + 8)     ->      floats[y * n + x + 2]
"""

from dataclasses import replace

from polycl.ir.build import binary, cast, holds, is_integer, literal, negative, type_of
from polycl.ir.nodes import Binary, Cast, Expr, IntLit, Node, Unary, Var
from polycl.ir.rewrite import rewrite, walk
from polycl.ir.types import Family
from polycl.polyhedral.normalise.form import ByteView, scale_of, subscript, with_subscript
from polycl.polyhedral.normalise.kernel import Kernel


def align_views(kernel: Kernel) -> Kernel:
    aligned = {view: whole for view, whole in kernel.views.items() if isinstance(view, ByteView)}
    for view, index in filter(None, map(subscript, walk(kernel.body) if aligned else ())):
        if view in aligned and _quotient(index, scale_of(view)) is None:
            del aligned[view]
    if not aligned:
        return kernel
    views = {view: whole for view, whole in kernel.views.items() if view not in aligned}
    ordinary: dict[Var, Var] = {}
    for view, whole in aligned.items():
        alike = (v for v, w in views.items() if w is whole and v.type == view.type)
        known = next((v for v in alike if not isinstance(v, ByteView)), None)
        ordinary[view] = known or Var(view.name, view.type)
        views[ordinary[view]] = whole

    def rule(node: Node) -> Node:
        if not (isinstance(node, Expr) and (found := subscript(node)) and found[0] in ordinary):
            return node
        index = _quotient(found[1], scale_of(found[0]))
        assert index
        return with_subscript(node, ordinary[found[0]], index)

    return replace(kernel, body=rewrite(kernel.body, rule), views=views)


def _quotient(e: Expr, size: int) -> Expr | None:
    """`e / size`, if `e` is made of multiples of `size` and cannot wrap.

    64 bits wrap only as addresses do.
    """
    t = type_of(e)
    if isinstance(e, IntLit):
        return None if e.value % size else literal(e.value // size, t)
    if isinstance(e, Cast) and is_integer(e.operand):
        keeps = holds(t, source := type_of(e.operand)) or source.bits == t.bits == 64
        inner = _quotient(e.operand, size) if keeps else None
        return inner and cast(inner, t)
    if t.family is not Family.SIGNED and t.bits < 64:
        return None
    match e:
        case Unary(op="-") if inner := _quotient(e.operand, size):
            return negative(inner)
        case Binary(_, "+" | "-", left, right):
            a, b = _quotient(left, size), _quotient(right, size)
            return binary(e.op, a, b) if a and b else None
        case Binary(_, "*", left, right):
            if inner := _quotient(right, size):
                return binary("*", left, inner)
            return (inner := _quotient(left, size)) and binary("*", inner, right)
    return None
