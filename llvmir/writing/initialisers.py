"""Works out which member each item of an initialiser is for."""

from collections.abc import Callable
from typing import TypeAlias

from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.layout import field_path
from polycl.ir.typecheck import same
from polycl.ir.types import Type, lanes_of, member_type
from polycl.llvmir.writing.literals import string
from polycl.llvmir.writing.types import is_aggregate, plain

# An expression of the object's type, or trees by field or element. What is missing is zero.
Tree: TypeAlias = "ir.Expr | dict[int, Tree]"
# The aggregates that lead to a member, each with the index taken in it.
_Path: TypeAlias = list[tuple[Type, int]]


def member_count(t: Type) -> int:
    core = ty.bare(t)
    if isinstance(core, ty.Record):
        return len(core.fields or ())
    return (core.length or 0) if isinstance(core, ty.Array) else 0


def resolve(t: Type, init: ir.Expr, integer: Callable[[ir.Expr], int]) -> Tree:
    """`integer` evaluates designators."""
    if isinstance(init, ir.CompoundLit):
        return _converted(init, t) if not same(t, init.type) else resolve(t, init.init, integer)
    if _is_text(t, init) and isinstance(init, ir.StringLit):
        codes = string(init.spelling)[: member_count(t)]
        return {i: ir.IntLit(ty.pointee_of(t), code) for i, code in enumerate(codes)}
    if not isinstance(init, ir.InitList):
        return _converted(init, t)
    if init.items and _is_text(t, init.items[0]):
        return resolve(t, init.items[0], integer)
    return _aggregate(t, init, integer) if is_aggregate(t) else _braced(t, init)


def _converted(e: ir.Expr, t: Type) -> ir.Expr:
    return e if same(e.type, t) else ir.Cast(t, e)


def _is_text(t: Type, e: ir.Expr) -> bool:
    is_array = isinstance(e, ir.StringLit) and isinstance(ty.bare(t), ty.Array)
    return is_array and ty.scalar_of(ty.pointee_of(t)) in (ty.CHAR, ty.UCHAR)


def _braced(t: Type, init: ir.Expr) -> ir.Expr:
    """A scalar or a vector, perhaps in braces."""
    if not isinstance(init, ir.InitList):
        return _converted(init, t)
    vector = plain(t)
    if not isinstance(vector, ty.Vector):
        return _braced(t, init.items[0] if init.items else ir.IntLit(ty.INT, 0))
    parts = [p if lanes_of(p.type) > 1 else _braced(vector.element, p) for p in init.items]
    parts = [_braced(p.type, p) for p in parts]
    missing = vector.lanes - sum(lanes_of(part.type) for part in parts)
    return ir.VectorLit(t, (*parts, *[ir.Cast(vector.element, ir.IntLit(ty.INT, 0))] * missing))


def _aggregate(t: Type, init: ir.InitList, integer: Callable[[ir.Expr], int]) -> Tree:
    tree: dict[int, Tree] = {}
    path: _Path = [(t, 0)] if member_count(t) else []
    for item in init.items:
        if isinstance(item, ir.Designated):
            path, item = _designated(t, item, integer), item.value
        if not path:
            continue
        while member_count(member := member_type(*path[-1])) and not _fills(member, item):
            path.append((member, 0))
        _put(tree, path, resolve(member, item, integer))
        _advance(path)
    return tree


def _fills(t: Type, item: ir.Expr) -> bool:
    """Whether `item` is for all of the aggregate, rather than for its first member."""
    is_whole = isinstance(ty.bare(t), ty.Record) and same(t, item.type)
    return is_whole or isinstance(item, ir.InitList) or _is_text(t, item)


def _designated(t: Type, item: ir.Designated, integer: Callable[[ir.Expr], int]) -> _Path:
    path: _Path = []
    for step in item.path:
        path += field_path(t, step) if isinstance(step, str) else [(t, integer(step))]
        t = member_type(*path[-1])
    return path


def _is_union(t: Type) -> bool:
    core = ty.bare(t)
    return isinstance(core, ty.Record) and core.is_union


def _put(tree: dict[int, Tree], path: _Path, value: Tree) -> None:
    (t, index), *rest = path
    if _is_union(t) and index not in tree:
        tree.clear()
    if rest:
        inner = tree.get(index)
        tree[index] = inner = inner if isinstance(inner, dict) else {}
        _put(inner, rest, value)
    else:
        tree[index] = value


def _advance(path: _Path) -> None:
    while path:
        t, index = path.pop()
        if not _is_union(t) and index + 1 < member_count(t):
            path.append((t, index + 1))
            return
