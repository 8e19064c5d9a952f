"""Makes one launch of neighbouring ones, where no work-item of the second needs another's results.

for i: s[i] = 0                         for i:
for i: for k: s[i] += a[i][k]     ->        s[i] = 0;  for k: s[i] += a[i][k]
"""

from dataclasses import replace

import islpy as isl

from polycl.polyhedral.offload import orders
from polycl.polyhedral.offload.mapping import HostLoop, Launch, Plan


def fused(plan: Plan, dependences: isl.UnionMap) -> Plan:
    done: list[HostLoop | Launch] = []
    for step in plan:
        if isinstance(step, HostLoop):
            done.append(HostLoop(fused(step.body, dependences)))
        elif done and isinstance(done[-1], Launch) and (both := _both(done[-1], step, dependences)):
            done[-1] = both
        else:
            done.append(step)
    return tuple(done)


def _both(first: Launch, second: Launch, dependences: isl.UnionMap) -> Launch | None:
    """A kernel with loops gets no partner with other work-items: its tests would cost more."""
    if first.dimensions != second.dimensions:
        return None
    shared = first.outer + first.dimensions
    work_items = [orders.head(each.order, shared).range() for each in (first, second)]
    has_loops = max(first.depth, second.depth) > shared
    if first.dimensions and has_loops and not work_items[0].is_equal(work_items[1]):
        return None
    count = max(orders.length(first.order), orders.length(second.order))
    before, after = (
        orders.inserted(orders.padded(each.order, count), shared, at)
        for at, each in enumerate((first, second))
    )
    order = before.union(after)
    in_one_step = dependences.intersect(orders.alike(order, first.outer))
    if not in_one_step.is_subset(orders.alike(order, shared)):
        return None
    return replace(first, clusters=first.clusters + second.clusters, order=order)
