"""Chooses how a region runs: which form of its model to schedule, and what to tile and fuse."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import islpy as isl

from polycl.ir.regions import Unfit
from polycl.ir.target import Machine
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.tree import statements
from polycl.polyhedral.offload.clusters import clusters_of, dependences, in_memory
from polycl.polyhedral.offload.fusion import fused
from polycl.polyhedral.offload.mapping import HostLoop, Plan, launches, mapped
from polycl.polyhedral.offload.scratch import expansions
from polycl.polyhedral.offload.splitting import distributions, pivot_splits
from polycl.polyhedral.offload.transfers import require_affine
from polycl.polyhedral.offload.wavefronts import tiled
from polycl.polyhedral.refusal import Refusal

_REMEDIES: tuple[Callable[[Model], Iterator[Model]], ...] = distributions, pivot_splits, expansions
"""Each offers other forms of a model, with fewer dependences but more kernels or memory."""


def planned(model: Model, machine: Machine, *, force: bool) -> tuple[Model, list[Plan]]:
    """The best plan first. Raises `Unfit`. A GPU's work-item is too slow to run a tile."""
    model, plan, found = _best_form(model)
    _require_parallel(plan, force=force)
    with suppress(Refusal), _budget("fusing its launches"):
        plan = fused(plan, found)
    if machine.kind != "cpu":
        return model, [plan]
    steps = tuple(tiled(s, model, found, machine) if isinstance(s, HostLoop) else s for s in plan)
    has_tiles = any(each.tiles for each in launches(steps))
    return model, [steps, plan] if has_tiles else [plan]


class _Form(NamedTuple):
    model: Model
    plan: Plan
    dependences: isl.UnionMap


def _best_form(model: Model) -> _Form:
    """A remedy is kept only if it leaves fewer sequential loops around the parallel ones."""
    with _budget("finding its parallel loops"):
        best = _scheduled(model)
    for remedy in _REMEDIES:
        with suppress(Refusal, Unfit), _budget("trying another form"):
            cost = _cost(best.plan)
            others = map(_scheduled, remedy(best.model) if cost else ())
            better = [form for form in others if _cost(form.plan) < cost]
            best = min(
                better, key=lambda each: (_cost(each.plan), -_width(each.plan)), default=best
            )
    return best


@contextmanager
def _budget(phase: str) -> Iterator[None]:
    """Scheduling takes more work than any phase of the optimiser."""
    with sets.budget(phase):
        isl.DEFAULT_CONTEXT.set_max_operations(4 * sets.MAX_OPERATIONS)
        yield


def _scheduled(model: Model) -> _Form:
    """A scalar stays private unless that leaves its statements with no parallel loop."""
    shared = [var for var, loops in model.private.items() if not loops]
    while True:
        require_affine(model := in_memory(model, shared))
        found, assumed = dependences(model, clusters := clusters_of(model))
        plan = mapped(clusters, found)
        serial = [c for each in launches(plan) if not each.dimensions for c in each.clusters]
        shared = [var for cluster in serial for var in cluster.spanning_loops(model)]
        if not shared:
            return _Form(model.assuming(assumed), plan, found)


def _cost(plan: Plan) -> list[tuple[int, int]]:
    """The depth of each nest that has sequential loops outermost, and their number; worst first."""
    pairs = {(each.depth, each.outer if each.dimensions else each.depth) for each in launches(plan)}
    return sorted((pair for pair in pairs if pair[1]), reverse=True)


def _width(plan: Plan) -> int:
    """The fewest dimensions that one of the deepest launches has."""
    return min((-each.depth, each.dimensions) for each in launches(plan))[1]


def _require_parallel(plan: Plan, *, force: bool) -> None:
    """Sizes are not known, so only the deepest nests count. Raises `Unfit`."""
    if not any(launch.dimensions for launch in launches(plan)):
        raise Unfit("each iteration of its loops depends on another, as far as polycl can prove")
    deepest = max(launch.depth for launch in launches(plan))
    for launch in () if force else launches(plan):
        if launch.depth == deepest > 1 and not launch.dimensions:
            where = statements(launch.clusters[0].body)[0].location
            raise Unfit("its deepest loops are sequential; --force offloads it anyway", where)
