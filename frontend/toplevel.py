"""Reads a translation unit's declarations, keeping as text those that the IR cannot hold."""

from dataclasses import dataclass, field

from polycl.frontend.directives import Sources
from polycl.frontend.libclang import TAGS, Cursor, Kind
from polycl.frontend.pragmas import Pragmas
from polycl.frontend.predefined import Setup
from polycl.frontend.printed import outline
from polycl.frontend.statements import StatementReader
from polycl.frontend.types import TypeReader, Unsupported
from polycl.frontend.unit import ClangUnit, Point
from polycl.frontend.verbatim import Excerpts
from polycl.ir import nodes as ir
from polycl.ir.diagnostics import Remark
from polycl.ir.types import Space

_PREPROCESSOR_RECORDS = range(500, 600)


@dataclass(slots=True)
class _Group:
    """Declarations that share source text: `int a, b;`, or all that one macro expands to."""

    start: Point
    end: Point
    cursors: list[Cursor] = field(default_factory=list)


class ModuleReader:
    def __init__(self, unit: ClangUnit, setup: Setup, sources: Sources) -> None:
        space = Space.GENERIC if setup.has_generic_space else Space.PRIVATE
        self._unit, self._sources = unit, sources
        self._pragmas = Pragmas(unit, sources)
        self._reader = StatementReader(unit, setup, TypeReader(unit, space), self._pragmas)
        self._excerpts = Excerpts(unit, setup, sources)
        self.remarks: list[Remark] = []

    def items(self) -> tuple[ir.Stmt, ...]:
        items: list[ir.Stmt] = []
        for group in self._groups():
            items += self._pragmas.before(group.cursors[0])
            try:
                items += self._read(group)
            except Unsupported as construct:
                items.append(self._keep(group, str(construct)))
        return (*items, *self._pragmas.rest())

    def _groups(self) -> list[_Group]:
        groups: list[_Group] = []
        for cursor in self._unit.top_level():
            if cursor.kind in _PREPROCESSOR_RECORDS:
                continue
            start, end = self._unit.extent(cursor)
            if start.file not in self._sources.files or self._unit.is_implicit(cursor):
                continue
            last = groups[-1] if groups else None
            if last and start.file == last.start.file and _overlap(last, start, end):
                last.start = min(last.start, start, key=lambda point: point.offset)
                last.end = max(last.end, end, key=lambda point: point.offset)
            else:
                groups.append(_Group(start, end))
            groups[-1].cursors.append(cursor)
        return groups

    def _read(self, group: _Group) -> list[ir.Stmt]:
        items: list[ir.Stmt] = []
        for cursor in group.cursors:
            items += self._reader.top_level(cursor)
            cursor.children = []
        return items

    def _keep(self, group: _Group, construct: str) -> ir.Verbatim:
        unit, reader = self._unit, self._reader
        self._pragmas.inside(group.cursors[-1])
        functions = [cursor for cursor in group.cursors if cursor.kind == Kind.FUNCTION]
        reader.functions.update(function.decl for function in functions)
        for cursor in group.cursors:
            self._forget(cursor)
        names = tuple(filter(str.isidentifier, map(unit.spelling, group.cursors)))
        outlines = {unit.spelling(f): outline(unit.printed(f)) for f in functions}
        kernels = tuple(name for name, head in outlines.items() if reader.is_kernel(name, head))
        loc = unit.location(group.cursors[0])
        subject = f"'{names[0]}'" if names else "a declaration"
        message = f"{subject} is kept as written, because it uses {construct}"
        self.remarks += [Remark("kept-as-written", message, k, loc) for k in kernels or [None]]
        is_closed = bool(functions) and unit.api.clang_isCursorDefinition(group.cursors[-1])
        text, mentions = self._excerpts.cut(group.start, group.end, semicolon=not is_closed)
        return ir.Verbatim(text, names, kernels, mentions, loc=loc)

    def _forget(self, cursor: Cursor) -> None:
        """Whatever refers to a declaration that is only text has to be text as well."""
        self._reader.values.pop(cursor.decl, None)
        self._reader.unreadable.add(cursor.decl)
        if cursor.kind in TAGS or cursor.kind == Kind.TYPEDEF:
            self._reader.types.forget(cursor)
        if cursor.kind in TAGS:
            for child in self._unit.direct_children(cursor):
                self._forget(child)


def _overlap(group: _Group, start: Point, end: Point) -> bool:
    if start.offset == group.start.offset:
        return True
    return start.offset < group.end.offset and end.offset > group.start.offset
