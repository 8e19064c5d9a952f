"""Loads, stores and copies, and the places of members."""

import math
import re

from polycl.ir import types as ty
from polycl.ir.types import Type, lanes_of, member_type
from polycl.llvmir.writing.builder import Value
from polycl.llvmir.writing.data import Place
from polycl.llvmir.writing.operators import OperatorWriter
from polycl.llvmir.writing.types import plain


class MemoryWriter(OperatorWriter):
    """A bool is stored as a byte, and a vector of three as one of four."""

    def allocate(self, name: str, t: Type, attributes: tuple[ty.Attribute, ...] = ()) -> Place:
        alignment = self.types.alignment(t, attributes)
        slot = self.out.alloca(name, self.types.memory(t), alignment, self.unit.abi.stack_space)
        return Place(Value("ptr", slot), t, alignment, ty.qualifiers(t).volatile)

    def pointed_at(self, pointer: Value, t: Type) -> Place:
        return Place(pointer, t, self.types.alignment(t), ty.qualifiers(t).volatile)

    def member(self, whole: Place, index: int) -> Place:
        """A field, an element or a lane."""
        t, core, pointer = member_type(whole.type, index), plain(whole.type), whole.pointer
        if isinstance(core, ty.Record):
            offset = self.types.layout(core).offsets[index]
            if not core.is_union:
                name = self.types.memory(whole.type)
                slot = self.types.struct(core).slots.index(index)
                step = f"getelementptr inbounds {name}, {pointer}, i32 0, i32 {slot}"
                pointer = self.out.compute(pointer.type, step)
        elif offset := index * self.types.layout(t).size:
            pointer = self.advance(pointer, t, self.number(index, self.offset_type))
        volatile = whole.volatile or ty.qualifiers(t).volatile
        return Place(pointer, t, math.gcd(whole.alignment, offset), volatile)

    def load(self, place: Place) -> Value:
        core = plain(place.type)
        is_three = lanes_of(core) == 3
        t = self.types.memory(core).replace("<3 x", "<4 x")
        access = f"{'volatile ' * place.volatile}{t}, {place.pointer}, align {place.alignment}"
        value = self.out.compute(t, f"load {access}")
        if place.components:
            return self.select_lanes(value, place.components)
        if is_three:
            return self.shuffle(value, range(3))
        return self.cast("trunc", value, "i1") if core == ty.BOOL else value

    def store(self, value: Value, place: Place) -> None:
        """Components are stored one by one: the others may be another work-item's."""
        if place.components:
            for position, lane in enumerate(place.components):
                part = self.extract(value, position) if len(place.components) > 1 else value
                self.store(part, self.member(place, lane))
            return
        if value.type == "i1":
            value = self.cast("zext", value, "i8")
        elif lanes_of(place.type) == 3:
            value = self.shuffle(value, (0, 1, 2, None))
        access = f"{'volatile ' * place.volatile}{value}, {place.pointer}, align {place.alignment}"
        self.out.do(f"store {access}")

    def copy(self, source: Place, goal: Place) -> None:
        name = f"llvm.memcpy.{_suffix(goal)}.{_suffix(source)}"
        self._transfer(name, goal, _aligned(source), source.volatile)

    def clear(self, place: Place) -> None:
        self._transfer(f"llvm.memset.{_suffix(place)}", place, Value("i8", "0"), False)

    def _transfer(self, name: str, goal: Place, source: Value, volatile: bool) -> None:
        size = self.number(self.types.layout(goal.type).size, self.offset_type)
        flag = self.number(int(volatile or goal.volatile), ty.BOOL)
        self.intrinsic(f"{name}.{self.types.index}", "void", _aligned(goal), source, size, flag)


def _suffix(place: Place) -> str:
    return "p" + (re.sub(r"\D", "", place.pointer.type) or "0")


def _aligned(place: Place) -> Value:
    return Value(place.pointer.type, f"align {place.alignment} {place.pointer.text}")
