"""Edits of orders: maps from the instances of clusters to the points of a schedule."""

from collections.abc import Callable, Sequence
from functools import reduce

import islpy as isl

from polycl.polyhedral.model.handles import LoopId

_OUT = isl.dim_type.out


def name_of(part: isl.Map) -> str:
    return part.get_tuple_name(isl.dim_type.in_) or ""


def parts_of(order: isl.UnionMap) -> list[isl.Map]:
    parts: list[isl.Map] = []
    order.foreach_map(parts.append)
    return sorted(parts, key=name_of)


def edited(order: isl.UnionMap, edit: Callable[[isl.Map], isl.Map]) -> isl.UnionMap:
    return reduce(isl.UnionMap.add_map, map(edit, parts_of(order)), isl.UnionMap("{}"))


def length(order: isl.UnionMap) -> int:
    return max(part.dim(_OUT) for part in parts_of(order))


def head(order: isl.UnionMap, count: int) -> isl.UnionMap:
    """Only the first `count` dimensions."""
    return edited(order, lambda part: part.project_out(_OUT, count, part.dim(_OUT) - count))


def inserted(order: isl.UnionMap, at: int, value: int) -> isl.UnionMap:
    """With a new dimension `at`, which is always `value`."""
    return edited(order, lambda part: part.insert_dims(_OUT, at, 1).fix_val(_OUT, at, value))


def padded(order: isl.UnionMap, count: int) -> isl.UnionMap:
    while (at := length(order)) < count:
        order = inserted(order, at, 0)
    return order


def fixed(order: isl.UnionMap, names: Sequence[LoopId]) -> isl.UnionMap:
    """`order` with its first dimensions as the parameters `names`."""

    def edit(part: isl.Map) -> isl.Map:
        for at, name in enumerate(names):
            part = part.set_dim_name(_OUT, at, name)
        return part.move_dims(isl.dim_type.param, part.dim(isl.dim_type.param), _OUT, 0, len(names))

    return edited(order, edit)


def alike(order: isl.UnionMap, count: int) -> isl.UnionMap:
    """The pairs of instances that agree in the first `count` dimensions."""
    return head(order, count).apply_range(head(order, count).reverse())
