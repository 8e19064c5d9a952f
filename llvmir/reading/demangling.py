"""The name and the parameters' types of an overloaded function, from its Itanium symbol."""

import re
from dataclasses import dataclass

from polycl.ir import types as ty
from polycl.ir.types import Type

_SCALARS: dict[str, Type] = {
    "v": ty.VOID,
    "Dh": ty.HALF,
    "DF16_": ty.HALF,
    **dict(zip("bcahstijlmxyfd", map(ty.SCALARS.__getitem__, """bool char char uchar short ushort
        int uint long ulong long ulong float double""".split()), strict=True)),  # noqa: SIM905
}  # fmt: skip
_ACCESSES = {"ro": "__read_only", "wo": "__write_only", "rw": "__read_write"}
_HANDLES = {"clkevent": "clk_event", "reserveid": "reserve_id"}
_HANDLES |= {
    name.replace("_", ""): name for name in ("image1d_array", "image1d_buffer", "image2d_array")
}
# AMD's library spells the type in the name, as in `__max_4i32`.
_AMD = re.compile(r"__([a-z]\w*?)_(\d*)([fiu])(8|16|32|64)")


@dataclass(frozen=True, slots=True)
class Symbol:
    """`parameters` is None where the symbol does not tell."""

    name: str
    parameters: tuple[Type, ...] | None = None


def demangled(symbol: str, arguments: int) -> Symbol:
    if found := _AMD.fullmatch(symbol):
        bits = int(found[4])
        floats = {t.bits: t for t in (ty.HALF, ty.FLOAT, ty.DOUBLE)}
        element = floats.get(bits) if found[3] == "f" else ty.integer(bits, signed=found[3] == "i")
        t = ty.Vector(element, int(found[2])) if element and found[2] else element
        return Symbol(found[1], (t,) * arguments if t else None)
    if not re.match(r"_Z\d", symbol):
        return Symbol(symbol)
    reader = _Reader(symbol[2:])
    name, types = reader.name(), []
    try:
        while reader.rest and not reader.rest.startswith("."):
            types.append(reader.type())
    except (LookupError, ValueError):
        return Symbol(name)
    return Symbol(name, tuple(t for t in types if t != ty.VOID))


class _Reader:
    def __init__(self, text: str) -> None:
        self.rest = text
        self._seen: list[Type] = []

    def _take(self, pattern: str) -> re.Match[str] | None:
        if found := re.match(pattern, self.rest):
            self.rest = self.rest[found.end() :]
        return found

    def name(self) -> str:
        if not (length := self._take(r"\d+")):
            raise ValueError(self.rest)
        name, self.rest = self.rest[: int(length[0])], self.rest[int(length[0]) :]
        return name

    def type(self) -> Type:
        if found := self._take("|".join(_SCALARS)):
            return _SCALARS[found[0]]
        if found := self._take(r"S([0-9A-Z]*)_"):
            return self._seen[int(found[1], 36) + 1 if found[1] else 0]
        self._seen.append(t := self._compound())
        return t

    def _compound(self) -> Type:
        if self._take("P"):
            return ty.Pointer(self.type())
        if found := self._take(r"Dv(\d+)_"):
            element = self.type()
            return ty.Vector(ty.scalar_of(element) or ty.INT, int(found[1]))
        if self._take("U7_Atomic"):
            return ty.Atomic(self.type())
        if found := self._take(r"(?=[UrVK])(?:U3AS(\d))?(r?)(V?)(K?)(?:U3AS(\d))?"):
            space = ty.SPACES[int(found[1] or found[5] or 0)]  # SPIR 1.2 has it last.
            if not found[0]:
                raise ValueError(self.rest)
            return ty.Qualified(self.type(), space, bool(found[4]), bool(found[3]), bool(found[2]))
        name = self.name()
        if handle := re.fullmatch(r"ocl_(\w+?)(?:_(r[ow]|wo))?", name):
            return ty.Opaque(f"{_HANDLES.get(handle[1], handle[1])}_t", _ACCESSES.get(handle[2]))
        return ty.Named(name, ty.UINT)
