"""Itanium names for overloaded functions, as clang spells them for OpenCL C."""

import string
from collections.abc import Mapping, Sequence

from polycl.ir import types as ty
from polycl.ir.types import Space, Type

_SCALARS = dict(zip(ty.SCALARS, [*"bchstijlm", "Dh", "f", "d"], strict=True))
_SCALARS |= {"long long": "x", "unsigned long long": "y", "long double": "e", "_Float16": "DF16_"}
_ACCESS = {None: "_ro", "__read_only": "_ro", "__write_only": "_wo", "__read_write": "_rw"}
_DIGITS = string.digits + string.ascii_uppercase


def mangle(name: str, params: Sequence[Type], spaces: Mapping[Space, int]) -> str:
    mangler = _Mangler(spaces)
    return f"_Z{_counted(name)}{''.join(mangler.type(t)[0] for t in params) or 'v'}"


def typedef_name(t: Type) -> str:
    return named.name if (named := ty.first_typedef(t)) else ""


def _counted(name: str) -> str:
    return f"{len(name.encode())}{name}"


class _Mangler:
    """Each method gives a type's spelling, and a key: its spelling without substitutions."""

    def __init__(self, spaces: Mapping[Space, int]) -> None:
        self._spaces = spaces
        self._seen: list[str] = []

    def type(self, t: Type) -> tuple[str, str]:
        match core := ty.bare(t):
            case ty.Scalar(name):
                code = "a" if typedef_name(t) == "signed char" else _SCALARS[name]
                return code, code
            case ty.Vector(element, lanes):
                return self._compound(f"Dv{lanes}_", self.type(element))
            case ty.Pointer(pointee):
                return self._compound("P", self._qualified(pointee))
            case ty.Array(element, length):
                return self._compound(f"A{length or ''}_", self.type(element))
            case ty.Atomic(value):
                return self._compound("U7_Atomic", self.type(value))
            case ty.Record() | ty.Enumeration():
                return self._compound(_counted(core.tag or typedef_name(t) or "$_0"))
            case ty.Opaque(name, access) if name.startswith("image"):
                return self._compound(_counted(f"ocl_{name[:-2]}{_ACCESS[access]}"))
            case ty.Opaque(name):
                return self._compound(_counted(f"ocl_{name[:-2].replace('_', '')}"))
            case ty.Pipe():
                return self._compound("8ocl_pipe")
        return "v", "v"

    def _qualified(self, t: Type) -> tuple[str, str]:
        """Address space 0 is not spelled, yet it makes a type of its own."""
        kind = ty.qualifiers(t)
        number = self._spaces[kind.space or Space.PRIVATE]
        prefix = f"U{_counted(f'AS{number}')}" if number else ""
        prefix += "r" * kind.restrict + "V" * kind.volatile + "K" * kind.const
        text, key = self.type(t)
        return self._compound(prefix, (text, f"({key})"))

    def _compound(self, prefix: str, inner: tuple[str, str] = ("", "")) -> tuple[str, str]:
        key = prefix + inner[1]
        if key not in self._seen:
            self._seen.append(key)
            return prefix + inner[0], key
        index = self._seen.index(key)
        high, low = divmod(index - 1, 36)
        return f"S{_DIGITS[high].strip('0')}{_DIGITS[low]}_" if index else "S_", key
