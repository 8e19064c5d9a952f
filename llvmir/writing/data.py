"""Variables that LLVM holds as globals, and their constant initialisers."""

from dataclasses import dataclass

from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.layout import offset_of
from polycl.ir.types import Space, Type, member_type
from polycl.llvmir.writing.builder import Inexpressible, Names, Value, quoted
from polycl.llvmir.writing.folding import Folder
from polycl.llvmir.writing.initialisers import Tree, member_count, resolve
from polycl.llvmir.writing.literals import string
from polycl.llvmir.writing.types import Types, padding, plain

SAMPLER = ty.Opaque("sampler_t")


@dataclass(frozen=True, slots=True)
class Place:
    """An object in memory or, with `components`, those of a vector there."""

    pointer: Value
    type: Type
    alignment: int
    volatile: bool = False
    components: tuple[int, ...] | None = None


class Data:
    """`samplers` are constant ones. They have no memory: each use repeats the initialiser."""

    def __init__(self, types: Types, folder: Folder) -> None:
        self._types, self._folder, self._names = types, folder, Names()
        self.places: dict[ir.Var, Place] = {}
        self.samplers: dict[ir.Var, ir.Expr] = {}
        self._definitions: dict[str, str] = {}
        self._linked: dict[str, str] = {}
        self._strings: dict[str, Place] = {}

    def definitions(self) -> list[str]:
        return [f"{symbol} = {text}" for symbol, text in self._definitions.items()]

    def declare(self, var: ir.Var, init: ir.Expr | None, function: str = "") -> None:
        kind = ty.qualifiers(var.type)
        if kind.type == SAMPLER and init:
            self.samplers[var] = init
        if kind.type == SAMPLER or var in self.places:
            return
        space, is_linked = kind.space or Space.GLOBAL, not function or var.storage == "extern"
        symbol = self._linked.get(var.name) if is_linked else None
        symbol = (
            symbol or f"@{self._names.fresh(var.name if is_linked else f'{function}.{var.name}')}"
        )
        if is_linked:
            self._linked[var.name] = symbol
        alignment = self._types.alignment(var.type, var.attributes)
        pointer = Value(self._types.pointer(space), symbol)
        self.places[var] = place = Place(pointer, var.type, alignment, kind.volatile)
        if init or symbol not in self._definitions or self._definitions[symbol].startswith("ext"):
            linkage = "" if is_linked and var.storage != "static" else "internal "
            blank = "undef" if space is Space.LOCAL else "zeroinitializer"
            if var.storage == "extern" and not init:
                linkage, blank = "external ", ""
            memory = Value(self._types.memory(var.type), blank)
            self._define(place, linkage, space, self._initial(var.type, init) if init else memory)

    def anonymous(self, name: str, t: Type, value: Value, space: Space = Space.CONSTANT) -> Place:
        pointer = Value(self._types.pointer(space), f"@{self._names.fresh(name)}")
        place = Place(pointer, t, self._types.alignment(t))
        self._define(place, "private ", space, value)
        return place

    def string(self, e: ir.StringLit) -> Place:
        if ty.scalar_of(ty.pointee_of(e.type)) != ty.CHAR:
            raise Inexpressible("a wide string")
        if e.spelling not in self._strings:
            text = string(e.spelling) + b"\0"
            value = Value(padding(len(text)), f"c{quoted(text)}")
            self._strings[e.spelling] = self.anonymous(".str", e.type, value)
        return self._strings[e.spelling]

    def constant(self, t: Type, tree: Tree) -> Value:
        """Where a union holds another member than its LLVM type does, the type is made to fit."""
        memory = self._types.memory(t)
        if not isinstance(tree, dict):
            lanes = self._folder.fold(tree)
            value = self._folder.constant(lanes, t) if lanes else self._pointer(tree, memory)
            return Value(memory, value.text)
        if not tree:
            return Value(memory, "zeroinitializer")
        core = plain(t)
        indices = tree if isinstance(core, ty.Record) and core.is_union else range(member_count(t))
        members = {i: self.constant(member_type(t, i), tree.get(i, {})) for i in indices}
        if all(v.type == self._types.memory(member_type(t, i)) for i, v in members.items()):
            if not isinstance(core, ty.Record):
                return Value(memory, f"[{', '.join(map(str, members.values()))}]")
            struct = self._types.struct(core)
            if set(members) <= set(struct.slots):
                slots = zip(struct.slots, struct.members, strict=True)
                items = (f"{m} zeroinitializer" if i is None else str(members[i]) for i, m in slots)
                return Value(memory, struct.braced(", ".join(items)))
        return self._packed(t, members)

    def _define(self, place: Place, linkage: str, space: Space, value: Value) -> None:
        where = place.pointer.type.removeprefix("ptr").strip()
        kind = "constant" if space is Space.CONSTANT else "global"
        text = f"{linkage}{where} {kind} {value}, align {place.alignment}"
        self._definitions[place.pointer.text] = text

    def _initial(self, t: Type, init: ir.Expr) -> Value:
        return self.constant(t, resolve(t, init, self._folder.integer))

    def _packed(self, t: Type, members: dict[int, Value]) -> Value:
        layout, items, end = self._types.layout(t), list[Value](), 0
        for i, value in members.items():
            if layout.offsets and layout.offsets[i] > end:
                items.append(Value(padding(layout.offsets[i] - end), "zeroinitializer"))
                end = layout.offsets[i]
            items.append(value)
            end += self._types.layout(member_type(t, i)).size
        if layout.size > end:
            items.append(Value(padding(layout.size - end), "zeroinitializer"))
        types = ", ".join(item.type for item in items)
        return Value(f"<{{ {types} }}>", f"<{{ {', '.join(map(str, items))} }}>")

    def _pointer(self, e: ir.Expr, memory: str) -> Value:
        value, offset = self._target(e)
        if offset:
            step = f"getelementptr (i8, {value}, {self._types.index} {offset})"
            value = Value(value.type, step)
        if value.type == memory:
            return value
        cast = "addrspacecast" if memory.startswith("ptr") else "ptrtoint"
        return Value(memory, f"{cast} ({value} to {memory})")

    def _target(self, e: ir.Expr) -> tuple[Value, int]:
        """The global that a constant pointer points into, and how many bytes."""
        match e:
            case ir.Expr(t) if isinstance(ty.bare(t), ty.Array):
                return self._address(e)
            case ir.Cast(_, operand):
                return self._target(operand)
            case ir.AddressOf(_, operand):
                return self._address(operand)
            case ir.Binary(t, "+" | "-" as op, left, right) if isinstance(plain(t), ty.Pointer):
                left, right = (right, left) if ty.scalar_of(left.type) else (left, right)
                base, offset = self._target(left)
                step = self._folder.integer(right) * self._types.layout(ty.pointee_of(t)).size
                return base, offset + step if op == "+" else offset - step
        raise Inexpressible("a constant initialiser of this form")

    def _address(self, e: ir.Expr) -> tuple[Value, int]:
        match e:
            case ir.Ref(var=var) if var in self.places:
                return self.places[var].pointer, 0
            case ir.StringLit():
                return self.string(e).pointer, 0
            case ir.CompoundLit(t, init):
                space = ty.qualifiers(t).space or Space.GLOBAL
                return self.anonymous(".literal", t, self._initial(t, init), space).pointer, 0
            case ir.Deref(_, pointer):
                return self._target(pointer)
            case ir.Index(t, pointer, index):
                return self._target(ir.Binary(ty.Pointer(t), "+", pointer, index))
            case ir.Member(_, whole, name) if isinstance(record := plain(whole.type), ty.Record):
                base, offset = self._address(whole)
                return base, offset + offset_of(record, name, self._types.address_bits)
        raise Inexpressible("a constant initialiser of this form")
