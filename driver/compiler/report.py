"""What `explain` gives: the optimiser's account of a file, for people and for programs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import groupby
from textwrap import indent
from typing import TYPE_CHECKING

from polycl import __version__
from polycl.compiler.schedules import as_entry, as_toml
from polycl.ir.diagnostics import Diagnostic, Location, Remark
from polycl.ir.target import Target

if TYPE_CHECKING:
    from polycl.polyhedral.explanation import AccessFound, Declined, Explanation, StatementFound

JSON_VERSION = 1


@dataclass(frozen=True, slots=True)
class Report:
    """`remarks` are about code that never reached the optimiser. `str` gives the text for people.

    `source_lines` holds the line of each refusal, and `includes` the files read from disk.
    """

    target: Target
    kernels: tuple[Explanation, ...]
    remarks: tuple[Remark, ...]
    warnings: tuple[Diagnostic, ...]
    source_lines: Mapping[Location, str]
    includes: tuple[str, ...]

    @property
    def schedules(self) -> dict[str, tuple[str, ...]]:
        """The steps of each kernel that has any, as `optimize` takes them."""
        return {_name(kernel): kernel.schedule for kernel in self.kernels if kernel.schedule}

    def as_schedule_file(self) -> str:
        return as_toml(self.schedules)

    def as_json(self) -> str:
        """The report that `docs/commands.md` describes."""
        report = {
            "version": JSON_VERSION,
            "polycl": __version__,
            "target": {**asdict(self.target.machine), "device": self.target.device},
            "warnings": [asdict(warning) for warning in self.warnings],
            "remarks": [asdict(remark) for remark in self.remarks],
            "kernels": [self._as_object(kernel) for kernel in self.kernels],
        }
        return json.dumps(report, indent=2) + "\n"

    def __str__(self) -> str:
        parts = [*map(self._account, self.kernels), *map(str, self.remarks)]
        return printable("\n\n".join(parts), keep="\n\t") or "The file has no kernel."

    def _as_object(self, kernel: Explanation) -> dict[str, object]:
        declined = [{**asdict(d), "source_line": self._line(d)} for d in kernel.declined]
        return {"name": _name(kernel), **asdict(kernel), "declined": declined}

    def _line(self, refusal: Declined) -> str | None:
        return self.source_lines.get(refusal.location) if refusal.location else None

    def _account(self, kernel: Explanation) -> str:
        remark, isl = kernel.remark, kernel.isl
        verdict = remark.message if remark.transformed else "left unchanged"
        sections: dict[str, Iterable[str]] = {
            "Loops and accesses": _nest(kernel, traffic=self.target.machine.kind == "gpu"),
            "Schedule": _schedule(kernel),
            "Estimate": _estimate(kernel),
            "The guard checks that": (f"- {claim}" for claim in kernel.assumptions),
            "Refused": map(self._refusal, kernel.declined),
            "Domains": isl.domains if isl else (),
            "Dependences": (isl.dependences or ("none",)) if isl else (),
            "Schedule tree": (isl.tree,) if isl else (),
        }
        bodies = {title: "\n".join(lines) for title, lines in sections.items()}
        shown = (f"  {title}\n{indent(body, '    ')}" for title, body in bodies.items() if body)
        return "\n\n".join([f"{_name(kernel)} ({remark.location}): {verdict}", *shown])

    def _refusal(self, refusal: Declined) -> str:
        subject = f"'{refusal.step}': " if refusal.step else ""
        lines = [f"{refusal.location}: {subject}{refusal.message} [{refusal.identifier}]"]
        if line := self._line(refusal):
            lines.append(f"  | {line.strip()}")
        return "\n".join([*lines, f"  {refusal.advice}"])


def printable(text: str, keep: str = "") -> str:
    """Names and source lines may hold line breaks, terminal escapes and bytes that are not text."""
    return "".join(c if c.isprintable() or c in keep else repr(c)[1:-1] for c in text)


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"


def _name(kernel: Explanation) -> str:
    assert kernel.remark.kernel
    return kernel.remark.kernel


def _schedule(kernel: Explanation) -> Iterator[str]:
    if kernel.schedule:
        yield as_entry(_name(kernel), kernel.schedule)
    elif kernel.phases:
        phases = counted(kernel.phases, "phase")
        yield f"No steps: one work-item runs a whole group or tile, in {phases} of scalar code."


def _estimate(kernel: Explanation) -> Iterator[str]:
    if cycles := kernel.estimate:
        yield (
            f"About {cycles.original:.3g} cycles for a work-item as it is, and "
            f"{cycles.optimised:.3g} if optimised: {cycles.gain:.2g} times the speed."
        )


def _nest(kernel: Explanation, *, traffic: bool) -> Iterator[str]:
    def level(statements: Iterable[StatementFound], depth: int) -> Iterator[str]:
        for loop, inside in groupby(statements, lambda s: s.loops[depth : depth + 1]):
            if loop:
                yield f"for {loop[0]}" + " (work-items)" * (loop[0] in kernel.work_items)
                yield indent("\n".join(level(inside, depth + 1)), "  ")
            else:
                yield from (_statement(statement, traffic) for statement in inside)

    return level(kernel.statements, 0)


def _statement(statement: StatementFound, traffic: bool) -> str:
    head = statement.name + (f", line {statement.location.line}" if statement.location else "")
    return "\n  ".join([head, *dict.fromkeys(_access(a, traffic) for a in statement.accesses)])


def _access(access: AccessFound, traffic: bool) -> str:
    element = access.array + "".join(f"[{subscript}]" for subscript in access.subscripts)
    strides = f"stride{'s' * (len(access.strides) > 1)} {', '.join(access.strides)}"
    details = (strides if access.strides else "not affine") + "; conditional" * access.conditional
    if traffic and access.strides:
        reuse = f"reused along {', '.join(access.reuse)}" if access.reuse else "no reuse"
        details += f"; {access.coalescing}; {reuse}"
    return f"{'writes' if access.writes else 'reads '} {element}  ({details})"
