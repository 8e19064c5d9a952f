"""Formulas over affine inequalities. `str` gives isl's notation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import prod
from typing import Literal, TypeAlias

from polycl.polyhedral.model.poly import Poly


@dataclass(frozen=True, slots=True)
class NonNegative:
    value: Poly

    def __str__(self) -> str:
        return f"{self.value} >= 0"


@dataclass(frozen=True, slots=True)
class Junction:
    op: Literal["and", "or"]
    parts: tuple[Condition, ...]

    def __str__(self) -> str:
        if not self.parts:
            return "0 = 0" if self.op == "and" else "0 = 1"
        return "(" + f" {self.op} ".join(map(str, self.parts)) + ")"


Condition: TypeAlias = NonNegative | Junction

ALWAYS, NEVER = Junction("and", ()), Junction("or", ())


def every(*parts: Condition) -> Condition:
    return _joined("and", parts, NEVER)


def some(*parts: Condition) -> Condition:
    return _joined("or", parts, ALWAYS)


def _joined(op: Literal["and", "or"], parts: Iterable[Condition], decisive: Junction) -> Condition:
    flat = tuple(dict.fromkeys(inner for part in parts for inner in split(op, part)))
    if decisive in flat:
        return decisive
    return flat[0] if len(flat) == 1 else Junction(op, flat)


def split(op: Literal["and", "or"], c: Condition) -> tuple[Condition, ...]:
    return c.parts if isinstance(c, Junction) and c.op == op else (c,)


def opposite(c: Condition) -> Condition:
    if isinstance(c, NonNegative):
        return NonNegative(-c.value - 1)
    return Junction("or" if c.op == "and" else "and", tuple(map(opposite, c.parts)))


def zero(value: Poly) -> Condition:
    return every(NonNegative(value), NonNegative(-value))


def tested(c: Condition) -> Iterator[Poly]:
    if isinstance(c, NonNegative):
        yield c.value
    else:
        for part in c.parts:
            yield from tested(part)


def pieces(c: Condition) -> int:
    """The most convex sets that `c` is the union of."""
    if isinstance(c, NonNegative):
        return 1
    return (prod if c.op == "and" else sum)(map(pieces, c.parts))
