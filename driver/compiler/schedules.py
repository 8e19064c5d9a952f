"""Users' own schedules, and the files that hold them. `docs/schedules.md` gives the format."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from polycl.compiler.coarsening import STEP, Coarsening
from polycl.compiler.files import AnyPath, read_settings
from polycl.ir.diagnostics import Diagnostic, InputError, Location, Severity

if TYPE_CHECKING:
    from polycl.polyhedral import Step
    from polycl.runtime.launchfile.document import Document

VERSION = 1
UNCHANGED = "unchanged"
"""Stands in for the steps of a kernel that is to stay as it is."""

Schedules: TypeAlias = "Mapping[str, Sequence[str | Step]] | AnyPath | Sequence[AnyPath] | None"

_Step = TypeVar("_Step")

_NOWHERE = Diagnostic(Severity.ERROR, "")
_STRING_OR_COMMENT = re.compile(r'''#.*|""".*?"""|"(?:\\.|[^"\\])*"|'{3}.*?'{3}|'[^']*\'''')


@dataclass(frozen=True, slots=True)
class Schedule:
    """One kernel's steps. `origin` and `step_origins` point at them, if they are from a file."""

    kernel: str
    steps: tuple[Step, ...]
    origin: Diagnostic = field(default=_NOWHERE, repr=False)
    step_origins: tuple[Diagnostic, ...] = field(default=(), repr=False)
    unchanged: bool = False
    coarsening: Coarsening | None = None

    @property
    def entry(self) -> tuple[str, ...] | str:
        """What a schedule file holds for the kernel."""
        steps = (self.coarsening,) if self.coarsening else self.steps
        return UNCHANGED if self.unchanged else tuple(map(str, steps))

    def without_kernel(self, severity: Severity) -> Diagnostic:
        message = f"there is a schedule for '{self.kernel}', but no such kernel"
        return replace(self.origin, severity=severity, message=message)

    def notes_on(self, error: InputError) -> list[Diagnostic]:
        """Where the steps that the optimiser's `error` quotes stand, or else the schedule."""
        message = error.diagnostics[0].message
        if self.origin.location is None or f"'{self.kernel}'" not in message:
            return []
        pairs = zip(self.steps, self.step_origins, strict=True)
        origins = [origin for step, origin in pairs if f"'{step}'" in message] or [self.origin]
        return [replace(o, severity=Severity.NOTE, message="asked for here") for o in origins]


def gather(given: Schedules) -> tuple[Schedule, ...]:
    """`given` is the path of a schedule file or a list of them, or maps kernels to their steps."""
    if isinstance(given, str | os.PathLike):
        return _read(Path(given))
    if isinstance(given, Sequence):
        return _merged(schedule for path in given for schedule in _read(Path(path)))
    return tuple(
        _schedule(name, steps, _NOWHERE, iter(())) for name, steps in (given or {}).items()
    )


def _merged(schedules: Iterable[Schedule]) -> tuple[Schedule, ...]:
    """Files that name the same kernel must agree."""
    found: dict[str, Schedule] = {}
    for new in schedules:
        if (old := found.setdefault(new.kernel, new)).entry != new.entry:
            raise InputError(
                replace(new.origin, message=f"'{new.kernel}' has another schedule already"),
                replace(old.origin, severity=Severity.NOTE, message="that one is here"),
            )
    return tuple(found.values())


def refuse_coarsening(schedules: Iterable[Schedule], why: str) -> None:
    for schedule in schedules:
        if schedule.coarsening:
            message = f"the schedule of '{schedule.kernel}' changes its launch, {why}"
            raise InputError(replace(schedule.origin, message=message))


def as_toml(schedules: Mapping[str, Sequence[str]]) -> str:
    tables = (f"\n{as_entry(kernel, steps)}\n" for kernel, steps in schedules.items())
    return f"version = {VERSION}\n\n[kernels]" + ("".join(tables) or "\n")


def as_entry(kernel: str, steps: Sequence[str]) -> str:
    key = kernel if re.fullmatch(r"\w+", kernel, re.ASCII) else _quoted(kernel)
    if isinstance(steps, str):
        return f"{key} = {_quoted(steps)}"
    return "\n".join([f"{key} = [", *(f"    {_quoted(step)}," for step in steps), "]"])


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _schedule(
    kernel: str, given: Sequence[str | Step], origin: Diagnostic, strings: Iterator[Diagnostic]
) -> Schedule:
    """`strings` point at the steps in turn, where they are from a file."""
    if given == UNCHANGED:
        return Schedule(kernel, (), origin, unchanged=True)
    steps = [given] if isinstance(given, str) else given
    if any(str(step).split()[:1] == [STEP] for step in steps):
        if len(steps) > 1:
            raise InputError(replace(origin, message=f"'{STEP}' must be a kernel's only step"))
        how = _parsed(Coarsening.parse, str(steps[0]), origin)
        return Schedule(kernel, (), origin, coarsening=how)
    origins = tuple(next(strings, origin) for _ in steps)
    return Schedule(kernel, tuple(map(_step, steps, origins)), origin, origins)


def _step(given: str | Step, origin: Diagnostic) -> Step:
    from polycl.polyhedral import parse_step

    return _parsed(parse_step, given, origin) if isinstance(given, str) else given


def _parsed(parse: Callable[[str], _Step], text: str, origin: Diagnostic) -> _Step:
    try:
        return parse(text)
    except ValueError as error:
        raise InputError(replace(origin, message=str(error))) from None


def _read(path: Path) -> tuple[Schedule, ...]:
    from polycl.runtime.launchfile.document import Document, Mistake

    document = Document(path, read_settings(path))
    data = document.data(VERSION)
    with document.reporting():
        for key in data:
            if key not in ("version", "kernels"):
                raise Mistake((key,), "unknown key; lists of steps go below a line '[kernels]'")
        kernels = data.get("kernels", {})
        if not isinstance(kernels, dict):
            raise Mistake(("kernels",), "expected a table")
        for name, steps in kernels.items():
            is_list = isinstance(steps, list) and all(isinstance(step, str) for step in steps)
            if not is_list and steps != UNCHANGED:
                raise Mistake(("kernels", name), 'expected a list of steps, as in ["jam i 4 S1"]')
    return tuple(_located(document, name, steps) for name, steps in kernels.items())


def _located(document: Document, kernel: str, texts: Sequence[str]) -> Schedule:
    origin = document.pointing_at(("kernels", kernel), "")
    return _schedule(kernel, texts, origin, _strings_after(origin, document.text))


def _strings_after(key: Diagnostic, text: str) -> Iterator[Diagnostic]:
    """Where each string after the `=` of `key` starts. tomllib keeps no positions."""
    assert key.location
    first = key.location.line
    for number, line in enumerate(text.split("\n")[first - 1 :], first):
        start = line.find("=", key.location.column - 1) if number == first else 0
        for found in _STRING_OR_COMMENT.finditer(line, start):
            if not found[0].startswith("#"):
                location = Location(key.location.file, number, found.start() + 1)
                yield replace(key, location=location, source_line=line)
