"""C's binary operators on numbers. All constant folding goes through them."""

import math
import operator
from collections.abc import Callable
from typing import Any


def operate(op: str, a: Any, b: Any, bits: int = 64) -> Any:
    """`a op b` on two integers or two floats of `bits` bits, before it is wrapped or rounded.

    As in OpenCL C, a shift takes its count modulo `bits`. An integer divisor must not be 0.
    """
    return _OPERATORS[op](a, b % bits if op in ("<<", ">>") else b)


def _quotient(a: float, b: float) -> float:
    if isinstance(a, int):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    if b or math.isnan(a):
        return a / b if b else a
    return math.copysign(math.inf, a) * math.copysign(1, b) if a else math.nan


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
}
