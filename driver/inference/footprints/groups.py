"""Guesses the local sizes that a kernel was written for."""

from itertools import product
from math import prod

from polycl.inference.footprints.outlines import Outlines
from polycl.inference.footprints.survey import Survey
from polycl.ir.nodes import IntLit
from polycl.ir.types import Array, bare

MAX_GROUP, MAX_SIDES = 1024, 12
_USUAL = ((64,), (16, 16), (8, 4, 4))


def local_sizes(survey: Survey, outlines: Outlines) -> list[tuple[int, ...]]:
    """The likeliest first."""
    if required := survey.kernel.required_sides:
        return [required[: survey.dimensions]]
    usual = _USUAL[survey.dimensions - 1]
    shapes = [tuple(group_stride(outlines, at) or side for at, side in enumerate(usual)), usual]
    shapes += [(64, 1, 1), (1, 64, 1)]
    for side in _sides(survey) if survey.has_groups else ():
        shapes += [(side, side, side), (side, 1, 1), (side, side // 4, 1), (side, side, 1)]
    fitting = (
        tuple(shape[at] if survey.asks_along(at) else 1 for at in range(len(usual)))
        for shape in shapes
    )
    allowed = (shape for shape in fitting if 1 < prod(shape) <= MAX_GROUP and min(shape) > 0)
    return list(dict.fromkeys(allowed)) or [(1,) * len(usual)]


def group_stride(outlines: Outlines, axis: int) -> int | None:
    """The 16 of `get_group_id(0) * 16 + get_local_id(0)`."""
    for poly in outlines.sums:
        for (group, far), (lane, near) in product(poly.terms, repeat=2):
            is_pair = f"g{axis}" in group and f"l{axis}" in lane and group[1:] == lane[1:]
            if is_pair and far % near == 0 and far // near > 1:
                return far // near
    return None


def _sides(survey: Survey) -> list[int]:
    """The lengths of `__local` arrays and the kernel's other numbers, round ones first."""
    sides = []
    for var in survey.kernel.shared.values():
        t = bare(var.type)
        while isinstance(t, Array):
            sides.append(t.length or 0)
            t = bare(t.element)
    sides += [n.value for n in survey.nodes if isinstance(n, IntLit)]
    ordered = (*(n for n in sides if n % 4 == 0), 256, 32, 16, 8, 128, *sides)
    return [n for n in dict.fromkeys(ordered) if 1 < n <= MAX_GROUP][:MAX_SIDES]
