"""The typing rule of each kind of expression, looking no deeper than its operands' types."""

from collections.abc import Callable
from typing import Any

from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.build import COMPARISONS, mask_type
from polycl.ir.layout import field_path
from polycl.ir.types import Family, Type, bare, is_integral

_ARITHMETIC = ("+", "-", "*", "/")
_INTEGER_ONLY = ("%", "&", "|", "^", "<<", ">>")


def same(a: Type, b: Type) -> bool:
    """Whether a value of one type is a value of the other with no `Cast`."""
    if a is b:
        return True
    match _canonical(a), _canonical(b):
        case ty.Pointer(x), ty.Pointer(y):
            return same(x, y) and _space(x) is _space(y)
        case ty.Array(x, m), ty.Array(y, n):
            return same(x, y) and (m == n or None in (m, n))
        case x, y:
            return x == y


def fault(expr: ir.Expr) -> str | None:
    """What is wrong with the types at the top of `expr`, if anything."""
    rule = _RULES.get(expr.__class__)
    return rule(expr) if rule else None


def _canonical(t: Type) -> Type:
    t = bare(t)
    return t.underlying if isinstance(t, ty.Enumeration) else t


def _space(t: Type) -> ty.Space:
    return ty.qualifiers(t).space or ty.Space.PRIVATE


def _is_pointer(t: Type) -> bool:
    return isinstance(bare(t), ty.Pointer)


def _is_lvalue(expr: ir.Expr) -> bool:
    if isinstance(expr, ir.Member | ir.Swizzle):
        return _is_lvalue(expr.base)
    return isinstance(expr, ir.Ref | ir.Deref | ir.Index | ir.CompoundLit | ir.StringLit)


def _unless(holds: object, message: str) -> str | None:
    return None if holds else message


def _truth(result: Type, operand: Type) -> str | None:
    """A test gives an int, or for a vector, signed lanes of the same number and width."""
    vector = bare(operand)
    if isinstance(vector, ty.Vector):
        return _unless(same(result, mask_type(vector)), "the result must be a mask")
    return _unless(same(result, ty.INT), "the result must be an int")


def _integer(e: ir.IntLit) -> str | None:
    scalar = ty.element_of(e.type)
    if scalar is None or not scalar.is_integer:
        return "an integer literal needs an integer type"
    least, greatest = scalar.limits
    return _unless(least <= e.value <= greatest or e.spelling, f"{e.value} is out of range")


def _float(e: ir.FloatLit) -> str | None:
    scalar = ty.scalar_of(e.type)
    return _unless(scalar and scalar.family is Family.FLOAT, "it needs a floating-point type")


def _unary(e: ir.Unary) -> str | None:
    if e.op == "!":
        return _truth(e.type, e.operand.type)
    if e.op not in ("+", "-", "~"):
        return f"unknown operator '{e.op}'"
    return _unless(same(e.type, e.operand.type), "the result must have the operand's type")


def _binary(e: ir.Binary) -> str | None:
    left, right = e.left.type, e.right.type
    if e.op == ",":
        return _unless(same(e.type, right), "the result must have the right operand's type")
    if e.op in ("&&", "||"):
        return _truth(e.type, left)
    if e.op in COMPARISONS:
        alike = same(left, right) or (_is_pointer(left) and _is_pointer(right))
        return _truth(e.type, left) if alike else "the operands must have one type"
    if e.op not in (*_ARITHMETIC, *_INTEGER_ONLY):
        return f"unknown operator '{e.op}'"
    if _is_pointer(left) or _is_pointer(right):
        return _pointer_arithmetic(e)
    if e.op in _INTEGER_ONLY and not (is_integral(left) and is_integral(right)):
        return f"'{e.op}' needs integers"
    alike = same(e.type, left) and (e.op in ("<<", ">>") or same(left, right))
    return _unless(alike and ty.element_of(left), "the operands must have the result's type")


def _pointer_arithmetic(e: ir.Binary) -> str | None:
    pointer, other = e.left.type, e.right.type
    if e.op == "-" and _is_pointer(pointer) and _is_pointer(other):
        return _unless(is_integral(e.type), "a difference of pointers is an integer")
    if e.op == "+" and _is_pointer(other):
        pointer, other = other, pointer
    is_valid = e.op in ("+", "-") and is_integral(other) and same(e.type, pointer)
    return _unless(is_valid, "only an integer can be added to a pointer, giving the pointer's type")


def _conditional(e: ir.Conditional) -> str | None:
    if bare(e.type) == ty.VOID:
        return None
    if ty.lanes_of(e.condition.type) not in (1, ty.lanes_of(e.type)):
        return "the condition must have as many lanes as the result"
    alike = same(e.type, e.then.type) and same(e.type, e.otherwise.type)
    return _unless(alike, "the branches must have the result's type")


def _cast(e: ir.Cast) -> str | None:
    source, target = bare(e.operand.type), bare(e.type)
    if isinstance(source, ty.Vector) and isinstance(target, ty.Vector):
        width = source.lanes * source.element.bits == target.lanes * target.element.bits
        return _unless(width, "a vector changes type by convert_ or as_, not by a cast")
    return _unless(not isinstance(target, ty.Array), "nothing converts to an array")


def _assign(e: ir.Assign) -> str | None:
    if not _is_lvalue(e.target):
        return "the target must be an lvalue"
    if e.op is None:
        return _unless(same(e.target.type, e.value.type), "the value must have the target's type")
    if e.op not in (*_ARITHMETIC, *_INTEGER_ONLY) or e.computed_in is None:
        return "a compound assignment needs an operator and the type that it computes in"
    is_free = e.op in ("<<", ">>") or _is_pointer(e.target.type)
    return _unless(is_free or same(e.computed_in, e.value.type), "the value must be converted")


def _deref(e: ir.Deref) -> str | None:
    is_valid = _is_pointer(e.pointer.type) and same(e.type, ty.pointee_of(e.pointer.type))
    return _unless(is_valid, "the operand must point to the result's type")


def _address(e: ir.AddressOf) -> str | None:
    is_valid = _is_pointer(e.type) and same(ty.pointee_of(e.type), e.operand.type)
    return _unless(is_valid and _is_lvalue(e.operand), "the result must point to an lvalue")


def _index(e: ir.Index) -> str | None:
    if not isinstance(bare(e.base.type), ty.Pointer | ty.Vector):
        return "the base must be a pointer or a vector; an array has to decay"
    if not is_integral(e.index.type) or ty.lanes_of(e.index.type) > 1:
        return "the index must be an integer"
    return _unless(same(e.type, ty.pointee_of(e.base.type)), "the result must be an element")


def _member(e: ir.Member) -> str | None:
    path = field_path(e.base.type, e.name)
    is_valid = path and same(ty.member_type(*path[-1]), e.type)
    return _unless(is_valid, f"there is no such member '{e.name}'")


def _swizzle(e: ir.Swizzle) -> str | None:
    vector, count = bare(e.base.type), len(e.components)
    if not isinstance(vector, ty.Vector):
        return "the base must be a vector"
    if not all(0 <= lane < vector.lanes + vector.lanes % 2 for lane in e.components):
        return "a component is out of range"
    expected = vector.element if count == 1 else ty.Vector(vector.element, count)
    return _unless(same(e.type, expected), "the result must have one lane for each component")


def _vector(e: ir.VectorLit) -> str | None:
    element = ty.element_of(e.type)
    if any(ty.element_of(part.type) != element for part in e.parts):
        return "the parts must have the vector's element type"
    total = sum(ty.lanes_of(part.type) for part in e.parts)
    return _unless(total == ty.lanes_of(e.type), "the parts must add up to the vector's lanes")


_RULES: dict[type[ir.Expr], Callable[[Any], str | None]] = {
    ir.IntLit: _integer,
    ir.FloatLit: _float,
    ir.Ref: lambda e: _unless(same(e.type, e.var.type), f"'{e.var.name}' has another type"),
    ir.Unary: _unary,
    ir.Binary: _binary,
    ir.Conditional: _conditional,
    ir.Cast: _cast,
    ir.Assign: _assign,
    ir.Increment: lambda e: _unless(_is_lvalue(e.target), "the target must be an lvalue"),
    ir.AddressOf: _address,
    ir.Deref: _deref,
    ir.Index: _index,
    ir.Member: _member,
    ir.Swizzle: _swizzle,
    ir.VectorLit: _vector,
}
