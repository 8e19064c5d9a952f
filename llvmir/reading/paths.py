"""Finds the subscripts and members that lead to an offset in bytes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from polycl.ir import layout
from polycl.ir import types as ty
from polycl.ir.types import Type, bare
from polycl.llvmir.reading.llvm import Value, is_op

Term: TypeAlias = tuple[Value, int]
"""An index, and what it is multiplied by."""


@dataclass(frozen=True, slots=True)
class Subscript:
    terms: tuple[Term, ...]
    offset: int


@dataclass(frozen=True, slots=True)
class Path:
    """The first of `steps` is a subscript of the root pointer. They lead to a `type`."""

    steps: tuple[Subscript | ty.Field, ...]
    type: Type


def split(pointer: Value) -> tuple[Value, Subscript]:
    """The root of `pointer`, and how many bytes it is from there."""
    if i := is_op(pointer, "address"):
        terms = zip(i.operands[1:], i.numbers[1:], strict=True)
        return i.operands[0], Subscript(tuple(terms), i.numbers[0])
    return pointer, Subscript((), 0)


def find_path(
    pointee: Type, distance: Subscript, bits: int, most: int | None = None, *, whole: bool = True
) -> Path | None:
    """The way from a pointer to what is `distance` bytes on, or None if no object starts there.

    It ends at the outermost such object, or with `most`, the outermost of no more bytes than that.
    That may be a `whole` array or struct.
    """
    steps: list[Subscript | ty.Field] = []
    t: Type = ty.Array(pointee, None)
    terms, offset = distance.terms, distance.offset

    def is_too_large(t: Type) -> bool:
        is_compound = isinstance(bare(t), ty.Array | ty.Record)
        return bool(most and _size(t, bits) > most) or (is_compound and not whole)

    while not steps or terms or offset or is_too_large(t):
        match bare(t):
            case ty.Array(inner) | ty.Vector(inner) if size := _size(inner, bits):
                is_row = isinstance(bare(inner), ty.Array)
                index = -(-offset // size) if offset < 0 and is_row else offset // size
                own, terms = _divided(terms, size)
                steps.append(Subscript(own, index))
                t, offset = inner, offset - index * size
            case ty.Record() as record if found := _member_at(record, offset, bits):
                steps.append(found[0])
                t, offset = found[0].type, offset - found[1]
            case _:
                return None if terms or offset or not steps else Path(tuple(steps), bare(t))
    return Path(tuple(steps), bare(t))


def _size(t: Type, bits: int) -> int:
    """0 for a type that has none."""
    try:
        return layout.size_of(t, bits)
    except layout.LayoutError:
        return 0


def _divided(terms: Sequence[Term], size: int) -> tuple[tuple[Term, ...], tuple[Term, ...]]:
    whole = tuple((index, scale // size) for index, scale in terms if scale % size == 0)
    return whole, tuple(term for term in terms if term[1] % size)


def _member_at(record: ty.Record, offset: int, bits: int) -> tuple[ty.Field, int] | None:
    starts = layout.layout_of(record, bits).offsets if record.fields else ()
    for field, start in zip(record.fields or (), starts, strict=True):
        if start <= offset < start + _size(field.type, bits):
            return field, start
    return None
