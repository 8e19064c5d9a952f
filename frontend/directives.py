"""The preprocessor directives that took effect, in the order in which clang met them."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from polycl.frontend.libclang import decode
from polycl.frontend.predefined import OPTIONS_FILE, STANDARD_FILE
from polycl.frontend.unit import ClangUnit, Point
from polycl.ir.environment import Macro

# A place in the whole translation unit: the offsets of the `#include`s that lead to a file, and
# then an offset in that file. Earlier places compare less.
Order: TypeAlias = tuple[int, ...]

OPENING = ("if", "ifdef", "ifndef")
CONDITIONAL = (*OPENING, "elif", "elifdef", "elifndef")

_QUOTED = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_COMMENT_OR_SPLICE = re.compile(
    rf"({_QUOTED})|//(?:\\\r?\n|[^\n])*|/\*.*?\*/|\\[ \t]*\r?\n".encode(), re.DOTALL
)
_DIRECTIVE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t\f\v\0]*(?:#|%:)[ \t\0]*(\w+)(.*)", re.MULTILINE)
_WORD = re.compile(rf"{_QUOTED}|\.?\d(?:[eEpP][+-]|[\w.])*|([^\W\d]\w*)")
_DEFINITION = re.compile(r"([\w$]+)(?:\(([^)]*)\))?\s*(.*)")


@dataclass(frozen=True, slots=True)
class Directive:
    """`#name text`, which ends at offset `end`.

    `outcome` is that of a condition, or None if it was not the same each time the file was read.
    """

    name: str
    text: str
    point: Point
    end: int
    outcome: bool | None = None
    order: Order = ()


def words(text: str) -> list[str]:
    """The identifiers of `text`, in order."""
    return [word for word in _WORD.findall(text) if word]


def definition(text: str) -> Macro:
    """The macro that `#define text` defines."""
    match = _DEFINITION.match(text)
    name, parameters, body = match.groups() if match else ("", None, "")
    names = None if parameters is None else tuple(re.findall(r"[\w.]+", parameters))
    return Macro(name, body, names)


def expansions(names: Iterable[str], macros: Mapping[str, Macro]) -> list[str]:
    """`names`, and every identifier that expanding them can bring in other than by pasting."""
    found = dict.fromkeys(names)
    pending = list(found)
    for name in pending:
        if macro := macros.get(name):
            fresh = [w for w in words(macro.body) if w not in (macro.parameters or ())]
            pending += [word for word in dict.fromkeys(fresh) if word not in found]
            found |= dict.fromkeys(fresh)
    return pending


def update(macros: dict[str, Macro], directive: Directive) -> str | None:
    """Apply a `#define` or an `#undef` and return the macro's name; ignore other directives."""
    if directive.name not in ("define", "undef"):
        return None
    macro = definition(directive.text)
    macros.pop(macro.name, None)
    if directive.name == "define":
        macros[macro.name] = macro
    return macro.name


def _blank(match: re.Match[bytes]) -> bytes:
    """Comments become spaces and line splices NULs, so that no offset changes."""
    return match[1] or (b"\0" if match[0][0] == ord("\\") else b" ") * len(match[0])


def plain(text: bytes) -> str:
    return decode(text.replace(b"\0", b"")).strip()


class SourceFile:
    """A file of the user's. `routes` has an entry for each time that it was read."""

    def __init__(self, name: str, text: bytes, skipped: list[tuple[int, int]]) -> None:
        self.name = name
        self.routes: list[Order] = []
        self.code = _COMMENT_OR_SPLICE.sub(_blank, re.sub(rb"\r(?!\n)", b"\n", text))
        self._starts = sorted(start for start, _ in skipped)
        self._ends = sorted(end for _, end in skipped)

    def times_read(self, offset: int) -> int:
        skips = bisect_left(self._starts, offset) - bisect_right(self._ends, offset)
        return len(self.routes) - skips

    def all_directives(self) -> Iterator[Directive]:
        for line in _DIRECTIVE.finditer(self.code):
            point = Point(self.name, line.start(1))
            yield Directive(decode(line[1]), plain(line[2]), point, line.end())

    def directives(self) -> Iterator[Directive]:
        """Those that were carried out or, for conditions, evaluated."""
        undecided: list[int] = []  # For each open group, the readings that took no branch yet.
        taken = [len(self.routes)]
        for directive in self.all_directives():
            if directive.name in OPENING:
                undecided.append(taken[-1])
                taken.append(0)
            if not undecided or directive.name not in (*CONDITIONAL, "else", "endif"):
                if taken[-1] > 0:
                    yield directive
            elif directive.name == "endif":
                del undecided[-1], taken[-1]
            else:
                taken[-1] = min(undecided[-1], self.times_read(directive.end + 1))
                if undecided[-1] > 0 and directive.name != "else":
                    is_certain = taken[-1] in (0, undecided[-1])
                    yield replace(directive, outcome=taken[-1] > 0 if is_certain else None)
                undecided[-1] -= taken[-1]


class Sources:
    """All the user's files of a translation unit, and their `directives` in order."""

    def __init__(self, unit: ClangUnit) -> None:
        skipped = defaultdict(list)
        for start, end in unit.skipped():
            skipped[start.file].append((start.offset, end.offset))
        self.files: dict[str, SourceFile] = {}
        for name, includes in unit.inclusions():
            if name not in (STANDARD_FILE, OPTIONS_FILE):
                if name not in self.files:
                    self.files[name] = SourceFile(name, unit.text(name), skipped[name])
                # Preludes are included from a buffer without a name, before the main file.
                first = 0 if includes and not includes[0].file else 1
                self.files[name].routes.append((first, *(point.offset for point in includes)))
        found = [
            replace(directive, order=(*route, directive.point.offset))
            for file in self.files.values()
            for directive in file.directives()
            for route in file.routes
        ]
        self.directives = sorted(found, key=lambda directive: directive.order)

    def order(self, point: Point, after: Order = ()) -> Order:
        """Where `point` comes. If its file is read again and again, the first from `after`."""
        file = self.files.get(point.file)
        orders = [(*route, point.offset) for route in file.routes] if file else [after]
        return min((order for order in orders if order >= after), default=max(orders))
