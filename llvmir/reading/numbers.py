"""How OpenCL C holds LLVM's numbers, which have no sign and may have any width.

An `i1` is an `int` that is 0 or 1. A vector of them is a mask of 0 and -1, with lanes of any width.
An integer of an odd width is unsigned, with zeros above it. Any other has the sign that was handy.
"""

import numpy as np

from polycl.ir import types as ty
from polycl.ir.build import binary, call, cast, is_truth, literal, negative
from polycl.ir.dump import type_name
from polycl.ir.nodes import Cast, Constant, Expr, FloatLit, IntLit, Reinterpret, Unary, VectorLit
from polycl.ir.types import BOOL, Family, Scalar, Type, Vector, bare


def element(t: Type) -> Scalar:
    found = ty.element_of(t)
    assert found, t
    return found


def like(t: Type, lane: Scalar) -> Type:
    """`t` with another type of component."""
    t = bare(t)
    return Vector(lane, t.lanes) if isinstance(t, Vector) else lane


def width(t: Type) -> int:
    return 1 if element(t) is BOOL else element(t).bits


def is_odd(t: Type) -> bool:
    return isinstance(t, Scalar) and t.name not in ty.SCALARS


def is_signed(t: Type) -> bool:
    return element(t).family is not Family.UNSIGNED


def holder(t: Type, *, signed: bool = True) -> Type:
    """The type that holds LLVM's `t`, with this sign where there is a choice."""
    if not ty.is_integral(t):
        return t
    if (lane := element(t)) is BOOL:
        return like(t, ty.INT)
    if is_odd(t):
        return ty.UINT if lane.bits < 32 else ty.ULONG
    return like(t, ty.integer(lane.bits, signed=signed))


def converted(e: Expr, t: Type) -> Expr:
    """`e` as C would convert it to `t`, lane by lane."""
    source, goal = bare(e.type), bare(t)
    if not isinstance(goal, Vector) or not isinstance(source, Vector) or source == goal:
        return cast(e, t)
    if isinstance(e, Cast) and not isinstance(bare(e.operand.type), Vector):
        return Cast(goal, cast(e.operand, goal.element))
    if isinstance(e, VectorLit) and all(isinstance(part, IntLit) for part in e.parts):
        return VectorLit(goal, tuple(cast(part, goal.element) for part in e.parts))
    a, b = source.element, goal.element
    if a.is_integer and b.is_integer and a.bits == b.bits:
        return reinterpreted(e, goal)
    return call(f"convert_{type_name(goal)}", goal, e)


def reinterpreted(e: Expr, t: Type) -> Expr:
    """The bits of `e` as a `t`."""
    if isinstance(e, Reinterpret):
        e = e.operand
    if isinstance(t, Scalar) and isinstance(source := bare(e.type), Scalar):
        if t.is_integer and source.is_integer:
            return cast(e, t)
        if source.bits < 32 and source.is_integer:
            return Reinterpret(t, Cast(source, e))  # A narrow literal or sum would be an `int`.
    return e if bare(e.type) == t else Reinterpret(t, e)


def extended(e: Expr, t: Type, *, signed: bool) -> Expr:
    """`e`, which holds LLVM's integer `t`, as a C integer of that value, with or without sign."""
    if element(t) is BOOL:
        return e if signed == isinstance(t, Vector) else negative(e)
    if not is_odd(t):
        return converted(e, holder(t, signed=signed))
    spare = element(e.type).bits - width(t)
    if not signed:
        return e
    return binary(">>", cast(binary("<<", e, spare), holder(e.type)), spare)


def wrapped(e: Expr, t: Type) -> Expr:
    """The low bits of the integer `e`, as LLVM's `t` is held."""
    if element(t) is BOOL:
        return e if is_truth(e) else binary("!=", binary("&", e, 1), 0)
    if is_odd(t):
        return binary("&", cast(e, holder(t)), literal((1 << width(t)) - 1, holder(t)))
    return converted(e, holder(t, signed=is_signed(e.type)))


def number(value: int, t: Scalar, *, in_mask: bool = False) -> Expr:
    """The constant `Number` of LLVM's type `t`."""
    if t is BOOL:
        return literal(-bool(value) if in_mask else bool(value))
    if t.is_integer:
        return literal(value % (1 << t.bits), holder(t))
    x = np.array(value, f"u{t.bits // 8}").view(f"f{t.bits // 8}")[()]
    if np.isnan(x):
        return reinterpreted(literal(value, ty.integer(t.bits, signed=False)), t)
    if np.isinf(x):
        infinity = cast(Constant(ty.FLOAT, "INFINITY"), t)
        return Unary(t, "-", infinity) if x < 0 else infinity
    if t is ty.HALF:
        return Cast(t, FloatLit(ty.FLOAT, f"{np.float32(x)!s}f"))
    return FloatLit(t, f"{x!s}f" if t is ty.FLOAT else str(x))
