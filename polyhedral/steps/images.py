"""Reads of an image as reads of an array."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import islpy as isl

from polycl.ir.build import assign, cast, element, long
from polycl.ir.nodes import Call, Declare, Expr, Node, Stmt, Swizzle, Var, VectorLit
from polycl.ir.rewrite import walk
from polycl.ir.types import INT, Array, Qualified, Space, element_of, pointee_of
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.assumptions import Assumption, never, rules_out
from polycl.polyhedral.model.handles import AUXILIARY, ArrayId, LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.pixels import Pixel, box_in, box_of, pixels
from polycl.polyhedral.model.poly import Extreme, Poly, extreme
from polycl.polyhedral.model.selection import require_alike
from polycl.polyhedral.model.symbols import affine
from polycl.polyhedral.model.tree import Statement, iterators_in, map_statements, nest, statements
from polycl.polyhedral.normalise.form import temporary
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.steps.step import Step

MAX_SIDE = 1 << 12

Clamps = tuple[tuple[Literal["min", "max"], Poly], ...]


@dataclass(frozen=True)
class Fetch(Step):
    """Read each pixel that a loop needs of `image` once, ahead of it, into one plane a channel.

        for y, x, v, u: S(read(x + u, y + v))   ->  for each such (b, a): t[b][a] = read(a, b)
                                                    for y, x, v, u: S(t[y + v][x + u])

    Where the pixels' extent is not bounded, it is assumed to be at most `width` by `height`. An
    image that is read cannot be written, so nothing can depend on the order.
    """

    image: ArrayId
    loop: LoopId
    width: int
    height: int
    at: StatementId

    def apply(self, model: Model) -> Model:
        loop, around = model.loop(self.loop, self.at), model.place(self.at).iterators
        first = next(
            (p for p in pixels(model.place(self.at).statement) if p.image == self.image), None
        )
        if first is None or not all(0 < side <= MAX_SIDE for side in (self.width, self.height)):
            raise Refusal(Reason.BAD_STEP, f"{self.at} reads no window of the image '{self.image}'")
        require_alike(model.selection, model.work_items)
        reads = {
            s: [p for p in pixels(s) if p.source == first.source] for s in statements(loop.body)
        }
        area = _Area(model, reads, iterators_in([loop]))
        planes = _Planes(first, area.reads, [area.side(0, self.width), area.side(1, self.height)])
        here = tuple(map(Poly.of, area.names))
        fetch = Statement(model.new_name("fetch"), area.points, planes.fill(here), first.call.loc)
        fetch = replace(fetch, purpose=f"Fetch each pixel of {self.image} once.")
        new = (*nest(reversed(area.names), (fetch,)), *map_statements((loop,), planes.use))
        private = {**model.private, planes.array: tuple(around[: around.index(self.loop)])}
        return replace(model.spliced(loop, *new), private=private).assuming(area.needs)


class _Area:
    """The `points` that most of `reads` touch while the `inner` loops run, over `names`.

    Reads are grouped by their clamps, which are applied last to keep the sets small. The largest
    group decides the area; `reads` keeps it and those groups that can be assumed to lie within it.
    """

    def __init__(
        self, model: Model, reads: dict[Statement, list[Pixel]], inner: list[LoopId]
    ) -> None:
        self._symbols = symbols = model.symbols
        self.names = [symbols.companion(AUXILIARY, axis) for axis in ("column", "row")]
        self._free = [symbols.companion(name, "free") for name in self.names]
        groups: dict[tuple[Clamps, ...], dict[Pixel, isl.Set]] = {}
        for s, pixel in ((s, pixel) for s, some in reads.items() for pixel in some):
            cores, clamps = zip(*(_unclamped(c, inner) for c in pixel.position), strict=True)
            groups.setdefault(clamps, {})[pixel] = sets.eliminate(
                s.domain & _at(self._free, cores), inner
            )
        self._clamps = max(
            groups,
            key=lambda c: (
                len({n for p in groups[c] for x in p.position for n in x.symbols}) * 100
                + len(groups[c])
            ),
        )
        self._cores = sets.union(groups[self._clamps].values())
        self.points = self._clamped(self._cores, self._clamps)
        self.needs: list[Assumption] = []
        served = set(groups.pop(self._clamps))
        for clamps, group in groups.items():
            points = self._clamped(sets.union(group.values()), clamps)
            needs = never(symbols, points - self.points, "the pixels that are read form one window")
            if not rules_out(symbols, needs, points & model.context):
                served.update(group)
                self.needs += needs
        self.reads = {s: [pixel for pixel in some if pixel in served] for s, some in reads.items()}

    def _clamped(self, cores: isl.Set, clamps: tuple[Clamps, ...]) -> isl.Set:
        position = map(_clamped, map(Poly.of, self._free), clamps)
        return sets.eliminate(cores & _at(self.names, position), self._free)

    def side(self, axis: int, limit: int) -> tuple[Poly, int]:
        """Where the points start along `axis`, and how many there are at most.

        A clamp never moves two points further apart.
        """
        core = Poly.of(self._free[axis])
        ends = sets.bounds(self._cores, core, self._free)
        if ends is None:
            raise Refusal(Reason.BAD_STEP, "the pixels have no bounds")
        first = _clamped(ends[0], self._clamps[axis])
        most = sets.greatest(self._cores, core - ends[0])
        if most is not None and most < limit:
            return first, max(most, 0) + 1
        wider = self._cores & sets.compare(core - ends[0], ">=", limit)
        needs = never(self._symbols, wider, f"a tile reads at most {limit} pixels across")
        if rules_out(self._symbols, needs, self._cores):
            raise Refusal(Reason.BAD_STEP, f"the pixels are more than {limit} across")
        self.needs += needs
        return first, limit


def _at(names: list[LoopId], position: Iterable[Poly]) -> isl.Set:
    pairs = zip(names, position, strict=True)
    return sets.intersection(sets.compare(Poly.of(name), "==", value) for name, value in pairs)


def _unclamped(value: Poly, inner: list[LoopId]) -> tuple[Poly, Clamps]:
    match value.terms:
        case (((Extreme(op, a, b),), 1),) if a.involves(inner) != b.involves(inner):
            core, clamps = _unclamped(a if a.involves(inner) else b, inner)
            return core, (*clamps, (op, b if a.involves(inner) else a))
    if any(isinstance(atom, Extreme) for atom in value.atoms()):
        raise Refusal(Reason.BAD_STEP, "the coordinates are folded, not just clamped")
    return value, ()


def _clamped(value: Poly, clamps: Clamps) -> Poly:
    for op, limit in clamps:
        value = extreme(op, [value, limit])
    return value


class _Planes:
    """The private copy of the pixels. `sides` has the start and the length along each axis."""

    def __init__(
        self, first: Pixel, reads: dict[Statement, list[Pixel]], sides: list[tuple[Poly, int]]
    ) -> None:
        self._first, self._reads, self._sides = first, reads, sides
        boxes = [pixel.box for some in reads.values() for pixel in some]
        picks = (n for s in reads for n in walk(*s.body) if isinstance(n, Swizzle))
        self._channels = sorted({n.components[0] for n in picks if box_of(n.base) in boxes})
        self._type = element_of(first.call.type) or INT
        cells = max(1, len(self._channels)) * sides[0][1] * sides[1][1]
        self.array = temporary(first.image, Array(Qualified(self._type, Space.PRIVATE), cells))

    def _cell(self, position: tuple[Poly, ...], channel: int) -> Expr:
        (left, width), (top, height) = self._sides
        row = position[1] - top + self._channels.index(channel) * height
        return element(self.array, affine(row * width + position[0] - left))

    def fill(self, position: tuple[Poly, ...]) -> tuple[Stmt, ...]:
        call: Call = self._first.call
        box: Var = replace(self._first.box)
        whole = element(box, long(0))
        t = call.args[-1].type
        xy = VectorLit(t, tuple(cast(affine(c), pointee_of(t)) for c in position))
        copies = (
            assign(self._cell(position, c), Swizzle(self._type, whole, (c,)))
            for c in self._channels
        )
        return (Declare(box), assign(whole, replace(call, args=(*call.args[:-1], xy))), *copies)

    def use(self, s: Statement) -> Statement:
        positions: dict[Var | None, tuple[Poly, ...]] = {p.box: p.position for p in self._reads[s]}

        def cell(node: Node) -> Expr | None:
            if isinstance(node, Swizzle) and box_of(node.base) in positions:
                return self._cell(positions[box_of(node.base)], node.components[0])
            return None

        kept = tuple(part for part in s.body if box_in(part) not in positions)
        return replace(s, body=kept).replacing(cell)
