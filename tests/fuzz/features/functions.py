"""OpenCL C's floating-point builtins, with the accuracy that the specification asks of them."""

from dataclasses import dataclass

_ANY, _POSITIVE, _NOT_NEGATIVE, _SMALL = (-2, 2), (0.25, 4.25), (0, 4), (-0.75, 0.75)
_NOT_ZERO = (-0.53125, 0.46875)


@dataclass(frozen=True)
class Function:
    """`ulps` is None where the specification gives no bound for all arguments.

    The letters of `arguments` are `x` for a number, `v` for a vector, `i` for a small integer, `u`
    for a number from 0 to 1, `l` and `h` for a low and a high bound, and `p` and `q` for pointers
    to a number and to an `int`. Within `domain`, results are finite and of modest size.
    """

    name: str
    arguments: str
    ulps: float | None
    domain: tuple[float, float]


def _family(*rows):
    return [Function(name, *rest) for names, *rest in rows for name in names.split()]


def _reduced(names):
    return " ".join(f"{prefix}_{name}" for prefix in ("native", "half") for name in names.split())


_COMMON = _family(
    ("sin cos", "x", 4, _ANY),
    ("tan", "x", 5, _SMALL),
    ("exp", "x", 3, _ANY),
    ("log", "x", 3, _POSITIVE),
    ("sqrt", "x", 3, _NOT_NEGATIVE),
    ("pow", "xx", 16, _POSITIVE),
)
_TRIGONOMETRIC = _family(
    ("sinpi cospi sinh cosh asinh", "x", 4, _ANY),
    ("sincos", "xp", 4, _ANY),
    ("asin acos", "x", 4, _SMALL),
    ("asinpi acospi atanh atan atanpi tanh", "x", 5, _SMALL),
    ("tanpi", "x", 6, (-0.25, 0.25)),
    ("acosh", "x", 4, (1.25, 3.25)),
    ("atan2 atan2pi", "xx", 6, _NOT_ZERO),
)
_EXPONENTIAL = _family(
    ("exp2 exp10 expm1", "x", 3, _ANY),
    ("log2 log10", "x", 3, _POSITIVE),
    ("log1p rsqrt cbrt", "x", 2, _POSITIVE),
    ("erf erfc tgamma", "x", 16, _POSITIVE),
    ("lgamma", "x", None, _POSITIVE),
    ("hypot", "xx", 4, _ANY),
)
_POWERS = _family(
    ("pow powr", "xx", 16, _POSITIVE),
    ("pown rootn", "xi", 16, _POSITIVE),
    ("ldexp", "xi", 0, _ANY),
)
REMAINDERS = _family(("fmod remainder", "xx", 0, _POSITIVE), ("remquo", "xxq", 0, _POSITIVE))
_ROUNDING = _family(
    ("ceil floor trunc round rint fabs", "x", 0, _ANY),
    ("fract modf", "xp", 0, _ANY),
    ("frexp", "xq", 0, _POSITIVE),
    ("logb", "x", 0, _POSITIVE),
    ("copysign nextafter", "xx", 0, _NOT_ZERO),
    ("fma", "xxx", 0, _ANY),
)
CHOICES = _family(
    ("fmin fmax fdim minmag maxmag step", "xx", 0, _ANY),
    ("min max", "xx", None, _ANY),
    ("sign", "x", 0, _ANY),
    ("clamp", "xlh", 0, _ANY),
    ("mix", "xxu", None, _ANY),
    ("mad", "xxx", None, _ANY),
    ("smoothstep", "lhx", None, _ANY),
    ("degrees radians", "x", 2, _ANY),
)
_GEOMETRIC = _family(
    ("length", "v", 4.75, _NOT_NEGATIVE),
    ("distance", "vv", 10.5, _ANY),
    ("normalize", "v", 6, _NOT_ZERO),
    ("dot cross", "vv", None, _ANY),
)
_REDUCED = _family(
    (_reduced("sin cos tan exp exp2 exp10"), "x", None, _SMALL),
    (_reduced("log log2 log10 recip rsqrt"), "x", None, _POSITIVE),
    (_reduced("sqrt") + " fast_length", "x", None, _NOT_NEGATIVE),
    (_reduced("divide powr"), "xx", None, _POSITIVE),
    ("fast_length", "v", None, _NOT_NEGATIVE),
    ("fast_distance", "vv", None, _ANY),
    ("fast_normalize", "v", None, _NOT_ZERO),
)

_BOTH = [_TRIGONOMETRIC, _EXPONENTIAL, _POWERS, REMAINDERS, _ROUNDING, CHOICES]
_BOTH += [_COMMON] * 3 + [_GEOMETRIC] * 2
FAMILIES = {"float": [*_BOTH, _REDUCED], "double": _BOTH}
"""A family is listed as often as it should be drawn."""
