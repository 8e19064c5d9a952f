"""Exponentials, logarithms, powers, hyperbolic functions and erf, on vectors.

Programs truncate such results as pow(10, 2) and log2(8) to integers. The specification would allow
an error there, but vendors make none, so neither do these.
"""

from fractions import Fraction
from math import factorial, inf, sqrt

from polycl.ir.types import DOUBLE, FLOAT, INT
from polycl.polyhedral.vectorise.maths.series import LN2, LN10, PI, fit, split
from polycl.polyhedral.vectorise.maths.values import Result, Value


def _exp_series(n: int) -> Fraction:
    """(exp(r) - 1 - r) / r²."""
    return Fraction(1, factorial(n + 2))


def _log_series(n: int) -> Fraction:
    """(log((1 + s) / (1 - s)) - 2s) / s³, in powers of s²."""
    return Fraction(2, 2 * n + 3)


def _in_two(constant: Fraction, like: Value) -> list[Fraction]:
    """The first part times any exponent of `like`'s type is exact."""
    return split(constant, like.format.precision - like.format.bias.bit_length() - 1, 2)


def _normal_range(x: Value) -> int:
    """Up to this magnitude of `x`, exp(x) is a normal number."""
    return int((x.format.bias - 1) * LN2)


def _nearest_power(exponent: Value) -> tuple[Value, Value]:
    """The integer k that is nearest to `exponent`, and 2 ** k. Both must be in the normal range."""
    bias, t = exponent.format.bias, exponent.type
    biased = (exponent + (bias + 0.5)).to(INT).named("biased")
    power = biased.to(exponent.bits.type) << exponent.format.precision - 1
    return (biased - bias).to(t).named("k"), power.as_type(t).named("scale")


def _exp_tail(r: Value, precision: int) -> Value:
    """exp(r) - 1 - r, for |r| up to log(2) / 2."""
    return r * r * r.polynomial(fit(_exp_series, -0.348, 0.348, precision - 2))


def _exp_parts(x: Value, precision: int) -> tuple[Value, Value]:
    """`growth` and `scale`, such that exp(x) = (1 + growth) * scale."""
    k, scale = _nearest_power(x * (1 / LN2))
    r = x.minus_multiple(k, _in_two(LN2, x))
    return (_exp_tail(r, precision) + r).named("growth"), scale


def _exp(x: Value, precision: int) -> Value:
    growth, scale = _exp_parts(x, precision)
    return (growth + 1) * scale


def _expm1(x: Value) -> Value:
    growth, scale = _exp_parts(x, x.format.precision + 1)
    return (growth * scale + (scale - 1)).named("excess")


def exp(x: Value) -> Result:
    vanishes = (x < -(x.format.bias + x.format.precision) * LN2).named("vanishes")
    return _exp(x, x.format.precision).where(vanishes, 0), (abs(x) <= _normal_range(x)) | vanishes


def exp2(x: Value) -> Result:
    k, scale = _nearest_power(x)
    r = ((x - k) * LN2).named("reduced")
    vanishes = (x < -(x.format.bias + x.format.precision)).named("vanishes")
    result = (_exp_tail(r, x.format.precision) + r + 1) * scale
    return result.where(vanishes, 0), (abs(x) <= x.format.bias - 2) | vanishes


def expm1(x: Value) -> Result:
    floor = -(x.format.precision + 2) * LN2
    result = _expm1(x.where(x < floor, floor).named("clamped"))
    return result.where(x.equals(0), x), x <= _normal_range(x)


def sinh(x: Value) -> Result:
    excess = _expm1(size := abs(x).named("size"))
    return ((excess + excess / (excess + 1)) * 0.5).flipped(x.bits), size <= _normal_range(x)


def cosh(x: Value) -> Result:
    rising = _exp(size := abs(x).named("size"), x.format.precision).named("rising")
    return (rising + 1 / rising) * 0.5, size <= _normal_range(x)


def tanh(x: Value) -> Result:
    """Beyond 20, it rounds to 1."""
    size = abs(x).named("size")
    excess = _expm1((size.where(size > 20, 20) * 2).named("twice"))
    return (excess / (excess + 2)).flipped(x.bits), size <= inf


def _decomposed(x: Value) -> tuple[Value, Value]:
    """e and f, such that the positive, normal `x` is (1 + f) * 2 ** e, with 1 + f near 1."""
    fraction_bits, start = x.format.precision - 1, x.format.bits_of(sqrt(0.5))
    offset = (x.bits - start).named("offset")
    f = ((offset & (1 << fraction_bits) - 1) + start).as_type(x.type) - 1
    return (offset >> fraction_bits).to(INT).to(x.type).named("exponent"), f.named("fraction")


def _log_tail(s: Value, precision: int) -> Value:
    """(log(1 + f) - 2s) / s, where s = f / (2 + f)."""
    square = (s * s).named("square")
    return square * square.polynomial(fit(_log_series, 0, 0.0295, precision - 4))


def _log_parts(x: Value, precision: int) -> tuple[Value, Value]:
    """e and `rest`, such that log(x) = e * log(2) + rest. It uses that 2s = f - s * f."""
    e, f = _decomposed(x)
    s = (f / (f + 2)).named("ratio")
    return e, (f - s * (f - _log_tail(s, precision))).named("rest")


def _scaled_log(x: Value, unit: Fraction) -> Value:
    """log(x) / unit."""
    e, rest = _log_parts(x, x.format.precision + 1)
    high, low = _in_two(LN2 / unit, x)
    rest = rest if unit == 1 else rest * (1 / unit)
    return e * high + (rest + e * low if low else rest)


def _logarithm(x: Value, unit: Fraction) -> Result:
    """Idle lanes often hold 0 or less, so those are not left to the slow path."""
    result = _scaled_log(x, unit).where(x < 0, x.not_a_number).where(x.equals(0), -inf)
    return result, _is_normal(x) | (x <= 0)


def _is_normal(x: Value) -> Value:
    """Whether `x` is a positive, normal number."""
    return (x.bits >= 1 << x.format.precision - 1) & (x.bits < x.format.bits_of(inf))


def log(x: Value) -> Result:
    return _logarithm(x, Fraction(1))


def log2(x: Value) -> Result:
    return _logarithm(x, LN2)


def log10(x: Value) -> Result:
    return _logarithm(x, LN10)


def log1p(x: Value) -> Result:
    """The quotient makes up for the rounding of 1 + x."""
    total = (x + 1).named("total")
    result = _scaled_log(total, Fraction(1)) + (x - (total - 1)) / total
    return result.where(x.equals(0), x), _is_normal(total)


# Floats are raised to a power in double precision, where a few spare bits are all that it takes.


def _float_exp(x: Value) -> Value:
    """exp of a double, as a float."""
    x = x.named("logarithm")
    return _exp(x.where(x < -110, -110).where(x > 90, 90).named("clamped"), 29).to(FLOAT)


def _float_log(size: Value) -> Value:
    """log of a positive float, as a double."""
    e, rest = _log_parts(size.to(DOUBLE).named("wide"), 35)
    return e * LN2 + rest


def exp10_float(x: Value) -> Result:
    return _float_exp(x.to(DOUBLE) * LN10), x.is_finite


def cbrt_float(x: Value) -> Result:
    root = _float_exp(_float_log(abs(x)) * Fraction(1, 3)).flipped(x.bits)
    return root.where(x.equals(0), x), x.is_finite


def _erf_series(n: int) -> Fraction:
    """erf(x) * √π / 2x, in powers of x²."""
    return Fraction((-1) ** n, factorial(n) * (2 * n + 1))


def erf_float(x: Value) -> Result:
    """Beyond 4, it rounds to 1."""
    size = abs(x).where(abs(x) > 4, 4).to(DOUBLE).named("size")
    series = (size * size).named("square").polynomial(fit(_erf_series, 0, 16, 29))
    return (series * (size * (2 / sqrt(PI)))).to(FLOAT).flipped(x.bits), None


def _double_power(size: Value, y: Value) -> tuple[Value, Value]:
    """The logarithm, and its product with `y`, are each kept as a head and a small correction."""
    e, f = _decomposed(size)
    divisor = (f + 2).named("divisor")
    s = (f / divisor).named("ratio")
    s_head, divisor_head = s.head(), divisor.head()
    s_rest = (f - s_head * divisor_head - s_head * ((2 - divisor_head) + f)) / divisor
    high, low = _in_two(LN2, size)
    tail = (s * _log_tail(s, 61)).named("tail")
    head = (e * high + s_head * 2 + tail).head()
    rest = ((e * high - head) + s_head * 2 + tail) + (s_rest * 2 + e * low)
    y_head = y.head()
    product, correction = (y_head * head).named("product"), (y - y_head) * head + y * rest
    k, scale = _nearest_power(product * (1 / LN2))
    r_head, r_rest = (product - k * high).named("reduced"), (correction - k * low).named("small")
    result = (r_head + (_exp_tail((r_head + r_rest).named("whole"), 56) + r_rest) + 1) * scale
    # The error of `tail` grows with its share of the product.
    return result, (abs(product) < _normal_range(y)) & (abs(y * tail) < 1) & _is_normal(size)


def _power(size: Value, y: Value) -> tuple[Value, Value]:
    """`size`, which is not negative, to the power `y`."""
    if size.type == FLOAT:
        result = _float_exp(_float_log(size) * y.to(DOUBLE))
        is_right = (size > 0) & size.is_finite & y.is_finite
    else:
        result, is_right = _double_power(size, y)
    vanishes = (size.equals(0) & (y > 0)).named("vanishes")
    return result.where(vanishes, 0), is_right | vanishes


def powr(x: Value, y: Value) -> Result:
    result, is_right = _power(abs(x).named("size"), y)
    return result, is_right & (x >= 0)


def pow_(x: Value, y: Value) -> Result:
    """A negative base needs a whole exponent, whose parity gives the sign."""
    result, is_right = _power(abs(x).named("size"), y)
    whole = y.where(~(abs(y) < 1 << 24), 0).to(INT).named("whole")
    is_odd = whole.to(x.bits.type) << x.type.bits - 1
    return result.flipped(x.bits & is_odd), is_right & ((x.bits >= 0) | whole.to(x.type).equals(y))


def pown(x: Value, n: Value) -> Result:
    result, is_right = pow_(x, y := n.to(x.type).named("count"))
    assert is_right
    return result, is_right & (abs(y) < 1 << 24)
