"""Tiles a loop on the host together with its launches, so that one launch does many of its steps.

isl skews the nest until no dependence goes backwards along any loop. Tiles whose coordinates have
the same sum are then independent. Each such wavefront is a launch, and each tile a work-item,
which runs its part of the old steps in their old order while the data stay in its core's cache.
"""

from contextlib import suppress

import islpy as isl

from polycl.ir.layout import size_of
from polycl.ir.target import Machine
from polycl.ir.types import pointee_of
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.tree import statements
from polycl.polyhedral.offload import orders
from polycl.polyhedral.offload.clusters import Cluster
from polycl.polyhedral.offload.mapping import HostLoop, Launch, Tiles, launches, permutable_band
from polycl.polyhedral.refusal import Refusal

_ROW_BYTES, _LONGEST_SIDE = 2048, 32
_MOST_TILED = 3
"""A tile spans the whole of any further loop."""


def tiled(loop: HostLoop, model: Model, dependences: isl.UnionMap, machine: Machine) -> HostLoop:
    """`loop` itself unless all of its deepest loops can be tiled."""
    clusters = tuple(cluster for each in launches((loop,)) for cluster in each.clusters)
    deepest = max(clusters, key=lambda cluster: cluster.depth)
    with suppress(Refusal), sets.budget("tiling its steps"):
        band = permutable_band(clusters, dependences)
        if band and (count := orders.length(band)) >= deepest.depth > 1:
            sizes = _sizes(band, deepest, model, machine)
            point = f"[{', '.join(f'x{at}' for at in range(count))}]"
            kept = isl.UnionMap(f"{{ {point} -> [{', '.join(f'x{at}' for at in sizes)}] }}")
            numbers = [f"floor(x{at}/{size})" for at, size in sizes.items()]
            wave = isl.UnionMap(
                f"{{ {point} -> [{' + '.join(numbers)}, {', '.join(numbers[1:])}] }}"
            )
            tiles = Tiles(band.apply_range(kept), tuple(sizes.values()), loop)
            return HostLoop((Launch(clusters, 1, len(sizes) - 1, band.apply_range(wave), tiles),))
    return loop


def _sizes(band: isl.UnionMap, deepest: Cluster, model: Model, machine: Machine) -> dict[int, int]:
    """By member of `band`. Long along rows of memory, and so that a step fits in the cache."""
    accesses = (a for s in statements(model.tree) for a in s.accesses if a.is_memory)
    elements = {a.target: size_of(pointee_of(a.target.type)) for a in accesses}
    count, row = orders.length(band), _ROW_BYTES // max(elements.values())
    side = _LONGEST_SIDE
    while side > 4 and side ** (count - 2) * row * sum(elements.values()) > machine.cache_bytes:
        side //= 2
    along_rows = _along_rows(band, deepest, model)
    sizes = {member: side for member in range(count) if member != along_rows} | {along_rows: row}
    return dict(list(sizes.items())[:_MOST_TILED])


def _along_rows(band: isl.UnionMap, deepest: Cluster, model: Model) -> int:
    """The last member of `band` that moves along a row which `deepest` writes."""
    writes = (a for s in statements(deepest.body) for a in s.accesses if a.writes and a.index)
    parts = (model.symbols.delinearise(a.index) for a in writes if a.index)
    columns = {name for each in parts for name in each.get(Poly.of(1), Poly()).symbols}
    own = next(p for p in orders.parts_of(band) if orders.name_of(p) == deepest.name)
    members = isl.PwMultiAff.from_map(own.gist_domain(own.domain()))
    moving = (
        member
        for member in range(orders.length(band))
        for at, name in enumerate(deepest.iterators)
        if name in columns and members.get_pw_aff(member).involves_dims(isl.dim_type.in_, at, 1)
    )
    return max(moving, default=orders.length(band) - 1)
