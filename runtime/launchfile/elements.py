"""OpenCL C's scalar and vector types as NumPy holds them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from polycl.ir import types
from polycl.ir.types import Family, Scalar, Type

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


def element_of_type(t: Type) -> Element | None:
    match types.bare(t):
        case types.Vector(scalar, lanes):
            return Element(scalar, lanes)
        case types.Atomic(value):
            return element_of_type(value)
        case types.Array(inner, int(length)) if row := element_of_type(inner):
            return Element(row.scalar, row.lanes, row.rows * length)
    arithmetic = types.scalar_of(t)
    return Element(arithmetic) if arithmetic else None


def element_named(name: str) -> Element | None:
    found = re.fullmatch(r"([a-z]+)(2|3|4|8|16)?", name)
    if not found or found[1] not in types.SCALARS:
        return None
    return Element(types.SCALARS[found[1]], int(found[2] or 1))
