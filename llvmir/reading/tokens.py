"""Reads types and values from one line of LLVM's text, which LLVM has printed and so is valid."""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from polycl.ir import types as ty
from polycl.ir.types import Space, Type
from polycl.llvmir.reading import llvm
from polycl.llvmir.reading.llvm import Inexpressible, Instruction, Value

_Item = TypeVar("_Item")

_TOKEN = re.compile(r';.*|[c%@!$]?"[^"]*"|[%@!#$]?[-+\w.$]+|\S')
_PLAIN: dict[str, Type] = {
    "void": ty.VOID,
    "metadata": ty.VOID,
    "label": ty.VOID,
    "i1": ty.BOOL,
    **{t.name: t for t in (ty.HALF, ty.FLOAT, ty.DOUBLE)},
    **{f"i{bits}": ty.integer(bits, signed=True) for bits in (8, 16, 32, 64)},
}
_TYPE = re.compile(r"[%<\[{].*|i\d+|ptr|target|void|half|float|double|metadata|b?float|\w*fp\d+")
_ZEROS = ("null", "zeroinitializer", "undef", "poison", "none")
_BARE_VALUES = (*_ZEROS, "true", "false", "splat", "asm", "blockaddress", "getelementptr")
_MOST_BITS, _MOST_LANES = 1024, 128
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
CASTS = """trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr
    bitcast addrspacecast""".split()  # noqa: SIM905
BINARIES = """add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv
    frem""".split()  # noqa: SIM905


def pointer_to(space: Space) -> ty.Pointer:
    return ty.Pointer(ty.Qualified(ty.UCHAR, space))


def integer_type(bits: int) -> Type:
    return _PLAIN.get(f"i{bits}") or ty.Scalar(f"i{bits}", ty.Family.SIGNED, bits)


def unescaped(token: str) -> bytes:
    """A name or a string, without its sigil, quotes and escapes."""
    text = token[1:].strip('"') if token[0] != '"' else token.strip('"')
    pattern = re.compile(rb"\\([0-9A-F]{2}|\\)")
    return pattern.sub(lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), text.encode())


def name_of(token: str) -> str:
    return unescaped(token).decode(errors="replace")


@dataclass
class Names:
    """What names stand for. Each function is given a token, and may be asked for it early."""

    struct: Callable[[str], Type]
    value: Callable[[str, Type], Value]
    literal_structs: dict[tuple[bool, tuple[Type, ...]], ty.Record] = field(default_factory=dict)


class Tokens:
    def __init__(self, line: str, names: Names) -> None:
        self._rest = ["", *reversed([t for t in _TOKEN.findall(line) if t[0] != ";"])]
        self._names = names

    @property
    def next(self) -> str:
        """ "" at the end."""
        return self._rest[-1]

    def take(self) -> str:
        if not self.next:
            raise Inexpressible("a form of LLVM IR that polycl does not know")
        return self._rest.pop()

    def accept(self, token: str) -> bool:
        return self.next == token and bool(self.take())

    def skip(self) -> None:
        """One token, or one bracket with all that it holds."""
        if closer := _CLOSERS.get(self.take()):
            while not self.accept(closer):
                self.skip()

    def listed(self, read: Callable[[], _Item]) -> list[_Item]:
        """What is between the next token, which is a bracket, and its closer."""
        closer, items = _CLOSERS[self.take()], []
        while not self.accept(closer):
            items.append(read())
            self.accept(",")
        return items

    def words(self, until: Callable[[str], object]) -> dict[str, Type | int | None]:
        """Flags and attributes, with the arguments that matter."""
        found: dict[str, Type | int | None] = {}
        while self.next and not until(self.next):
            found[word := self.take()] = None
            if word in ("byval", "sret"):
                found[word] = self.listed(self.type)[0]
            elif word == "align" and self.next.isdigit():
                found[word] = int(self.take())
            elif word == "addrspace":
                found[word] = int(self.listed(self.take)[0])
            elif self.next == "(" and word != ",":
                self.skip()
        return found

    def words_before_type(self) -> frozenset[str]:
        return frozenset(self.words(_TYPE.fullmatch))

    # Types

    def type(self) -> Type:
        match token := self.next:
            case "{":
                return self._literal_struct(self.listed(self.type), packed=False)
            case "<" | "[":
                return self._sequence()
        self.take()
        if token == "ptr":
            return pointer_to(
                self.space(self.listed(self.take)[0] if self.accept("addrspace") else 0)
            )
        if token == "target":
            return ty.Opaque(name_of(self.listed(self._skipped)[0]))
        if token[0] == "%":
            return self._names.struct(token)
        if token in _PLAIN:
            return _PLAIN[token]
        if token[0] == "i" and int(token[1:]) <= _MOST_BITS:
            return integer_type(int(token[1:]))
        raise Inexpressible(f"the type {token}")

    @staticmethod
    def space(number: object) -> Space:
        if (index := int(str(number))) >= len(ty.SPACES):
            raise Inexpressible(f"address space {index}")
        return ty.SPACES[index]

    def _skipped(self) -> str:
        token = self.next
        self.skip()
        return token

    def _sequence(self) -> Type:
        is_array = self.take() == "["
        if self.next == "{":
            result: Type = self._literal_struct(self.listed(self.type), packed=True)
        elif self.next == "vscale":
            raise Inexpressible("a scalable vector")
        else:
            count, _, inner = int(self.take()), self.take(), self.type()
            result = ty.Array(inner, count) if is_array else _vector(inner, count)
        self.take()
        return result

    def _literal_struct(self, members: list[Type], *, packed: bool) -> Type:
        fields = tuple(ty.Field(f"m{at}", member) for at, member in enumerate(members))
        record = ty.Record(None, False, fields, (ty.Attribute("packed"),) * packed)
        return self._names.literal_structs.setdefault((packed, tuple(members)), record)

    # Values

    def operand(self) -> Value:
        """A type, any attributes, and a value."""
        is_metadata, t = self.next == "metadata", self.type()
        if is_metadata:
            while self.next not in (",", ")"):
                self.skip()
            return llvm.Zero(t)
        self.words(_starts_value)
        return self.value(t)

    def value(self, t: Type) -> Value:
        if self.next in ("<", "[", "{"):
            return self._aggregate(t)
        token = self.take()
        if token[0] in "%@":
            return self._names.value(token, t)
        if token in _ZEROS:
            return llvm.Zero(t)
        if token == "splat" and isinstance(t, ty.Vector):
            return llvm.Aggregate(t, self.listed(self.operand) * t.lanes)
        if token.startswith('c"'):
            return llvm.Aggregate(
                t, [llvm.Number(ty.CHAR, (b ^ 128) - 128) for b in unescaped(token)]
            )
        if token in ("true", "false"):
            return llvm.Number(t, -(token == "true"))
        if token[0].isalpha():
            return self._expression(token, t)
        assert isinstance(t, ty.Scalar)
        return llvm.Number(t, int(token) if t.is_integer else _float_bits(token, t))

    def _aggregate(self, t: Type) -> Value:
        is_packed = isinstance(t, ty.Record) and self.accept("<")
        items = self.listed(self.operand)
        if is_packed:
            self.take()
        return llvm.Aggregate(t, items)

    def _expression(self, op: str, t: Type) -> Value:
        if op not in (*CASTS, *BINARIES, "getelementptr"):
            raise Inexpressible("inline assembly" if op == "asm" else f"the constant '{op}'")
        flags = []
        while (word := self.take()) != "(":
            flags.append(word)
        subject = self.type() if op == "getelementptr" else ty.VOID
        operands = []
        while not self.accept(")"):
            if self.accept("to"):
                self.type()
            elif not self.accept(","):
                operands.append(self.operand())
        return Instruction(t, op, operands, flags=frozenset(flags), subject=subject)


def _starts_value(token: str) -> bool:
    is_word = token[0].isalpha() and not token.startswith('c"')
    return not is_word or token in (*_BARE_VALUES, *CASTS, *BINARIES)


def _vector(element: Type, lanes: int) -> Type:
    if not isinstance(element, ty.Scalar):
        raise Inexpressible("a vector of pointers")
    if lanes > _MOST_LANES:
        raise Inexpressible(f"a vector of {lanes} components")
    return ty.Vector(element, lanes)


def _float_bits(token: str, t: ty.Scalar) -> int:
    """LLVM writes a `float` as the `double` of the same value."""
    if token.startswith("0xH"):
        return int(token[3:], 16)
    is_hexadecimal = token.startswith("0x")
    raw = int(token, 16).to_bytes(8) if is_hexadecimal else struct.pack(">d", float(token))
    bits, (number,) = int.from_bytes(raw), struct.unpack(">d", raw)
    if t is ty.DOUBLE:
        return bits
    if number != number:
        return (bits >> 63 << 31) | 0x7F800000 | (bits >> 29 & 0x7FFFFF)
    return int.from_bytes(struct.pack(">f", number))
