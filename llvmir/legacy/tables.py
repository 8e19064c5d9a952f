"""A module's types and constants, each with its number."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from polycl.ir import types as ty
from polycl.ir.types import Space, Type
from polycl.llvmir.legacy.bitstream import Block, Record
from polycl.llvmir.reading import llvm
from polycl.llvmir.reading.llvm import Inexpressible, Instruction, Value
from polycl.llvmir.reading.numbers import width

_CONVERSIONS = ("trunc", "zext", "sext", "fptoui", "fptosi", "uitofp", "sitofp", "fptrunc", "fpext")
CASTS = {name: code for code, name in enumerate((*_CONVERSIONS, "ptrtoint", "inttoptr", "bitcast"))}
_TYPES, _CONSTANTS = 17, 11
_COUNT, _VOID, _OPAQUE, _INTEGER, _POINTER, _ARRAY, _VECTOR, _METADATA = 1, 2, 6, 7, 8, 11, 12, 16
_LITERAL, _NAME, _NAMED, _FUNCTION = 18, 19, 20, 21
_FLOATS = {16: 10, 32: 3, 64: 4}
_SET_TYPE, _NULL, _WHOLE, _REAL, _AGGREGATE, _CAST, _ADDRESS = 1, 2, 4, 6, 7, 11, 12


@dataclass(eq=False)
class Slot:
    """A value of the type with that number. Its own `number` is known once all values are."""

    type: int
    number: int = -1


def signed(value: int) -> int:
    """The sign goes in the lowest bit."""
    return (value << 1 if value >= 0 else -value << 1 | 1) % (1 << 64)


def indexed(gep: Instruction) -> Type:
    """What a `getelementptr` points to."""
    t = gep.subject
    for index in gep.operands[2:]:
        t = (
            t.element
            if isinstance(t, ty.Vector)
            else ty.member_type(t, llvm.integer_of(index) or 0)
        )
    return t


def space_of(value: Value) -> Space:
    if not isinstance(value.type, ty.Pointer):
        raise Inexpressible("a handle of a type that only later LLVMs have")
    return ty.qualifiers(value.type.pointee).space or Space.PRIVATE


class Types:
    """A `ty.Opaque` stands for the opaque struct of its name."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}
        self._records: list[Record] = []
        self._names: set[str] = set()

    def block(self) -> Block:
        return Block(_TYPES, [Record(_COUNT, [len(self._numbers)]), *self._records])

    def of(self, t: Type) -> int:
        match core := ty.bare(t):
            case ty.Scalar(bits=bits) if not core.is_integer:
                return self._number(_FLOATS[bits])
            case ty.Scalar():
                return self._number(_INTEGER, width(core))
            case ty.Vector(element, count):
                return self._number(_VECTOR, count, self.of(element))
            case ty.Array(element, count):
                return self._number(_ARRAY, count or 0, self.of(element))
            case ty.Pointer(pointee):
                to = ty.CHAR if ty.bare(pointee) == ty.VOID else pointee
                return self.pointer(self.of(to), ty.qualifiers(pointee).space or Space.PRIVATE)
            case ty.Opaque(name) if name.startswith("spirv."):
                raise Inexpressible(f"the type {name}")
            case ty.Opaque(name):
                return self._number(_OPAQUE, 0, name=name)
            case ty.Record():
                return self._struct(core)
        return self._number(_VOID)

    def pointer(self, to: int, space: Space = Space.PRIVATE) -> int:
        if space is Space.GENERIC:
            raise Inexpressible("a generic pointer")
        return self._number(_POINTER, to, ty.SPACES.index(space))

    def function(self, result: int, parameters: Sequence[int], *, variadic: bool) -> int:
        return self._number(_FUNCTION, variadic, result, *parameters)

    def metadata(self) -> int:
        return self._number(_METADATA)

    def _struct(self, record: ty.Record) -> int:
        name = record.tag and f"{'union' if record.is_union else 'struct'}.{record.tag}"
        if record.fields is None:
            return self._number(_OPAQUE, 0, name=name or "opaque")
        members = (
            ty.Attribute("packed") in record.attributes,
            *(self.of(f.type) for f in record.fields),
        )
        return self._number(_NAMED if name else _LITERAL, *members, name=name or "")

    def _number(self, code: int, *operands: int, name: str = "") -> int:
        if (key := (code, operands, name)) not in self._numbers:
            self._numbers[key] = len(self._numbers)
            unique = f"{name}.{len(self._numbers)}" if name in self._names else name
            self._names.add(name)
            self._records += [Record(_NAME, unique.encode())] * bool(name)
            self._records.append(Record(code, operands))
        return self._numbers[key]


class Constants:
    """`address` gives the slot of a global variable or a function."""

    def __init__(self, types: Types, address: Callable[[llvm.Global], Slot]) -> None:
        self._types, self._address = types, address
        self._slots: dict[tuple[int, int, tuple[int | Slot, ...]], Slot] = {}

    @property
    def slots(self) -> list[Slot]:
        return [*self._slots.values()]

    def block(self) -> Block:
        def records() -> Iterator[Record]:
            last = None
            for t, code, operands in self._slots:
                yield from [Record(_SET_TYPE, [t])] * (t != last)
                yield Record(code, (o.number if isinstance(o, Slot) else o for o in operands))
                last = t

        return Block(_CONSTANTS, records())

    def integer(self, value: int) -> Slot:
        return self.of(llvm.Number(ty.INT, value))

    def typed(self, value: Value, t: int) -> Slot:
        """Only a pointer can be of another type than `t`."""
        return (
            self._slot(t, _NULL) if isinstance(value, llvm.Zero) else self.cast(self.of(value), t)
        )

    def cast(self, slot: Slot, t: int, op: str = "bitcast") -> Slot:
        return slot if slot.type == t else self._slot(t, _CAST, CASTS[op], slot.type, slot)

    def of(self, value: Value) -> Slot:
        if isinstance(value, llvm.Global):
            return self._address(value)
        t = self._types.of(value.type)
        match value:
            case llvm.Number(ty.Scalar(is_integer=True), number):
                return self._slot(t, _WHOLE, signed(number))
            case llvm.Number(_, bits):
                return self._slot(t, _REAL, bits)
            case llvm.Aggregate(_, items) if items:
                parts = (self.typed(item, self._types.of(item.type)) for item in items)
                return self._slot(t, _AGGREGATE, *parts)
            case Instruction():
                return self._expression(value, t)
        return self._slot(t, _NULL)

    def _expression(self, e: Instruction, t: int) -> Slot:
        """LLVM 3.2's `bitcast` may change the address space. Later ones read that as two casts."""
        first, *indices = e.operands
        if e.op == "inttoptr" and (inner := llvm.is_op(first, "ptrtoint")):
            return self.typed(inner.operands[0], t)
        if e.op in (*CASTS, "addrspacecast"):
            return self.cast(self.of(first), t, e.op if e.op in CASTS else "bitcast")
        if e.op != "getelementptr":
            raise Inexpressible(f"a constant '{e.op}'")
        subject, result = (
            self._types.pointer(self._types.of(to), space_of(e)) for to in (e.subject, indexed(e))
        )
        slots = self.typed(first, subject), *map(self.of, indices)
        return self._slot(result, _ADDRESS, *(x for slot in slots for x in (slot.type, slot)))

    def _slot(self, t: int, code: int, *operands: int | Slot) -> Slot:
        return self._slots.setdefault((t, code, operands), Slot(t))
