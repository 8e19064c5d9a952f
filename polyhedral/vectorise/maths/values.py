"""Vector expressions with Python's operators, for writing formulas as IR."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import inf, nan
from typing import TypeAlias

from polycl.ir.build import binary, call, declare, literal, ref
from polycl.ir.nodes import Conditional, Expr, Reinterpret, Stmt, Unary
from polycl.ir.reals import real
from polycl.ir.types import DOUBLE, FLOAT, Scalar, Vector, integer
from polycl.polyhedral.normalise.form import temporary
from polycl.polyhedral.vectorise.operations import convert, resize, shape, splat

Number: TypeAlias = int | float | Fraction


@dataclass(frozen=True)
class Format:
    """A floating-point type's bits of significand, with the hidden one, and its exponent's bias."""

    precision: int
    bias: int
    code: str

    def bits_of(self, value: Number) -> int:
        """Of the nearest number to `value`, as a signed integer."""
        return int.from_bytes(struct.pack(f">{self.code}", value), signed=True)


FORMATS = {FLOAT: Format(24, 127, "f"), DOUBLE: Format(53, 1023, "d")}


def _operator(op: str, *, reflected: bool = False) -> Callable[[Value, Value | Number], Value]:
    def apply(self: Value, other: Value | Number) -> Value:
        operands = (self.expr, self.like(other).expr)
        return self.with_expr(binary(op, *(reversed(operands) if reflected else operands)))

    return apply


@dataclass(frozen=True)
class Value:
    """A vector. A comparison gives a mask. `named` declares a variable at the end of `out`.

    Formulas must be accurate whether or not the compiler fuses their products and sums.
    """

    expr: Expr
    out: list[Stmt]

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __and__, __or__, __xor__ = _operator("&"), _operator("|"), _operator("^")
    __lshift__, __rshift__ = _operator("<<"), _operator(">>")
    __lt__, __le__ = _operator("<"), _operator("<=")
    __gt__, __ge__ = _operator(">"), _operator(">=")
    equals = _operator("==")

    def __neg__(self) -> Value:
        return self.with_expr(Unary(self.expr.type, "-", self.expr))

    def __invert__(self) -> Value:
        return self.with_expr(Unary(self.expr.type, "~", self.expr))

    def __abs__(self) -> Value:
        return (self.bits & self.bits.type.limits[1]).as_type(self.type)

    @property
    def type(self) -> Scalar:
        return shape(self.expr).element

    @property
    def format(self) -> Format:
        return FORMATS[self.type]

    @property
    def bits(self) -> Value:
        return self.as_type(integer(self.type.bits, signed=True))

    @property
    def is_finite(self) -> Value:
        return abs(self).bits < self.format.bits_of(inf)

    @property
    def not_a_number(self) -> Value:
        return self.like(nan)

    def with_expr(self, expr: Expr) -> Value:
        return Value(expr, self.out)

    def like(self, value: Value | Number) -> Value:
        """`value` as a vector of this one's type."""
        if isinstance(value, Value):
            return value
        t = self.type
        constant = literal(int(value), t) if t.is_integer else real(value, t)
        return self.with_expr(splat(constant, shape(self.expr).lanes))

    def named(self, name: str) -> Value:
        var = temporary(name, self.expr.type)
        self.out.append(declare(var, self.expr))
        return self.with_expr(ref(var))

    def to(self, t: Scalar) -> Value:
        return self.with_expr(convert(self.expr, t))

    def as_type(self, t: Scalar) -> Value:
        match self.expr:
            case Reinterpret(operand=inner) if shape(inner).element == t:
                return self.with_expr(inner)
        return self.with_expr(Reinterpret(Vector(t, shape(self.expr).lanes), self.expr))

    def where(self, mask: Value, other: Value | Number) -> Value:
        """`other` in the lanes of `mask`, and this value in the rest."""
        choice = resize(mask.expr, self.type.bits)
        return self.with_expr(Conditional(self.expr.type, choice, self.like(other).expr, self.expr))

    def flipped(self, sign: Value) -> Value:
        """Negated in the lanes where the top bit of the integer `sign` is set."""
        return (self.bits ^ (sign & sign.type.limits[0])).as_type(self.type)

    def head(self) -> Value:
        """The upper half of a double's significand. Its product with 27 more bits is exact."""
        return (self.bits & -(1 << 27)).as_type(DOUBLE).named("head")

    def sqrt(self) -> Value:
        return self.with_expr(call("sqrt", self.expr.type, self.expr))

    def polynomial(self, coefficients: Sequence[Number]) -> Value:
        """By Horner's rule. The constant term comes first."""
        total = self.like(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            total = total * self + coefficient
        return total.named("series")

    def minus_multiple(self, count: Value, parts: Sequence[Number]) -> Value:
        """This value less `count` times a constant, which is the sum of `parts`."""
        rest = self
        for part in parts:
            rest = rest - count * part
        return rest.named("reduced")


Result: TypeAlias = tuple[Value, Value | None]
"""A function's value, and the mask of the lanes in which it is right, unless that is all."""
