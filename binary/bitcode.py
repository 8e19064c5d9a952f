"""Reads which LLVM wrote some bitcode, which LLVM's own interface does not tell.

Since 3.8, a block at the start names the producer. See "LLVM Bitcode File Format".
"""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass

from polycl.binary.errors import Malformed

MAGIC, WRAPPER_MAGIC = b"BC\xc0\xde", b"\xde\xc0\x17\x0b"

_MODULE, _IDENTIFICATION = 8, 13
_DEFINE_ABBREVIATION, _UNABBREVIATED = 2, 3
_FIXED, _VARIABLE = 1, 2
_LETTERS = string.ascii_letters + string.digits + "._"
_MOST_NAME_BYTES = 1024
_DAMAGED = "the bitcode is damaged: its header cannot be read"


@dataclass(frozen=True, slots=True)
class Producer:
    """`name` is such as "LLVM15.0.6". It is empty where the bitcode is too old to have one."""

    name: str

    @property
    def release(self) -> tuple[int, ...] | None:
        """What decides the format: the major version or, before 4, the minor one too."""
        if found := re.match(r"LLVM ?(\d+)\.(\d+)", self.name or "LLVM3.7"):
            return (3, int(found[2])) if found[1] == "3" else (int(found[1]),)
        return None

    def reads(self, other: "Producer") -> bool:
        """A vendor's LLVM that hides its version is given the benefit of the doubt."""
        ours, theirs = self.release, other.release
        return ours is None or (theirs is not None and theirs <= ours)

    def __str__(self) -> str:
        return re.sub(r"^LLVM(?=\d)", "LLVM ", self.name) or "an LLVM before 3.8"


def is_bitcode(data: bytes) -> bool:
    return data.startswith((MAGIC, WRAPPER_MAGIC))


def producer_of(data: bytes) -> Producer:
    """Raises `Malformed`, also if the module is cut short."""
    if data.startswith(WRAPPER_MAGIC):
        data = data[int.from_bytes(data[8:12], "little") :]
    if not data.startswith(MAGIC):
        raise Malformed("the IR is not LLVM bitcode")
    name = ""
    for block, width, contents in _blocks(data):
        if block == _MODULE:
            return Producer(name)
        if block == _IDENTIFICATION:
            name = _first_string(_Bits(contents[:_MOST_NAME_BYTES]), width)
    raise Malformed("the bitcode is truncated: it has no module")


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._value, self._left = int.from_bytes(data, "little"), 8 * len(data)

    def fixed(self, width: int) -> int:
        if not 0 < width <= self._left:
            raise Malformed(_DAMAGED)
        self._value, bits = divmod(self._value, 1 << width)
        self._left -= width
        return bits

    def variable(self, width: int) -> int:
        value = shift = 0
        while True:
            more, bits = divmod(self.fixed(width), 1 << width - 1)
            value, shift = value | bits << shift, shift + width - 1
            if not more:
                return value


def _blocks(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The number of each outermost block, the width of its codes, and its contents."""
    at = len(MAGIC)
    while at + 8 <= len(data):
        head = _Bits(data[at : at + 4])
        if head.fixed(2) != 1:
            raise Malformed(_DAMAGED)
        end = at + 8 + 4 * int.from_bytes(data[at + 4 : at + 8], "little")
        if end > len(data):
            where = f"a block ends at byte {end:,} of {len(data):,}"
            raise Malformed(f"the bitcode is truncated or damaged: {where}")
        yield head.variable(8), head.variable(4), data[at + 8 : end]
        at = end


def _first_string(bits: _Bits, width: int) -> str:
    """LLVM defines the form [1, array of char6], and uses it if the name has only such letters."""
    code = bits.fixed(width)
    if code == _DEFINE_ABBREVIATION:
        for _ in range(bits.variable(5)):
            if bits.fixed(1):
                bits.variable(8)
            elif bits.fixed(3) in (_FIXED, _VARIABLE):
                bits.variable(5)
        code = bits.fixed(width)
    if code == _UNABBREVIATED:
        bits.variable(6)
        letters = bytes(bits.variable(6) & 0xFF for _ in range(bits.variable(6)))
        return re.sub(r"[^ -~]", "?", letters.decode("latin-1"))
    return "".join(_LETTERS[bits.fixed(6)] for _ in range(bits.variable(6)))
