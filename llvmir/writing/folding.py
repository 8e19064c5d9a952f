"""The values of constant expressions."""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.build import COMPARISONS, LOGICAL, SHIFTS
from polycl.ir.constants import CONSTANTS, operate
from polycl.ir.types import Family, Type, lanes_of
from polycl.llvmir.writing.builder import Inexpressible, Value
from polycl.llvmir.writing.literals import real, real_text, rounded
from polycl.llvmir.writing.types import Types, family_of, plain

# One number for each lane. The only constant pointer or handle is the null one, (0,).
Lanes: TypeAlias = tuple[Any, ...]

_UNARY: dict[str, Callable[[Any], Any]] = {"+": operator.pos, "-": operator.neg, "~": operator.inv}
_BUILTINS = {
    f"__builtin_{name}{suffix}": value
    for name, value in (("inf", math.inf), ("huge_val", math.inf), ("nan", math.nan))
    for suffix in ("", "f")
}


class Folder:
    """Like clang, it sees through constant variables."""

    def __init__(self, types: Types) -> None:
        self._types = types
        self._variables: dict[ir.Var, Lanes | None] = {}
        self._done: dict[int, tuple[ir.Expr, Lanes | None]] = {}

    def declare(self, var: ir.Var, init: ir.Expr | None) -> None:
        kind = ty.qualifiers(var.type)
        is_fixed = (kind.const or kind.space is ty.Space.CONSTANT) and not kind.volatile
        self._variables[var] = self.fold(init) if init and is_fixed else None
        self._done.clear()

    def fold(self, e: ir.Expr) -> Lanes | None:
        if id(e) not in self._done:
            lanes = self._fold(e)
            self._done[id(e)] = e, lanes and converted(lanes, e.type)
        return self._done[id(e)][1]

    def integer(self, e: ir.Expr) -> int:
        if not (lanes := self.fold(e)):
            raise Inexpressible("an integer constant of this form")
        return int(lanes[0])

    def constant(self, lanes: Lanes, t: Type) -> Value:
        name, element = self._types.value(t), ty.element_of(plain(t))
        if element is None:
            return Value(name, self._types.null(name))
        is_real = element.family is Family.FLOAT
        texts = [real_text(float(n), element.bits) if is_real else str(n) for n in lanes]
        if lanes_of(t) == 1:
            return Value(name, texts[0])
        texts *= lanes_of(t) // len(texts)
        return Value(name, f"<{', '.join(f'{self._types.value(element)} {n}' for n in texts)}>")

    def _fold(self, e: ir.Expr) -> Lanes | None:
        match e:
            case ir.IntLit(value=value) | ir.Constant(value=int(value)):
                return (value,)
            case ir.FloatLit(t, spelling):
                return (real(spelling, 8 * self._types.layout(plain(t)).size),)
            case ir.Constant(name=name) if name in CONSTANTS:
                return (CONSTANTS[name],)
            case ir.Call(callee=name) if name in _BUILTINS:
                return (_BUILTINS[name],)
            case ir.Ref(var=var):
                return self._variables.get(var)
            case ir.SizeOf():
                return (self._size(e),)
            case ir.Cast(_, operand) if lanes_of(operand.type) == 1:
                return self.fold(operand)
            case ir.Cast(t, operand) if plain(t) == plain(operand.type):
                return self.fold(operand)
            case ir.Unary(t, op, operand) if lanes := self.fold(operand):
                return tuple(_UNARY[op](n) if op in _UNARY else _truth(not n, t) for n in lanes)
            case ir.Binary() if e.op != ",":
                return self._binary(e)
            case ir.Conditional() if lanes_of(e.condition.type) == 1:
                test = self.fold(e.condition)
                return test and self.fold(e.then if test[0] else e.otherwise)
            case ir.Swizzle(_, base, components) if lanes := self.fold(base):
                return tuple((*lanes, 0)[i] for i in components)
            case ir.VectorLit(_, parts) if all(map(self.fold, parts)):
                return tuple(n for part in parts for n in self.fold(part) or ())
        return None

    def _size(self, e: ir.SizeOf) -> int:
        t = e.subject.type if isinstance(e.subject, ir.Expr) else e.subject
        if e.op == "vec_step":
            return 4 if lanes_of(t) == 3 else lanes_of(t)
        if e.op == "sizeof":
            return self._types.layout(t).size
        if isinstance(e.subject, ir.Ref):
            return self._types.alignment(e.subject.var.type, e.subject.var.attributes)
        return self._types.alignment(t)

    def _binary(self, e: ir.Binary) -> Lanes | None:
        left = self.fold(e.left)
        if left and e.op in LOGICAL and len(left) == 1 and bool(left[0]) == (e.op == "||"):
            return (int(e.op == "||"),)
        if not left or not (right := self.fold(e.right)) or not family_of(e.left.type):
            return None
        if e.op in ("/", "%") and family_of(e.type) is not Family.FLOAT and not all(right):
            return None
        if e.op in SHIFTS:
            right *= len(left) // len(right)
        bits = (ty.element_of(e.type) or ty.INT).bits
        lanes = tuple(operate(e.op, a, b, bits) for a, b in zip(left, right, strict=True))
        return tuple(_truth(n, e.type) for n in lanes) if e.op in COMPARISONS + LOGICAL else lanes


def converted(lanes: Lanes, t: Type) -> Lanes | None:
    """`lanes` as type `t`; a scalar fills a vector."""
    element = ty.element_of(plain(t))
    if element is None:
        core = ty.bare(t)
        is_handle = isinstance(core, ty.Opaque) and core.name != "sampler_t"
        return lanes if lanes == (0,) and (is_handle or isinstance(core, ty.Pointer)) else None
    return tuple(_number(n, element) for n in lanes) * (lanes_of(t) // len(lanes))


def _number(n: float, t: ty.Scalar) -> float:
    if t.family is Family.FLOAT:
        return rounded(n, min(t.bits, 64))
    if t.family is Family.BOOL:
        return int(bool(n))
    if isinstance(n, float):
        return 0 if math.isnan(n) else int(max(t.limits[0], min(n, t.limits[1])))
    return t.wrap(n)


def _truth(holds: bool, t: Type) -> int:
    return -holds if lanes_of(t) > 1 else +holds
