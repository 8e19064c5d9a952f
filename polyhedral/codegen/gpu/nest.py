"""The code of one tile, for one work-item of its group.

The loops around a barrier are the *spine*. Their bounds are those of the whole tile, so every
work-item runs them alike. isl generates all that hangs off them for one point, with whatever
conditions apply to it, and `jam` repeats that for the work-item's other points.

Barriers surround each branch of the spine, as `fences` explains. A copy needs none ahead of it,
since it may safely run twice.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import prod

import islpy as isl

from polycl.ir.build import (
    all_of,
    assign,
    binary,
    cast,
    count,
    declare,
    element,
    literal,
    long,
    maximum,
    minimum,
    ref,
    when,
)
from polycl.ir.nodes import (
    Assign,
    Block,
    Declare,
    Expr,
    For,
    Index,
    Ref,
    Stmt,
    Var,
)
from polycl.ir.nodes import Node as IrNode
from polycl.ir.rewrite import rewrite, walk
from polycl.ir.types import INT, UINT, scalar_of
from polycl.polyhedral.analysis.access_patterns import array_of
from polycl.polyhedral.codegen.gpu.fences import BARRIER
from polycl.polyhedral.codegen.gpu.selected import ROWS
from polycl.polyhedral.codegen.gpu.tiles import Tiles
from polycl.polyhedral.codegen.isl_tree import IslTree, condition
from polycl.polyhedral.codegen.storage import allocate
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.tree import Loop, Node, Staging, Tree, places, stagings, statements
from polycl.polyhedral.normalise.form import (
    has_effect,
    has_loop,
    is_load,
    may_trap,
    temporary,
    with_subscript,
)
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.vectorise.jam import jam
from polycl.polyhedral.vectorise.loops import Planned

_UNROLL = ("#pragma unroll 4",)
"""Enough to hide the latency of loads. More would cost registers."""
_UNROLLED_LOADS = 4


@dataclass(frozen=True, slots=True)
class _Once(Stmt):
    """Stands for code that the group runs together, while the points are jammed around it."""

    number: int


class Nest:
    def __init__(self, model: Model, tiles: Tiles) -> None:
        self._model, self._symbols, self._tiles = model, model.symbols, tiles
        self._tree, self._scopes = allocate(model)
        self._together: list[Block] = []
        self.has_loops_for_points = False

    def code(self) -> list[Stmt]:
        tree, positions, staged = self._tree, tuple[int, ...](), list[Staging]()
        for name in reversed(self._model.work_items):
            if not (len(tree) == 1 and isinstance(loop := tree[0], Loop) and loop.name == name):
                raise Refusal(Reason.BAD_STEP, "on a GPU, the work-item loops stay as they are")
            if positions in self._scopes:
                raise Refusal(Reason.BAD_STEP, "work-items cannot share a private buffer")
            tree, positions, staged = loop.body, (*positions, 0), [*staged, *loop.staged]
        body = [*self._copy(staged), *self._sequence(tree, positions)]
        if self._together:
            body = self._fenced(body)
        for points in self._tiles.points:
            counter = self._symbols.iterators[points.name]
            body = [declare(counter, ref(points.first)), *jam(body, counter, points.offsets)]
        return list(rewrite(Block(tuple(body)), self._finish).stmts)

    def _finish(self, node: IrNode) -> IrNode:
        """A tile is small, and a GPU's integers are 32 bits wide."""
        tiles = [staging.tile for staging in stagings(self._tree)]
        match node:
            case _Once(number):
                return self._together[number]
            case Planned():
                return For(node.init, node.condition, node.step, node.body, node.hints)
            case Index(base=Ref(var=var)) if var in tiles:
                return replace(node, index=cast(node.index, INT))
        return node

    def _sequence(self, tree: Tree, positions: tuple[int, ...]) -> list[Stmt]:
        out: list[Stmt] = [*map(_zeroed, self._scopes.get(positions, ()))]
        for at, node in enumerate(tree):
            if isinstance(node, Loop):
                out += self._copy(node.staged)
            if isinstance(node, Loop) and any(stagings(node.body)):
                out += self._spine(node, (*positions, at))
            else:
                out += self._points(node, (*positions, at))
        return out

    def _spine(self, loop: Loop, positions: tuple[int, ...]) -> list[Stmt]:
        inner = {name for place in places(loop.body) for name in place.iterators}
        gone = [*self._model.work_items, *inner]
        iterations = sets.union(sets.eliminate(s.domain, gone) for s in statements(loop.body))
        if not (ends := sets.bounds(iterations, Poly.of(loop.name), [loop.name])):
            raise Refusal(Reason.BAD_STEP, f"the loop {loop.name} has no bounds for a whole tile")
        first, end = self._symbols.code(ends[0]), self._symbols.code(ends[1] + 1)
        body = self._fenced(self._sequence(loop.body, positions))
        whole = count(self._symbols.iterators[loop.name], first, end, body)
        runs = condition(
            sets.eliminate(iterations, [loop.name]), self._tiles.context, self._symbols
        )
        return [self._once(BARRIER), *when(runs, [whole]), self._once(BARRIER)]

    def _points(self, node: Node, positions: tuple[int, ...]) -> list[Stmt]:
        """A work-item's points share their loops where all lie inside the tile, or may overrun."""
        points, depth = self._tiles.points, len(positions)
        scopes = {(0, *p[depth:]): own for p, own in self._scopes.items() if p[:depth] == positions}
        chunks, inside = self._model.chunks, self._tiles.context
        for name in self._model.work_items:
            inside &= sets.between(
                Poly.of(chunks[name].begin), Poly.of(name), Poly.of(chunks[name].end)
            )

        def generated() -> list[Stmt]:
            code = IslTree((node,), scopes, self._symbols).code(inside.coalesce())
            return [rewrite(s, self._unrolled) for s in code]

        each = all_of(binary("<", ref(self._symbols.iterators[p.name]), ref(p.end)) for p in points)
        ragged = when(each, generated())
        if not isinstance(node, Loop) or all(len(p.offsets) == 1 for p in points):
            return ragged
        if self._may_overrun(node, inside):
            return when(all_of(binary("<", ref(p.first), ref(p.end)) for p in points), generated())
        self.has_loops_for_points = True
        every = all_of(
            binary("<", binary("+", ref(p.first), p.offsets[-1]), ref(p.end)) for p in points
        )
        return when(every, generated(), ragged)

    def _unrolled(self, n: IrNode) -> IrNode:
        """Many points hide latency by themselves, and have no registers to spare."""
        if not isinstance(n, Planned) or has_loop(n.body):
            return n
        points = prod(len(along.offsets) for along in self._tiles.points)
        loads = sum(map(is_load, walk(n.body)))
        return replace(n, hints=_UNROLL) if points * loads <= _UNROLLED_LOADS else n

    def _may_overrun(self, loop: Loop, inside: isl.Set) -> bool:
        """Whether points past a ragged edge can run `loop` too, on whatever the tiles hold there.

        They must change nothing but their own variables, and read nothing but whole tiles.
        """
        model, sizes = self._model, {s.tile: s.size for s in stagings(self._tree)}
        whole = self._tiles.context & sets.intersection(
            sets.between(Poly.of(chunk.begin), Poly.of(name), Poly.of(chunk.begin) + chunk.size)
            for name, chunk in model.chunks.items()
        )
        for s in statements([loop]):
            iterations = sets.eliminate(s.domain & inside, model.work_items)
            nodes = (n for n in walk(*s.body) if not isinstance(n, Index))
            if has_loop(*s.body) or any(has_effect(n) or may_trap(n) or is_load(n) for n in nodes):
                return False
            if not (iterations & inside).is_subset(s.domain):
                return False
            for access in (a for a in s.accesses if a.is_memory):
                if access.target not in sizes or access.index is None:
                    return False
                index, size = self._symbols.linear(access.index), Poly.of(sizes[access.target])
                if not (iterations & whole).is_subset(sets.between(Poly(), index, size)):
                    return False
        return True

    def _once(self, *stmts: Stmt) -> Stmt:
        self._together.append(Block(stmts))
        return _Once(len(self._together) - 1)

    def _fenced(self, body: list[Stmt]) -> list[Stmt]:
        opening = [] if isinstance(body[0], _Once) else [self._once(BARRIER)]
        return [*opening, *body, self._once(BARRIER)]

    def _copy(self, staged: Iterable[Staging]) -> list[Stmt]:
        """No barrier leads: the one that ends each iteration has waited for the last reads."""
        loops = [self._fill(staging) for staging in staged]
        return [self._once(*loops, BARRIER)] if loops else []

    def _fill(self, staging: Staging) -> Stmt:
        """Neighbouring work-items copy neighbouring elements."""
        context = self._tiles.context
        symbols, sides, at = self._symbols, staging.sides, temporary("element", UINT)
        body: list[Stmt] = []
        rest: Expr = ref(at)
        for side in reversed(sides):
            own = rest if side is sides[0] else binary("%", rest, side.length)
            body.append(
                declare(
                    symbols.iterators[side.name], binary("+", symbols.code(side.first), long(own))
                )
            )
            rest = binary("/", rest, side.length)
            context &= sets.compare(Poly.of(side.name), ">=", side.first)
        indices = [Poly.of(side.name) for side in sides]
        source = sum((side.offset for side in sides), Poly())
        place = element(staging.tile, symbols.lower(staging.position(indices)))
        listed: dict[str, Expr] = {
            side.name: long(element(ROWS, symbols.code(Poly.of(side.name) - side.first)))
            for side in sides
            if side.is_listed
        }
        read = with_subscript(staging.read, array_of(staging.read), symbols.code(source, listed))
        copy = assign(place, read)
        body += when(condition(staging.used, context, symbols), [copy])
        rows = symbols.code(sides[0].last - sides[0].first + 1)
        end = temporary("elements", UINT)
        width = staging.elements // sides[0].length
        step = Assign(UINT, ref(at), cast(ref(self._tiles.threads), UINT), "+", UINT)
        loop = For(
            (declare(at, ref(self._tiles.thread)),),
            binary("<", ref(at), ref(end)),
            step,
            Block(tuple(body)),
        )
        bounded = minimum(maximum(rows, long(0)), long(sides[0].length))
        return Block((declare(end, binary("*", bounded, width)), loop))


def _zeroed(var: Var) -> Stmt:
    """A point that overruns computes with its variables, which must not be undefined."""
    return declare(var, literal(0)) if scalar_of(var.type) else Declare(var)
