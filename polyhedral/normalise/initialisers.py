"""Spells out an initialiser as one assignment for each scalar or vector that it sets."""

from collections.abc import Iterator

from polycl.ir.build import cast, is_zero, literal
from polycl.ir.nodes import Cast, Designated, Expr, Index, InitList, Member, Swizzle
from polycl.ir.types import Array, Pointer, Qualified, Record, Space, Vector, bare
from polycl.polyhedral.normalise.plain import plain
from polycl.polyhedral.refusal import Reason, Refusal


def initialise(place: Expr, init: Expr | None) -> Iterator[tuple[Expr, Expr]]:
    """The (part of `place`, value) pairs that `init` stands for. None stands for zero."""
    t = bare(place.type)
    if init is not None and not isinstance(init, InitList):
        if isinstance(t, Array | Record) and (isinstance(t, Array) or bare(init.type) != t):
            raise Refusal(Reason.UNSUPPORTED, "an initialiser that leaves out braces", init.loc)
        yield place, init
    elif init is None and not isinstance(t, Array | Record):
        yield place, cast(literal(0, t.element), t) if isinstance(t, Vector) else literal(0, t)
    else:
        yield from _braced(place, init.items if init else ())


def _braced(place: Expr, items: tuple[Expr, ...]) -> Iterator[tuple[Expr, Expr]]:
    parts = _parts(place)
    if all(map(is_zero, items)):
        items = ()
    is_union = isinstance(record := bare(place.type), Record) and record.is_union
    mixes_vectors = isinstance(record, Vector) and any(
        isinstance(bare(i.type), Vector) for i in items
    )
    if (
        is_union
        or mixes_vectors
        or len(items) > len(parts)
        or any(isinstance(i, Designated) for i in items)
    ):
        raise Refusal(Reason.UNSUPPORTED, "an initialiser of this form", place.loc)
    for at, part in enumerate(parts):
        yield from initialise(part, items[at] if at < len(items) else None)


def _parts(place: Expr) -> list[Expr]:
    match bare(place.type):
        case Array(element, length):
            first = Cast(Pointer(Qualified(plain(element), Space.PRIVATE)), place)
            return [Index(plain(element), first, literal(at)) for at in range(length or 0)]
        case Record(fields=fields):
            if not all(f.name for f in fields or ()):
                raise Refusal(Reason.UNSUPPORTED, "an anonymous member", place.loc)
            return [Member(plain(f.type), place, f.name) for f in fields or ()]
        case Vector(element, lanes):
            return [Swizzle(element, place, (at,)) for at in range(lanes)]
    return [place]
