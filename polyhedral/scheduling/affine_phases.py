"""Gives the costly phases of a group their own polyhedral models, and schedules for those."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from polycl.ir.build import assign, is_zero
from polycl.ir.nodes import Block, Declare, IntLit, Node, Stmt
from polycl.ir.rewrite import rewrite, substitute
from polycl.ir.target import Machine
from polycl.polyhedral.analysis.costs import GUESSED_GROUP
from polycl.polyhedral.groups.nests import Layout
from polycl.polyhedral.groups.phases import Phase, Phased
from polycl.polyhedral.model.extract import extract_phase
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.phases import Extent, PhaseKernel
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import assigned, declared, is_array, used_atomics
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.scheduling.cpu import Schedule, schedules
from polycl.polyhedral.scheduling.profitability import estimate_beside

_MOST_PHASES, _LEAST_SHARE = 3, 0.1
_SQUARE_SIDE = 16
"""The guess for each side of a group that has several."""
_LEAST_GAIN, _MAX_NODES = 1.3, 8000
"""A schedule's code comes on top of the phase's plain loops."""


def costliest(costs: Mapping[str, float]) -> list[str]:
    """The phases that are worth the time and the code of a schedule."""
    ranked = sorted(costs, key=lambda name: -costs[name])[:_MOST_PHASES]
    return [name for name in ranked if costs[name] >= _LEAST_SHARE * sum(costs.values())]


def model_of(kernel: Kernel, phased: Phased, phase: Phase) -> Model:
    pinned = {counter: phase.region.firsts[counter] for counter in phase.region.single}
    body = rewrite(substitute(Block(tuple(phase.body)), pinned), _without_initialisers)
    extents = tuple(_extents(phased, phase))
    whole = kernel.source, body, kernel.launch, kernel.reach
    return extract_phase(PhaseKernel(*whole, views=kernel.views, name=phase.name, extents=extents))


def schedulable(kernel: Kernel, phased: Phased, name: str, *, reassociate: bool) -> Model:
    """The model of the phase `name`, if its work-items may be taken apart."""
    phase = next((each for each in phased.phases if each.name == name), None)
    if phase is None:
        raise Refusal(Reason.BAD_STEP, f"there is no phase {name}")
    if phase.region.single.issuperset(phased.counters):
        raise Refusal(Reason.BAD_STEP, f"only one work-item runs {name}")
    if any(used_atomics(*phase.body)):
        raise Refusal(Reason.BAD_STEP, f"the atomics of {name} must keep the order of the ids")
    if not all(map(is_array, assigned(*phase.body).keys() - declared(*phase.body))):
        raise Refusal(Reason.BAD_STEP, f"{name} sets a variable that all work-items share")
    return replace(model_of(kernel, phased, phase), may_reassociate=reassociate)


def schedule_for(model: Model, layout: Layout, machine: Machine) -> Schedule:
    """The best, if it is estimated to beat the phase's plain loops, which have that `layout`."""
    model, estimator = replace(model, max_nodes=_MAX_NODES), partial(estimate_beside, layout)
    schedule = next(schedules(model, machine, force=False, estimator=estimator))
    if not schedule.estimate or schedule.estimate.gain < _LEAST_GAIN:
        raise Refusal(Reason.NO_GAIN, "its plain loops are estimated to be about as fast")
    return schedule


def _extents(phased: Phased, phase: Phase) -> Iterator[Extent]:
    region = phase.region
    for counter in (c for c in phased.counters if c not in region.single):
        first, end = region.firsts[counter], region.ends[counter]
        usual = GUESSED_GROUP if len(phased.counters) == 1 else _SQUARE_SIDE
        usual = end.value if is_zero(first) and isinstance(end, IntLit) else usual
        yield Extent(counter, first, end, phased.box.most, usual)


def _without_initialisers(node: Node) -> Node:
    """The normal form has none, but in the headers of loops."""

    def split(s: Stmt) -> tuple[Stmt, ...]:
        if isinstance(s, Declare) and s.init:
            return Declare(s.var), assign(s.var, s.init)
        return (s,)

    if not isinstance(node, Block):
        return node
    return Block(tuple(new for s in node.stmts for new in split(s)))
