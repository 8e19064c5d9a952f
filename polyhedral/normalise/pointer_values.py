"""Keeps the value of a pointer in integers.

    __global float *p = a + 1;          p = 0;  p_base = 0;
    if (c) p = b + 4 * i + 1;           if (c) { p = ...;  p_base = 1; }

Every value that is ever assigned counts, wherever that happens. A pointer with one base needs no
selector, and one with a constant offset needs no variable at all.
"""

from dataclasses import dataclass, field
from math import gcd

from polycl.ir.build import assign, literal, ref
from polycl.ir.nodes import Stmt, Var
from polycl.ir.types import INT, LONG
from polycl.polyhedral.normalise.addresses import Address, Offset
from polycl.polyhedral.normalise.form import temporary


@dataclass(eq=False)
class PointerValue:
    """It points `step * count + rest` bytes into the one of `bases` whose number is `selector`.

    `is_stale` says that these have changed since they were used.
    """

    name: str
    bases: list[Var | None] = field(default_factory=list)
    step: int = 0
    rest: int | None = None
    is_stale: bool = False
    is_used: bool = False

    def __post_init__(self) -> None:
        self.count, self.selector = Var(self.name, LONG), temporary(self.name + "_base", INT)

    @property
    def variables(self) -> list[Var]:
        return [self.count] * bool(self.step) + [self.selector] * (len(self.bases) > 1)

    def into(self, base: Var | None) -> Address:
        """The pointer's value, given that it has this `base`."""
        return Address(base, Offset().plus(ref(self.count), self.step).plus(self.rest or 0))

    def set(self, address: Address) -> list[Stmt]:
        self._admit(address)
        done = []
        if self.step and address.base:
            done.append(assign(self.count, address.offset.counted_in(self.step)))
        if len(self.bases) > 1:
            done.append(assign(self.selector, literal(self.bases.index(address.base))))
        return done

    def _admit(self, address: Address) -> None:
        before, offset = (len(self.bases), self.step, self.rest), address.offset
        if address.base not in self.bases:
            self.bases.append(address.base)
        if address.base:
            rest = offset.constant if self.rest is None else self.rest
            self.step = gcd(self.step, offset.step, offset.constant - rest)
            self.rest = rest % self.step if self.step else rest
        self.is_stale |= self.is_used and before != (len(self.bases), self.step, self.rest)
        self.is_used = True
