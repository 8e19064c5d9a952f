"""One run of clang over a source file, and questions about the result."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Iterator, Mapping
from ctypes import byref, c_char_p, c_size_t, c_uint
from dataclasses import dataclass
from typing import Any, Self

from polycl.frontend import limits
from polycl.frontend.libclang import (
    EXPRESSIONS,
    Cursor,
    CursorVisitor,
    Handle,
    InclusionVisitor,
    Kind,
    Place,
    Range,
    Token,
    UnsavedFile,
    decode,
    library,
    take,
)
from polycl.ir.diagnostics import Diagnostic, InputError, Location, Severity

_BREAK, _CONTINUE, _RECURSE = range(3)
_SUPPRESS_INITIALIZERS, _TERSE_OUTPUT = 6, 17
_NOT_DECLARATIONS = frozenset(range(40, 500))
_RECORD_MACROS, KEEP_GOING = 1, 0x200
_EVALUATED_INTEGER = 1
_SEVERITIES = {1: Severity.NOTE, 2: Severity.WARNING, 3: Severity.ERROR, 4: Severity.ERROR}
_QUOTED_BYTES = 400


@dataclass(frozen=True, slots=True)
class Invocation:
    """`files` holds the text of `main`, and of any other file that is not to be read from disk."""

    main: str
    files: Mapping[str, bytes]
    arguments: tuple[str, ...]
    flags: int = _RECORD_MACROS


@dataclass(frozen=True, slots=True)
class Point:
    """A byte of a file. Whatever a macro produces is at the place where the macro is used."""

    file: str
    offset: int


@dataclass(frozen=True, slots=True)
class Report:
    """One of clang's diagnostics. `option` is the flag that controls it."""

    handle: Handle
    severity: Severity
    message: str
    option: str
    place: Place


def _traverse(function: Any, root: object, prototype: Any, visit: Callable[..., Any]) -> bool:
    """Have libclang's `function` call `visit`, and say whether that stopped early.

    ctypes would print an exception from `visit` and go on without it, so it is raised afterwards.
    """
    failures: list[BaseException] = []

    def guarded(*arguments: object) -> Any:
        try:
            return visit(*arguments)
        except BaseException as error:
            failures.append(error)
            return _BREAK

    stopped = function(root, prototype(guarded), None)
    if failures:
        raise failures[0]
    return bool(stopped)


class ClangUnit:
    """A translation unit. Its cursors are valid until the `with` block ends."""

    def __init__(self, invocation: Invocation) -> None:
        self.api = api = library()
        self.index = api.clang_createIndex(0, 0)
        self.handle = Handle()
        self._names: dict[int | None, str] = {None: ""}
        self._texts: dict[str, bytes] = {}
        self._nodes = 0
        self._position = Handle(), c_uint(), c_uint(), c_uint()
        self._position_out = tuple(map(byref, self._position))
        arguments = [os.fsencode(word) for word in invocation.arguments]
        files = [UnsavedFile(os.fsencode(n), t, len(t)) for n, t in invocation.files.items()]
        failed = api.clang_parseTranslationUnit2(
            self.index,
            os.fsencode(invocation.main),
            (c_char_p * len(arguments))(*arguments),
            len(arguments),
            (UnsavedFile * len(files))(*files),
            len(files),
            invocation.flags,
            byref(self.handle),
        )
        if failed:
            api.clang_disposeIndex(self.index)
            raise InputError.at(None, f"libclang could not read {invocation.main}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.api.clang_disposeTranslationUnit(self.handle)
        self.api.clang_disposeIndex(self.index)

    # The tree

    def top_level(self) -> list[Cursor]:
        """Declarations and preprocessor records, without their children."""
        return self.direct_children(self.api.clang_getTranslationUnitCursor(self.handle))

    def direct_children(self, parent: Cursor) -> list[Cursor]:
        found: list[Cursor] = []

        def visit(cursor: Cursor, _parent: Cursor, _data: object) -> int:
            found.append(cursor)
            return _CONTINUE

        _traverse(self.api.clang_visitChildren, parent, CursorVisitor, visit)
        return found

    def functions(self) -> list[Cursor]:
        """Every declaration of a function, in blocks too."""
        found: list[Cursor] = []

        def visit(cursor: Cursor, _parent: Cursor, _data: object) -> int:
            if cursor.kind == Kind.FUNCTION:
                found.append(cursor)
            return _CONTINUE if cursor.kind in EXPRESSIONS else _RECURSE

        root = self.api.clang_getTranslationUnitCursor(self.handle)
        _traverse(self.api.clang_visitChildren, root, CursorVisitor, visit)
        return found

    def is_implicit(self, cursor: Cursor) -> bool:
        """clang declares a builtin at its first use, and such a declaration is only a name."""
        if cursor.kind != Kind.FUNCTION or self.api.clang_isCursorDefinition(cursor):
            return False
        return bool(self.api.clang_getCursorExtent(cursor).begin == self.place(cursor).raw)

    def expand(self, root: Cursor) -> Cursor:
        """Fill in `children` throughout the declaration `root`."""
        root.children = []
        keys, lists = [root.decl], [root.children]
        budget = limits.TREE_NODES - self._nodes

        def visit(cursor: Cursor, parent: Cursor, _data: object) -> int:
            nonlocal budget
            above = parent.stmt if parent.kind in _NOT_DECLARATIONS else parent.decl
            while keys[-1] != above and len(keys) > 1:
                keys.pop()
                lists.pop()
            key = cursor.stmt if cursor.kind in _NOT_DECLARATIONS else cursor.decl
            if key != above:  # A constant expression is reported again as its own child.
                lists[-1].append(cursor)
                cursor.children = []
                keys.append(key)
                lists.append(cursor.children)
            budget -= 1
            return _RECURSE if budget > 0 and len(keys) <= limits.TREE_DEPTH else _BREAK

        if _traverse(self.api.clang_visitChildren, root, CursorVisitor, visit):
            what = f"is nested more than {limits.TREE_DEPTH:,} levels deep"
            if budget <= 0:
                what = f"takes the program past {limits.TREE_NODES:,} syntax nodes"
            raise self.error(root, f"'{self.spelling(root)}' {what}")
        self._nodes = limits.TREE_NODES - budget
        return root

    def spelling(self, cursor: Cursor) -> str:
        return take(self.api.clang_getCursorSpelling(cursor))

    def printed(self, declaration: Cursor, *, whole: bool = False) -> str:
        """A declaration as clang prints it; only if `whole`, with its body or initialiser."""
        policy = self.api.clang_getCursorPrintingPolicy(declaration)
        for option in (_SUPPRESS_INITIALIZERS, _TERSE_OUTPUT):
            self.api.clang_PrintingPolicy_setProperty(policy, option, int(not whole))
        text = take(self.api.clang_getCursorPrettyPrinted(declaration, policy))
        self.api.clang_PrintingPolicy_dispose(policy)
        return text

    def integer(self, expression: Cursor) -> int | None:
        """The value of a constant integer expression."""
        api, value = self.api, None
        if result := api.clang_Cursor_Evaluate(expression):
            if api.clang_EvalResult_getKind(result) == _EVALUATED_INTEGER:
                value = api.clang_EvalResult_getAsLongLong(result)
                if api.clang_EvalResult_isUnsignedInt(result):
                    value %= 1 << 64
            api.clang_EvalResult_dispose(result)
        return value

    # Source text

    def place(self, cursor: Cursor) -> Place:
        place: Place = self.api.clang_getCursorLocation(cursor)
        return place

    def token(self, place: Place) -> tuple[str, int]:
        """The token at `place`, and the raw location where it is spelled, even inside a macro."""
        tokens = self._tokens(Range(place.sources, place.language, place.raw, place.raw))
        text, raw, _ = tokens[0] if tokens else ("", 0, 0)
        return "".join(text.replace("\r", "").split("\\\n")), raw

    def definition(self, macro: Cursor) -> str:
        """What follows `#define` in a macro's definition, even if it is in no file."""
        text, end = "", 0
        for spelling, raw, length in self._tokens(self.api.clang_getCursorExtent(macro)):
            text += " " * (raw > end) + spelling
            end = raw + length
        return text.strip()

    def _tokens(self, extent: Range) -> list[tuple[str, int, int]]:
        """The spelling, the raw location and the length of each."""
        tokens, count, spell = ctypes.POINTER(Token)(), c_uint(), self.api.clang_getTokenSpelling
        self.api.clang_tokenize(self.handle, extent, byref(tokens), byref(count))
        found = [(take(spell(self.handle, t)), t.raw, t.length) for t in tokens[: count.value]]
        self.api.clang_disposeTokens(self.handle, tokens, count)
        return found

    def _resolve(self, place: Place) -> tuple[str, int, int, int]:
        self.api.clang_getExpansionLocation(place, *self._position_out)
        file, line, column, offset = self._position
        return self._name(file), line.value, column.value, offset.value

    def _name(self, file: Handle) -> str:
        if file.value not in self._names:
            self._names[file.value] = take(self.api.clang_getFileName(file))
        return self._names[file.value]

    def location(self, cursor: Cursor) -> Location:
        file, line, column, _ = self._resolve(self.api.clang_getCursorLocation(cursor))
        return Location(file, line, column)

    def point(self, place: Place) -> Point:
        file, _, _, offset = self._resolve(place)
        return Point(file, offset)

    def place_at(self, point: Point) -> Place:
        file = self.api.clang_getFile(self.handle, os.fsencode(point.file))
        place: Place = self.api.clang_getLocationForOffset(self.handle, file, point.offset)
        return place

    def ends(self, extent: Range) -> tuple[Point, Point]:
        first, last = self.api.clang_getRangeStart(extent), self.api.clang_getRangeEnd(extent)
        return self.point(first), self.point(last)

    def extent(self, cursor: Cursor) -> tuple[Point, Point]:
        return self.ends(self.api.clang_getCursorExtent(cursor))

    def text(self, name: str) -> bytes:
        if name not in self._texts:
            file, size = self.api.clang_getFile(self.handle, os.fsencode(name)), c_size_t()
            data = file and self.api.clang_getFileContents(self.handle, file, byref(size))
            self._texts[name] = ctypes.string_at(data, size.value) if data else b""
        return self._texts[name]

    def inclusions(self) -> list[tuple[str, tuple[Point, ...]]]:
        """Each time a file was entered, and the `#include`s that led there, outermost first."""
        found = []

        def visit(file: int, stack: Any, depth: int, _data: object) -> None:
            route = tuple(self.point(stack[i]) for i in reversed(range(depth)))
            found.append((self._name(Handle(file)), route))

        _traverse(self.api.clang_getInclusions, self.handle, InclusionVisitor, visit)
        return found

    def skipped(self) -> list[tuple[Point, Point]]:
        """The stretches that conditional directives left out."""
        ranges = self.api.clang_getAllSkippedRanges(self.handle)
        found = [self.ends(ranges[0].ranges[i]) for i in range(ranges[0].count)]
        self.api.clang_disposeSourceRangeList(ranges)
        return found

    # Diagnostics

    def reports(self) -> Iterator[Report]:
        # Counting is linear in the number of diagnostics, so it is done once.
        everything = self.api.clang_getDiagnosticSetFromTU(self.handle)
        return self._reports(everything)

    def notes(self, report: Report) -> Iterator[Report]:
        return self._reports(self.api.clang_getChildDiagnostics(report.handle))

    def _reports(self, group: Handle) -> Iterator[Report]:
        api = self.api
        for number in range(api.clang_getNumDiagnosticsInSet(group)):
            handle = api.clang_getDiagnosticInSet(group, number)
            yield Report(
                handle,
                _SEVERITIES.get(api.clang_getDiagnosticSeverity(handle), Severity.NOTE),
                take(api.clang_getDiagnosticSpelling(handle)),
                take(api.clang_getDiagnosticOption(handle, None)),
                api.clang_getDiagnosticLocation(handle),
            )

    def diagnostic(self, severity: Severity, message: str, place: Place) -> Diagnostic:
        """A diagnostic that quotes its line, unless that is too long to read."""
        file, line, column, offset = self._resolve(place)
        if not file:
            return Diagnostic(severity, message)
        text, start = self.text(file), offset - column + 1
        quoted = text[start : start + _QUOTED_BYTES].replace(b"\r", b"\n").partition(b"\n")[0]
        location = Location(file, line, len(decode(text[start:offset])) + 1)
        if len(quoted) == _QUOTED_BYTES:
            return Diagnostic(severity, message, location)
        return Diagnostic(severity, message, location, decode(quoted))

    def error(self, at: Cursor | Point, message: str) -> InputError:
        place = self.place_at(at) if isinstance(at, Point) else self.place(at)
        return InputError(self.diagnostic(Severity.ERROR, message, place))
