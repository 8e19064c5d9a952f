"""What the optimiser found in each kernel, what it did and what it took for granted, as plain data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from islpy import Printer, Schedule, yaml_style

from polycl.ir.diagnostics import Location, Remark
from polycl.ir.nodes import Module
from polycl.ir.target import Machine
from polycl.polyhedral.codegen.isl_tree import IslTree
from polycl.polyhedral.decision import Decision, Settings
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.accesses import Access
from polycl.polyhedral.model.assumptions import Excluded
from polycl.polyhedral.model.dependences import dependences
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.tree import places
from polycl.polyhedral.optimiser import decide_all
from polycl.polyhedral.refusal import Refusal
from polycl.polyhedral.steps import Step


@dataclass(frozen=True)
class AccessFound:
    """`subscripts` are outermost first, with a stride each; both are empty if they are not affine."""

    array: str
    subscripts: tuple[str, ...]
    strides: tuple[str, ...]
    writes: bool
    conditional: bool
    location: Location | None


@dataclass(frozen=True)
class StatementFound:
    """`loops` are outermost first, under the names that steps use."""

    name: str
    loops: tuple[str, ...]
    accesses: tuple[AccessFound, ...]
    location: Location | None


@dataclass(frozen=True)
class Declined:
    """`step` is None where the whole kernel was left alone. `advice` is what the user could change."""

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


def explain(
    module: Module,
    machine: Machine,
    *,
    force: bool = False,
    reassociate: bool = False,
    wanted: Callable[[str], bool] = lambda _: True,
    schedules: Mapping[str, Sequence[Step]] | None = None,
    isl: bool = False,
) -> tuple[Explanation, ...]:
    """One explanation for each kernel, of what `optimise` does with the same arguments."""
    decisions = decide_all(module, Settings(machine, force, reassociate), wanted, schedules or {})
    return tuple(_explanation(decision, isl=isl) for decision in decisions)


def _explanation(decision: Decision, *, isl: bool) -> Explanation:
    model, schedule, phased = decision.model, decision.schedule, decision.phased
    refusals = [(None, decision.refusal)] if decision.refusal else []
    declined = [
        *refusals,
        *((str(step), why) for step, why in (schedule.declined if schedule else ())),
    ]
    assumed = _assumptions(schedule.model) if schedule else []
    if phased:
        assumed = [
            f"work-groups are all alike, of at most {phased.capacity} work-items",
            "global ids fit in an int",
        ]
    return Explanation(
        decision.remark,
        tuple(model.work_items) if model else (),
        tuple(_statements(model)) if model else (),
        len(phased.phases) if phased else 0,
        tuple(map(str, schedule.steps)) if schedule else (),
        tuple(dict.fromkeys(assumed)),
        tuple(dict.fromkeys(_declined(step, why, decision) for step, why in declined)),
        _isl_view(model, schedule.model if schedule else model) if isl and model else None,
    )


def _declined(step: str | None, refusal: Refusal, decision: Decision) -> Declined:
    reason, where = refusal.reason, refusal.location or decision.source.loc
    return Declined(step, reason.identifier, str(refusal), reason.advice, where)


def _statements(model: Model) -> Iterator[StatementFound]:
    for place in places(model.tree):
        s = place.statement
        accesses = (_access(model, a) for a in dict.fromkeys(s.accesses) if a.is_memory)
        yield StatementFound(
            s.name, tuple(place.iterators), tuple(dict.fromkeys(accesses)), s.location
        )


def _access(model: Model, access: Access) -> AccessFound:
    parts = {} if access.index is None else model.symbols.delinearise(access.index)
    subscripts, strides = tuple(map(str, parts.values())), tuple(map(str, parts))
    name, where = access.target.name.removeprefix("pcl_"), access.expr.loc
    return AccessFound(name, subscripts, strides, access.writes, not access.certain, where)


def _assumptions(model: Model) -> list[str]:
    claims = ["sizes and subscripts fit in an int", "the launch has no other dimensions"]
    for a in model.assumptions:
        if isinstance(a, Excluded):
            claims.append(a.claim)
        else:
            one, other = sorted(f.array.name.removeprefix("pcl_") for f in (a.one, a.other))
            claims.append(f"'{one}' and '{other}' do not overlap")
    return claims


def _isl_view(original: Model, final: Model) -> IslView | None:
    """None if isl runs out of its budget."""
    found = list(places(original.tree))
    try:
        with sets.budget("explaining"):
            domains = (
                sets.instances(p.statement.domain, p.statement.name, p.iterators) for p in found
            )
            tree = _outline(IslTree(final.tree, {}, final.symbols).schedule)
            return IslView(
                tuple(str(d.drop_unused_params()) for d in domains),
                tuple(dict.fromkeys(dependences(original))),
                tree,
            )
    except Refusal:
        return None


def _outline(schedule: Schedule) -> str:
    printer = Printer.to_str(schedule.get_ctx()).set_yaml_style(yaml_style.BLOCK)
    return printer.print_schedule(schedule).get_str().rstrip()
