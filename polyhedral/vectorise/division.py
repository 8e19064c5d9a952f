"""Divides a vector of 32-bit integers by one number, which processors can do only lane by lane.

With m = (2³² - 1) / d, the high half of a * m is a / d or one less.
A compiler hoists m out of loops.
"""

from collections.abc import Callable

from polycl.ir.build import binary, cast, choose, literal, maximum, type_of
from polycl.ir.nodes import Expr
from polycl.ir.types import INT, UINT, ULONG
from polycl.polyhedral.vectorise.operations import convert, shape, splat


def divided(op: str, dividend: Expr, divisor: Expr, keep: Callable[[Expr, str], Expr]) -> Expr:
    """`dividend op divisor`, for `/` or `%`. `keep` names a value. A divisor of 0 counts as 1."""
    t, lanes = shape(dividend).element, shape(dividend).lanes
    a, given = keep(dividend, "dividend"), keep(divisor, "divisor")
    size = cast(given, UINT)
    if is_signed := type_of(given) == INT:
        sign = keep(convert(binary(">>", a, 31), UINT), "sign")
        a = keep(_signed_as(convert(a, UINT), sign), "magnitude")
        size = choose(binary("<", given, 0), binary("-", literal(0, UINT), size), size)
    size = keep(maximum(size, literal(1, UINT)), "size")
    inverse = cast(binary("/", literal(-1, UINT), size), ULONG)
    product = binary("*", convert(a, ULONG), splat(inverse, lanes))
    guess = keep(convert(binary(">>", product, 32), UINT), "guess")
    whole = splat(size, lanes)
    rest = keep(binary("-", a, binary("*", guess, whole)), "rest")
    is_short = convert(binary(">=", rest, whole), UINT)
    if op == "%":
        result = binary("-", rest, binary("&", is_short, whole))
    else:
        result = binary("-", guess, is_short)
    if is_signed:
        flip = splat(cast(binary(">>", given, 31), UINT), lanes)
        result = _signed_as(result, sign if op == "%" else keep(binary("^", sign, flip), "sign"))
    return convert(result, t)


def _signed_as(e: Expr, sign: Expr) -> Expr:
    """`e`, negated in the lanes where `sign` is all ones."""
    return binary("-", binary("^", e, sign), sign)
