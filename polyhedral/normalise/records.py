"""What lies where in structs, unions and arrays."""

from collections.abc import Iterator
from math import gcd

from polycl.ir.layout import align_of, layout_of, size_of
from polycl.ir.nodes import Expr, Member, Swizzle
from polycl.ir.types import (
    Array,
    Field,
    Named,
    Qualified,
    Record,
    Scalar,
    Type,
    Vector,
    bare,
    is_integral,
    scalar_of,
)
from polycl.polyhedral.normalise.bits import unsigned
from polycl.polyhedral.normalise.plain import leaf_of, plain

LONGEST_LISTED = 32
"""`parts_of` does not take longer arrays apart."""


def fields_of(record: Record, address_bits: int) -> Iterator[tuple[int, Field]]:
    return zip(layout_of(record, address_bits).offsets, record.fields or (), strict=True)


def parts_of(t: Type, address_bits: int, start: int = 0) -> Iterator[tuple[int, Type]]:
    """The scalars, pointers and long arrays that make up a `t`, each with its offset."""
    match core := bare(t):
        case Record(is_union=True):
            yield from parts_of(_covering(core, address_bits), address_bits, start)
        case Record():
            for offset, field in fields_of(core, address_bits):
                yield from parts_of(field.type, address_bits, start + offset)
        case Array(inner, count) | Vector(inner, count) if (count or 0) <= LONGEST_LISTED:
            for at in range(count or 0):
                yield from parts_of(inner, address_bits, start + at * size_of(inner, address_bits))
        case _:
            yield start, plain(t)


def padded_parts_of(t: Type, address_bits: int) -> Iterator[tuple[int, Type]]:
    """`parts_of`, with integers for the padding. Hosts keep data in the last lane of a `float3`."""
    end, size, alignment = 0, size_of(t, address_bits), align_of(t, address_bits)
    for start, part in (*parts_of(t, address_bits), (size, None)):
        while end < start:
            width = min(gcd(end, alignment, 4), 1 << (start - end).bit_length() - 1)
            yield end, unsigned(8 * width)
            end += width
        if part:
            yield start, part
            end = start + size_of(part, address_bits)


def _covering(union: Record, address_bits: int) -> Type:
    """A type without padding that has all the bytes of `union`: a member's, if one will do."""
    size = size_of(union, address_bits)
    for field in sorted(union.fields or (), key=lambda f: not is_integral(leaf_of(f.type))):
        if size_of(field.type, address_bits) == size and _is_dense(field.type, address_bits):
            return field.type
    return as_scalars(union, address_bits)


def _is_dense(t: Type, address_bits: int) -> bool:
    parts = [part for _, part in parts_of(t, address_bits)]
    inner = (part.element for part in parts if isinstance(part, Array))
    is_full = sum(size_of(part, address_bits) for part in parts) == size_of(t, address_bits)
    is_bits = not any(isinstance(part, Scalar) and part.name == "bool" for part in parts)
    return is_full and is_bits and all(_is_dense(each, address_bits) for each in inner)


def as_scalars(t: Type, address_bits: int) -> Array:
    """An array of scalars that is as large as `t`, and aligned for all of the scalars in it."""
    kinds = set(_leaves(t))
    word = scalar_of(kinds.pop()) if len(kinds) == 1 else None
    word = word or unsigned(8 * min(align_of(t, address_bits), 8))
    return Array(word, -(-size_of(t, address_bits) * 8 // word.bits))


def _leaves(t: Type) -> Iterator[Type]:
    leaf = leaf_of(t)
    if isinstance(record := bare(leaf), Record):
        for field in record.fields or ():
            yield from _leaves(field.type)
    else:
        yield leaf


def member_at(whole: Expr, offset: int, t: Scalar, address_bits: int) -> Expr | None:
    """The member of `whole` that is a `t` at `offset`, if there is one outside any array."""
    match core := bare(whole.type):
        case Record():
            for start, field in fields_of(core, address_bits):
                if field.name and start <= offset:
                    inner = Member(plain(field.type), whole, field.name, loc=whole.loc)
                    if found := member_at(inner, offset - start, t, address_bits):
                        return found
        case Vector(element, lanes) if element == t:
            lane, rest = divmod(offset, size_of(t))
            return None if rest or lane >= lanes else Swizzle(t, whole, (lane,), loc=whole.loc)
    return whole if core == t and not offset else None


def names_at(t: Type, span: range, address_bits: int) -> list[str]:
    """The fields and indices that lead to the smallest part of a `t` that holds all of `span`."""
    steps: list[tuple[str, int, Type]] = []
    match core := bare(t):
        case Record():
            steps = [(f.name, start, f.type) for start, f in fields_of(core, address_bits)]
        case Array(inner) | Vector(inner) if size := size_of(inner, address_bits):
            steps = [(str(span.start // size), span.start // size * size, inner)]
    for name, start, part in steps:
        is_sized = getattr(bare(part), "length", 0) is not None
        if is_sized and start <= span.start and span.stop <= start + size_of(part, address_bits):
            return [
                name,
                *names_at(part, range(span.start - start, span.stop - start), address_bits),
            ]
    return []


def may_be_unaligned(t: Type) -> bool:
    """Whether an attribute or a pragma may place a scalar of a `t` at any byte."""
    match t:
        case Named(_, inner, attributes):
            asks = any(a.name == "aligned" for a in attributes)
            return (asks and align_of(t) < align_of(leaf_of(inner))) or may_be_unaligned(inner)
        case Qualified(inner) | Array(inner):
            return may_be_unaligned(inner)
        case Record(fields=tuple(fields)):
            attributes = (*t.attributes, *(a for field in fields for a in field.attributes))
            is_packed = t.pack is not None or any(a.name == "packed" for a in attributes)
            return is_packed or any(may_be_unaligned(field.type) for field in fields)
    return False
