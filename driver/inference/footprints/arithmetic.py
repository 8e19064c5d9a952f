"""C's integer operators on sums of symbols: exact where that is affine, and else bounded."""

import re
from dataclasses import dataclass
from itertools import product

from polycl.inference.footprints.conditions import Condition, every
from polycl.inference.footprints.symbols import Symbols
from polycl.inference.footprints.trial import Span
from polycl.ir.types import Scalar
from polycl.polyhedral.model.poly import Poly


@dataclass(frozen=True)
class Arithmetic:
    """Results are right wherever `given` holds. Only `wrap` brings them into a type's range."""

    symbols: Symbols
    given: Condition

    def wrap(self, value: Poly, t: Scalar) -> Poly:
        least, greatest = t.limits
        low, high = self.symbols.span(value)
        if low < least or high > greatest:
            low, high = self._span(value)
        period = greatest - least + 1
        first, last = (low - least) // period, (high - least) // period
        if first == last:
            return value - first * period if first else value
        if last - first > 1 and not self.symbols.is_exact(value):
            return self.symbols.unknown(t.limits, [value], t)
        return value - self.symbols.floor(value - least, period) * period

    def apply(self, op: str, a: Poly, b: Poly, t: Scalar) -> Poly:
        match op, b.constant:
            case "+", _:
                return a + b
            case "-", _:
                return a - b
            case "*", _:
                return self._product(a, b)
            case "/" | "%", _:
                return self._division(op, a, b)
            case "<<", int(count):
                return a * (1 << count % t.bits)
            case ">>", int(count):
                return self.symbols.floor(a, 1 << count % t.bits)
            case "<<" | ">>", _:
                low, high = self._span(b)
                low, high = (low, high) if low >= 0 and high < t.bits else (0, t.bits - 1)
                power = self.symbols.unknown((1 << low, 1 << high), [b], "power")
                if op == "<<":
                    return self._product(a, power)
                low, high = self._span(a)
                return self.symbols.unknown((min(low, 0), max(high, 0)), [a, b], op)
        return self._bitwise(op, *((b, a) if b.constant is None else (a, b)), t)

    def _span(self, value: Poly) -> Span:
        return self.symbols.span(value, self.given)

    def _product(self, a: Poly, b: Poly) -> Poly:
        if a.constant is not None or b.constant is not None:
            return a * b
        ends = [x * y for x, y in product(self._span(a), self._span(b))]
        least = max(min(ends), 0) if a == b else min(ends)
        return self.symbols.unknown((least, max(ends)), [a, b], "*")

    def _division(self, op: str, a: Poly, b: Poly) -> Poly:
        low, high = self._span(a)
        if divisor := b.constant:
            quotient = self._truncated(a, abs(divisor)) * (1 if divisor > 0 else -1)
            if op == "/":
                return quotient
            return self.symbols.within(a - quotient * divisor, _rest(low, high, abs(divisor)))
        least, greatest = self._span(b)
        if op == "%":
            return self.symbols.unknown(_rest(low, high, max(-least, greatest, 1)), [a, b], op)
        if low >= 0 and least >= 0:
            return self.symbols.unknown((low // (greatest or 1), high // (least or 1)), [a, b], op)
        top = max(-low, high)
        return self.symbols.unknown((-top, top), [a, b], op)

    def _truncated(self, a: Poly, divisor: int) -> Poly:
        down = self.symbols.floor(a, divisor)
        if self._span(a)[0] >= 0:
            return down
        up = self.symbols.floor(a + (divisor - 1), divisor)
        return self.symbols.choose(every(self.symbols.at_least(a, 0)), down, up)

    def _bitwise(self, op: str, a: Poly, b: Poly, t: Scalar) -> Poly:
        """Of the two, only `b` may be a constant, unless both are."""
        (low, high), (least, greatest) = self._span(a), self._span(b)
        if min(low, least) >= 0:
            top = (1 << max(high, greatest).bit_length()) - 1
            span = (0, min(high, greatest) if op == "&" else top)
        else:
            natural = [end for start, end in ((low, high), (least, greatest)) if start >= 0]
            span = (0, natural[0]) if op == "&" and natural else t.limits
        if (both := self._common_bits(a, b)) is None:
            return self.symbols.unknown(span, [a, b], (op, t))
        return self.symbols.within(both if op == "&" else a + b - both * (1 + (op == "^")), span)

    def _common_bits(self, a: Poly, b: Poly) -> Poly | None:
        """`a & b`, if that is affine."""
        for coarse, fine in ((a, b), (b, a)):
            low, high = self.symbols.span(fine)
            if low >= 0 and coarse.content % (1 << high.bit_length()) == 0:
                return Poly()
        if (mask := b.constant) is None:
            return None
        if a.constant is not None:
            return Poly.of(a.constant & mask)
        runs = list(re.finditer("1+", f"{max(mask, ~mask):b}"[::-1]))
        if len(runs) > 2:
            return None
        kept = Poly()
        for run in runs:
            unit, end = 1 << run.start(), 1 << run.end()
            kept += self.symbols.floor(a, unit) * unit - self.symbols.floor(a, end) * end
        return kept if mask >= 0 else a - kept


def _rest(low: int, high: int, divisor: int) -> Span:
    """Bounds on a remainder, which has the sign of the dividend."""
    return max(min(low, 0), 1 - divisor), min(max(high, 0), divisor - 1)
