"""Bounds on floating-point values, for the subscripts and conditions that are made from them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from polycl.ir.build import is_integer
from polycl.ir.constants import operate
from polycl.ir.nodes import Binary, Call, Cast, Conditional, Expr, FloatLit, Unary
from polycl.ir.types import HALF, element_of


@dataclass(frozen=True)
class Interval:
    """A value may be NaN only if both ends are infinite."""

    low: float = -math.inf
    high: float = math.inf

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.high - self.low)

    def hull(self, other: "Interval") -> "Interval":
        return Interval(min(self.low, other.low), max(self.high, other.high))


def interval(e: Expr, leaf: Callable[[Expr], Interval]) -> Interval:
    """`leaf` knows about integers, variables and loads."""
    if is_integer(e) or element_of(e.type) == HALF:
        return leaf(e) if is_integer(e) else Interval()
    match e:
        case FloatLit():
            return _rounded(_literal(e.spelling))
        case Cast():
            inner = interval(e.operand, leaf)
            return _rounded(inner.low, inner.high)
        case Unary(op="-"):
            inner = interval(e.operand, leaf)
            return Interval(-inner.high, -inner.low)
        case Binary():
            return _combined(e.op, interval(e.left, leaf), interval(e.right, leaf))
        case Conditional():
            return interval(e.then, leaf).hull(interval(e.otherwise, leaf))
        case Call():
            return _called(e.callee, [interval(arg, leaf) for arg in e.args])
    return leaf(e)


def _literal(spelling: str) -> float:
    digits = spelling.lower().rstrip("fhl")
    return float.fromhex(digits) if digits.startswith("0x") else float(digits)


def _rounded(*values: float) -> Interval:
    """Room for the errors of single precision. Small multiples of 1/1024 have none."""
    if not all(abs(value) < 1e30 for value in values):
        return Interval()
    errors = [0 if (v * 1024).is_integer() and abs(v) < 1 << 14 else abs(v) * 1e-6 for v in values]
    pairs = list(zip(values, errors, strict=True))
    return Interval(min(v - error for v, error in pairs), max(v + error for v, error in pairs))


def _combined(op: str, a: Interval, b: Interval) -> Interval:
    if op not in ("+", "-", "*", "/") or (op == "/" and b.low <= 0 <= b.high):
        return Interval()
    return _rounded(*(operate(op, x, y) for x in (a.low, a.high) for y in (b.low, b.high)))


def _called(name: str, args: list[Interval]) -> Interval:
    match name, args:
        case "fmin" | "min", [a, b]:
            return Interval(min(a.low, b.low), min(a.high, b.high))
        case "fmax" | "max", [a, b]:
            return Interval(max(a.low, b.low), max(a.high, b.high))
        case "clamp", [x, low, high]:
            return _called("fmin", [_called("fmax", [x, low]), high])
        case "mad" | "fma", [a, b, c]:
            return _combined("+", _combined("*", a, b), c)
        case "floor", [x] if x.is_finite:
            return Interval(float(math.floor(x.low)), float(math.floor(x.high)))
        case "ceil" | "rint" | "round" | "trunc", [x] if x.is_finite:
            return Interval(float(math.floor(x.low)), float(math.ceil(x.high)))
        case "fabs", [x] if x.is_finite:
            return Interval(max(x.low, -x.high, 0.0), max(-x.low, x.high))
        case "sqrt", [x] if x.low >= 0:
            return _rounded(math.sqrt(x.low), math.sqrt(x.high))
        case "sin" | "cos", [x] if x.is_finite:
            return Interval(-1.0, 1.0)
    return Interval()
