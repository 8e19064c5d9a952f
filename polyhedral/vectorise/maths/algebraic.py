"""The functions that need no polynomial, on vectors."""

from polycl.ir.types import DOUBLE, FLOAT, INT
from polycl.polyhedral.vectorise.maths.values import Result, Value


def step(edge: Value, x: Value) -> Result:
    return x.like(1).where(x < edge, 0), None


def rsqrt(x: Value) -> Result:
    return 1 / x.sqrt(), None


def hypot_float(x: Value, y: Value) -> Result:
    a, b = x.to(DOUBLE).named("a"), y.to(DOUBLE).named("b")
    return (a * a + b * b).sqrt().to(FLOAT), x.is_finite & y.is_finite


def fmod(x: Value, y: Value) -> Result:
    """In double precision, a short quotient times either half of the divisor is exact.

    So are both subtractions. The rounded quotient may be out by one, which the last step mends.
    """
    size, period = abs(x).to(DOUBLE).named("size"), abs(y).to(DOUBLE).named("period")
    ratio, head = (size / period).named("ratio"), period.head()
    whole = ratio.to(INT).to(DOUBLE).named("whole")
    rest = (size - whole * head - whole * (period - head)).named("rest")
    mended = rest.where(rest < 0, rest + period).where(rest >= period, rest - period)
    return mended.to(x.type).flipped(x.bits), (ratio < 1 << 24) & (size + period).is_finite
