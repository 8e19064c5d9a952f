"""Lays out a `__local` array of vectors or structs field by field.

    __local float2 t[64];                   __local float t[128];
    t[l].x = ...;  t[l].y = ...;    ->      t[l] = ...;  t[64 + l] = ...;

Nothing but the leader sees that memory, and neighbouring work-items then use neighbouring elements.
"""

from collections import defaultdict
from math import gcd

from polycl.ir.build import binary, cast, is_integer, literal, long
from polycl.ir.layout import size_of
from polycl.ir.nodes import Binary, Block, Cast, Expr, Index, IntLit, Node, Ref, Var
from polycl.ir.rewrite import rewrite, walk
from polycl.ir.types import LONG, pointee_of
from polycl.polyhedral.analysis.costs import Style, cycles
from polycl.polyhedral.analysis.strides import split_constant, wraps
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import scale_of, subscript, with_subscript

_MOST_FIELDS = 8
"""A longer record is more likely a row of a matrix."""


def as_planes(body: Block, kernel: Kernel, counter: Var, lanes: int) -> Block:
    """Unless that costs more, as it does where whole records are gathered or scattered."""
    if not (shapes := _shapes(body, kernel)):
        return body

    def rule(node: Node) -> Node:
        if not (isinstance(node, Index) and (found := subscript(node)) and found[0] in shapes):
            return node
        (fields, records), (base, offset) = shapes[found[0]], split_constant(found[1])
        onwards, field = divmod(offset, fields)
        index = binary("+", long(_divided(base, fields)), field * records + onwards)
        return with_subscript(node, found[0], index)

    def cost(code: Block) -> float:
        return cycles(code.stmts, Uniformity(code.stmts, counter), Style(lanes))

    return min(body, rewrite(body, rule), key=cost)


def _shapes(body: Block, kernel: Kernel) -> dict[Var, tuple[int, int]]:
    """The fields and the records of each array whose every access is to a known field."""
    factors: dict[Var, list[int]] = defaultdict(list)
    mentions: dict[Var, list[Var]] = defaultdict(list)
    for node in walk(body):
        if isinstance(node, Ref):
            mentions[kernel.views.get(node.var, node.var)].append(node.var)
        elif isinstance(node, Index) and (found := subscript(node)):
            factors[found[0]].append(_factor(split_constant(found[1])[0]))
    shapes, bits = {}, kernel.launch.size_type.bits
    for array, own in factors.items():
        whole = kernel.views.get(array, array)
        if whole in kernel.shared and len(mentions[whole]) == len(own) and scale_of(array) == 1:
            length = size_of(kernel.shared[whole].type, bits) // size_of(
                pointee_of(array.type), bits
            )
            if 1 < (fields := gcd(length, *own)) <= _MOST_FIELDS:
                shapes[array] = fields, length // fields
    return shapes


def _factor(e: Expr) -> int:
    """A number that divides every value of `e`."""
    match e:
        case IntLit():
            return abs(e.value) if e.value == LONG.wrap(e.value) else 1
        case Cast(operand=inner) if is_integer(inner) and not wraps(e):
            return _factor(inner)
        case Binary(_, "+" | "-", left, right) if not wraps(e):
            return gcd(_factor(left), _factor(right))
        case Binary(_, "*", IntLit(value=by), _) | Binary(_, "*", _, IntLit(value=by)):
            return 1 if wraps(e) or by != LONG.wrap(by) else abs(by)
    return 1


def _divided(e: Expr, by: int) -> Expr:
    """`e / by`, which divides its `_factor`."""
    match e:
        case IntLit():
            return literal(e.value // by, e.type)
        case Cast(operand=inner):
            return cast(_divided(inner, by), e.type)
        case Binary(_, "*", IntLit() as factor, other) | Binary(_, "*", other, IntLit() as factor):
            return binary("*", other, _divided(factor, by))
    assert isinstance(e, Binary)
    return binary(e.op, _divided(e.left, by), _divided(e.right, by))
