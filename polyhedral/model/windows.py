"""Chooses what the iterator of a loop counts from, when a border clips the loop's range.

    for (i = max(x - r, 0); i <= min(x + r, w - 1); i++)            counts from x - r
    for (u = max(x + r + 1 - w, 0); u < min(x + r + 1, n); u++)     counts from 0

Both have a pair of bounds that move with the work-item and a pair that do not. The closer pair is
the window, and the other is the border. Counted from the window's start, the iterator has the same
range in all work-items that are clear of the border. A bound such as `-x` is always the border.
"""

import islpy as isl

from polycl.polyhedral.model import sets
from polycl.polyhedral.model.ids import WorkItems
from polycl.polyhedral.model.poly import Extreme, Poly
from polycl.polyhedral.model.ranges import Range
from polycl.polyhedral.model.symbols import Derived

LONGEST_WINDOW = 64
"""A constant length above this is taken to be an image's."""


def window_start(found: Range, name: str, ids: WorkItems, outer: isl.Set) -> Poly:
    """`found` is the range of the iterator `name`, counted in iterations, inside `outer`."""
    launched = list(ids.launched)
    match found.first.terms:
        case (((Extreme("max", a, b),), 1),) if a.involves(launched) != b.involves(launched):
            moving, fixed = (a, b) if a.involves(launched) else (b, a)
        case _:
            return Poly()
    if any(moving.factor(at) < 0 for at in launched):
        return Poly()
    counters = sets.shift(found.own, name, found.first)
    ends = _upper_bounds(counters, name)
    edges = (end for at in launched for end in _upper_bounds(outer, at))
    extents = {n for end in edges if not ids.symbols.varies(end) for n in _rising(end)}
    parameters = ids.symbols.parameters
    quotients = [n for n in moving.symbols if isinstance(parameters.get(n), Derived)]
    radii = set(ids.symbols.closure(quotients))

    def rank(start: Poly) -> tuple[int, ...]:
        """The lower, the likelier it is that the window begins at `start`."""
        lengths = (length for end in ends if not (length := end - start).involves(launched))
        return min(map(size, lengths), default=(2,))

    def size(length: Poly) -> tuple[int, ...]:
        is_long = abs(length.constant or 0) > LONGEST_WINDOW
        is_diameter = all(n in radii or length.factor(n) == 2 for n in length.symbols)
        return not extents.isdisjoint(_rising(length)), is_long, not is_diameter

    return Poly() if rank(fixed) < rank(moving) else moving


def _upper_bounds(values: isl.Set, name: str) -> list[Poly]:
    return [end for piece in values.get_basic_sets() for end in sets.limits(piece, name)[1]]


def _rising(value: Poly) -> list[str]:
    """The symbols with which `value` grows."""
    return [name for name in value.symbols if value.factor(name) > 0]
