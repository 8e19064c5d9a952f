"""Polynomials over loop iterators and parameters, in exact integer arithmetic.

Subscripts such as `row * n + k` are not affine, so they are kept as polynomials and only their
affine parts are handed to isl. `str` gives isl's notation.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from math import gcd
from typing import Literal, TypeAlias


@dataclass(frozen=True, slots=True)
class Floor:
    dividend: Poly
    divisor: int

    def __str__(self) -> str:
        return f"floor(({self.dividend})/{self.divisor})"


@dataclass(frozen=True, slots=True)
class Extreme:
    op: Literal["min", "max"]
    left: Poly
    right: Poly

    def __str__(self) -> str:
        return f"{self.op}({self.left}, {self.right})"


Atom: TypeAlias = str | Floor | Extreme
Monomial: TypeAlias = tuple[Atom, ...]


def operands(atom: Atom) -> tuple[Poly, ...]:
    if isinstance(atom, str):
        return ()
    return (atom.dividend,) if isinstance(atom, Floor) else (atom.left, atom.right)


@dataclass(frozen=True, slots=True)
class Poly:
    """A sum of monomials with non-zero coefficients, highest degree first."""

    terms: tuple[tuple[Monomial, int], ...] = ()

    @staticmethod
    def of(value: Poly | Atom | int) -> Poly:
        if isinstance(value, Poly):
            return value
        return Poly.sum([((), value) if isinstance(value, int) else ((value,), 1)])

    @staticmethod
    def sum(terms: Iterable[tuple[Monomial, int]]) -> Poly:
        merged: dict[Monomial, int] = {}
        for monomial, factor in terms:
            key = tuple(sorted(monomial, key=str)) if len(monomial) > 1 else monomial
            merged[key] = merged.get(key, 0) + factor
        kept = (term for term in merged.items() if term[1])
        return Poly(tuple(sorted(kept, key=lambda t: (-len(t[0]), [*map(str, t[0])]))))

    def __add__(self, other: Poly | str | int) -> Poly:
        return Poly.sum(self.terms + Poly.of(other).terms)

    def __sub__(self, other: Poly | str | int) -> Poly:
        return self + -Poly.of(other)

    def __neg__(self) -> Poly:
        return self * -1

    def __mul__(self, other: Poly | str | int) -> Poly:
        return Poly.sum((m + n, a * b) for m, a in self.terms for n, b in Poly.of(other).terms)

    def __floordiv__(self, divisor: int) -> Poly:
        if all(factor % divisor == 0 for monomial, factor in self.terms if monomial):
            return Poly.sum((monomial, factor // divisor) for monomial, factor in self.terms)
        return Poly.of(Floor(self, divisor))

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __str__(self) -> str:
        text = " + ".join(
            "*".join([*([str(factor)] if factor != 1 or not monomial else []), *map(str, monomial)])
            for monomial, factor in self.terms
        )
        return text.replace("+ -1*", "- ").replace("+ -", "- ") or "0"

    @property
    def constant(self) -> int | None:
        """The value, if it depends on nothing."""
        if any(monomial for monomial, _ in self.terms):
            return None
        return self.terms[0][1] if self.terms else 0

    @property
    def content(self) -> int:
        """The greatest common divisor of the coefficients, with the sign of the first."""
        size = gcd(*(factor for _, factor in self.terms))
        return -size if self.terms and self.terms[0][1] < 0 else size

    def atoms(self) -> Iterator[Atom]:
        """Every atom, nested ones included."""
        for monomial, _ in self.terms:
            for atom in monomial:
                yield atom
                for inner in operands(atom):
                    yield from inner.atoms()

    @property
    def symbols(self) -> list[str]:
        return list(dict.fromkeys(atom for atom in self.atoms() if isinstance(atom, str)))

    def involves(self, names: Iterable[str]) -> bool:
        return not set(self.symbols).isdisjoint(names)

    def map_atoms(self, change: Callable[[Atom], Poly]) -> Poly:
        """Replace every atom, innermost first."""

        def rebuilt(atom: Atom) -> Poly:
            if isinstance(atom, str):
                return change(atom)
            inner = [operand.map_atoms(change) for operand in operands(atom)]
            new = inner[0] // atom.divisor if isinstance(atom, Floor) else extreme(atom.op, inner)
            match new.terms:
                case (((Floor() | Extreme() as same,), 1),):
                    return change(same)
            return new

        products = (reduce(Poly.__mul__, map(rebuilt, m), Poly.of(f)) for m, f in self.terms)
        return Poly.sum(term for product in products for term in product.terms)

    def substitute(self, values: Mapping[str, Poly]) -> Poly:
        return self.map_atoms(
            lambda a: values[a] if isinstance(a, str) and a in values else Poly.of(a)
        )

    def coefficient(self, name: str) -> Poly | None:
        """By how much this grows with each unit of `name`, if always by the same."""
        change = self.substitute({name: Poly.of(name) + 1}) - self
        return None if change.involves([name]) else change

    def factor(self, name: str) -> int:
        """The coefficient of `name` if that is a number, and else 0."""
        return (self.coefficient(name) or Poly()).constant or 0

    def part(self, names: Iterable[str]) -> Poly:
        """The sum of the terms that involve any of `names`."""
        wanted = set(names)
        return Poly(tuple(term for term in self.terms if Poly((term,)).involves(wanted)))

    def divide(self, divisor: Poly) -> tuple[Poly, Poly]:
        """A quotient and a remainder, such that `self == quotient * divisor + remainder`."""
        (leading, scale), quotient, rest = divisor.terms[0], Poly(), self
        while True:
            for monomial, factor in rest.terms:
                others = _without(monomial, leading)
                if others is not None and factor % scale == 0:
                    part = Poly.sum([(others, factor // scale)])
                    quotient, rest = quotient + part, rest - part * divisor
                    break
            else:
                return quotient, rest


def _without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    rest = list(monomial)
    for atom in factors:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


def extreme(op: Literal["min", "max"], values: Iterable[Poly]) -> Poly:
    """The least or the greatest of `values`, leaving out those that plainly cannot be it."""
    kept: list[Poly] = []
    for value in values:
        for at, other in enumerate(kept):
            if (gap := (value - other).constant) is not None:
                kept[at] = value if (gap < 0) == (op == "min") else other
                break
        else:
            kept.append(value)
    return reduce(lambda a, b: Poly.of(Extreme(op, a, b)), kept)
