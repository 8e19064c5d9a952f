"""Partitions a launch's tiles among its groups, and a tile's points among the work-items.

The first groups take one tile each, and the others return at once. A GPU starts groups in order, on
whichever compute unit is free.
"""

from dataclasses import dataclass
from functools import cached_property
from math import prod

from polycl.ir.build import (
    all_of,
    binary,
    cast,
    declare,
    literal,
    long,
    maximum,
    minimum,
    negation,
    ref,
    uncast,
    when,
)
from polycl.ir.nodes import Assign, Block, Expr, For, Return, Stmt, Var
from polycl.ir.types import BOOL, INT, LONG, UINT, ULONG
from polycl.polyhedral.codegen.chunks import (
    ceiling,
    id_range,
    let,
    linearise,
    product,
    tile_context,
)
from polycl.polyhedral.codegen.gpu.narrowing import Range
from polycl.polyhedral.codegen.gpu.selected import STOP
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.tree import statements
from polycl.polyhedral.normalise.form import temporary

_LIMIT, _LARGEST_GROUP = 1 << 29, 1 << 16


@dataclass(frozen=True)
class Points:
    """One work-item's iterations of `name`: `first` plus each of `offsets`, if before `end`."""

    name: LoopId
    first: Var
    offsets: tuple[int, ...]
    end: Var


class Tiles:
    """In the code, this is work-item number `thread` of `threads`. `context` holds in any tile."""

    def __init__(self, model: Model) -> None:
        self._model, self._symbols = model, model.symbols
        self.thread, self.threads = temporary("thread", INT), temporary("threads", INT)
        self._tile = temporary("tile", LONG)
        self._last = [*model.threads][-1]
        self._ranges = {name: id_range(model, name) for name in model.threads}
        self.points = [self._points(name) for name in model.threads]
        self.context = tile_context(model, self._ranges)

    @property
    def row(self) -> int:
        """The fewest work-items that a group needs."""
        return prod(n for name, n in self._model.threads.items() if name != self._last)

    @property
    def is_one_each(self) -> bool:
        """Whether each group takes at most one tile, instead of looping over several.

        That loop costs registers, which work-items with several points cannot spare. Their tiles
        are large, so there are usually enough groups.
        """
        return any(len(points.offsets) > 1 for points in self.points)

    def _points(self, name: LoopId) -> Points:
        """A work-item's points lie a row of work-items apart, so that accesses coalesce.

        Along the last loop the number of work-items varies, so there the points are adjacent.
        """
        chunk = self._model.chunks[name]
        gap = 1 if name == self._last else self._model.threads[name]
        offsets = tuple(at * gap for at in range(chunk.unit))
        return Points(
            name, temporary(f"{name}_first", LONG), offsets, self._symbols.iterators[chunk.end]
        )

    def partition(self, tile: list[Stmt]) -> list[Stmt]:
        """Run `tile` for each of this group's tiles. Spare work-items get points past its end."""
        (out, tiles, opening), counter = self._layout(), self._tile
        group, groups = self._groups()
        test = binary("<", ref(counter), tiles)
        if self.is_one_each:
            return [*out, declare(counter, group), *when(test, [*opening, *tile])]
        step = Assign(LONG, ref(counter), groups, "+", LONG)
        return [*out, For((declare(counter, group),), test, step, Block((*opening, *tile)))]

    @property
    def ranges(self) -> dict[Expr, Range]:
        """What holds in any tile of a launch that `fits`."""
        iterators, chunks = self._symbols.iterators, self._model.chunks.values()
        limited = [*self._limited, *(ref(iterators[chunk.begin]) for chunk in chunks), ref(STOP)]
        return dict.fromkeys(limited, Range(-_LIMIT, _LIMIT)) | {
            ref(self._tile): Range(0, 2 * _LIMIT),
            **{ref(var): Range(0, _LARGEST_GROUP) for var in (self.thread, self.threads)},
        }

    def fits(self) -> list[Stmt]:
        """Returns whether bounds leave `int`s room to spare, and no tile lacks a group it needs."""
        (out, tiles, _), (_, groups) = self._layout(), self._groups()
        ends = (self._symbols.code(end) for both in self._ranges.values() for end in both)
        values = dict.fromkeys([*map(long, self._limited), *ends, groups])
        tests = [binary("<=", cast(binary("+", e, _LIMIT), ULONG), 2 * _LIMIT) for e in values]
        enough = binary("<=", tiles, groups if self.is_one_each else _LIMIT)
        refuse = when(negation(all_of(tests)), [Return(literal(0, BOOL))])
        return [*refuse, *out[1:], Return(cast(enough, BOOL))]

    @cached_property
    def _limited(self) -> list[Expr]:
        """The parameters that bound loops."""
        tree, symbols = self._model.tree, self._symbols
        names = [name for s in statements(tree) for name in sets.names_in(s.domain)]
        return [uncast(symbols.value(n)) for n in dict.fromkeys(names) if n in symbols.parameters]

    def _groups(self) -> tuple[Expr, Expr]:
        return linearise(
            [(ref(a.group_id), ref(a.num_groups)) for a in self._model.kernel.launch.axes], LONG
        )

    def _layout(self) -> tuple[list[Stmt], Expr, list[Stmt]]:
        """Definitions, how many tiles there are, and the code that finds the points of one."""
        out, axes = list[Stmt](), self._model.kernel.launch.axes
        local = linearise([(ref(a.local_id), ref(a.local_size)) for a in axes], INT)
        out += map(declare, (self.thread, self.threads), local)
        opening, counts = list[Stmt](), []
        index: Expr = ref(self._tile)
        thread: Expr = cast(ref(self.thread), UINT)
        for points in self.points:
            name, is_last = points.name, points.name == self._last
            chunk, threads = self._model.chunks[name], self._model.threads[name]
            first, end = map(self._symbols.code, self._ranges[name])
            size: Expr = long(chunk.size)
            if is_last:
                rows = minimum(binary("/", ref(self.threads), self.row), literal(threads))
                size = let(out, f"{name}_size", long(binary("*", rows, chunk.unit)))
            length = maximum(binary("-", end, first), long(0))
            counts.append(let(out, f"{name}_tiles", ceiling(length, size)))
            begin = self._symbols.iterators[chunk.begin]
            own = index if is_last else binary("%", index, counts[-1])
            position = binary("*", thread, chunk.unit) if is_last else binary("%", thread, threads)
            opening += [
                declare(begin, binary("+", first, binary("*", own, size))),
                declare(points.end, minimum(binary("+", ref(begin), size), end)),
                declare(points.first, binary("+", ref(begin), long(position))),
            ]
            index, thread = binary("/", index, counts[-1]), binary("/", thread, threads)
        return out, product(counts), opening
