"""What the optimiser found in each kernel, did to it and took for granted, as plain data."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from islpy import Printer, Schedule, yaml_style

from polycl.ir.diagnostics import Location, Remark
from polycl.ir.nodes import For, Module, Node, While
from polycl.ir.rewrite import children, walk
from polycl.polyhedral.codegen.isl_tree import IslTree
from polycl.polyhedral.decision import Decision, Settings
from polycl.polyhedral.groups.phases import Phase, Phased, loop_of, split_at_barriers
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.accesses import Access
from polycl.polyhedral.model.assumptions import Excluded
from polycl.polyhedral.model.dependences import dependences
from polycl.polyhedral.model.handles import AUXILIARY, LoopId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.symbols import Symbols
from polycl.polyhedral.model.tree import places, statements
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.optimiser import decide_all
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.scheduling.affine_phases import model_of
from polycl.polyhedral.scheduling.profitability import Estimate
from polycl.polyhedral.scheduling.traffic import Coalescing, coalescing, repeats, windows

_GENERAL = "sizes and subscripts fit in an int", "the launch has no other dimensions"


@dataclass(frozen=True)
class AccessFound:
    """`subscripts` are outermost first, each with a stride; there are none unless affine.

    `coalescing` says what neighbouring work-items touch in the original. `reuse` names the loops
    that come back to an element: all their iterations use it, or they slide over their neighbours'.
    """

    array: str
    subscripts: tuple[str, ...]
    strides: tuple[str, ...]
    writes: bool
    conditional: bool
    location: Location | None
    coalescing: Coalescing
    reuse: tuple[str, ...]


@dataclass(frozen=True)
class StatementFound:
    """`loops` are outermost first, under the names that steps use."""

    name: str
    loops: tuple[str, ...]
    accesses: tuple[AccessFound, ...]
    location: Location | None


@dataclass(frozen=True)
class Declined:
    """`step` is a step or a statement; None for the whole kernel. `advice` is what to change."""

    step: str | None
    identifier: str
    message: str
    advice: str
    location: Location | None


@dataclass(frozen=True)
class IslView:
    """In isl's notation: the original's domains and dependences, and the final schedule tree."""

    domains: tuple[str, ...]
    dependences: tuple[str, ...]
    tree: str


@dataclass(frozen=True)
class Explanation:
    """`schedule` holds steps as `parse_step` reads them. `phases` counts those between barriers."""

    remark: Remark
    work_items: tuple[str, ...] = ()
    statements: tuple[StatementFound, ...] = ()
    phases: int = 0
    schedule: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    declined: tuple[Declined, ...] = ()
    isl: IslView | None = None
    estimate: Estimate | None = None


def explain(module: Module, settings: Settings, *, isl: bool = False) -> tuple[Explanation, ...]:
    """One explanation for each kernel, of what `optimise` does with the same arguments."""
    return tuple(_explanation(decision, isl=isl) for decision in decide_all(module, settings))


def _explanation(decision: Decision, *, isl: bool) -> Explanation:
    model, schedule, phased = decision.model, decision.schedule, decision.phased
    declined: list[tuple[str | None, Refusal]] = (
        [(None, decision.refusal)] if decision.refusal else []
    )
    declined += [("schedule", decision.unscheduled)] if phased and decision.unscheduled else []
    declined += (
        (s.name, why)
        for s in (statements(model.tree) if model else ())
        for why in _opaque_loops(s.body)
    )
    own = decision.phase_schedules if phased else {}
    chosen = [schedule] if schedule else own.values()
    declined += ((str(step), why) for each in chosen for step, why in each.declined)
    shown = phased or _hand_tiled(decision)
    found = [*_statements(model)] if model and not shown else []
    views = [(model, schedule.model if schedule else model)] if model and not shown else []
    if shown and decision.kernel:
        models = _phases(decision.kernel, shown)
        for p in shown.phases:
            found += _statements(models[p.name]) if p.name in models else [_phase(p, shown)]
        views = [(m, own[name].model if name in own else m) for name, m in models.items()]
    assumed = [*_GENERAL, *_assumptions(schedule.model)] if schedule else []
    if phased:
        groups = f"work-groups are all alike, of at most {phased.capacity} work-items"
        assumed = [groups] * (not phased.box.tiles)
        assumed += ("ids and subscripts fit in an int", "the launch has no other dimensions")
        assumed += (f"in {n}, {claim}" for n, s in own.items() for claim in _assumptions(s.model))
    return Explanation(
        decision.remark,
        tuple(c.name.removeprefix(PREFIX) for c in shown.counters)
        if shown
        else tuple(map(str, model.work_items if model else ())),
        tuple(found),
        len(phased.phases) if phased else 0,
        tuple(map(str, decision.steps)),
        tuple(dict.fromkeys(assumed)),
        tuple(dict.fromkeys(_declined(step, why, decision) for step, why in declined)),
        _isl_view(views) if isl and views else None,
        decision.estimate,
    )


def _hand_tiled(decision: Decision) -> Phased | None:
    """Such a kernel stays as it is on a GPU, but its accesses are still of interest."""
    if decision.kernel and decision.refusal and decision.refusal.reason is Reason.HAND_TILED:
        with suppress(Refusal):
            return split_at_barriers(decision.kernel, 2)
    return None


def _declined(step: str | None, refusal: Refusal, decision: Decision) -> Declined:
    reason, where = refusal.reason, refusal.location or decision.source.loc
    return Declined(step, reason.identifier, str(refusal), reason.advice, where)


def _opaque_loops(nodes: Iterable[Node]) -> Iterator[Refusal]:
    """The outermost ones: those inside may be affine in themselves."""
    for node in nodes:
        if isinstance(node, For | While):
            yield Refusal(Reason.NOT_AFFINE, at=node.loc)
        else:
            yield from _opaque_loops(children(node))


def _statements(model: Model) -> Iterator[StatementFound]:
    for place in places(model.tree):
        s = place.statement
        loops, ids = tuple(map(str, place.iterators)), model.work_items
        own = [name for name in place.iterators if name not in ids]
        accesses = (_access(model.symbols, a, ids, own) for a in s.accesses if a.is_memory)
        yield StatementFound(s.name, loops, tuple(dict.fromkeys(accesses)), s.location)


def _phases(kernel: Kernel, phased: Phased) -> dict[str, Model]:
    """The models of all but those that are too large."""
    models = {}
    for phase in phased.phases:
        with suppress(Refusal):
            models[phase.name] = model_of(kernel, phased, phase)
    return models


def _phase(phase: Phase, phased: Phased) -> StatementFound:
    """One that has no model."""
    loops = tuple(map(str, map(loop_of, reversed(phased.counters))))
    return StatementFound(
        phase.name, loops, (), next((n.loc for n in walk(*phase.body) if n.loc), None)
    )


def _access(symbols: Symbols, access: Access, ids: list[LoopId], own: list[LoopId]) -> AccessFound:
    """`ids` are the loops over work-items, and `own` the others."""
    index = access.index
    parts = {} if index is None else symbols.delinearise(index)
    subscripts, strides = tuple(map(str, parts.values())), tuple(map(str, parts))
    name, where = access.target.name.removeprefix(PREFIX), access.expr.loc
    reuse = (*repeats(index, [*ids, *own]), *windows(index, ids, own, symbols))
    traffic = coalescing(index, next(iter(ids), AUXILIARY), symbols), tuple(map(str, reuse))
    return AccessFound(
        name, subscripts, strides, access.writes, not access.certain, where, *traffic
    )


def _assumptions(model: Model) -> list[str]:
    claims = []
    for a in model.assumptions:
        if isinstance(a, Excluded):
            claims.append(a.claim)
        else:
            one, other = sorted(f.array.name.removeprefix(PREFIX) for f in (a.one, a.other))
            claims.append(f"'{one}' and '{other}' do not overlap")
    return claims


def _isl_view(models: list[tuple[Model, Model]]) -> IslView | None:
    """Of each original model and its final one. None if isl runs out of its budget."""
    found = [place for original, _ in models for place in places(original.tree)]
    try:
        with sets.budget("explaining"):
            domains = (
                sets.instances(p.statement.domain, p.statement.name, p.iterators) for p in found
            )
            tree = "\n".join(_outline(IslTree(m.tree, {}, m.symbols).schedule) for _, m in models)
            return IslView(
                tuple(str(d.drop_unused_params()) for d in domains),
                tuple(dict.fromkeys(d for original, _ in models for d in dependences(original))),
                tree,
            )
    except Refusal:
        return None


def _outline(schedule: Schedule) -> str:
    printer = Printer.to_str(schedule.get_ctx()).set_yaml_style(yaml_style.BLOCK)
    return printer.print_schedule(schedule).get_str().rstrip()
