"""Steps that change the order of statement instances, and nothing else."""

from dataclasses import dataclass, replace

from polycl.ir.types import VECTOR_LANES
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.dependences import reschedule
from polycl.polyhedral.model.handles import LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.tree import Loop, places, restrict, splice, statements
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.steps.step import MAX_SIZE, Step

MAX_COPIES = 32


@dataclass(frozen=True)
class Tile(Step):
    """Cut a loop into runs of `size` iterations. The order stays, so this is always legal.

    for k: S      ->      for k__tile:  for k in that tile: S
    """

    loop: LoopId
    size: int
    at: StatementId

    @property
    def outer(self) -> LoopId:
        return self.loop.companion("tile")

    def apply(self, model: Model) -> Model:
        loop = model.loop(self.loop, self.at)
        if not 1 <= self.size <= MAX_SIZE:
            raise Refusal(Reason.BAD_STEP, f"a tile has 1 to {MAX_SIZE:,} iterations")
        if self.outer in model.place(self.at).iterators:
            raise Refusal(Reason.BAD_STEP, f"{self.loop} cannot be cut into tiles of {self.size}")
        tile = model.symbols.companion(self.loop, "tile")
        chunk = model.chunks.get(self.loop)
        first = Poly.of(tile) * self.size + (chunk.begin if chunk else 0)
        inside = restrict((loop,), sets.between(first, Poly.of(self.loop), first + self.size))
        return model.spliced(loop, Loop(tile, inside))


@dataclass(frozen=True)
class Interchange(Step):
    """Move a loop outside the one around it, of which it must be the whole body.

    for x:  for k: S      ->      for k:  for x: S
    """

    loop: LoopId
    at: StatementId

    def apply(self, model: Model) -> Model:
        inner, loops = model.loop(self.loop, self.at), model.place(self.at).loops
        depth = loops.index(inner)
        if depth == 0 or len(loops[depth - 1].body) > 1:
            raise Refusal(Reason.BAD_STEP, f"{self.loop} is not the whole body of another loop")
        outer = loops[depth - 1]
        swapped = replace(inner, body=(replace(outer, body=inner.body),))
        return reschedule(model, splice(model.tree, outer, [swapped]))


@dataclass(frozen=True)
class Fission(Step):
    """Give the part of a loop's body that holds `at` a copy of the loop to itself.

    for x: A; S; B      ->      for x: A;  for x: S;  for x: B
    """

    loop: LoopId
    at: StatementId

    def apply(self, model: Model) -> Model:
        loop = model.loop(self.loop, self.at)
        at = next(p.positions[0] for p in places(loop.body) if p.statement.name == self.at)
        parts = (loop.body[:at], loop.body[at : at + 1], loop.body[at + 1 :])
        copies = [replace(loop, body=part) for part in parts if part]
        return reschedule(model, splice(model.tree, loop, copies))


@dataclass(frozen=True)
class Vectorise(Step):
    """Run `lanes` iterations of a loop as one, with vector types. Inner loops stay inside.

    for x:  for k: S(x, k)      ->      for x by 8:  for k: S(x..x+7, k)
    """

    loop: LoopId
    lanes: int
    at: StatementId

    def check_size(self) -> None:
        if self.lanes not in VECTOR_LANES or self.lanes == 3:
            raise Refusal(Reason.BAD_STEP, f"there are no vectors of {self.lanes} lanes")

    def apply(self, model: Model) -> Model:
        loop = model.loop(self.loop, self.at)
        self.check_size()
        inside = {s.name for s in statements(loop.body)}
        for place in places(model.tree):
            if place.statement.name in inside and any(other.lanes > 1 for other in place.loops):
                raise Refusal(Reason.BAD_STEP, f"{place.statement.name} is vectorised already")
        return reschedule(model, splice(model.tree, loop, [replace(loop, lanes=self.lanes)]))


@dataclass(frozen=True)
class Jam(Step):
    """Unroll a loop and merge the copies of its body: register tiling.

    for y:  for k: S(y, k)      ->      for y by 2:  for k: S(y, k); S(y+1, k)
    """

    loop: LoopId
    copies: int
    at: StatementId

    def check_size(self) -> None:
        if not 1 <= self.copies <= MAX_COPIES:
            raise Refusal(
                Reason.BAD_STEP, f"there cannot be {self.copies} copies, only 1 to {MAX_COPIES}"
            )

    def apply(self, model: Model) -> Model:
        loop = model.loop(self.loop, self.at)
        self.check_size()
        return reschedule(model, splice(model.tree, loop, [replace(loop, copies=self.copies)]))
