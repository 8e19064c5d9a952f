"""Works out which macros from outside the source it consulted, and what it learned.

Expansions are reported by clang (see `predefined`). Conditions are read from the directives,
because there a macro matters even if it is not defined.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property

from polycl.frontend.directives import (
    CONDITIONAL,
    Directive,
    Sources,
    definition,
    expansions,
    update,
    words,
)
from polycl.frontend.libclang import Cursor, Kind
from polycl.frontend.predefined import USE_OF_MACRO, Setup
from polycl.frontend.unit import ClangUnit, Point, Report
from polycl.ir.environment import Condition, Environment, Macro, Symbol

_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))")
# Questions to the compiler or the file system, which no macro of the host's answers.
_QUERY = re.compile(r"\b__(?:has|is)_\w+\s*\([^()]*\)")
# After these, clang may not report a macro's use, so every one has to be assumed used.
_SILENCER = re.compile(r"(?:clang|GCC)\s+(?:system_header|diagnostic.*-W(?:everything|deprecated))")
_NOT_MACROS = re.compile(r"defined|true|false|__VA_ARGS__|__(?:LINE|COUNTER)__|__(?:has|is)_\w+")


class MacroRecorder:
    def __init__(self, unit: ClangUnit, setup: Setup, sources: Sources) -> None:
        self._unit, self._setup, self._sources = unit, setup, sources
        self._options = setup.option_macros
        self._macros = dict(self._options)
        self._overridden: set[str] = set()
        self._seen: set[str] = set()
        self._conditions: dict[str, Condition] = {}
        self._values: dict[str, Macro] = {}

    def environment(self, reports: Iterable[Report]) -> Environment:
        """Among `reports` are the places where clang saw an outside macro used."""
        for directive in self._sources.directives:
            if name := update(self._macros, directive):
                self._refuse_symbols([name], directive)
                self._overridden.add(name)
            elif directive.name in CONDITIONAL:
                self._consult(directive)
        for use in (report for report in reports if report.option == USE_OF_MACRO):
            name, point = use.message.split("'")[1], self._unit.point(use.place)
            if name not in self._values and not (name in self._seen and self._in_condition(point)):
                self._record_value(name)
        if any(d.name == "pragma" and _SILENCER.match(d.text) for d in self._sources.directives):
            self._values |= self._options
        defaults = {macro.name: macro.body for macro in self._setup.options.macros}
        return Environment(
            tuple(self._conditions.values()),
            tuple(self._values[name] for name in sorted(self._values)),
            tuple(Symbol(name, defaults.get(name)) for name in self._setup.symbols),
            tuple(self._options),
        )

    def _consult(self, directive: Directive) -> None:
        text, outcome = " ".join(directive.text.split()), directive.outcome
        if directive.name.endswith("def"):
            text = f"defined({''.join(words(text)[:1])})"
            if directive.name.endswith("ndef") and outcome is not None:
                outcome = not outcome
        tested, expanded = self._operands(text)
        self._refuse_symbols(expanded, directive)
        names = tuple(dict.fromkeys(n for n in (*tested, *expanded) if self._is_outside(n)))
        self._seen.update(names)
        is_portable = set(words(text)) <= {*names, "defined"} and self._options.keys().isdisjoint(
            names
        )
        if names and is_portable and outcome is not None:
            self._conditions.setdefault(text, Condition(text, outcome, names))
            return
        for name in names:
            if name in tested:
                self._record_definedness(name)
            if name in expanded:
                self._record_value(name)

    def _operands(self, condition: str) -> tuple[list[str], list[str]]:
        """The names that a condition tests with `defined`, and those that it expands."""
        condition = _QUERY.sub("0", condition)
        expanded = expansions(words(_DEFINED.sub("0", condition)), self._macros)
        bodies = [self._macros[name].body for name in expanded if name in self._macros]
        tested = [a or b for text in (condition, *bodies) for a, b in _DEFINED.findall(text)]
        return tested, expanded

    def _is_outside(self, name: str) -> bool:
        is_own = name in self._overridden or name in self._setup.symbols
        return not is_own and not _NOT_MACROS.fullmatch(name)

    def _record_definedness(self, name: str) -> None:
        text = f"defined({name})"
        self._conditions.setdefault(text, Condition(text, bool(self._outside(name)), (name,)))

    def _record_value(self, name: str) -> None:
        macro = self._outside(name)
        if macro and name in self._options:
            self._values[name] = macro
        elif macro and macro.is_integer:  # The language's own constants are in double parentheses.
            self._values[name] = macro
            self._record_definedness(name)
        elif not macro:
            self._conditions.setdefault(name, Condition(name, False, (name,)))

    def _outside(self, name: str) -> Macro | None:
        """The definition of `name` at the start of the source."""
        if name in self._options:
            return self._options[name]
        if name in self._setup.undefined_macros or name not in self._predefined:
            return None
        return definition(self._unit.definition(self._predefined[name]))

    @cached_property
    def _predefined(self) -> dict[str, Cursor]:
        unit = self._unit
        return {
            unit.spelling(cursor): cursor
            for cursor in unit.top_level()
            if cursor.kind == Kind.MACRO_DEFINITION
            and unit.point(unit.place(cursor)).file not in self._sources.files
        }

    @cached_property
    def _condition_spans(self) -> list[tuple[str, int, int]]:
        conditions = [d for d in self._sources.directives if d.name in CONDITIONAL]
        return sorted({(d.point.file, d.point.offset, d.end) for d in conditions})

    def _in_condition(self, point: Point) -> bool:
        spans = self._condition_spans
        after = bisect_right(spans, (point.file, point.offset, 0))
        return (
            after > 0 and spans[after - 1][0] == point.file and point.offset < spans[after - 1][2]
        )

    def _refuse_symbols(self, names: Iterable[str], directive: Directive) -> None:
        for name in names:
            if name in self._setup.symbols:
                verb = "changes it" if directive.name in ("define", "undef") else "needs its value"
                message = f"'{name}' cannot stay symbolic, because the preprocessor {verb} here"
                raise self._unit.error(directive.point, message)
