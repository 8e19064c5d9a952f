"""Chooses how each phase of a box is vectorised and jammed, and spells that as steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from polycl.ir.nodes import Block, For, If, Node, Stmt, Var, While
from polycl.ir.rewrite import children, variables, walk
from polycl.polyhedral.analysis.costs import GUESSED_GROUP, Style, cycles, either
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.groups.nests import Layout, cycles_of
from polycl.polyhedral.groups.phases import Phase, Phased, loop_of
from polycl.polyhedral.model.handles import StatementId
from polycl.polyhedral.normalise.form import (
    assigned,
    declared,
    has_loop,
    touches_memory,
    used_atomics,
)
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
        phase.name: phase.region.times * cycles_of(phase, x, layouts[phase.name], widest)
        for phase in phased.phases
    }


def total_cycles(phased: Phased, costs: Mapping[str, float]) -> float:
    """Of the phases, which have these `costs`, and of what the leader does once between them.

    A kernel that tells only groups apart will have been launched in groups of one.
    """
    along = Uniformity((), phased.counters[0])
    has_items = not {*phased.counters}.isdisjoint(variables(phased.whole))
    share = 1 / GUESSED_GROUP if has_items else 1

    def total(s: Node, times: float) -> float:
        if isinstance(s, Phase):
            return costs[s.name]
        if not isinstance(s, Stmt):
            return 0
        inside = [n.region.times for n in walk(s) if isinstance(n, Phase)]
        if not inside:
            return share * times * cycles([s], along, Style())
        if isinstance(s, If):
            return either(s, total(s.then, times), total(s.otherwise, times))
        times = min(inside) if isinstance(s, For | While) else times
        return sum(total(child, times) for child in children(s))

    return total(Block(tuple(phased.body)), 1)


def as_steps(phased: Phased, layouts: Mapping[str, Layout]) -> Iterator[Step]:
    loops = [*map(loop_of, phased.counters)]
    for name, layout in layouts.items():
        if layout.lanes > 1:
            yield Vectorise(loops[0], layout.lanes, StatementId(name))
        for loop, copies in zip(loops, layout.copies, strict=False):
            if copies > 1:
                yield Jam(loop, copies, StatementId(name))


def applied(step: Step, phased: Phased, layouts: Mapping[str, Layout]) -> dict[str, Layout]:
    """Work-items are independent within a phase, so a step that fits is legal."""
    if not isinstance(step, Vectorise | Jam):
        raise Refusal(Reason.BAD_STEP, "a whole phase takes only vectorise and jam")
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
    """The cheaper of scalar code and vectors along the first counter.

    Atomics whose results are used keep the order of the ids.
    """
    if counters[0] in phase.region.single or any(used_atomics(*phase.body)):
        return Layout()
    margins = {Layout(): 1, Layout(lanes, _copies(phase, counters)): _VECTOR_MARGIN}
    return min(margins, key=lambda each: margins[each] * cycles_of(phase, counters[0], each, lanes))


def _copies(phase: Phase, counters: Sequence[Var]) -> tuple[int, ...]:
    """Jam the second counter or, if there is none, the first."""
    body = phase.body
    if not has_loop(*body) or sum(1 for _ in walk(*body)) >= _JAMMED_NODES:
        return 1, 1, 1
    if len(counters) == 1 or counters[1] in phase.region.single:
        return 2 if _stays_together(body, counters[0]) else 1, 1, 1
    return 1, _rows(body) if _stays_together(body, counters[1]) else 1, 1


def _stays_together(body: list[Stmt], counter: Var) -> bool:
    """Whether jammed copies would share their loops."""
    along = Uniformity(body, counter)
    return not any(isinstance(n, Stmt) and along.diverges(n) and has_loop(n) for n in walk(*body))


def _rows(body: list[Stmt]) -> int:
    """How many rows of the group to run side by side: enough reductions to fill the pipelines."""
    loops = [s for s in body if has_loop(s)]
    reductions = [var for var in assigned(*loops) if var not in declared(*loops)]
    return 2 if touches_memory(*loops) else max(1, min(8, 16 // max(1, len(reductions))))
