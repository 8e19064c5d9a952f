"""The work-items that a leader runs at a time: its own group, or a tile of the whole launch."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

from polycl.ir.build import binary, cast, chain, literal, long, ref
from polycl.ir.nodes import Expr, Var
from polycl.ir.types import INT, LONG
from polycl.polyhedral.launch import Axis
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import has_loop, temporary

LARGEST_GROUP = 8192
"""Intel's runtime allows groups of so many work-items, and PoCL of half as many."""

_ROW, _BUSY_ROW, _ROWS = 1024, 128, 8
"""A tile's length, which is shorter if the kernel has a loop, and its height."""


@dataclass(frozen=True)
class Tile:
    """Along one axis: at most `size` ids, in multiples of `unit`, from `begin` to `end`."""

    size: int
    unit: int
    begin: Var
    end: Var


@dataclass(frozen=True)
class Box:
    """`starts` are its first global ids, `sizes` its `long` sides, and `most` its largest volume.

    A group has no `tiles`. `constants` are the launch's sizes that the source fixes. `starts` may
    be variables, with their `definitions`.
    """

    starts: dict[Axis, Expr]
    sizes: dict[Axis, Expr]
    most: int
    tiles: dict[Axis, Tile] = field(default_factory=dict)
    constants: dict[Var, Expr] = field(default_factory=dict)
    axes: Sequence[Axis] = ()
    definitions: dict[Var, Expr] = field(default_factory=dict)

    def numbering(self, counters: Mapping[Axis, Var]) -> tuple[Expr, Expr]:
        """The number of the work-item at `counters`, the first fastest, and how many there are."""
        *inner, outermost = counters
        item: Expr = ref(counters[outermost])
        for axis in reversed(inner):
            item = binary("+", binary("*", item, self.sizes[axis]), ref(counters[axis]))
        return item, chain("*", (self.sizes[axis] for axis in counters))

    def tests(self, looped: Collection[Axis]) -> Iterator[Expr]:
        """Groups are all alike, ids fit in an `int`, and no other axis repeats the work.

        All groups get the same answer, even where the last along an axis is smaller.
        """
        for axis in self.axes:
            yield from [axis.groups_are_alike] * (not self.tiles)
            if axis not in looped:
                yield binary("==", ref(axis.global_size if self.tiles else axis.local_size), 1)
                continue
            end = binary("+", ref(axis.global_offset), ref(axis.global_size))
            yield binary("<", end, INT.limits[1])
        if not self.tiles:
            sides = (long(ref(axis.local_size)) for axis in self.axes if axis in looped)
            yield binary("<=", chain("*", sides), self.most)
        yield from (binary("==", ref(var), value) for var, value in self.constants.items())


def group_box(kernel: Kernel, *, exact: bool) -> Box:
    """An `exact` box relies on its `tests`, and has its ids in `int`s."""
    axes, required = kernel.launch.axes, kernel.required_sides
    most = prod(required) if required else LARGEST_GROUP
    if not exact:
        return Box(
            {a: a.group_start for a in axes}, {a: long(ref(a.local_size)) for a in axes}, most
        )
    constants = {
        a.local_size: literal(n, a.local_size.type) for a, n in zip(axes, required, strict=False)
    }
    sizes = {a: constants.get(a.local_size, ref(a.local_size)) for a in axes}
    firsts = {a: temporary(f"{a.letter}_first", INT) for a in axes}
    definitions = {
        firsts[a]: binary("+", ref(a.global_offset), binary("*", ref(a.group_id), sizes[a]))
        for a in axes
    }
    starts: dict[Axis, Expr] = {a: ref(first) for a, first in firsts.items()}
    return Box(starts, {a: long(sizes[a]) for a in axes}, most, {}, constants, axes, definitions)


def tile_box(kernel: Kernel, axes: Sequence[Axis], lanes: int) -> Box:
    """Rows lie along the first of `axes`."""
    sides = [(_BUSY_ROW if has_loop(kernel.body) else _ROW, 2 * lanes), (_ROWS, 1), (1, 1)]
    tiles = {
        a: Tile(*side, temporary(f"{a.letter}_begin", LONG), temporary(f"{a.letter}_end", LONG))
        for a, side in zip(axes, sides, strict=False)
    }
    starts = {a: cast(ref(tile.begin), INT) for a, tile in tiles.items()}
    sizes = {a: binary("-", ref(tile.end), ref(tile.begin)) for a, tile in tiles.items()}
    return Box(starts, sizes, prod(t.size for t in tiles.values()), tiles, {}, kernel.launch.axes)
