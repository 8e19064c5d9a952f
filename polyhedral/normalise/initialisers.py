"""Spells out an initialiser as one assignment for each scalar or vector that it sets."""

from collections.abc import Iterator
from typing import TypeAlias

from polycl.ir.build import cast, literal
from polycl.ir.layout import field_path
from polycl.ir.nodes import (
    Cast,
    Constant,
    Designated,
    Expr,
    Index,
    InitList,
    IntLit,
    Member,
    StringLit,
    VectorLit,
)
from polycl.ir.types import (
    Array,
    Pointer,
    Qualified,
    Record,
    Space,
    Type,
    Vector,
    bare,
    lanes_of,
    member_type,
)
from polycl.polyhedral.normalise.plain import plain
from polycl.polyhedral.refusal import Reason, Refusal

_Given: TypeAlias = "Expr | dict[int, _Given] | None"
"""A value, the values of some elements or fields by their numbers, or None for zero."""


def initialise(place: Expr, init: Expr) -> Iterator[tuple[Expr, Expr]]:
    """The (part of `place`, value) pairs that `init` stands for."""
    return _assignments(place, place.type, _given(place.type, init))


def _assignments(place: Expr, t: Type, given: _Given) -> Iterator[tuple[Expr, Expr]]:
    """`t` is the type of `place`, or of an anonymous member of it."""
    core = bare(t)
    if isinstance(given, Expr):
        if isinstance(core, Array) or core != bare(place.type):
            raise _refusal(given)
        yield place, given
    elif isinstance(core, Array):
        inner = plain(core.element)
        first = Cast(Pointer(Qualified(inner, Space.PRIVATE)), place)
        for at in range(core.length or 0):
            part = Index(inner, first, literal(at))
            yield from _assignments(part, inner, (given or {}).get(at))
    elif isinstance(core, Record):
        for at, field in enumerate(core.fields or ()):
            if not (core.is_union and given and at not in given):
                member = Member(plain(field.type), place, field.name) if field.name else place
                yield from _assignments(member, field.type, (given or {}).get(at))
    else:
        yield place, cast(literal(0, core.element if isinstance(core, Vector) else core), core)


def _given(t: Type, init: Expr) -> _Given:
    core = bare(t)
    if not isinstance(init, InitList):
        return init
    if all(isinstance(item, IntLit) and not item.value for item in init.items):
        return None
    if isinstance(core, Array | Record):
        return _braced(core, init)
    if len(init.items) == 1 and lanes_of(init.items[0].type) == lanes_of(t):
        return _given(t, init.items[0])
    is_full = sum(lanes_of(item.type) for item in init.items) == lanes_of(t)
    if not (isinstance(core, Vector) and is_full):
        raise _refusal(init)
    parts = (cast(e, core.element) if lanes_of(e.type) == 1 else e for e in init.items)
    return VectorLit(core, tuple(parts), loc=init.loc)


def _braced(t: Array | Record, init: InitList) -> _Given:
    """`path` leads to the part that the next item sets, unless that has a designator."""
    whole: dict[int, _Given] = {}
    path: list[tuple[Type, int]] = [(t, 0)]
    for item in init.items:
        if isinstance(item, Designated):
            path, item = _designated(t, item), item.value
        if not path or path[-1][1] >= _count(path[-1][0]):
            raise _refusal(item)
        while _lacks_braces(inner := member_type(*path[-1]), item):
            path.append((inner, 0))
        parts: _Given = whole
        for depth, (owner, at) in enumerate(path, 1):
            if not isinstance(parts, dict):
                raise _refusal(item)
            if _is_union(owner) and at not in parts:
                parts.clear()
            parts[at] = _given(inner, item) if depth == len(path) else parts.get(at) or {}
            parts = parts[at]
        while path:
            owner, at = path.pop()
            if at + 1 < _count(owner) and not _is_union(owner):
                path.append((owner, at + 1))
                break
    return whole


def _lacks_braces(t: Type, item: Expr) -> bool:
    """Whether `item` is not for all of a `t`, but for its first part."""
    is_whole = isinstance(item, InitList | StringLit) or bare(item.type) == bare(t)
    return _count(t) > 0 and not is_whole


def _designated(t: Type, item: Designated) -> list[tuple[Type, int]]:
    path: list[tuple[Type, int]] = []
    for step in item.path:
        match step:
            case str() if steps := field_path(t, step):
                path += steps
            case IntLit(value=at) | Constant(value=int(at)):
                path.append((t, at))
            case _:
                raise _refusal(item)
        t = member_type(*path[-1])
    return path


def _count(t: Type) -> int:
    core = bare(t)
    if isinstance(core, Record):
        return len(core.fields or ())
    return (core.length or 0) if isinstance(core, Array) else 0


def _is_union(t: Type) -> bool:
    return isinstance(core := bare(t), Record) and core.is_union


def _refusal(e: Expr) -> Refusal:
    return Refusal(Reason.UNSUPPORTED, "an initialiser of this form", e.loc)
