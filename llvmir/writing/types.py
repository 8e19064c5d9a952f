"""LLVM's types for the IR's, with padding that makes records lie as `ir.layout` says."""

from dataclasses import dataclass

from polycl.ir import types as ty
from polycl.ir.layout import Layout, layout_of
from polycl.ir.types import Family, Space, Type
from polycl.llvmir.writing.abi import Abi
from polycl.llvmir.writing.builder import Inexpressible, Names
from polycl.llvmir.writing.mangling import typedef_name

_FLOATS = {16: "half", 32: "float", 64: "double"}


def plain(t: Type) -> Type:
    """`bare(t)`, with an enumeration or an atomic as the type that holds it."""
    core = ty.bare(t)
    return plain(core.value) if isinstance(core, ty.Atomic) else ty.scalar_of(core) or core


def is_aggregate(t: Type) -> bool:
    return isinstance(ty.bare(t), ty.Record | ty.Array)


def family_of(t: Type) -> Family | None:
    element = ty.element_of(plain(t))
    return element.family if element else None


def padding(size: int) -> str:
    return f"[{size} x i8]"


@dataclass(frozen=True, slots=True)
class Struct:
    """`slots` holds, for each of LLVM's members, the index of a field, or None for padding."""

    name: str
    members: tuple[str, ...]
    slots: tuple[int | None, ...]
    alignment: int
    is_packed: bool

    def braced(self, items: str) -> str:
        return f"<{{ {items} }}>" if self.is_packed else f"{{ {items} }}"


class Types:
    def __init__(self, abi: Abi) -> None:
        self._abi, self._names = abi, Names()
        self._structs: dict[ty.Record, Struct] = {}
        self.address_bits, self.index = abi.address_bits, f"i{abi.address_bits}"

    def definitions(self) -> list[str]:
        return [f"{s.name} = type {s.braced(', '.join(s.members))}" for s in self._structs.values()]

    def layout(self, t: Type) -> Layout:
        """As in GNU C, `void` has size 1. An array of unknown length has none."""
        core = ty.bare(t)
        if isinstance(core, ty.Array) and core.length is None:
            t = ty.Array(core.element, 0)
        return Layout(1, 1) if core == ty.VOID else layout_of(t, self._abi.address_bits)

    def alignment(self, t: Type, attributes: tuple[ty.Attribute, ...] = ()) -> int:
        core = ty.bare(t)
        if isinstance(core, ty.Record) and core.fields is None:
            return 1
        if isinstance(core, ty.Array) and core.length is None:
            t = core.element
        return self.layout(ty.Named("", t, attributes) if attributes else t).alignment

    def pointer(self, space: Space | None) -> str:
        number = self._abi.spaces[space or Space.PRIVATE]
        return f"ptr addrspace({number})" if number else "ptr"

    def null(self, name: str) -> str:
        if self._is_narrow(name):
            return f"addrspacecast (ptr null to {name})"
        return "null" if name.startswith("ptr") else "zeroinitializer"

    def value(self, t: Type) -> str:
        """The type in a register."""
        core = plain(t)
        return "i1" if core == ty.BOOL else "void" if core == ty.VOID else self.memory(t)

    def memory(self, t: Type) -> str:
        match core := plain(t):
            case ty.Scalar(name, Family.FLOAT, bits):
                if bits not in _FLOATS:
                    raise Inexpressible(f"the type '{name}'")
                return _FLOATS[bits]
            case ty.Scalar(bits=bits):
                return f"i{bits}"
            case ty.Vector(element, lanes):
                return f"<{lanes} x {self.memory(element)}>"
            case ty.Pointer(pointee):
                return self.pointer(ty.qualifiers(pointee).space)
            case ty.Array(element, length):
                return f"[{length or 0} x {self._member(element)}]"
            case ty.Record():
                return self.struct(core, typedef_name(t)).name
            case ty.Opaque() | ty.Pipe():
                return self._abi.handle(core)
        return "i8"

    def struct(self, record: ty.Record, typedef: str = "") -> Struct:
        if record not in self._structs:
            kind = "union" if record.is_union else "struct"
            name = self._names.fresh(f"{kind}.{record.tag or typedef or 'anon'}")
            self._structs[record] = self._struct(f"%{name}", record)
        return self._structs[record]

    def _is_narrow(self, name: str) -> bool:
        return self._abi.narrow_local and name == self.pointer(Space.LOCAL)

    def _member(self, t: Type) -> str:
        if self._is_narrow(name := self.memory(t)):
            raise Inexpressible(f"on {self._abi.column}, a __local pointer in a struct or an array")
        return name

    def _struct(self, name: str, record: ty.Record) -> Struct:
        """A union is its most aligned member, and padding."""
        layout, fields = self.layout(record), record.fields or ()
        natural = [self._natural_alignment(field.type) for field in fields]
        sizes = [self.layout(field.type).size for field in fields]
        shown = list(range(len(fields)))
        if record.is_union and fields:
            shown = [max(shown, key=lambda i: (natural[i], sizes[i]))]
        alignment = max((natural[i] for i in shown), default=1)
        is_packed = any((layout.size % alignment, *(layout.offsets[i] % natural[i] for i in shown)))
        members: list[tuple[str, int | None]] = []
        end = 0
        for i in shown:
            if (gap := layout.offsets[i] - end) >= (1 if is_packed else natural[i]):
                members.append((padding(gap), None))
            members.append((self._member(fields[i].type), i))
            end = layout.offsets[i] + sizes[i]
        if (gap := layout.size - end) >= (1 if is_packed or record.is_union else alignment):
            members.append((padding(gap), None))
        types, slots = tuple(t for t, _ in members), tuple(slot for _, slot in members)
        return Struct(name, types, slots, 1 if is_packed else alignment, is_packed)

    def _natural_alignment(self, t: Type) -> int:
        """What LLVM gives the type, knowing no attributes."""
        match core := plain(t):
            case ty.Array(element):
                return self._natural_alignment(element)
            case ty.Record():
                return self.struct(core, typedef_name(t)).alignment
        return self.layout(core).alignment
