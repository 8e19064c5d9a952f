"""Trigonometric functions and their inverses, on vectors."""

from fractions import Fraction
from math import comb, factorial

from polycl.ir.types import FLOAT, INT
from polycl.polyhedral.vectorise.maths.series import PI, fit, split
from polycl.polyhedral.vectorise.maths.values import Result, Value

# Each series is what is left of the function after its first term, over r³ or r², in powers of r².


def _sine_series(n: int) -> Fraction:
    return Fraction((-1) ** (n + 1), factorial(2 * n + 3))


def _cosine_series(n: int) -> Fraction:
    return Fraction((-1) ** (n + 1), factorial(2 * n + 2))


def _arctangent_series(n: int) -> Fraction:
    return Fraction((-1) ** (n + 1), 2 * n + 3)


def _arcsine_series(n: int) -> Fraction:
    return Fraction(comb(2 * n + 2, n + 1), 4 ** (n + 1) * (2 * n + 3))


def _quadrant(x: Value) -> tuple[Value, Value, Value, Value]:
    """n, sin(r) and cos(r), where |x| = n * π/2 + r; and the mask of the lanes that are in range.

    The parts of π/2 have enough bits for the arguments in range that come closest to its multiples.
    """
    precision = x.format.precision
    range_bits, parts = (14, 5) if x.type == FLOAT else (20, 4)
    size = abs(x).named("size")
    n = (size * (2 / PI) + 0.5).to(INT).named("quadrant")
    r = size.minus_multiple(n.to(x.type).named("k"), split(PI / 2, precision - range_bits, parts))
    square = (r * r).named("square")
    sine = r + r * square * square.polynomial(fit(_sine_series, 0, 0.62, precision + 1))
    cosine = 1 + square * square.polynomial(fit(_cosine_series, 0, 0.62, precision + 2))
    return n.to(x.bits.type), sine.named("sine"), cosine.named("cosine"), size <= 1 << range_bits


def _to_top(n: Value, bit: int) -> Value:
    return n << n.type.bits - 1 - bit


def sin(x: Value) -> Result:
    n, sine, cosine, is_right = _quadrant(x)
    return sine.where(_to_top(n, 0) < 0, cosine).flipped(_to_top(n, 1) ^ x.bits), is_right


def cos(x: Value) -> Result:
    n, sine, cosine, is_right = _quadrant(x)
    return cosine.where(_to_top(n, 0) < 0, sine).flipped(_to_top(n + 1, 1)), is_right


def tan(x: Value) -> Result:
    n, sine, cosine, is_right = _quadrant(x)
    is_odd = (_to_top(n, 0) < 0).named("is_odd")
    ratio = sine.where(is_odd, cosine) / cosine.where(is_odd, sine)
    return ratio.flipped(is_odd ^ x.bits), is_right


def _angle(rise: Value, run: Value) -> Value:
    """atan(rise / run), for sides that are not negative, and whose sum is finite.

    It is taken from the nearest of 0, π/4 and π/2, so that the series runs to tan(π/8) only.
    """
    is_steep = (rise * 0.4142 > run).named("is_steep")
    is_diagonal = (rise > run * 0.4142).named("is_diagonal")
    top = rise.where(is_diagonal, rise - run).where(is_steep, -run)
    bottom = run.where(is_diagonal, rise + run).where(is_steep, rise)
    r = (top / bottom).where(rise.equals(0), 0).named("reduced")
    square = (r * r).named("square")
    series = square.polynomial(fit(_arctangent_series, 0, 0.1717, r.format.precision - 1))
    return r.like(0).where(is_diagonal, PI / 4).where(is_steep, PI / 2) + (r + r * square * series)


def atan(x: Value) -> Result:
    return _angle(abs(x).named("size"), x.like(1)).flipped(x.bits), None


def atan2(y: Value, x: Value) -> Result:
    """The comparisons in `_angle` are too coarse for sides that are nearly denormal."""
    rise, run = abs(y).named("rise"), abs(x).named("run")
    angle, total = _angle(rise, run).named("angle"), (rise + run).named("total")
    is_right = total.is_finite & ((total > 2.0**-100) | total.equals(0))
    return angle.where(x.bits < 0, PI - angle).flipped(y.bits), is_right


def _arcsine(x: Value) -> tuple[Value, Value]:
    """Whether |x| exceeds 1/2; and then acos(|x|) / 2, or else asin(|x|)."""
    size = abs(x).named("size")
    is_far = (size > 0.5).named("is_far")
    square = (size * size).where(is_far, (1 - size) * 0.5).named("square")
    r = size.where(is_far, square.sqrt()).named("reduced")
    series = square.polynomial(fit(_arcsine_series, 0, 0.25, x.format.precision))
    return is_far, (r + r * square * series).named("angle")


def asin(x: Value) -> Result:
    is_far, angle = _arcsine(x)
    return angle.where(is_far, PI / 2 - angle * 2).flipped(x.bits), None


def acos(x: Value) -> Result:
    is_far, angle = _arcsine(x)
    near_ends = (angle * 2).where(x < 0, PI - angle * 2)
    return (PI / 2 - angle.flipped(x.bits)).where(is_far, near_ends), None
