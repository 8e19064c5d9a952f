"""Builtins that give a second result through a pointer, as calls on scalars.

s = sincos(x, &c);          c = cos(x);  s = sin(x);
f = fract(v, p);            f0 = fract(v.x, &t0);  f1 = fract(v.y, &t1);  *p = (float2)(t0, t1);
"""

from polycl.ir.build import assign, ref
from polycl.ir.nodes import AddressOf, Call, Declare, Deref, Expr, Swizzle, VectorLit
from polycl.ir.types import Pointer, Qualified, Space, Type, element_of, lanes_of, pointee_of
from polycl.polyhedral.normalise.emitter import Emitter
from polycl.polyhedral.normalise.form import temporary
from polycl.polyhedral.normalise.plain import plain

WITH_SECOND_RESULT = ("fract", "frexp", "lgamma_r", "modf", "remquo", "sincos")


def emit_call(call: Call, out: Emitter) -> Expr:
    """Emit `call`, whose arguments are pure, and return its first result."""
    *args, pointer = call.args
    args, t = [out.keep(arg) for arg in args], plain(pointee_of(pointer.type))
    if call.callee == "sincos":
        first, second = (Call(t, name, tuple(args), loc=call.loc) for name in ("sin", "cos"))
        out.emit(assign(Deref(t, pointer, loc=call.loc), second))
        return first
    pairs = [_in_lane(call, args, t, lane, out) for lane in range(lanes_of(t))]
    firsts, seconds = zip(*pairs, strict=True)
    out.emit(assign(Deref(t, pointer, loc=call.loc), _whole(t, seconds)))
    return _whole(call.type, firsts)


def _in_lane(call: Call, args: list[Expr], t: Type, lane: int, out: Emitter) -> tuple[Expr, Expr]:
    scalar, result = element_of(t), element_of(call.type)
    assert scalar and result
    second = temporary("second", scalar)
    out.emit(Declare(second))
    parts = [Swizzle(result, arg, (lane,)) if lanes_of(arg.type) > 1 else arg for arg in args]
    address = AddressOf(Pointer(Qualified(scalar, Space.PRIVATE)), ref(second))
    return out.keep(Call(result, call.callee, (*parts, address), loc=call.loc)), ref(second)


def _whole(t: Type, parts: tuple[Expr, ...]) -> Expr:
    return VectorLit(t, parts) if len(parts) > 1 else parts[0]
