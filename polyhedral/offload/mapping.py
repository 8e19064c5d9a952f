"""Has isl's scheduler find the parallel bands. Each becomes a launch, inside loops on the host."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import islpy as isl

from polycl.ir.regions import Unfit
from polycl.polyhedral.model import sets
from polycl.polyhedral.offload.clusters import Cluster

MAX_DIMENSIONS = 3
_LIMITS = (4, 16), (-1, -1)
"""On a schedule's factors and constants: small ones if that will do, or else none."""


@dataclass(frozen=True)
class Launch:
    """`order` maps the instances of `clusters` to the iterations of the `outer` loops on the host,
    then to `dimensions` work-item ids, and then to the order within a work-item.
    """

    clusters: tuple[Cluster, ...]
    outer: int
    dimensions: int
    order: isl.UnionMap

    @property
    def depth(self) -> int:
        return max(cluster.depth for cluster in self.clusters)


@dataclass(frozen=True)
class HostLoop:
    body: tuple["HostLoop | Launch", ...]


Plan = tuple[HostLoop | Launch, ...]


def launches(plan: Plan) -> Iterator[Launch]:
    for step in plan:
        yield from launches(step.body) if isinstance(step, HostLoop) else [step]


def mapped(clusters: list[Cluster], dependences: isl.UnionMap) -> Plan:
    """Nothing is fused that need not be, since the optimiser does best on plain nests."""
    context = isl.DEFAULT_CONTEXT
    context.set_schedule_serialize_sccs(1)
    context.set_schedule_outer_coincidence(1)
    domain = reduce(
        isl.UnionSet.union, (isl.UnionSet.from_set(cluster.instances) for cluster in clusters)
    )
    wishes = isl.ScheduleConstraints.on_domain(domain).set_validity(dependences)
    wishes = wishes.set_coincidence(dependences).set_proximity(dependences)
    for factor, constant in _LIMITS:
        context.set_schedule_max_coefficient(factor)
        context.set_schedule_max_constant_term(constant)
        try:
            root = wishes.compute_schedule().get_root()
        except isl.Error:
            sets.everything()  # Raises again if the budget is spent.
        else:
            return tuple(_steps(root.child(0), {cluster.name: cluster for cluster in clusters}))
    raise Unfit("isl's scheduler finds no order for its statements")


def _kind(node: isl.ScheduleNode) -> str:
    return isl.schedule_node_type(node.get_type()).name


def _parallel(node: isl.ScheduleNode) -> int:
    """How many of a band's first members have no dependence along them."""
    members = range(node.band_n_member() if _kind(node) == "band" else 0)
    return next((at for at in members if not node.band_member_get_coincident(at)), len(members))


def _children(node: isl.ScheduleNode) -> list[isl.ScheduleNode]:
    return [node.child(at) for at in range(node.n_children())]


def _has_parallel(node: isl.ScheduleNode) -> bool:
    return bool(_parallel(node)) or any(map(_has_parallel, _children(node)))


def _steps(node: isl.ScheduleNode, clusters: dict[str, Cluster]) -> Iterator[HostLoop | Launch]:
    """What has no parallel loop runs as one work-item, so that its data stay on the device."""
    if _parallel(node) or not _has_parallel(node):
        domain = node.get_domain()
        order = node.get_prefix_schedule_union_map().flat_range_product(
            node.get_subtree_schedule_union_map()
        )
        names = set[str]()
        domain.foreach_set(lambda part: names.add(part.get_tuple_name() or ""))
        own = tuple(cluster for name, cluster in clusters.items() if name in names)
        dimensions = min(_parallel(node), MAX_DIMENSIONS)
        if own:
            yield Launch(own, node.get_schedule_depth(), dimensions, order.intersect_domain(domain))
    elif _kind(node) == "band":
        first = node.band_split(1) if node.band_n_member() > 1 else node
        yield HostLoop(tuple(_steps(first.child(0), clusters)))
    else:
        for child in _children(node):
            yield from _steps(child.child(0), clusters)
