"""LLVM's bitstream container, without abbreviations. See "LLVM Bitcode File Format"."""

from collections.abc import Iterable
from typing import NamedTuple

from polycl.binary.bitcode import MAGIC

_END, _ENTER, _UNABBREVIATED = 0, 1, 3
_WIDTH = 2
"""Of the numbers above, in every block."""


class Record(NamedTuple):
    code: int
    operands: Iterable[int] = ()


class Block(NamedTuple):
    number: int
    items: Iterable["Record | Block"]


def packed(module: Block) -> bytes:
    bits = _Bits()
    bits.item(module)
    return MAGIC + bits.aligned()


class _Bits:
    def __init__(self) -> None:
        self._done, self._rest, self._count = bytearray(), 0, 0

    def item(self, item: Record | Block) -> None:
        if isinstance(item, Record):
            operands = [*item.operands]
            self._fixed(_UNABBREVIATED, _WIDTH)
            for value in (item.code, len(operands), *operands):
                self._variable(value, 6)
            return
        inner = _Bits()
        for each in item.items:
            inner.item(each)
        inner._fixed(_END, _WIDTH)
        self._fixed(_ENTER, _WIDTH)
        self._variable(item.number, 8)
        self._variable(_WIDTH, 4)
        self.aligned()
        body = inner.aligned()
        self._done += (len(body) // 4).to_bytes(4, "little") + body

    def aligned(self) -> bytes:
        self._fixed(0, -self._count % 32)
        return bytes(self._done)

    def _fixed(self, value: int, width: int) -> None:
        self._rest |= value << self._count
        self._count += width
        if self._count >= 32:
            self._done += (self._rest & 0xFFFFFFFF).to_bytes(4, "little")
            self._rest, self._count = self._rest >> 32, self._count - 32

    def _variable(self, value: int, width: int) -> None:
        more = 1 << width - 1
        while value >= more:
            self._fixed(value % more | more, width)
            value >>= width - 1
        self._fixed(value, width)
