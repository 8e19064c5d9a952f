"""Constants and polynomials, derived in exact arithmetic so that every machine gets the same."""

from collections.abc import Callable
from decimal import Context
from fractions import Fraction
from functools import cache
from itertools import count
from math import comb, floor, log2

_SPARE_BITS = 12
_DECIMAL = Context(prec=60)


def _arctangent_of_reciprocal(n: int) -> Fraction:
    return sum((Fraction((-1) ** k, (2 * k + 1) * n ** (2 * k + 1)) for k in range(40)), Fraction())


PI = 16 * _arctangent_of_reciprocal(5) - 4 * _arctangent_of_reciprocal(239)
LN2, LN10 = Fraction(_DECIMAL.ln(2)), Fraction(_DECIMAL.ln(10))


def split(value: Fraction, bits: int, parts: int) -> list[Fraction]:
    """So many positive `parts` that add up to `value`. All but the last have at most `bits` bits.

    A short part times a small integer is exact, with or without a fused multiply-add. This is Cody
    and Waite's way to subtract a multiple of a constant.
    """
    if parts == 1:
        return [value]
    unit = Fraction(2) ** (floor(log2(value)) + 1 - bits)
    head = value // unit * unit
    return [head, *split(value - head, bits, parts - 1)]


@cache
def fit(taylor: Callable[[int], Fraction], low: float, high: float, bits: int) -> list[Fraction]:
    """A short polynomial within `2 ** -bits` of a power series on [low, high], constant term first.

    `taylor(n)` is the series' coefficient of degree n. This is Chebyshev economisation: the leading
    term is cancelled by a multiple of a Chebyshev polynomial, for as long as the error allows.
    """
    start, width = Fraction(str(low)), Fraction(str(high)) - Fraction(str(low))
    allowed = Fraction(1, 2**bits)
    length = next(n for n in count(1) if abs(taylor(n)) * high**n < allowed / 2**_SPARE_BITS)
    # In terms of u = (x - start) / width, which runs from 0 to 1.
    terms = _substituted([*map(taylor, range(length))], start, width)
    while True:
        chebyshev = _shifted_chebyshev(len(terms) - 1)
        multiple = terms[-1] / chebyshev[-1]
        if (allowed := allowed - abs(multiple)) < 0:
            return _substituted(terms, -start / width, 1 / width)
        terms = [a - multiple * b for a, b in zip(terms[:-1], chebyshev, strict=False)]


def _substituted(terms: list[Fraction], offset: Fraction, factor: Fraction) -> list[Fraction]:
    """The coefficients of p(offset + factor * x), given those of p."""
    result: list[Fraction] = []
    for term in reversed(terms):
        lower, raised = [*result, Fraction()], [term / factor, *result]
        result = [a * offset + b * factor for a, b in zip(lower, raised, strict=True)]
    return result


def _shifted_chebyshev(n: int) -> list[int]:
    """The coefficients of T_n(2u - 1), which stays between -1 and 1 for u from 0 to 1."""
    return [(-1) ** (n - k) * 4**k * n * comb(n + k, 2 * k) // (n + k) for k in range(n + 1)]
