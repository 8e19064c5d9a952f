"""Steps for GPUs, where all the work-items of a group share one tile of the launch."""

from dataclasses import dataclass, replace
from math import prod

import islpy as isl

from polycl.ir.build import element
from polycl.ir.nodes import Expr, Node
from polycl.ir.rewrite import variables
from polycl.ir.types import Pointer, Qualified, Space, bare, pointee_of, qualifiers, scalar_of
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.accesses import Access
from polycl.polyhedral.model.assumptions import Assumption, never, rules_out
from polycl.polyhedral.model.handles import AUXILIARY, ArrayId, LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly, extreme, operands
from polycl.polyhedral.model.region import Region
from polycl.polyhedral.model.selection import require_alike
from polycl.polyhedral.model.tree import Side, Staging, Statement, map_statements
from polycl.polyhedral.normalise.form import subscript, temporary
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.steps.distribute import Distribute
from polycl.polyhedral.steps.step import Step

MAX_THREADS, MAX_POINTS = 1024, 16
HALO = 16
"""How much longer than its tile a staged box may be, where the source does not say."""


@dataclass(frozen=True)
class Spread(Step):
    """Lay `threads` work-items of a group along a work-item loop, with `points` iterations each.

        for x in launch: S      ->      for each tile, on any group:
                                            S for this work-item's points of the tile

    The first loop to be spread is the one along which neighbouring work-items lie. The last gets
    only as many as the host's group has left. Always legal: no work-item is divided.
    """

    loop: LoopId
    threads: int
    points: int

    def apply(self, model: Model) -> Model:
        threads = {**model.threads, self.loop: self.threads}
        if not (
            self.threads > 0 < self.points <= MAX_POINTS and prod(threads.values()) <= MAX_THREADS
        ):
            limits = f"{MAX_THREADS} work-items in all, and {MAX_POINTS} points along a loop"
            raise Refusal(Reason.BAD_STEP, f"a tile has from 1 to {limits}")
        distributed = Distribute(self.loop, self.threads * self.points, self.points).apply(model)
        return replace(distributed, threads=threads)


@dataclass(frozen=True)
class Stage(Step):
    """Have the group copy what `at` reads of `array` in a loop to `__local` memory, ahead of it.

        for k: S(a[y][k])       ->      barrier;  t[..][..] = a[tile of y][k], together;  barrier
                                        for k: S(t[y][k])

    A work-item loop stands for the whole tile. Only elements that the original reads are copied,
    and the kernel may write none of them.
    """

    array: ArrayId
    loop: LoopId
    at: StatementId

    def apply(self, model: Model) -> Model:
        place, ids = model.place(self.at), model.work_items
        loop = model.loop(ids[0] if self.loop in ids else self.loop, self.at).name
        free = list(dict.fromkeys([*ids, *place.iterators[place.iterators.index(loop) :]]))
        boxes: dict[object, dict[Access, list[_Coordinate]]] = {}
        for access in dict.fromkeys(place.statement.accesses):
            if access.array == self.array and can_be_staged(access):
                parts = enumerate(model.symbols.delinearise(access.index or Poly()).items())
                found = [_Coordinate.of(model, at, *part, free) for at, part in parts]
                boxes.setdefault((access.target, *(c.shape for c in found)), {})[access] = found
        if not boxes:
            raise Refusal(Reason.BAD_STEP, f"{self.at} has no such read of '{self.array}'")
        for reads in boxes.values():
            model = _Box(model, self.at, free, reads).staged(loop)
        return model


def can_be_staged(access: Access) -> bool:
    if not (subscript(access.expr) and access.certain and access.index is not None):
        return False
    is_global = qualifiers(pointee_of(access.target.type)).space is Space.GLOBAL
    is_plain = variables(access.expr) == [access.target] and scalar_of(access.expr.type)
    return is_global and bool(is_plain) and not access.writes


@dataclass(frozen=True)
class _Coordinate:
    """One subscript of a read. It is `subscript` where the side `name` has the `value`."""

    name: LoopId
    value: Poly
    stride: Poly
    subscript: Poly

    @classmethod
    def of(
        cls, model: Model, at: int, stride: Poly, part: Poly, free: list[LoopId]
    ) -> "_Coordinate":
        """The copy applies any clamp or mirror in `part`, so that reads of the tile need none."""
        name = model.symbols.companion(AUXILIARY, f"side{at}_index")
        for core in (inner for atom in part.atoms() for inner in operands(atom)):
            units = [n for n in free if core.coefficient(n) == Poly.of(1)]
            if units and all(isinstance(atom, str) for atom in core.atoms()):
                outer = part.substitute({units[0]: Poly.of(name) - core + units[0]})
                if not outer.involves(free):
                    return cls(name, model.symbols.linear(core), stride, outer)
        return cls(name, model.symbols.linear(part), stride, Poly.of(name))

    @property
    def shape(self) -> object:
        """What the reads of one box have in common: all but a constant."""
        return Poly.sum(term for term in self.value.terms if term[0]), self.stride, self.subscript


class _Box:
    """The smallest box that holds all that `reads` take while the `free` iterators run."""

    def __init__(
        self,
        model: Model,
        at: StatementId,
        free: list[LoopId],
        reads: dict[Access, list[_Coordinate]],
    ) -> None:
        self._model, self._at, self._free, self._reads = model, at, free, reads
        self._place, self._first = model.place(at), next(iter(reads))
        self._needs: list[Assumption] = []

    def staged(self, name: LoopId) -> Model:
        model, first, loop = self._model, self._first, self._model.loop(name, self._at)
        whole = Region(model, model.work_items[-1], self._at)
        self._needs += whole.isolate([(self._place, access) for access in self._reads])
        used = sets.union(map(self._elements, self._reads.values()))
        sides = tuple(self._side(coordinate, used) for coordinate in self._reads[first])
        t = Pointer(Qualified(bare(first.expr.type), Space.LOCAL))
        staging = Staging(first.expr, temporary(f"{first.target.name}_tile", t), sides, used)
        elements: dict[Node, Expr] = {
            access.expr: element(staging.tile, staging.position([c.value for c in own]))
            for access, own in self._reads.items()
        }

        def change(s: Statement) -> Statement:
            return s.replacing(elements.get) if s is self._place.statement else s

        new = replace(loop, body=map_statements(loop.body, change), staged=(*loop.staged, staging))
        return model.spliced(loop, new).assuming(self._needs)

    def _elements(self, coordinates: list[_Coordinate]) -> isl.Set:
        equal = sets.intersection(sets.compare(Poly.of(c.name), "==", c.value) for c in coordinates)
        return sets.eliminate(self._place.statement.domain & equal, self._free)

    def _side(self, own: _Coordinate, used: isl.Set) -> Side:
        """A side whose length depends on arguments is taken to be at most a halo over its tile."""
        array, here, chunks = self._first.target.name, Poly.of(own.name), self._model.chunks
        values = sets.eliminate(used, [c.name for c in self._reads[self._first] if c is not own])
        lows, highs = sets.limits(values.simple_hull(), own.name)
        if not (lows and highs):
            raise Refusal(Reason.BAD_STEP, f"the reads of '{array}' have no bounds")
        spread = [chunks[name] for name in chunks if own.value.involves([name])]
        gaps = {low: sets.greatest(values, here - low) for low in lows}
        if bounded := {low: gap for low, gap in gaps.items() if gap is not None}:
            first = min(bounded, key=bounded.__getitem__)
            length = bounded[first] + 1
        else:
            first = max(lows, key=lambda low: low.involves(chunk.begin for chunk in spread))
            steps = {name: abs(own.value.factor(name)) for name in chunks}
            length = max(1, *steps.values()) * (1 + HALO)
            length += sum(steps[name] * (chunk.size - 1) for name, chunk in chunks.items())
            beyond = values & sets.compare(here - first, ">=", length)
            claim = f"a tile reads at most {length} elements across '{array}'"
            self._needs += (needs := never(self._model.symbols, beyond, claim))
            if rules_out(self._model.symbols, needs, values):
                raise Refusal(Reason.BAD_STEP, f"a tile reads too much of '{array}'")
        selection, offset = self._model.selection, own.stride * own.subscript
        row = selection.loop if selection else None
        is_listed = (
            row is not None and own.value == Poly.of(row) and first == Poly.of(chunks[row].begin)
        )
        require_alike(selection, () if is_listed else own.value.symbols)
        return Side(own.name, offset, first, extreme("min", highs), length, is_listed)
