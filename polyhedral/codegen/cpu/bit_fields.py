"""Keeps LLVM from joining a blend of vectors with the merging of bit fields in one of its arms.

With AVX-512, it makes one masked `vpternlog` of both, whose truth table is wrong for two orders of
the operands. So the arm passes through a zero that the compiler does not know:

    m ? (v & 7) | (w & ~7) : v    ->    m ? ((v & 7) | (w & ~7)) ^ zero() : v

The mask then goes to the exclusive or, which takes the place of a move.
"""

from collections.abc import Iterable
from dataclasses import replace

from polycl.ir.build import cast
from polycl.ir.nodes import (
    Assign,
    Binary,
    Call,
    Conditional,
    Declare,
    Expr,
    Function,
    Node,
    Ref,
    Reinterpret,
    Return,
    Stmt,
    Var,
)
from polycl.ir.rewrite import N, children, rewrite, walk
from polycl.ir.types import INT, Vector, bare, integer
from polycl.polyhedral.vectorise.operations import shape, splat

WITH_AVX512 = "defined(__AVX512F__)"

_CUTTING, _JOINING = ("&", "%", "<<", ">>"), ("|", "^", "+", "-")
_MERGING_BUILTINS = ("bitselect", "copysign")


class BitFields:
    """What in `items` may hold a part of a vector's bits, and what may be such parts merged.

    Variables stand for all that is assigned to them, and functions' names for all that they return.
    """

    def __init__(self, items: Iterable[Stmt], unknown: Function) -> None:
        self._zero = Call(INT, unknown.name, (), builtin=False)
        self._parts: set[Var | str] = set()
        self._merged: set[Var | str] = set()
        values = [found for item in items for found in _vector_values(item)]
        for known, holds in ((self._parts, self._has_part), (self._merged, self._is_merged)):
            while more := {name for name, value in values if name not in known and holds(value)}:
                known |= more

    def hide(self, item: N) -> N:
        def rule(node: Node) -> Node:
            if isinstance(node, Conditional) and _is_vector(node.condition):
                # One operation on both arms would be moved out of the blend.
                then, otherwise = self._hidden(node.then, "^"), self._hidden(node.otherwise, "+")
                return replace(node, then=then, otherwise=otherwise)
            return node

        return rewrite(item, rule)

    def _hidden(self, e: Expr, op: str) -> Expr:
        if not self._is_merged(e):
            return e
        t = shape(e)
        bits = t if t.element.is_integer else Vector(integer(t.element.bits, signed=True), t.lanes)
        zero = splat(cast(self._zero, bits.element), t.lanes)
        if bits == t:
            return Binary(t, op, e, zero)
        return Reinterpret(t, Binary(bits, op, Reinterpret(bits, e), zero))

    def _has_part(self, e: Expr) -> bool:
        return any(
            (isinstance(n, Binary) and n.op in _CUTTING) or _name_of(n) in self._parts
            for n in walk(e)
            if isinstance(n, Expr) and _is_vector(n)
        )

    def _is_merged(self, e: Expr) -> bool:
        """A compiler may fold conversions and further integer operations into the merge."""
        if not _is_vector(e) or isinstance(e, Conditional):
            return False
        if _name_of(e) in _MERGING_BUILTINS or _name_of(e) in self._merged:
            return True
        if not (shape(e).element.is_integer or isinstance(e, Reinterpret)):
            return False
        if isinstance(e, Binary) and e.op in _JOINING and self._has_part(e):
            return True
        return any(isinstance(c, Expr) and self._is_merged(c) for c in children(e))


def _is_vector(e: Expr) -> bool:
    return isinstance(bare(e.type), Vector)


def _name_of(e: Expr) -> Var | str | None:
    return e.var if isinstance(e, Ref) else e.callee if isinstance(e, Call) else None


def _vector_values(item: Stmt) -> Iterable[tuple[Var | str, Expr]]:
    for node in walk(item):
        match node:
            case Assign(_, Ref(var=var), value, op) if _is_vector(value):
                yield var, Binary(node.type, op, node.target, value) if op else value
            case Declare(var, Expr() as value) if _is_vector(value):
                yield var, value
            case Return(Expr() as value) if _is_vector(value) and isinstance(item, Function):
                yield item.name, value
