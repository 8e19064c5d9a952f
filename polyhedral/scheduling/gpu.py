"""Chooses steps for a GPU: only those that pay on any of them, without a measurement."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

from polycl.ir.target import Machine
from polycl.ir.types import Space, pointee_of, qualifiers
from polycl.polyhedral import steps
from polycl.polyhedral.launch import WARP
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.accesses import Access
from polycl.polyhedral.model.handles import ArrayId, LoopId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.tree import statements
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.scheduling.cpu import Builder, Schedule
from polycl.polyhedral.scheduling.survey import Survey, surveyed
from polycl.polyhedral.scheduling.traffic import Coalescing, coalescing, repeats, windows
from polycl.polyhedral.steps.groups import MAX_THREADS, can_be_staged

_USUAL_GROUP = 256
_STRIDED_COST = 8
_LEAST_WINDOW = 25
"""The caches serve a smaller window as well as `__local` memory would."""


@dataclass(frozen=True)
class Plan:
    """`threads` and `points` are for the `loops`, of which neighbours lie along the first.

    The `staged` arrays are copied ahead of the loop `ahead_of`, `depth` iterations at a time.
    """

    loops: tuple[LoopId, ...]
    threads: tuple[int, ...]
    points: tuple[int, ...]
    staged: tuple[ArrayId, ...] = ()
    ahead_of: LoopId | None = None
    depth: int | None = None


def _plain(loops: tuple[LoopId, ...]) -> Plan:
    threads = (WARP, MAX_THREADS // WARP) if len(loops) > 1 else (MAX_THREADS,)
    return Plan(loops, threads, (1,) * len(loops))


def schedules(model: Model, machine: Machine, *, force: bool) -> Iterator[Schedule]:
    """Candidates, most ambitious first. Raises `Refusal` if there is none that is worth having."""
    with sets.budget("scheduling"):
        busiest = surveyed(model)[0]
        best = plans(busiest)[0]
    plain, failure = _plain(_order(busiest, staging=False)[0]), None
    modest = replace(best, points=(1,) * len(best.loops), depth=best.depth and best.depth // 2)
    smaller = replace(best, points=tuple(min(count, 2) for count in best.points))
    for plan in dict.fromkeys([best, smaller, modest, plain]):
        try:
            with sets.budget("scheduling"):
                schedule = build(model, machine, plan)
            if not (force or _pays(schedule, plan, busiest)):
                raise Refusal(Reason.NO_GAIN, "its accesses are coalesced, or cannot be made so")
        except Refusal as refusal:
            failure = refusal if failure is None or refusal.reason is Reason.NO_GAIN else failure
        else:
            yield schedule
    if failure:
        raise failure


def _pays(schedule: Schedule, plan: Plan, busiest: Survey) -> bool:
    """A vendor's compiler hoists loads itself, but not stores that may alias."""
    written = {a.array for a in busiest.memory if a.writes}
    promoted = {s.array for s in schedule.steps if isinstance(s, steps.Promote)}
    first = busiest.model.work_items[0]
    is_remapped = 2 * _cost(busiest, plan.loops[0], False) <= _cost(busiest, first, False)
    return bool(plan.staged or written & promoted) or (plan.loops[0] != first and is_remapped)


def _cost(survey: Survey, loop: LoopId, staging: bool) -> float:
    """The cost of the accesses, if neighbouring work-items lie along `loop`."""

    def each(access: Access) -> float:
        kind = coalescing(access.index, loop, survey.model.symbols)
        is_slow = kind is Coalescing.STRIDED and not (staging and can_be_staged(access))
        return _STRIDED_COST if is_slow else 1.1 if kind is Coalescing.STRIDED else 1

    costs = (each(a) * survey.frequency(a) for a in survey.memory)
    last = Survey(survey.model, statements(survey.model.tree)[-1].name)
    return sum(costs) + sum(each(a) for a in last.memory if a.writes) / 1000


def _order(survey: Survey, *, staging: bool) -> list[tuple[LoopId, ...]]:
    """The choices of one or two loops to spread, the best first."""
    ids = survey.model.work_items
    ranked = sorted(ids, key=lambda name: _cost(survey, name, staging))
    return [(first, *[name for name in ids if name != first][:1]) for first in ranked]


def plans(survey: Survey) -> list[Plan]:
    """A plan for each choice of loops, the best first."""
    found = [_plan(survey, loops) for loops in _order(survey, staging=True)]
    return found if found[0].staged else [*map(_plain, _order(survey, staging=False))]


def _plan(survey: Survey, loops: tuple[LoopId, ...]) -> Plan:
    """Staging pays only if the innermost loop is then left with no access to global memory."""
    symbols, own, ids = survey.model.symbols, survey.own_loops, survey.model.work_items
    busy = [a for a in survey.memory if survey.frequency(a) == 1 and not _is_cached(a)]
    reads, ones = [a for a in busy if not (a.writes and not own)], (1,) * len(loops)
    if not reads or not all(map(can_be_staged, reads)):
        return _plain(loops)

    def is_transposed(a: Access) -> bool:
        along = (coalescing(a.index, name, symbols) for name in (*loops[1:], *own[-1:]))
        return (
            coalescing(a.index, loops[0], symbols) is Coalescing.STRIDED
            and Coalescing.COALESCED in along
        )

    def names(accesses: list[Access]) -> tuple[ArrayId, ...]:
        return tuple(dict.fromkeys(access.array for access in accesses))

    usual = (WARP, _USUAL_GROUP // WARP) if len(loops) > 1 else (_USUAL_GROUP,)
    if not own:
        transposed = names([a for a in reads if is_transposed(a)])
        return (
            Plan(loops, usual, (1, 4), transposed, loops[0])
            if transposed and len(loops) > 1
            else _plain(loops)
        )
    sliding = [name for a in reads for name in windows(a.index, ids, own, symbols)]
    if not all(
        repeats(a.index, loops) or is_transposed(a) or windows(a.index, ids, own, symbols)
        for a in reads
    ):
        return _plain(loops)
    if sliding:
        first = min(sliding, key=own.index)
        area = prod(survey.trips[name] for name in own[own.index(first) :])
        plan = Plan(loops, usual, (1, 2)[: len(loops)], names(reads), first)
        return plan if area >= _LEAST_WINDOW else _plain(loops)
    if len(loops) > 1 and all(
        any(name in repeats(a.index, loops) for a in reads) for name in loops
    ):
        words = _words(survey)
        points = (4, 4) if words == 1 else (2, 4) if words == 2 else (2, 2) if words <= 4 else ones
        return Plan(loops, (16, 16), points, names(reads), own[-1], 16)
    is_broadcast = all(repeats(a.index, loops) == list(loops) for a in reads)
    return Plan(loops, usual, ones, names(reads), own[-1], 128 if is_broadcast else 16)


def _is_cached(access: Access) -> bool:
    """Private and `__constant` arrays are as fast as they can be."""
    return qualifiers(pointee_of(access.target.type)).space is not Space.GLOBAL


def _words(survey: Survey) -> int:
    """The registers that one point keeps from one iteration to the next."""
    return survey.accumulators * survey.element_bytes // 4


def usual_spreads(model: Model) -> list[steps.Spread]:
    return _spreads(model, _plain(tuple(model.work_items[:2])))


def _spreads(model: Model, plan: Plan) -> list[steps.Spread]:
    *first, last = map(steps.Spread, plan.loops, plan.threads, plan.points)
    return [*first, *(steps.Spread(n, 1, 1) for n in model.work_items if n not in plan.loops), last]


def build(model: Model, machine: Machine, plan: Plan) -> Schedule:
    builder, at = Builder(Schedule((), model), machine), surveyed(model)[0].name
    for spread in _spreads(model, plan):
        builder.apply(spread)
    for s in statements(model.tree):
        builder.promote(s.name, reads=bool(plan.staged) and s.name == at)
    survey = Survey(builder.schedule.model, at)
    if loop := plan.ahead_of:
        if plan.depth and survey.trips[loop] > min(plan.depth, 64):
            builder.apply(steps.Tile(loop, plan.depth, at))
        for array in plan.staged:
            builder.apply(steps.Stage(array, loop, at))
    return builder.schedule
