"""How steps, the model and isl refer to loops, statements and arrays.

A handle is the name that schedules and `explain` show, with a type of its own. It stays valid from
one model to the next, and is a `str` because isl knows everything by name.
"""

import re
from typing import NewType

StatementId = NewType("StatementId", str)
ArrayId = NewType("ArrayId", str)

_SEPARATOR = "__"
"""`Symbols` keeps it out of the names that come from the source."""

_PHASE = re.compile(r"P[^_]*")


def phase_id(number: int) -> StatementId:
    return StatementId(f"P{number}")


def inside(phase: str, name: str) -> StatementId:
    """The statements of a phase's own model have its name ahead of theirs, as in `P2_S1`."""
    return StatementId(name if phase_of(name) == phase else f"{phase}_{name}")


def phase_of(name: str) -> str | None:
    """The phase that `name` is, or is inside."""
    return found[0] if (found := _PHASE.match(name)) else None


class LoopId(str):
    """A loop, or any other iterator.

    One that the optimiser adds serves its `origin` in a `role`: `i__tile` is the "tile" of `i`, and
    `i__begin` the "begin" of its chunk. Work-item loops and the kernel's own have no origin.
    """

    origin: "LoopId | None" = None
    role = ""

    def companion(self, role: str) -> "LoopId":
        made = LoopId(self + _SEPARATOR + role)
        made.origin, made.role = self, role
        return made

    @staticmethod
    def parse(text: str) -> "LoopId":
        """The handle that a user means by `text`."""
        origin, _, role = text.rpartition(_SEPARATOR)
        return LoopId.parse(origin).companion(role) if origin else LoopId(text)

    @property
    def lineage(self) -> tuple["LoopId", ...]:
        """The loop that this one ultimately comes from, and so on down to this one."""
        return (*self.origin.lineage, self) if self.origin else (self,)


AUXILIARY = LoopId("the")
"""The origin of the iterators that serve no loop, such as those over an image's pixels."""
