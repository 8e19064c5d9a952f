"""Integers as affine sums of symbols.

Ids and iteration numbers are *roots*. Any other symbol is defined by a condition, as a quotient or
a choice is, or is only known to lie between two bounds. Bounds settle most questions without isl.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from polycl.inference.footprints.conditions import (
    ALWAYS,
    NEVER,
    Condition,
    NonNegative,
    every,
    opposite,
    some,
    split,
    tested,
    zero,
)
from polycl.inference.footprints.trial import Span
from polycl.polyhedral.model.poly import Poly

ANYTHING = "anything"
"""The root of values that may differ in any way from one use to the next."""


@dataclass(frozen=True)
class Symbol:
    """A function of its `roots`. It is `exact` if the definitions say which function."""

    span: Span
    roots: frozenset[str]
    exact: bool
    definition: Condition | None = None


def factors(value: Poly) -> dict[str, int]:
    """The coefficient of each symbol."""
    return {str(monomial[0]): factor for monomial, factor in value.terms if monomial}


def constant_term(value: Poly) -> int:
    return sum(factor for monomial, factor in value.terms[-1:] if not monomial)


def hull(*spans: Span) -> Span:
    return min(low for low, _ in spans), max(high for _, high in spans)


class Symbols:
    def __init__(self) -> None:
        self.table: dict[str, Symbol] = {}
        self._made: dict[Hashable, Poly] = {}

    # Questions

    def span(self, value: Poly, given: Condition = ALWAYS) -> Span:
        """Bounds on `value` wherever `given` holds."""
        low = high = constant_term(value)
        own = factors(value)
        for name, factor in own.items():
            ends = [factor * end for end in self.table[name].span]
            low, high = low + min(ends), high + max(ends)
        for part in split("and", given) if own else ():
            if isinstance(part, NonNegative):
                for name, factor in factors(part.value).items():
                    times = own.get(name, 0) // factor
                    if times:
                        rest = self.span(value - part.value * times)
                        low = max(low, rest[0]) if times > 0 else low
                        high = min(high, rest[1]) if times < 0 else high
                        break
        return low, max(low, high)

    def roots(self, *values: Poly) -> frozenset[str]:
        return frozenset(root for symbol in self._inside(values) for root in symbol.roots)

    def is_exact(self, *values: Poly) -> bool:
        return all(symbol.exact for symbol in self._inside(values))

    def _inside(self, values: Iterable[Poly]) -> list[Symbol]:
        return [self.table[name] for value in values for name in factors(value)]

    # Conditions

    def at_least(self, value: Poly, least: Poly | int) -> Condition:
        low, high = self.span(gap := value - least)
        return ALWAYS if low >= 0 else NEVER if high < 0 else NonNegative(gap)

    def equal(self, left: Poly, right: Poly | int) -> Condition:
        return every(self.at_least(left - right, 0), self.at_least(-(left - right), 0))

    def outside(self, value: Poly, span: Span) -> Condition:
        return some(self.at_least(-value, 1 - span[0]), self.at_least(value, span[1] + 1))

    def maybe(self, of: Iterable[Poly] | None = None) -> Condition:
        """A condition about which nothing is known, except that it depends only on `of`."""
        return self.at_least(self.unknown((0, 1), of), 1)

    # New values

    def root(self, span: Span) -> Poly:
        name = f"s{len(self.table)}"
        self.table[name] = Symbol(span, frozenset([name]), exact=True)
        return Poly.of(name)

    def unknown(self, span: Span, of: Iterable[Poly] | None = None, rule: Hashable = None) -> Poly:
        """A function of the values `of`. The same `rule` gives the same function again."""
        if span[0] == span[1]:
            return Poly.of(span[0])
        operands = None if of is None else tuple(of)
        roots = frozenset([ANYTHING]) if operands is None else self.roots(*operands)
        key = (rule, operands, span) if rule and operands is not None else len(self.table)
        return self._once(key, lambda _: Symbol(span, roots, exact=False))

    def floor(self, value: Poly, divisor: int) -> Poly:
        """`value / divisor`, rounded down."""
        whole = Poly.sum((m, f // divisor) for m, f in value.terms if not m or f % divisor == 0)
        rest = value - whole * divisor
        low, high = (end // divisor for end in self.span(rest))

        def definition(quotient: Poly) -> Condition:
            left = rest - quotient * divisor
            return every(NonNegative(left), NonNegative(-left + (divisor - 1)))

        return whole + self._defined((rest, divisor), (low, high), [rest], definition)

    def within(self, value: Poly, span: Span) -> Poly:
        """`value`, which lies within `span` where it is used, though its sum does not show it."""
        low, high = self.span(value)
        if span[0] <= low and high <= span[1]:
            return value
        span = max(low, span[0]), min(high, span[1])

        def definition(same: Poly) -> Condition:
            return zero(same - value)

        return self._defined((value, span), span, [value], definition)

    def choose(self, test: Condition, then: Poly, otherwise: Poly) -> Poly:
        if test in (ALWAYS, NEVER) or then == otherwise:
            return then if test == ALWAYS else otherwise
        common = Poly(tuple(term for term in then.terms if term in otherwise.terms))
        yes, no, fails = then - common, otherwise - common, opposite(test)
        whole = hull(self.span(then, test), self.span(otherwise, fails))
        span = hull(self.span(yes, test), self.span(no, fails))
        if common and self._width(common) + span[1] - span[0] > whole[1] - whole[0] + 1:
            common, yes, no, span = Poly(), then, otherwise, whole

        def definition(chosen: Poly) -> Condition:
            return some(every(test, zero(chosen - yes)), every(fails, zero(chosen - no)))

        return common + self._defined((test, yes, no), span, [yes, no, *tested(test)], definition)

    def extreme(self, is_max: bool, a: Poly, b: Poly) -> Poly:
        """The greater or the lesser of two values."""
        chosen = self.choose(self.at_least(a, b), *((a, b) if is_max else (b, a)))
        low, high = map(max if is_max else min, zip(self.span(a), self.span(b), strict=True))
        return self.within(chosen, (low, high))

    def _width(self, value: Poly) -> int:
        low, high = self.span(value)
        return high - low

    def _defined(
        self, key: Hashable, span: Span, of: list[Poly], definition: Callable[[Poly], Condition]
    ) -> Poly:
        if span[0] == span[1]:
            return Poly.of(span[0])
        return self._once(
            key, lambda new: Symbol(span, self.roots(*of), self.is_exact(*of), definition(new))
        )

    def _once(self, key: Hashable, make: Callable[[Poly], Symbol]) -> Poly:
        if key not in self._made:
            name = f"s{len(self.table)}"
            self._made[key] = Poly.of(name)
            self.table[name] = make(self._made[key])
        return self._made[key]
