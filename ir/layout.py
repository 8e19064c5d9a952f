"""Sizes, alignments and member offsets, in bytes."""

from collections.abc import Iterable
from dataclasses import dataclass

from polycl.ir.types import (
    Array,
    Atomic,
    Attribute,
    Enumeration,
    Field,
    Named,
    Opaque,
    Pipe,
    Pointer,
    Qualified,
    Record,
    Scalar,
    Type,
    Vector,
    bare,
)

# What `aligned` without an argument asks for.
DEFAULT_ALIGNMENT = 16


class LayoutError(Exception):
    """The type is incomplete, or its alignment is an expression rather than a number."""


@dataclass(frozen=True, slots=True)
class Layout:
    """`offsets` has one entry for each field of a record."""

    size: int
    alignment: int
    offsets: tuple[int, ...] = ()


def size_of(t: Type, address_bits: int = 64) -> int:
    return layout_of(t, address_bits).size


def align_of(t: Type, address_bits: int = 64) -> int:
    return layout_of(t, address_bits).alignment


def offset_of(record: Record, name: str, address_bits: int = 64) -> int:
    """Where member `name` starts. It may belong to an anonymous struct or union inside."""
    if not (path := field_path(record, name)):
        raise KeyError(name)
    return sum(layout_of(owner, address_bits).offsets[index] for owner, index in path)


def field_path(t: Type, name: str) -> list[tuple[Type, int]]:
    """The records and indices that lead to member `name`, through anonymous ones; [] if none do."""
    record = bare(t)
    for index, field in enumerate((record.fields or ()) if isinstance(record, Record) else ()):
        rest = [] if field.name else field_path(field.type, name)
        if rest or field.name == name:
            return [(record, index), *rest]
    return []


def layout_of(t: Type, address_bits: int = 64) -> Layout:
    match t:
        case Scalar(bits=bits) | Enumeration(underlying=Scalar(bits=bits)):
            return Layout(bits // 8, bits // 8)
        case Vector(element, lanes):
            size = element.bits // 8 << (lanes - 1).bit_length()
            return Layout(size, size)
        case Pointer() | Opaque() | Pipe():
            return Layout(address_bits // 8, address_bits // 8)
        case Array(element, int(length)):
            each = layout_of(element, address_bits)
            return Layout(each.size * length, each.alignment)
        case Qualified(inner) | Atomic(inner):
            return layout_of(inner, address_bits)
        case Named(_, target, attributes):
            # Unlike a member's, a typedef's alignment may be less than the natural one.
            plain = layout_of(target, address_bits)
            return Layout(plain.size, _requested(attributes) or plain.alignment, plain.offsets)
        case Record(fields=tuple(fields)):
            return _record_layout(t, fields, address_bits)
    raise LayoutError(f"an incomplete type has no layout: {t}")


def _record_layout(record: Record, fields: tuple[Field, ...], address_bits: int) -> Layout:
    end, alignment, offsets = 0, _requested(record.attributes) or 1, []
    for field in fields:
        member = _member_layout(record, field, address_bits)
        offset = 0 if record.is_union else _round_up(end, member.alignment)
        offsets.append(offset)
        end, alignment = max(end, offset + member.size), max(alignment, member.alignment)
    return Layout(_round_up(end, alignment), alignment, tuple(offsets))


def _member_layout(record: Record, field: Field, address_bits: int) -> Layout:
    t = bare(field.type)
    sized = Array(t.element, 0) if isinstance(t, Array) and t.length is None else field.type
    natural = layout_of(sized, address_bits)
    packed = any(a.name == "packed" for a in (*record.attributes, *field.attributes))
    alignment = max(1 if packed else natural.alignment, _requested(field.attributes))
    return Layout(natural.size, min(alignment, record.pack or alignment))


def _requested(attributes: Iterable[Attribute]) -> int:
    """The alignment that `attributes` ask for, or 0."""
    asked = [a.arguments or str(DEFAULT_ALIGNMENT) for a in attributes if a.name == "aligned"]
    try:
        return max((int(text.strip("()").rstrip("uUlL"), 0) for text in asked), default=0)
    except ValueError:
        raise LayoutError(f"the alignment is not a number: {', '.join(asked)}") from None


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
