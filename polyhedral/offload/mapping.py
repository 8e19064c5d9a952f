"""Has isl's scheduler find the parallel bands. Each becomes a launch, inside loops on the host."""

from collections.abc import Iterator, Sequence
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

    If the work-items are `tiles`, that last order is left open.
    """

    clusters: tuple[Cluster, ...]
    outer: int
    dimensions: int
    order: isl.UnionMap
    tiles: "Tiles | None" = None

    @property
    def depth(self) -> int:
        return max(cluster.depth for cluster in self.clusters)


@dataclass(frozen=True)
class HostLoop:
    body: tuple["HostLoop | Launch", ...]


@dataclass(frozen=True)
class Tiles:
    """Boxes of `sizes` in the range of `band`, in each of which `steps` run as plain loops.

    The host's loop counts the sum of a tile's coordinates, and the ids are all but the first.
    """

    band: isl.UnionMap
    sizes: tuple[int, ...]
    steps: HostLoop


Plan = tuple[HostLoop | Launch, ...]


def launches(plan: Plan) -> Iterator[Launch]:
    for step in plan:
        yield from launches(step.body) if isinstance(step, HostLoop) else [step]


def mapped(clusters: Sequence[Cluster], dependences: isl.UnionMap) -> Plan:
    """Nothing is fused that need not be, since isl would give up parallel loops for it."""
    for limits in _LIMITS:
        if node := _scheduled(clusters, dependences, limits, for_tiling=False):
            return tuple(_steps(node, {cluster.name: cluster for cluster in clusters}))
    raise Unfit("isl's scheduler finds no order for its statements")


def permutable_band(clusters: Sequence[Cluster], dependences: isl.UnionMap) -> isl.UnionMap | None:
    """Loops around all of `clusters`, along none of which a dependence goes backwards."""
    node = _scheduled(clusters, dependences, _LIMITS[0], for_tiling=True)
    if not (node and _kind(node) == "band" and node.band_get_permutable()):
        return None
    return node.band_get_partial_schedule_union_map().intersect_domain(node.get_domain())


def _scheduled(
    clusters: Sequence[Cluster],
    dependences: isl.UnionMap,
    limits: tuple[int, int],
    *,
    for_tiling: bool,
) -> isl.ScheduleNode | None:
    context = isl.DEFAULT_CONTEXT
    context.set_schedule_serialize_sccs(not for_tiling)
    context.set_schedule_outer_coincidence(not for_tiling)
    context.set_schedule_whole_component(for_tiling)
    context.set_schedule_max_coefficient(limits[0])
    context.set_schedule_max_constant_term(limits[1])
    domain = reduce(
        isl.UnionSet.union, (isl.UnionSet.from_set(cluster.instances) for cluster in clusters)
    )
    own = (
        dependences.intersect_domain(domain).intersect_range(domain) if for_tiling else dependences
    )
    wishes = isl.ScheduleConstraints.on_domain(domain).set_validity(own).set_proximity(own)
    try:
        wishes = wishes if for_tiling else wishes.set_coincidence(own)
        return wishes.compute_schedule().get_root().child(0)
    except isl.Error:
        sets.everything()  # Raises again if the budget is spent.
        return None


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
