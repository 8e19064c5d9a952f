"""How an integer expression changes from one iteration to the next, given C's wrapping."""

from dataclasses import dataclass, replace

from polycl.ir.build import as_extreme, binary, cast, holds, is_integer, type_of
from polycl.ir.nodes import Binary, Call, Cast, Conditional, Expr, IntLit, Ref, Unary
from polycl.ir.types import BOOL, INT, LONG, ULONG, Family
from polycl.polyhedral.analysis.uniformity import Uniformity

_LONGEST_UNSURE = 256
"""With longer steps, a narrow value could wrap all the way round within one vector."""


@dataclass(frozen=True)
class Stride:
    """A value grows by `step` from each iteration to the next.

    If that is not `sure`, the step is positive, and holds except where the value wraps or is
    clamped. A test at run time can rule both out: over n iterations, the value must have grown by
    exactly n - 1 steps.
    """

    step: int
    sure: bool = True
    clamped: bool = False


_UNIFORM = Stride(0)


def wraps(e: Expr) -> bool:
    """Whether the conversion or the arithmetic at the top of the integer `e` may wrap.

    Signed arithmetic does not overflow in a valid kernel, and 64 bits wrap only as addresses do.
    """
    t = type_of(e)
    fits = holds(t, type_of(e.operand)) if isinstance(e, Cast) else t.family is Family.SIGNED
    return not fits and t.bits < 64


def stride_of(e: Expr, uniformity: Uniformity) -> Stride | None:
    """None unless `e` is uniform, or an integer whose stride is a number."""
    if not uniformity.varies(e):
        return _UNIFORM
    return uniformity.remembered(_stride, e)


def _stride(e: Expr, uniformity: Uniformity) -> Stride | None:
    if not is_integer(e) or type_of(e) == BOOL:
        return None
    match e:
        case Ref() if e.var is uniformity.iteration:
            return Stride(1)
        case Cast(operand=inner) if is_integer(inner):
            found = stride_of(inner, uniformity)
            if type_of(e) == INT and inner == uniformity.counter:
                return found
        case Unary(op="-"):
            found = _scaled(stride_of(e.operand, uniformity), -1)
        case Binary(_, "*", IntLit(value=by), other) | Binary(_, "*", other, IntLit(value=by)):
            found = _scaled(stride_of(other, uniformity), by)
        case Binary(_, "<<", other, IntLit(value=by)) if 0 <= by < 16:
            found = _scaled(stride_of(other, uniformity), 1 << by)
            return _wrapped(found, e) if type_of(e).bits < 64 else found
        case Call(callee="mul24" | "mad24"):
            found = stride_of(_spelled_out(e), uniformity)
            return _wrapped(found, e) if uniformity.varies(*e.args[:2]) else found
        case Binary(_, "+" | "-", left, right):
            second = _scaled(stride_of(right, uniformity), -1 if e.op == "-" else 1)
            found = _sum(stride_of(left, uniformity), second)
        case Conditional(_, test, then, otherwise) if not uniformity.varies(test):
            found = stride_of(then, uniformity)
            return found if found == stride_of(otherwise, uniformity) else None
        case Conditional() if type_of(e) != ULONG and (extreme := as_extreme(e)):
            moving = [stride_of(s, uniformity) for s in extreme[1:] if uniformity.varies(s)]
            is_clamp = len(moving) == 1 and moving[0] and moving[0].step == 1
            return Stride(1, sure=False, clamped=True) if is_clamp else None
        case _:
            return None
    return _wrapped(found, e) if wraps(e) else found


def _spelled_out(e: Call) -> Expr:
    """The same, unless a factor wraps round at 24 bits, as on Intel's runtime."""
    product = binary("*", *e.args[:2])
    return binary("+", product, e.args[2]) if e.callee == "mad24" else product


def _wrapped(stride: Stride | None, e: Expr) -> Stride | None:
    if stride is None or stride.step == 0:
        return stride
    is_wide = type_of(e).bits >= INT.bits
    is_short = 0 < stride.step <= _LONGEST_UNSURE if is_wide else stride.step == 1
    return replace(stride, sure=False) if is_short and (is_wide or not stride.clamped) else None


def _scaled(stride: Stride | None, factor: int) -> Stride | None:
    if stride is None or not (stride.sure or 0 < stride.step * factor <= _LONGEST_UNSURE):
        return None
    return replace(stride, step=stride.step * factor)


def _sum(a: Stride | None, b: Stride | None) -> Stride | None:
    if a and b and a.sure and b.sure:
        return Stride(a.step + b.step)
    return a if b == Stride(0) else b if a == Stride(0) else None


def is_linear(e: Expr, uniformity: Uniformity) -> bool:
    """Whether `e` surely has one stride, though maybe one that is known only at run time."""
    if (stride := stride_of(e, uniformity)) or not is_integer(e):
        return bool(stride and stride.sure)
    match e:
        case Cast(operand=inner) if is_integer(inner) and not wraps(e):
            return is_linear(inner, uniformity)
        case Binary(_, "+" | "-" | "*", left, right) if not wraps(e):
            is_quadratic = e.op == "*" and uniformity.varies(left) and uniformity.varies(right)
            return not is_quadratic and is_linear(left, uniformity) and is_linear(right, uniformity)
        case Call(callee="mul24" | "mad24") if not uniformity.varies(*e.args[:2]):
            return is_linear(_spelled_out(e), uniformity)
    return False


def split_constant(e: Expr) -> tuple[Expr, int]:
    """The integer `e` as a base plus a constant, looking only through what cannot wrap."""
    match e:
        case Binary(_, "+" | "-", left, right) if not wraps(e):
            (a, x), (b, y) = split_constant(left), split_constant(right)
            return binary(e.op, a, b), x + y if e.op == "+" else x - y
        case Cast(operand=inner) if is_integer(inner):
            t, source = type_of(e), type_of(inner)
            if holds(t, source) or source.bits == t.bits == 64:
                base, offset = split_constant(inner)
                return cast(base, t), offset
        case IntLit():
            return IntLit(e.type, 0), LONG.wrap(e.value)
    return e, 0
