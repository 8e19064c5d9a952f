"""Every reason for rejecting a launch, and the limit on the work of looking for one."""

from dataclasses import dataclass
from enum import Enum

from polycl.ir.nodes import Node


class Flaw(Enum):
    """A sentence for the user, with `{}` for the culprit. They are checked in this order."""

    INTRICATE = "its subscripts and conditions are too intricate to analyse"
    ENDLESS = "nothing shows that this loop ends"
    IDLE = "it writes nothing with any of the arguments that were tried"
    UNKNOWN = "this index into '{}' comes from data, and has no known bound"
    LARGE = "'{}' would have to be too large"
    NEGATIVE = "this index into '{}' may be negative"
    OVERRUN = "this index may be outside '{}'"
    MISALIGNED = "this vector in '{}' may not be aligned"
    ZERO = "this divisor may be zero"
    DIVERGENT = "some work-items of a group may not reach this barrier"
    SLOW = "it would run for too long"
    UNWRITTEN = "this may read a part of '{}' that has not been written"
    RACE = "two work-items may use one element of '{}' while one of them writes it"


class Fault(Exception):
    """A launch is not shown to be valid. `causes` are the code that decides it, `at` first."""

    def __init__(self, flaw: Flaw, culprit: str = "", causes: tuple[Node, ...] = ()) -> None:
        super().__init__(flaw.value.format(culprit))
        self.flaw, self.causes = flaw, causes
        self.location = next((cause.loc for cause in causes if cause.loc), None)

    @property
    def progress(self) -> tuple[int, int, int]:
        """Grows with the number of checks that the launch has passed."""
        at = self.location
        return list(Flaw).index(self.flaw), at.line if at else 0, at.column if at else 0


class Exhausted(Exception):
    """A `Meter` has run out."""


@dataclass
class Meter:
    """Counts work rather than time. A unit is about one expression that is evaluated."""

    left: int

    def spend(self, units: int) -> None:
        self.left -= units
        if self.left < 0:
            raise Exhausted
