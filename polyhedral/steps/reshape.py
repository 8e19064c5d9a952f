"""Steps that rename or recombine iterators."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from polycl.ir.nodes import Node
from polycl.ir.types import INT
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.assumptions import within
from polycl.polyhedral.model.dependences import reschedule
from polycl.polyhedral.model.handles import LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.selection import require_alike
from polycl.polyhedral.model.symbols import Affine, affine
from polycl.polyhedral.model.tree import Loop, Statement, map_statements, places, splice, statements
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.steps.step import Step


@dataclass(frozen=True)
class Skew(Step):
    """Add `factor` times the outer iterator `by` to a loop's own. The order stays.

        for i: for j: S(i, j)       ->      for i: for j: S(i, j - factor * i)

    That can make a later interchange legal.
    """

    loop: LoopId
    by: LoopId
    factor: int
    at: StatementId

    def apply(self, model: Model) -> Model:
        loop, around = model.loop(self.loop, self.at), model.place(self.at).iterators
        if not model.is_own(self.loop) or self.by not in around[: around.index(self.loop)]:
            raise Refusal(
                Reason.BAD_STEP, f"{self.loop} is not one of the kernel's loops inside {self.by}"
            )
        require_alike(model.selection, [self.by])
        _require_private(model, loop, self.by)
        shift = Poly.of(self.by) * self.factor
        old = Poly.of(self.loop) - shift

        def change(s: Statement) -> Statement:
            return _with(
                replace(s, domain=sets.shift(s.domain, self.loop, shift)), {self.loop: old}
            )

        skewed = map_statements((loop,), change)
        needs = (
            within(model.symbols, Poly.of(self.loop), INT.limits, s.domain, None)
            for s in statements(skewed)
        )
        return model.spliced(loop, *skewed).assuming([n for some in needs for n in some])


@dataclass(frozen=True)
class Fuse(Step):
    """Merge a loop with the one that follows it.

    for i: S(i);  for j: T(j)       ->      for i: S(i); T(i)
    """

    loop: LoopId
    at: StatementId

    def apply(self, model: Model) -> Model:
        first, place = model.loop(self.loop, self.at), model.place(self.at)
        depth = place.loops.index(first)
        siblings = place.loops[depth - 1].body if depth else model.tree
        second = next(iter(siblings[place.positions[depth] + 1 :]), None)
        if not isinstance(second, Loop) or any(
            n.interleaves or n.transposed for n in (first, second)
        ):
            raise Refusal(Reason.BAD_STEP, f"no plain loop follows {self.loop}")
        if first.name.origin or second.name.origin:
            raise Refusal(
                Reason.BAD_STEP, "loops over tiles cannot be fused; fuse first, then tile"
            )
        if second.name != first.name:
            model, second = _rename(model, second, first.name)
        first = model.loop(self.loop, self.at)
        parent = model.place(self.at).loops[depth - 1] if depth else None
        merged = replace(first, body=first.body + second.body)
        body = tuple(
            merged if n is first else n
            for n in (parent.body if parent else model.tree)
            if n is not second
        )
        return reschedule(
            model, splice(model.tree, parent, [replace(parent, body=body)]) if parent else body
        )


def _rename(model: Model, loop: Loop, name: LoopId) -> tuple[Model, Loop]:
    inside = list(places(loop.body))
    is_own = model.is_own(loop.name) and model.is_own(name)
    if not is_own or any(name in place.iterators for place in inside):
        raise Refusal(Reason.BAD_STEP, f"{loop.name} cannot take the place of {name}")
    _require_private(model, loop, None)

    def change(s: Statement) -> Statement:
        domain = sets.rename(sets.eliminate(s.domain, [name]), {loop.name: name})
        return _with(replace(s, domain=domain), {loop.name: Poly.of(name)})

    renamed = replace(loop, name=name, body=map_statements(loop.body, change))
    used = {access.target for place in inside for access in place.statement.accesses}
    private = {
        var: tuple(name if n == loop.name and var in used else n for n in scope)
        for var, scope in model.private.items()
    }
    return replace(model.spliced(loop, renamed), private=private), renamed


def _require_private(model: Model, loop: Loop, outer: LoopId | None) -> None:
    """A variable with a copy for each iteration of `loop` must be used nowhere else, and must have
    one for each iteration of `outer` too.
    """
    inside = statements(loop.body)
    elsewhere = {a.target for s in statements(model.tree) if s not in inside for a in s.accesses}
    for var in (access.target for s in inside for access in s.accesses):
        scope = model.private.get(var, ())
        if loop.name in scope and (var in elsewhere or (outer and outer not in scope)):
            raise Refusal(Reason.BAD_STEP, f"another copy of {loop.name} uses '{var.name}'")


def _with(s: Statement, values: Mapping[str, Poly]) -> Statement:
    def rule(node: Node) -> Node:
        return affine(node.poly.substitute(values)) if isinstance(node, Affine) else node

    return s.rewritten(rule)
