"""Chooses how each phase of a box is vectorised and jammed, and spells that as steps."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from polycl.ir.nodes import If, Node, Stmt, Var
from polycl.ir.rewrite import children, walk
from polycl.polyhedral.analysis.costs import either
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.groups.nests import Layout, cycles_of
from polycl.polyhedral.groups.phases import Phase, Phased, loop_of
from polycl.polyhedral.model.handles import StatementId
from polycl.polyhedral.normalise.form import assigned, declared, has_loop, touches_memory
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.steps import Jam, Step, Vectorise

_VECTOR_MARGIN = 1.2
"""Vector code is larger, and its estimate is less sure."""
_JAMMED_NODES = 600
"""A larger body has enough independent work without a second vector beside it."""


def best_layouts(phased: Phased, lanes: int) -> dict[str, Layout]:
    return {phase.name: _best_layout(phase, phased.counters, lanes) for phase in phased.phases}


def cycles_under(phased: Phased, layouts: Mapping[str, Layout], widest: int) -> dict[str, float]:
    """What each phase adds to the cycles of a work-item of the box."""
    x = phased.counters[0]
    return {
        phase.name: phase.region.times * cycles_of(phase, x, layouts[phase.name].lanes, widest)
        for phase in phased.phases
    }


def total_cycles(stmts: Iterable[Node], costs: Mapping[str, float]) -> float:
    """Of the phases among `stmts`, where only one arm of a branch runs."""

    def own(s: Node) -> float:
        if isinstance(s, If):
            return either(s, own(s.then), own(s.otherwise))
        return costs[s.name] if isinstance(s, Phase) else total_cycles(children(s), costs)

    return sum(own(s) for s in stmts if isinstance(s, Stmt))


def as_steps(phased: Phased, layouts: Mapping[str, Layout]) -> Iterator[Step]:
    loops = [*map(loop_of, phased.counters)]
    for name, layout in layouts.items():
        if layout.lanes > 1:
            yield Vectorise(loops[0], layout.lanes, StatementId(name))
        for loop, copies in zip(loops, layout.copies, strict=False):
            if copies > 1:
                yield Jam(loop, copies, StatementId(name))


def is_for_a_phase(step: Step) -> bool:
    return isinstance(step, Vectorise | Jam) and step.at.startswith(Phase.PREFIX)


def applied(step: Step, phased: Phased, layouts: Mapping[str, Layout]) -> dict[str, Layout]:
    """Work-items are independent within a phase, so a step that fits is legal."""
    if not isinstance(step, Vectorise | Jam):
        raise Refusal(Reason.BAD_STEP, "a kernel in phases takes only vectorise and jam")
    loops = [*map(loop_of, phased.counters)]
    if step.at not in layouts:
        raise Refusal(Reason.BAD_STEP, f"there is no phase {step.at}")
    if step.loop not in loops:
        raise Refusal(Reason.BAD_STEP, f"the loops of a phase are {', '.join(loops)}")
    step.check_size()
    layout, at = layouts[step.at], loops.index(step.loop)
    if isinstance(step, Jam):
        copies = (*layout.copies[:at], step.copies, *layout.copies[at + 1 :])
        return {**layouts, step.at: replace(layout, copies=copies)}
    if at:
        raise Refusal(Reason.BAD_STEP, f"all phases must have their vectors along {loops[0]}")
    return {**layouts, step.at: replace(layout, lanes=step.lanes)}


def _best_layout(phase: Phase, counters: Sequence[Var], lanes: int) -> Layout:
    """Vectorise along the first counter. Jam the second or, if there is none, the first."""
    body, single, x = phase.body, phase.region.single, counters[0]
    if x in single:
        return Layout()
    if _VECTOR_MARGIN * cycles_of(phase, x, lanes, lanes) >= cycles_of(phase, x, 1, lanes):
        return Layout()
    if not has_loop(*body) or sum(1 for _ in walk(*body)) >= _JAMMED_NODES:
        return Layout(lanes)
    if len(counters) == 1 or counters[1] in single:
        return Layout(lanes, (2 if _stays_together(body, x) else 1, 1, 1))
    return Layout(lanes, (1, _rows(body) if _stays_together(body, counters[1]) else 1, 1))


def _stays_together(body: list[Stmt], counter: Var) -> bool:
    """Whether jammed copies would share their loops."""
    along = Uniformity(body, counter)
    return not any(isinstance(n, Stmt) and along.diverges(n) and has_loop(n) for n in walk(*body))


def _rows(body: list[Stmt]) -> int:
    """How many rows of the group to run side by side: enough reductions to fill the pipelines."""
    loops = [s for s in body if has_loop(s)]
    reductions = [var for var in assigned(*loops) if var not in declared(*loops)]
    return 2 if touches_memory(*loops) else max(1, min(8, 16 // max(1, len(reductions))))
