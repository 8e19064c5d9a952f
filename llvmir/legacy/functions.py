"""A function's instructions as records, with a `bitcast` wherever a pointer has the wrong type.

A pointer has the type that it is made with: that of a parameter, a variable or an element. Any
other, as in memory, points to `i8`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from polycl.ir import types as ty
from polycl.llvmir.legacy.bitstream import Block, Record
from polycl.llvmir.legacy.tables import CASTS, Constants, Slot, Types, indexed, signed, space_of
from polycl.llvmir.reading import llvm
from polycl.llvmir.reading.llvm import Inexpressible, Instruction, Value
from polycl.llvmir.reading.numbers import element
from polycl.llvmir.reading.tokens import BINARIES

_FUNCTION, _NAMES, _ATTACHMENTS = 12, 14, 16
_BLOCKS, _BINARY, _CAST, _GEP, _RETURN, _BRANCH, _SWITCH, _PHI = 1, 2, 3, 4, 10, 11, 12, 16
_ALLOCA, _LOAD, _STORE, _COMPARE, _SELECT, _GEP_INBOUNDS, _CALL = 19, 20, 24, 28, 29, 30, 34
_ENTRY, _ATTACHMENT, _UNREACHABLE = 1, 11, 15
_OPERATORS = dict(zip(BINARIES, (*range(13), 0, 1, 2, 4, 6), strict=True))
_PREDICATES = {
    op: {name: code for code, name in enumerate(names.split(), first)}
    for op, first, names in (
        ("fcmp", 0, "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true"),
        ("icmp", 32, "eq ne ugt uge ult ule sgt sge slt sle"),
    )
}
_ON_VECTORS = {"extractelement": 6, "insertelement": 7, "shufflevector": 8}
_ON_STRUCTS = {"extractvalue": 26, "insertvalue": 27}
_LOOP_KIND = 0


@dataclass(frozen=True)
class Callee:
    """`attributes` is the number of their list. `extra` goes ahead of a call's last argument."""

    slot: Slot
    result: int
    parameters: Sequence[int]
    convention: int
    attributes: int
    extra: tuple[Value, ...] = ()


class Context(Protocol):
    types: Types
    constants: Constants

    def callee(self, name: str) -> Callee: ...

    def loop(self, token: str) -> int:
        """The number of a loop's metadata."""


class _Use(NamedTuple):
    """How far back the value is, as `form` spells it for an instruction that would be `here`."""

    slot: Slot
    form: Callable[[Slot, int], list[int]]


def _plain(slot: Slot, here: int) -> list[int]:
    return [(here - slot.number) % (1 << 32)]


def _with_type(slot: Slot, here: int) -> list[int]:
    return _plain(slot, here) + [slot.type] * (slot.number >= here)


@dataclass
class _Step:
    code: int
    operands: list[int | _Use]
    result: Slot | None = None
    loops: list[int] = field(default_factory=list)


class Body:
    """`attached` is the function's own metadata: a kind and a node, and so on."""

    def __init__(self, function: llvm.Function, context: Context) -> None:
        self._function, self._context, self._types = function, context, context.types
        self._own = context.callee(function.name)
        self._parameters = [*map(Slot, self._own.parameters)]
        self._slots: dict[Value, Slot] = dict(
            zip(function.parameters, self._parameters, strict=True)
        )
        self._slots |= {i: Slot(self._type_of(i)) for i in function.instructions()}
        self._numbers = {block: number for number, block in enumerate(function.blocks)}
        self._steps: list[_Step] = []
        self.attached: list[int] = []
        self._incoming: dict[tuple[Instruction, llvm.Block], Slot] = {}
        for block in function.blocks:
            for i in block.instructions:
                if i is block.instructions[-1]:
                    self._feed_phis(block)
                self._instruction(i)

    def block(self, first: int) -> Block:
        """The function's own values are numbered from `first`."""
        results = (step.result for step in self._steps if step.result)
        for number, slot in enumerate((*self._parameters, *results), first):
            slot.number = number
        named = zip(self._function.parameters, self._parameters, strict=True)
        names = (Record(_ENTRY, [slot.number, *p.plain_name.encode()]) for p, slot in named)
        loops = (
            Record(_ATTACHMENT, [at, _LOOP_KIND, loop])
            for at, step in enumerate(self._steps)
            for loop in step.loops
        )
        count, steps = Record(_BLOCKS, [len(self._numbers)]), self._records(first)
        notes = [*[Record(_ATTACHMENT, self.attached)] * bool(self.attached), *loops]
        return Block(_FUNCTION, [count, *steps, Block(_NAMES, names), Block(_ATTACHMENTS, notes)])

    def _records(self, here: int) -> Iterator[Record]:
        here += len(self._parameters)
        for step in self._steps:
            parts = (o.form(o.slot, here) if isinstance(o, _Use) else [o] for o in step.operands)
            yield Record(step.code, [number for part in parts for number in part])
            here += step.result is not None

    def _type_of(self, i: Instruction) -> int:
        if i.op in ("alloca", "getelementptr"):
            return self._types.pointer(self._types.of(indexed(i)), space_of(i))
        return self._context.callee(i.word).result if i.op == "call" else self._types.of(i.type)

    def _slot(self, value: Value, t: int | None = None, into: Slot | None = None) -> Slot:
        """`value` as a `t`, or else as its own type without a pointee."""
        t = self._types.of(value.type) if t is None else t
        slot = self._slots.get(value) or self._context.constants.typed(value, t)
        if slot.type == t and not into:
            return slot
        operands: list[int | _Use] = [_Use(slot, _with_type), t, CASTS["bitcast"]]
        self._steps.append(_Step(_CAST, operands, into := into or Slot(t)))
        return into

    def _first(self, value: Value, t: int | None = None) -> _Use:
        """An operand whose type no other implies."""
        return _Use(self._slot(value, t), _with_type)

    def _next(self, value: Value, t: int | None = None) -> _Use:
        return _Use(self._slot(value, t), _plain)

    def _pointer(self, value: Value, to: ty.Type) -> _Use:
        return self._first(value, self._types.pointer(self._types.of(to), space_of(value)))

    def _feed_phis(self, block: llvm.Block) -> None:
        for phi in (phi for after in block.successors for phi in after.phis):
            if slot := self._source(phi, block):
                self._slot(phi.operands[phi.blocks.index(block)], into=slot)

    def _source(self, phi: Instruction, block: llvm.Block) -> Slot | None:
        """Where `block` leaves a pointer for `phi`."""
        if not isinstance(phi.type, ty.Pointer):
            return None
        return self._incoming.setdefault((phi, block), Slot(self._slots[phi].type))

    def _instruction(self, i: Instruction) -> None:
        code, operands = self._control(i) or self._access(i) or self._operation(i)
        loops = [self._context.loop(i.word)] if i.op == "br" and i.word else []
        self._steps.append(
            _Step(code, operands, None if i.type == ty.VOID else self._slots[i], loops)
        )

    def _control(self, i: Instruction) -> tuple[int, list[int | _Use]] | None:
        targets = [self._numbers[block] for block in i.blocks]
        match i.op:
            case "br":
                return _BRANCH, [*targets, *map(self._next, i.operands)]
            case "switch":
                t, constants = i.operands[0].type, self._context.constants
                labels = (_absolute(constants.of(llvm.Number(t, n))) for n in i.numbers)
                cases = (x for pair in zip(labels, targets[1:], strict=True) for x in pair)
                return _SWITCH, [self._types.of(t), self._next(i.operands[0]), targets[0], *cases]
            case "ret":
                return _RETURN, [self._first(value, self._own.result) for value in i.operands]
            case "unreachable":
                return _UNREACHABLE, []
            case "phi":
                pairs = zip(i.operands, i.blocks, strict=True)
                slots = (self._source(i, block) or self._slot(value) for value, block in pairs)
                uses = (_Use(slot, lambda s, here: [signed(here - s.number)]) for slot in slots)
                ways = (x for pair in zip(uses, targets, strict=True) for x in pair)
                return _PHI, [self._slots[i].type, *ways]
            case "call":
                return _CALL, self._call(i)
        return None

    def _call(self, i: Instruction) -> list[int | _Use]:
        callee = self._context.callee(i.word)
        given = [*i.operands[:-1], *callee.extra, *i.operands[-1:]]
        fixed = [*map(self._next, given, callee.parameters)]
        head = callee.attributes, callee.convention << 1, _Use(callee.slot, _with_type)
        return [*head, *fixed, *map(self._first, given[len(fixed) :])]

    def _access(self, i: Instruction) -> tuple[int, list[int | _Use]] | None:
        manner = [i.align.bit_length(), "volatile" in i.flags]
        match i.op, i.operands:
            case "load" | "store", _ if "atomic" in i.flags:
                raise Inexpressible(f"an atomic {i.op}")
            case "alloca", counts:
                count = self._slot(counts[0]) if counts else self._context.constants.integer(1)
                return _ALLOCA, [self._slots[i].type, count.type, _absolute(count), manner[0]]
            case "load", [place]:
                return _LOAD, [self._pointer(place, i.type), *manner]
            case "store", [value, place]:
                return _STORE, [self._pointer(place, value.type), self._next(value), *manner]
            case "getelementptr", [base, *indices]:
                code = _GEP_INBOUNDS if "inbounds" in i.flags else _GEP
                return code, [self._pointer(base, i.subject), *map(self._first, indices)]
        return None

    def _operation(self, i: Instruction) -> tuple[int, list[int | _Use]]:
        """Fast-math flags came later, and are left out."""
        match i.op, i.operands:
            case op, [left, right] if op in _OPERATORS:
                flags = ("nuw" in i.flags or "exact" in i.flags) + 2 * ("nsw" in i.flags)
                return _BINARY, [
                    self._first(left),
                    self._next(right),
                    _OPERATORS[op],
                    *[flags] * bool(flags),
                ]
            case op, [left, right] if op in _PREDICATES:
                (predicate,) = i.flags & _PREDICATES[op].keys()
                return _COMPARE, [self._first(left), self._next(right), _PREDICATES[op][predicate]]
            case op, [value] if op in (*CASTS, "freeze"):
                code = CASTS.get(op, CASTS["bitcast"])
                return _CAST, [self._first(value), self._slots[i].type, code]
            case "fneg", [value]:
                return _BINARY, [
                    self._first(_negative_zero(i.type)),
                    self._next(value),
                    _OPERATORS["fsub"],
                ]
            case "select", [test, then, otherwise]:
                return _SELECT, [self._first(then), self._next(otherwise), self._first(test)]
            case op, [first, *rest] if op in _ON_VECTORS:
                last = self._next(rest[-1]) if op == "shufflevector" else self._lane(rest[-1])
                return _ON_VECTORS[op], [self._first(first), *map(self._next, rest[:-1]), last]
            case op, values if op in _ON_STRUCTS:
                return _ON_STRUCTS[op], [*map(self._first, values), *i.numbers]
        raise Inexpressible(f"the instruction '{i.op}'")

    def _lane(self, index: Value) -> _Use:
        """An `i32` that is defined earlier, since readers differ in whether a type may follow."""
        if (number := llvm.integer_of(index)) is not None:
            return self._next(llvm.Number(ty.INT, number))
        op = {32: "bitcast", 64: "trunc"}.get(element(index.type).bits, "zext")
        operands: list[int | _Use] = [self._first(index), self._types.of(ty.INT), CASTS[op]]
        self._steps.append(_Step(_CAST, operands, lane := Slot(self._types.of(ty.INT))))
        return _Use(lane, _plain)


def _absolute(slot: Slot) -> _Use:
    return _Use(slot, lambda slot, _: [slot.number])


def _negative_zero(t: ty.Type) -> Value:
    zero = llvm.Number(lane := element(t), 1 << lane.bits - 1)
    return llvm.Aggregate(t, [zero] * t.lanes) if isinstance(t, ty.Vector) else zero
