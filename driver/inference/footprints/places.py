"""Where in its variable or its array an lvalue lies, and what a statement does there."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from polycl.ir.builtins import Effect
from polycl.ir.layout import offset_of, size_of
from polycl.ir.nodes import (
    AddressOf,
    Assign,
    Call,
    Cast,
    Expr,
    IntLit,
    Member,
    Node,
    Ref,
    Swizzle,
    Var,
)
from polycl.ir.rewrite import children
from polycl.ir.types import HALF, Record, Type, bare, pointee_of
from polycl.polyhedral.normalise.form import effect_of, subscript
from polycl.polyhedral.normalise.plain import leaf_of

READ, WRITE = "read", "write"
"""The modes of an access. Any other is an atomic operation, which commutes with its like."""

_ATOMICS = {"sub": "add", "inc": "add", "dec": "add", "xchg": WRITE, "cmpxchg": WRITE}


@dataclass(frozen=True)
class Subscript:
    """`index` steps of `size` bytes."""

    index: Expr
    size: int


@dataclass(frozen=True)
class Place:
    """A `type` at `offset` bytes, plus `subscripts`, into `var`. It is `punned` in a union."""

    var: Var
    type: Type
    offset: int = 0
    subscripts: tuple[Subscript, ...] = ()
    punned: bool = False

    def at(self, index: Expr, t: Type) -> "Place":
        if isinstance(index, IntLit):
            return replace(self, type=t, offset=self.offset + index.value * size_of(t))
        more = Subscript(index, size_of(t))
        return replace(self, type=t, subscripts=(*self.subscripts, more))


def place_of(e: Node) -> Place | None:
    if isinstance(e, Expr) and (found := subscript(e)):
        t = HALF if isinstance(e, Call) else pointee_of(found[0].type)
        return Place(found[0], t).at(found[1], t)
    match e:
        case Ref():
            return Place(e.var, e.type)
        case Member() if (whole := place_of(e.base)) and isinstance(r := bare(e.base.type), Record):
            offset = whole.offset + offset_of(r, e.name)
            return replace(whole, type=e.type, offset=offset, punned=whole.punned or r.is_union)
        case Swizzle(components=(lane,)) if whole := place_of(e.base):
            return replace(whole, type=e.type, offset=whole.offset + lane * size_of(e.type))
    return None


def has_union(t: Type) -> bool:
    record = bare(leaf_of(t))
    if not isinstance(record, Record):
        return False
    return record.is_union or any(has_union(field.type) for field in record.fields or ())


def uses(node: Node, mode: str = READ) -> Iterator[tuple[Node, Place, str]]:
    """Every whole lvalue in `node`, with its mode."""
    if place := place_of(node):
        writes = effect_of(node) is Effect.WRITES
        yield node, place, WRITE if writes else mode
        for inner in (*(s.index for s in place.subscripts), *children(node)[: int(writes)]):
            yield from uses(inner)
    elif isinstance(node, Assign):
        yield from uses(node.value)
        yield from uses(node.target, WRITE)
    else:
        if isinstance(node, Call):
            mode = _mode_of(node)
        for inner in children(node):
            is_pointer = isinstance(node, AddressOf) or _is_address(inner)
            is_part = isinstance(node, Member | Swizzle)
            yield from uses(inner, mode if is_pointer or is_part else READ)


def _is_address(e: Node) -> bool:
    return _is_address(e.operand) if isinstance(e, Cast) else isinstance(e, AddressOf)


def _mode_of(call: Call) -> str:
    """What `call` does through a pointer."""
    if effect_of(call) is not Effect.ATOMIC:
        return WRITE
    operation = call.callee.partition("_")[2]
    return _ATOMICS.get(operation, operation)
