"""Finds the pragmas that the output must keep, and hands them out as the tree is read.

Loop hints and `#pragma pack` are not among them: those are read from the tree.
"""

import re
from collections import deque
from collections.abc import Iterator

from polycl.frontend.directives import (
    Order,
    SourceFile,
    Sources,
    definition,
    expansions,
    plain,
)
from polycl.frontend.libclang import Cursor, encode
from polycl.frontend.unit import ClangUnit
from polycl.ir.environment import Macro
from polycl.ir.nodes import Pragma

_KEPT = re.compile(r"(OPENCL|STDC|clang fp|float_control)\b")
# The operand of `_Pragma`, or of a macro that makes one.
_OPERAND = re.compile(
    r"""\(\s*"?\s*((?:OPENCL\s+(?:FP_CONTRACT|EXTENSION)|STDC\s+FP_CONTRACT)[\w\s:]+)"""
    r"""|_Pragma\s*\(\s*"(clang\s+fp[^"]*)"""
)
_OPERAND_BYTES = re.compile(_OPERAND.pattern.encode())


class Pragmas:
    def __init__(self, unit: ClangUnit, sources: Sources) -> None:
        self._unit, self._sources = unit, sources
        self._reached: Order = ()
        found = [
            (d.order, " ".join(d.text.split())) for d in sources.directives if d.name == "pragma"
        ]
        if any(b"_Pragma" in file.code for file in sources.files.values()):
            found += _from_operators(sources)
        self._pending = deque(sorted(entry for entry in found if _KEPT.match(entry[1])))

    def before(self, cursor: Cursor) -> list[Pragma]:
        """The pragmas not yet handed out that come before `cursor`."""
        if not self._pending:
            return []
        self._reached = self._sources.order(self._unit.extent(cursor)[0], self._reached)
        return self._until(self._reached)

    def inside(self, cursor: Cursor) -> list[Pragma]:
        """Those that come before its end."""
        if not self._pending:
            return []
        *route, end = self._sources.order(self._unit.extent(cursor)[1], self._reached)
        return self._until((*route, end - 1))

    def rest(self) -> list[Pragma]:
        return self._until(self._pending[-1][0]) if self._pending else []

    def _until(self, limit: Order) -> list[Pragma]:
        found = []
        while self._pending and self._pending[0][0] <= limit:
            found.append(Pragma(self._pending.popleft()[1]))
        return found


def _operands(text: str) -> list[str]:
    return [" ".join((first or second).split()) for first, second in _OPERAND.findall(text)]


def _from_operators(sources: Sources) -> Iterator[tuple[Order, str]]:
    """Pragmas made by `_Pragma`, each where the operator, or a macro that holds it, is used."""
    defined = [definition(d.text) for d in sources.directives if d.name == "define"]
    macros = {macro.name: macro for macro in defined}
    carried = {name: _carried_by(name, macros) for name in macros}
    for file in sources.files.values():
        for offset, text in _uses(file, {name: held for name, held in carried.items() if held}):
            if file.times_read(offset) > 0:
                yield from (((*route, offset), text) for route in file.routes)


def _carried_by(name: str, macros: dict[str, Macro]) -> list[str]:
    reached = [macros[word] for word in expansions([name], macros) if word in macros]
    return [text for macro in reached for text in _operands(macro.body)]


def _uses(file: SourceFile, carried: dict[str, list[str]]) -> Iterator[tuple[int, str]]:
    code = bytearray(file.code)
    for directive in file.all_directives():
        code[directive.point.offset : directive.end] = bytes(directive.end - directive.point.offset)
    for match in _OPERAND_BYTES.finditer(code):
        yield from ((match.start(), text) for text in _operands(plain(match[0])))
    for name, texts in carried.items():
        for match in re.finditer(rb"\b%s\b" % re.escape(encode(name)), code):
            yield from ((match.start(), text) for text in texts)
