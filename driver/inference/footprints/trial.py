"""A launch in plain numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod

from polycl.ir.nodes import Var
from polycl.ir.types import Scalar

Span = tuple[int, int]
"""The least and the greatest that an integer may be."""
Shares = Mapping[str, float]
"""For each kind of extreme value, the part of a buffer that holds it."""


@dataclass(frozen=True)
class Input:
    """A number that the host chooses, `offset` bytes into an argument or into its buffer."""

    argument: Var
    offset: int
    type: Scalar


@dataclass(frozen=True)
class Data:
    """What buffers start with.

    Those in `steering` decide where the kernel goes. Their integers lie within `choices` or, if
    that is None, count up from 0. Floats lie within `reals`, apart from the `extremes`.
    """

    steering: frozenset[Var]
    choices: Span | None
    signed: bool
    extremes: Mapping[Var, Shares] = field(default_factory=dict)

    def integers(self, buffer: Var, t: Scalar) -> Span | None:
        least, greatest = t.limits
        if buffer in self.steering:
            return self.choices and (min(self.choices[0], greatest), min(self.choices[1], greatest))
        if t.bits == 8:
            return least, greatest
        return (-50, 49) if self.signed and least else (0, 99)

    @property
    def reals(self) -> tuple[float, float]:
        return -1.0 if self.signed else 0.25, 1.0


@dataclass(frozen=True)
class Grid:
    """An NDRange. `local` is empty where the runtime may choose."""

    size: tuple[int, ...]
    local: tuple[int, ...]
    offset: tuple[int, ...]

    @property
    def items(self) -> int:
        return prod(self.size)


@dataclass(frozen=True)
class Trial:
    """`images` gives the three sides of each image, of which it may have fewer."""

    grid: Grid
    values: Mapping[Input, int | float]
    images: Mapping[Var, tuple[int, ...]]
    data: Data
