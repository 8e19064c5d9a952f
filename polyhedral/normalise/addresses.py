"""An address is a base and an offset in bytes. The offset keeps its factors in sight."""

from dataclasses import dataclass, replace
from math import gcd

from polycl.ir.build import assign, binary, long, negative, ref
from polycl.ir.nodes import Declare, Expr, IntLit, Stmt, Var
from polycl.ir.rewrite import walk
from polycl.ir.types import LONG
from polycl.polyhedral.normalise.form import is_load, temporary


@dataclass(frozen=True)
class Offset:
    """The sum of `constant` and of `terms`, each of which is a `long` times a number."""

    terms: tuple[tuple[Expr, int], ...] = ()
    constant: int = 0

    def plus(self, count: Expr | int, size: int = 1) -> "Offset":
        count = long(count)
        if isinstance(count, IntLit):
            return Offset(self.terms, LONG.wrap(self.constant + count.value * size))
        return Offset((*self.terms, (count, size)), self.constant) if size else self

    def minus(self, other: "Offset") -> "Offset":
        negated = tuple((term, -factor) for term, factor in other.terms)
        return Offset(self.terms + negated, self.constant - other.constant)

    @property
    def step(self) -> int:
        """All values of the offset lie a multiple of this apart. It is 0 for a constant."""
        return gcd(*(factor for _, factor in self.terms))

    @property
    def divisor(self) -> int:
        """The greatest number that surely divides the offset."""
        return gcd(self.step, self.constant)

    def counted_in(self, size: int) -> Expr:
        """The offset over `size`, rounded down. `size` must divide `step`."""
        total: Expr | None = None
        for term, factor in self.terms:
            part = binary("*", term, abs(factor) // size)
            if total is None:
                total = part if factor > 0 else negative(part)
            else:
                total = binary("+" if factor > 0 else "-", total, part)
        return binary("+", total or long(0), long(self.constant // size))


@dataclass(frozen=True)
class Address:
    """`base` is a pointer that never changes, or an object. The null pointer has none.

    `within` is the range of bytes of the object that the address cannot leave, if that is known.
    """

    base: Var | None
    offset: Offset = Offset()
    within: range | None = None

    def plus(self, count: Expr | int, size: int = 1) -> "Address":
        return replace(self, offset=self.offset.plus(count, size))

    def pinned(self, ahead: list[Stmt]) -> "Address":
        """This address in a form that no store can change. What that takes is added to `ahead`."""
        terms = []
        for term, factor in self.offset.terms:
            if any(map(is_load, walk(term))):
                var = temporary("at", LONG)
                ahead += (Declare(var), assign(var, term))
                term = ref(var)
            terms.append((term, factor))
        return replace(self, offset=replace(self.offset, terms=tuple(terms)))
