"""Cuts declarations out of the source, as text that means the same wherever it is put."""

import re

from polycl.frontend.directives import (
    CONDITIONAL,
    Order,
    SourceFile,
    Sources,
    expansions,
    plain,
    update,
    words,
)
from polycl.frontend.libclang import decode
from polycl.frontend.predefined import Setup
from polycl.frontend.unit import ClangUnit, Point

_SPREAD = "a declaration that polycl keeps as written cannot be spread over several files"
_MACRO_USE = re.compile(rb"\w+[\s\0]*(?=\()")
_BRACKET = re.compile(rb""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[()]""")


class Excerpts:
    """Must be asked in source order, because it follows the macros as they change."""

    def __init__(self, unit: ClangUnit, setup: Setup, sources: Sources) -> None:
        self._unit, self._sources = unit, sources
        self._macros = setup.option_macros
        self._applied = 0
        self._reached: Order = ()

    def cut(self, start: Point, end: Point, *, semicolon: bool) -> tuple[str, frozenset[str]]:
        """The text between two points inside the macros it needs, and the identifiers of both."""
        if start.file != end.file:
            raise self._unit.error(start, _SPREAD)
        self._advance(self._sources.order(start, self._reached))
        file = self._sources.files[start.file]
        stop = _end_of(file, end.offset, semicolon=semicolon)
        text, code = self._active_text(file, start.offset, stop)
        mentioned = expansions(words(code), self._macros)
        if any("##" in self._macros[name].body for name in mentioned if name in self._macros):
            mentioned = expansions([*mentioned, *self._macros], self._macros)
        macros = [self._macros[name] for name in mentioned if name in self._macros]
        local = re.findall(r"#\s*define\s+(\w+)", code)
        lines = [
            *(f"#undef {m.name}\n#define {m.head} {m.body}".rstrip() for m in macros),
            text + (";" if semicolon and not code.endswith(";") else ""),
            *(f"#undef {name}" for name in dict.fromkeys([*(m.name for m in macros), *local])),
        ]
        return "\n".join(lines), frozenset(mentioned)

    def _advance(self, order: Order) -> None:
        directives = self._sources.directives
        while self._applied < len(directives) and directives[self._applied].order < order:
            update(self._macros, directives[self._applied])
            self._applied += 1
        self._reached = order

    def _active_text(self, file: SourceFile, start: int, stop: int) -> tuple[str, str]:
        """A stretch of a file with its conditionals resolved: with comments, and without."""
        kept, position = [], start
        for directive in file.all_directives():
            if not start <= directive.point.offset < stop:
                continue
            if directive.name == "include" and file.times_read(directive.point.offset):
                raise self._unit.error(directive.point, _SPREAD)
            if directive.name in (*CONDITIONAL, "else", "endif"):
                kept.append((position, file.code.rfind(b"\n", 0, directive.point.offset) + 1))
                position = directive.end + 1
        kept = [(a, b) for a, b in (*kept, (position, stop)) if file.times_read(a) > 0]
        text = b"".join(self._unit.text(file.name)[a:b] for a, b in kept)
        return decode(text).replace("\r\n", "\n"), plain(b"".join(file.code[a:b] for a, b in kept))


def _end_of(file: SourceFile, end: int, *, semicolon: bool) -> int:
    """Where a declaration really ends. If that is in a macro's argument, `end` is at the macro."""
    code = file.code
    if use := _MACRO_USE.match(code, end):
        depth = 0
        for bracket in _BRACKET.finditer(code, use.end()):
            depth += {b"(": 1, b")": -1}.get(bracket[0], 0)
            if depth == 0:
                end = bracket.end()
                break
    closing = re.compile(rb"(?:\s*__attribute__\s*\(\([^;]*\)\))*\s*;").match(code, end)
    return closing.end() if semicolon and closing else end
