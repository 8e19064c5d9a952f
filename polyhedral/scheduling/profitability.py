"""Estimates what a work-item takes under each candidate, and under the device's own compiler."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf, prod
from statistics import fmean
from typing import TypeAlias

import islpy as isl

from polycl.ir.build import cast, ref
from polycl.ir.builtins import GEOMETRIC
from polycl.ir.diagnostics import Location
from polycl.ir.nodes import Assign, Binary, Call, Expr, For, If, Stmt, Var, While
from polycl.ir.rewrite import variables, walk
from polycl.ir.target import Machine
from polycl.ir.types import CHAR, INT, UCHAR, Record, Type, Vector, bare, pointee_of
from polycl.polyhedral.analysis.access_patterns import AccessPattern, lanes_for
from polycl.polyhedral.analysis.costs import (
    LATENCY,
    Style,
    cycles,
    known_trips,
    streaming_cycles,
)
from polycl.polyhedral.analysis.strides import stride_of
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.groups.nests import Layout
from polycl.polyhedral.groups.phases import Phased, is_bound_to_groups
from polycl.polyhedral.model.accesses import Access
from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import counter_of, has_loop, subscript, touches_memory
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.scheduling.candidates import Candidate
from polycl.polyhedral.scheduling.phases import total_cycles
from polycl.polyhedral.scheduling.survey import Survey
from polycl.polyhedral.steps.split import coupling

_BARRIER, _IDLE = 1.5, 0.25
"""The cycles that a runtime spends on a work-item at a barrier, and on one that does not lead."""
_LEAST_GAIN = 1.1
"""The margin can be small, since a vendor's vector code is taken to be as good as this."""
_PIXEL_LOADS, _REPACKED, _TRANSPOSED = 4, 1.5, 4
_WHOLE = AccessPattern.UNIFORM, AccessPattern.UNIT_STRIDE
_BYTES = (CHAR, UCHAR)


@dataclass(frozen=True)
class Estimate:
    """The cycles for one work-item. They rest on guesses, so only their ratio tells much."""

    original: float
    optimised: float

    @property
    def gain(self) -> float:
        return self.original / self.optimised

    def require_gain(self, at: Location | None) -> None:
        if self.gain < _LEAST_GAIN:
            raise Refusal(Reason.NO_GAIN, f"the estimated speed-up is {self.gain:.2f}", at)


Estimator: TypeAlias = Callable[[Sequence[Survey], Sequence[Survey], Candidate, Machine], Estimate]


def estimate_phases(
    kernel: Kernel, phased: Phased, ours: Mapping[str, float], machine: Machine
) -> Estimate:
    """`ours` are the cycles that each phase adds to a work-item's, once it is optimised."""
    body, lanes = phased.whole.stmts, lanes_for(kernel.body.stmts, machine)
    x = phased.counters[0] if _picks_dimension(kernel, machine) else phased.lowest
    along, gathers = Uniformity(body, x), _gathered(kernel, machine)
    parts = [(p, Uniformity(p.body, x)) for p in phased.phases if len(phased.phases) > 1]

    def as_written(style: Style) -> float:
        """Branches around barriers get other weights in phases, which must hold for both sides."""
        whole = cycles(body, along, style)
        if len(phased.phases) == 1:
            return whole
        costs = {p.name: p.region.times * cycles(p.body, own, style) for p, own in parts}
        return max(whole, total_cycles(phased, costs))

    costs = (as_written(Style(n, False, _BARRIER, lanes, gathers)) for n in (1, lanes))
    original = _under_vendor(kernel, machine, *costs)
    along = along if x is phased.counters[0] else Uniformity(body, phased.counters[0])
    return _bound_by_memory(original, total_cycles(phased, ours), body, along)


def estimate_candidate(
    originals: Sequence[Survey], surveys: Sequence[Survey], candidate: Candidate, machine: Machine
) -> Estimate:
    """`surveys` are the `originals` once they are ready for `candidate`, which is for the first.

    A loop that diverges in the source, but not in the model, is no faster for a vendor's vectors.
    """
    kernel, first = originals[0].model.kernel, originals[0].model.work_items[0]
    body, along = kernel.body.stmts, _along_x(kernel)
    gathers = _gathered(kernel, machine)
    left = [s for survey in originals for s in survey.divergent(first)]
    diverged = [s for s in walk(*body) if isinstance(s, For | While) and along.diverges(s)]
    is_straightened = any(map(touches_memory, diverged)) and not has_loop(*left)

    def as_written(loop: LoopId, lanes: int) -> float:
        style = Style(lanes, False, 0, candidate.lanes, gathers)
        return sum(_statement(s, loop, style) for s in originals)

    choices = originals[0].model.work_items if _picks_dimension(kernel, machine) else [first]
    scalar = as_written(first, 1)
    vector = min(as_written(loop, candidate.lanes) for loop in choices)
    original = _under_vendor(kernel, machine, scalar, inf if is_straightened else vector)
    return _bound_by_memory(original, _total_as(surveys, candidate), body, along)


def estimate_beside(
    layout: Layout,
    originals: Sequence[Survey],
    surveys: Sequence[Survey],
    candidate: Candidate,
    _: Machine,
) -> Estimate:
    """For a phase, whose baseline is its plain loops under `layout`. They too share broadcasts."""
    x, chains = originals[0].model.work_items[0], prod(layout.copies)

    def plain(survey: Survey) -> float:
        uniform = (a for a in survey.memory if survey.pattern(a, x) is AccessPattern.UNIFORM)
        shared = {survey.model.symbols.lower(a.expr): 1 / chains for a in uniform}
        style = Style(layout.lanes, inner_lanes=candidate.lanes, loads=shared)
        return _statement(survey, x, style, chains)

    return Estimate(sum(map(plain, originals)), _total_as(surveys, candidate))


def _total_as(surveys: Sequence[Survey], candidate: Candidate) -> float:
    total = cycles_as(surveys[0], candidate)
    for other in surveys[1:]:
        loops = [candidate.vector] if candidate.vector in other.loops else other.model.work_items
        total += min(_statement(other, loop, Style(candidate.lanes)) for loop in loops)
    return total


def cycles_as(survey: Survey, candidate: Candidate) -> float:
    """What the statement takes in one work-item."""
    style = Style(candidate.lanes, loads=dict(_discounts(survey, candidate)))
    return _statement(survey, candidate.vector, style, candidate.copies * candidate.rows)


def require_common_start(domain: isl.Set, vector: LoopId, inner: list[LoopId]) -> None:
    """Lanes whose loops start at different places would each need their own counter."""
    for constraint in coupling(domain, vector, inner):
        if any(constraint.factor(name) > 0 for name in inner):
            raise Refusal(
                Reason.NO_GAIN, "neighbouring work-items' loops start at different places"
            )


def _under_vendor(kernel: Kernel, machine: Machine, scalar: float, vector: float) -> float:
    """PoCL vectorises only the loops over work-items that have no loop, call or branch inside.

    Intel's compiler vectorises all, but takes the geometric functions lane by lane. Both keep the
    source's own vectors and its copies of structs, which the normal form has split.
    """
    code = [*walk(kernel.source, *kernel.reach.helpers.values())]
    if machine.vectorises:
        fails = any(isinstance(n, Call) and GEOMETRIC.fullmatch(n.callee) for n in code)
    else:
        fails = any(isinstance(n, For | While | If | Call) for n in walk(kernel.body))
    types = (bare(n.type) for n in code if isinstance(n, Binary | Assign))
    packing = fmean([min(_parts(t), 8) for t in types] or [1])
    return min(scalar / packing, inf if fails else vector)


def _picks_dimension(kernel: Kernel, machine: Machine) -> bool:
    """Intel's compiler lays its vectors along any dimension, unless the kernel knows of groups."""
    return machine.vectorises and not is_bound_to_groups(kernel)


def _parts(t: Type) -> int:
    if isinstance(t, Record):
        return len(t.fields or ()) or 1
    return t.lanes if isinstance(t, Vector) else 1


def _gathered(kernel: Kernel, machine: Machine) -> set[Var]:
    """The arrays whose strides a vendor's compiler does not see, since a subscript may wrap.

    Intel's also loses the stride of an `int` id that it widens by itself, as it does if that is
    the whole subscript, or is added to the counter of a loop that it does not unroll.
    """
    axis, found = kernel.axes[0], set()
    along, narrowed = _along_x(kernel), cast(ref(axis.global_id), INT)
    loops = (n for n in walk(kernel.body) if isinstance(n, For) and not known_trips(n))
    counters = {counter_of(loop)[0] for loop in loops}
    for array, index in filter(None, map(subscript, walk(kernel.body))):
        stride, others = stride_of(index, along), {*variables(index)} - {axis.global_id}
        is_widened = narrowed in walk(index) and (not others or others & counters)
        is_lost = machine.vectorises and is_widened and bare(pointee_of(array.type)) not in _BYTES
        if stride and stride.step and (is_lost or not stride.sure):
            found.add(array)
    return found


def _along_x(kernel: Kernel) -> Uniformity:
    return Uniformity(kernel.body.stmts, kernel.axes[0].global_id, also=[kernel.axes[0].local_id])


def _bound_by_memory(
    original: float, optimised: float, body: Sequence[Stmt], along: Uniformity
) -> Estimate:
    floor = streaming_cycles(body, along)
    return Estimate(max(original, floor), max(optimised, floor) + _IDLE)


def _statement(survey: Survey, vector: LoopId, style: Style, chains: int = 1) -> float:
    """For one work-item's instances, of which `chains` vectors run side by side."""
    body = [part for part in survey.body if isinstance(part, Stmt)]
    each = cycles(body, survey.uniformity(vector), style)
    if survey.own_loops and any(survey.frequency(a) < 1 for a in _writes(survey)):
        each = max(each, LATENCY / (chains * style.lanes))
    return each * prod(survey.trips[name] for name in survey.own_loops)


def _writes(survey: Survey) -> Iterator[Access]:
    return (access for access in survey.place.statement.accesses if access.writes)


def _discounts(survey: Survey, candidate: Candidate) -> Iterator[tuple[Expr, float]]:
    """In vector loads, the cost of what `candidate` shares between rows, transposes or hoists."""
    for access in survey.memory:
        pattern, frequency = survey.pattern(access, candidate.vector), survey.frequency(access)
        lowered = survey.model.symbols.lower(access.expr)
        if pattern is AccessPattern.UNIFORM or access in candidate.packed:
            yield lowered, frequency * (1 if pattern in _WHOLE else _REPACKED) / candidate.rows
        elif any(access == read for read, _ in candidate.transposed):
            yield lowered, frequency * _TRANSPOSED
        elif frequency < 1 and access.writes and not access.certain and pattern in _WHOLE:
            is_read = any(a.expr == access.expr and a.certain for a in survey.memory)
            yield lowered, 0 if is_read else frequency
        elif frequency < 1:
            yield lowered, frequency * (1 if pattern in _WHOLE else 2 * candidate.lanes)
    calls = (n for n in walk(*survey.body) if isinstance(n, Call) and candidate.images)
    yield from ((call, _PIXEL_LOADS) for call in calls if call.callee.startswith("read_image"))
