"""Conversions and operators, on values that are already computed."""

from collections.abc import Iterable

from polycl.ir import types as ty
from polycl.ir.build import SHIFTS
from polycl.ir.types import Family, Type, lanes_of
from polycl.llvmir.writing.builder import NOTHING, Builder, Inexpressible, Value
from polycl.llvmir.writing.directives import Arithmetic
from polycl.llvmir.writing.types import family_of, plain
from polycl.llvmir.writing.unit import WritingUnit

# For signed, unsigned and floating-point operands.
_INSTRUCTIONS = {
    "+": ("add", "add", "fadd"),
    "-": ("sub", "sub", "fsub"),
    "*": ("mul", "mul", "fmul"),
    "/": ("sdiv", "udiv", "fdiv"),
    "%": ("srem", "urem"),
    "&": ("and", "and"),
    "|": ("or", "or"),
    "^": ("xor", "xor"),
    "<<": ("shl", "shl"),
    ">>": ("ashr", "lshr"),
    "<": ("slt", "ult", "olt"),
    "<=": ("sle", "ule", "ole"),
    ">": ("sgt", "ugt", "ogt"),
    ">=": ("sge", "uge", "oge"),
    "==": ("eq", "eq", "oeq"),
    "!=": ("ne", "ne", "une"),
}


def _instruction(op: str, t: Type) -> str:
    family = family_of(t)
    return _INSTRUCTIONS[op][0 if family is Family.SIGNED else 2 if family is Family.FLOAT else 1]


class OperatorWriter:
    def __init__(self, unit: WritingUnit, arithmetic: Arithmetic) -> None:
        self.unit, self.types, self.folder = unit, unit.types, unit.folder
        self.arithmetic, self.out = arithmetic, Builder()
        self.offset_type = ty.integer(unit.abi.address_bits, signed=True)

    def number(self, n: float, t: Type) -> Value:
        return self.folder.constant((n,), t)

    def cast(self, op: str, value: Value, t: str) -> Value:
        return value if value.type == t else self.out.compute(t, f"{op} {value} to {t}")

    def convert(self, value: Value, source: Type, goal: Type) -> Value:
        source, goal, name = plain(source), plain(goal), self.types.value(goal)
        if goal == ty.VOID:
            return NOTHING
        if goal == ty.BOOL:
            return self.truth(value, source)
        if isinstance(goal, ty.Vector) and not isinstance(source, ty.Vector):
            return self._splat(self.convert(value, source, goal.element), goal)
        if value.type.startswith("ptr"):
            return self.cast("addrspacecast" if name.startswith("ptr") else "ptrtoint", value, name)
        if isinstance(goal, ty.Pointer):
            return self.cast("inttoptr", self.convert(value, source, self.offset_type), name)
        a, b = ty.element_of(source), ty.element_of(goal)
        if a is None or b is None:
            if value.type != name:
                raise Inexpressible("this conversion of a handle")
            return value
        return self.cast(_conversion(a, b), value, name)

    def reinterpret(self, value: Value, source: Type, goal: Type) -> Value:
        """A vector of three is taken as one of four."""
        core, name = plain(goal), self.types.value(goal)
        if not all(family_of(t) or isinstance(plain(t), ty.Pointer) for t in (source, goal)):
            raise Inexpressible("the bits of a handle or a struct")
        if value.type.startswith("ptr"):
            value = self.cast("ptrtoint", value, self.types.index)
        if isinstance(core, ty.Pointer):
            return self.cast("inttoptr", self.cast("bitcast", value, self.types.index), name)
        if lanes_of(source) == 3 and lanes_of(goal) != 3:
            value = self.shuffle(value, (0, 1, 2, None))
        if isinstance(core, ty.Vector) and core.lanes == 3 and lanes_of(source) != 3:
            wide = self.types.value(ty.Vector(core.element, 4))
            return self.shuffle(self.cast("bitcast", value, wide), range(3))
        return self.cast("bitcast", value, name)

    def truth(self, value: Value, t: Type) -> Value:
        return value if value.type == "i1" else self.compare("!=", value, self.number(0, t), t)

    def compare(self, op: str, left: Value, right: Value, t: Type) -> Value:
        if left.type.startswith("target"):
            raise Inexpressible("a comparison of handles")
        kind = f"fcmp {self.arithmetic.flags}" if family_of(t) is Family.FLOAT else "icmp "
        right = self.cast("addrspacecast", right, left.type)
        result = f"<{lanes_of(t)} x i1>" if lanes_of(t) > 1 else "i1"
        return self.out.compute(result, f"{kind}{_instruction(op, t)} {left}, {right.text}")

    def operate(self, op: str, left: Value, right: Value, t: Type) -> Value:
        """Only scalars that C has promoted may be taken not to overflow."""
        instruction, element = _instruction(op, t), ty.element_of(plain(t))
        assert element
        if op in SHIFTS and right.text.isdigit():
            right = self.number(int(right.text) % element.bits, t)
        elif op in SHIFTS:
            right = self.operate("&", right, self.number(element.bits - 1, t), t)
        flags = self.arithmetic.flags if element.family is Family.FLOAT else ""
        if op in "+-*" and plain(t) in (ty.INT, ty.LONG):
            flags = "nsw "
        return self.out.compute(left.type, f"{instruction} {flags}{left}, {right.text}")

    def negate(self, value: Value, t: Type) -> Value:
        if family_of(t) is Family.FLOAT:
            return self.out.compute(value.type, f"fneg {self.arithmetic.flags}{value}")
        return self.operate("-", self.number(0, t), value, t)

    def multiply_add(self, a: Value, b: Value, c: Value, t: Type) -> Value:
        lanes, bits = lanes_of(t), (ty.element_of(t) or ty.FLOAT).bits
        name = f"llvm.fmuladd.{f'v{lanes}' if lanes > 1 else ''}f{bits}"
        return self.intrinsic(name, a.type, a, b, c, flags=self.arithmetic.flags)

    def intrinsic(self, name: str, result: str, *args: Value, flags: str = "") -> Value:
        types = ", ".join(arg.type for arg in args)
        self.unit.declarations[f"declare {result} @{name}({types})"] = None
        call = f"call {flags}{result} @{name}({', '.join(map(str, args))})"
        if result != "void":
            return self.out.compute(result, call)
        self.out.do(call)
        return NOTHING

    def advance(self, pointer: Value, pointee: Type, count: Value) -> Value:
        element = self.types.memory(pointee)
        return self.out.compute(
            pointer.type, f"getelementptr inbounds {element}, {pointer}, {count}"
        )

    def extract(self, vector: Value, index: Value | int) -> Value:
        lane = index if isinstance(index, Value) else f"i32 {index}"
        return self.out.compute(_element(vector), f"extractelement {vector}, {lane}")

    def insert(self, vector: Value, value: Value, lane: int) -> Value:
        return self.out.compute(vector.type, f"insertelement {vector}, {value}, i32 {lane}")

    def shuffle(self, a: Value, lanes: Iterable[int | None], b: Value | None = None) -> Value:
        mask = [f"i32 {'poison' if lane is None else lane}" for lane in lanes]
        operands = f"{a}, {b or Value(a.type, 'poison')}, <{len(mask)} x i32> <{', '.join(mask)}>"
        return self.out.compute(f"<{len(mask)} x {_element(a)}>", f"shufflevector {operands}")

    def select_lanes(self, vector: Value, components: tuple[int, ...]) -> Value:
        if len(components) == 1:
            return self.extract(vector, components[0])
        return self.shuffle(vector, components, Value(vector.type, "zeroinitializer"))

    def _splat(self, value: Value, t: ty.Vector) -> Value:
        first = self.insert(Value(self.types.value(t), "poison"), value, 0)
        return self.shuffle(first, [0] * t.lanes)


def _element(vector: Value) -> str:
    return vector.type.partition(" x ")[2][:-1]


def _conversion(source: ty.Scalar, goal: ty.Scalar) -> str:
    is_signed = source.family is Family.SIGNED
    if source.is_integer and goal.is_integer:
        return "trunc" if goal.bits < source.bits else "sext" if is_signed else "zext"
    if source.is_integer:
        return "sitofp" if is_signed else "uitofp"
    if goal.is_integer:
        return "fptosi" if goal.family is Family.SIGNED else "fptoui"
    return "fptrunc" if goal.bits < source.bits else "fpext"
