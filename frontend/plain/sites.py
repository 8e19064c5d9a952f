"""Finds the regions of a program, and has pycparser read their statements."""

import re
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from pycparser.c_parser import ParseError

from polycl.frontend.plain.preprocessing import Program
from polycl.frontend.plain.scopes import Scope
from polycl.ir.diagnostics import InputError, Location
from polycl.ir.regions import Unfit


@dataclass(frozen=True)
class Site:
    """`tokens` are the positions of a region's own, between its two pragmas."""

    location: Location
    last_line: int
    tokens: range


def find_sites(program: Program) -> list[Site]:
    """Raises `InputError` unless the pragmas come in pairs."""
    tokens, sites = program.tokens, []
    marks = (at for at, token in enumerate(tokens) if token.text in ("#scop", "#endscop"))
    for start in marks:
        first, end = tokens[start], next(marks, start)
        if (first.text, tokens[end].text) != ("#scop", "#endscop"):
            raise InputError.at(first.location, f"this '#pragma {first.text[1:]}' has no partner")
        sites.append(Site(first.location, tokens[end].line, range(start + 1, end)))
    return sites


def statements_of(program: Program, site: Site, scope: Scope) -> Any:
    """As pycparser's block. They are valid C, as far as the C compiler can tell."""
    start, stop, file = site.tokens.start, site.tokens.stop, site.location.file
    if start not in scope.function or stop not in scope.function:
        raise Unfit("it is not inside one function that has a prototype")
    if scope.words[start - 2] not in ("{", "}", ";", "#endscop"):
        raise Unfit("it does not start between the statements of a block")
    for where, message in program.errors:
        if where.file == file and site.location.line < where.line < site.last_line:
            raise Unfit(f"the C compiler rejects it ({message})", Location(file, where.line, 1))
    rows = groupby(scope.tokens[start:stop], lambda token: token.line)
    text = "".join(f"\n#line {line}\n{' '.join(t.text for t in row)}" for line, row in rows)
    try:
        (function,) = scope.parse(scope.words[start:stop], f"void f(void) {{{text}\n}}")
    except (ParseError, ValueError) as error:
        found = re.search(r":(\d+):(?:\d+:)? *(.*)", str(error))
        why = "polycl cannot read it as whole C99 statements"
        if found is None:
            raise Unfit(why) from None
        raise Unfit(f"{why} ({found[2]})", Location(file, int(found[1]), 1)) from None
    return function.body
