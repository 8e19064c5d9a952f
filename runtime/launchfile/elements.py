"""OpenCL C's scalars, vectors and structs as NumPy holds them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from polycl.ir import layout, types
from polycl.ir.types import Family, Scalar, Type
from polycl.runtime.launch import Array

_KINDS = {Family.BOOL: "u", Family.UNSIGNED: "u", Family.SIGNED: "i", Family.FLOAT: "f"}


@dataclass(frozen=True, slots=True)
class Element:
    """What a pointer points to, or a value is: `rows` times `lanes` components."""

    scalar: Scalar
    lanes: int = 1
    rows: int = 1

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"{_KINDS[self.scalar.family]}{self.scalar.bits // 8}")

    @property
    def stored_lanes(self) -> int:
        """A vector of three takes the room of four."""
        return 4 if self.lanes == 3 else self.lanes

    @property
    def size(self) -> int:
        return self.rows * self.stored_lanes * self.dtype.itemsize


@dataclass(frozen=True, slots=True)
class Member:
    """A scalar or vector member at any depth, such as `inner.x`. Arrays give it several rows."""

    name: str
    element: Element
    offsets: tuple[int, ...]

    def read(self, records: Array) -> Array:
        """Its values in `records`, which has one struct's bytes to a row."""
        chosen = np.ascontiguousarray(records[:, self._columns])
        return chosen.view(self.element.dtype).reshape(-1, self.element.lanes)

    def write(self, records: Array, values: Array) -> None:
        rows = np.ascontiguousarray(values[:, : self.element.lanes])
        records[:, self._columns] = rows.view(np.uint8).reshape(len(records), -1)

    @property
    def _columns(self) -> Array:
        width = self.element.lanes * self.element.dtype.itemsize
        columns: Array = np.add.outer(self.offsets, np.arange(width)).ravel()
        return columns


@dataclass(frozen=True, slots=True)
class Struct:
    """A union stands for the first of its largest members."""

    members: tuple[Member, ...]
    size: int


BYTE = Element(types.UCHAR)


def rows_of(contents: Array, element: Element | Struct) -> Array:
    """A scalar, a vector or a struct's bytes to a row. If the last is cut short, it gets zeros."""
    raw = np.ascontiguousarray(contents).reshape(-1).view(np.uint8)
    if missing := -raw.size % element.size:
        raw = np.pad(raw, (0, missing))
    if isinstance(element, Struct):
        return raw.reshape(-1, element.size)
    return raw.view(element.dtype).reshape(-1, element.stored_lanes)


def element_of_type(t: Type) -> Element | Struct | None:
    match types.bare(t):
        case types.Vector(scalar, lanes):
            return Element(scalar, lanes)
        case types.Atomic(value):
            return element_of_type(value)
        case types.Array(inner, int(length)) if isinstance(row := element_of_type(inner), Element):
            return Element(row.scalar, row.lanes, row.rows * length)
        case types.Record() | types.Array():
            try:
                members = tuple(_members("", t, (0,)))
            except layout.LayoutError:
                return None
            return Struct(members, layout.size_of(t)) if members else None
    arithmetic = types.scalar_of(t)
    return Element(arithmetic) if arithmetic else None


def _members(name: str, t: Type, offsets: tuple[int, ...]) -> Iterator[Member]:
    match types.bare(t):
        case types.Array(inner, length):
            step = layout.size_of(inner)
            if each := tuple(at + step * i for at in offsets for i in range(length or 0)):
                yield from _members(name, inner, each)
        case types.Record(fields=fields, is_union=is_union) as record:
            placed = list(zip(fields or (), layout.layout_of(record).offsets, strict=True))
            if is_union:
                placed = sorted(placed, key=lambda pair: -layout.size_of(pair[0].type))[:1]
            for field, start in placed:
                path = ".".join(filter(None, (name, field.name)))
                yield from _members(path, field.type, tuple(at + start for at in offsets))
        case _ if isinstance(leaf := element_of_type(t), Element):
            yield Member(name, Element(leaf.scalar, leaf.lanes, len(offsets)), offsets)
