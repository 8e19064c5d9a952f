"""Index-set splitting: separates a loop's regular iterations from those at the border."""

from dataclasses import dataclass, replace

import islpy as isl

from polycl.ir.nodes import Var
from polycl.ir.rewrite import variables
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.borders import LEAST_PERIOD, Straightener
from polycl.polyhedral.model.dependences import reschedule
from polycl.polyhedral.model.handles import LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.selection import require_alike
from polycl.polyhedral.model.tree import (
    Loop,
    Statement,
    iterators_in,
    map_statements,
    places,
    restrict,
    splice,
    statements,
)
from polycl.polyhedral.normalise.form import rename
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.steps.step import Step


@dataclass(frozen=True)
class Split(Step):
    """Give a loop of their own to the iterations in which no inner bound, clamp or wrap matters.

        for x: for d: S(a[max(x + d, 0)])   ->      for x in the interior: for d: S(a[x + d])
                                                    for the other x: for d: S_border(...)

    The loop's iterations must be independent.
    """

    loop: LoopId
    at: StatementId

    def apply(self, model: Model) -> Model:
        loop = model.loop(self.loop, self.at)
        unordered = reschedule(model, splice(model.tree, loop, [replace(loop, copies=2)]))
        inner = iterators_in(loop.body)
        iterations = sets.eliminate(model.place(self.at).statement.domain, inner) & model.context
        interior, regular = _between_edges(model, loop), {}
        has_edges = bool(sets.names_in(interior))
        for s in sorted(statements(loop.body), key=lambda s: s.name != self.at):
            straightener = Straightener(model, s.domain, self.loop)
            simpler, where = _regular(s, self.loop, inner, straightener)
            within = (interior & where).coalesce()
            if not (iterations & within & sets.shift(within, self.loop, 1)).is_empty():
                interior, regular[s.name] = within, simpler
                parameters = (*unordered.parameters, *straightener.used)
                unordered = replace(unordered, parameters=parameters).assuming(
                    straightener.assumptions
                )
        whole = sets.union(sets.eliminate(s.domain, inner) for s in statements(loop.body))
        if (whole & model.context if has_edges else iterations).is_subset(interior):
            raise Refusal(Reason.BAD_STEP, f"{self.loop} has no border, or no interior")
        require_alike(model.selection, sets.names_in(interior))
        if any(other.reductions for place in places((loop,)) for other in place.loops):
            raise Refusal(Reason.BAD_STEP, "a reassociated reduction cannot be split; split first")
        inside = restrict(map_statements((loop,), lambda s: regular.get(s.name, s)), interior)
        border, private = _border(model, loop, interior)
        tree = splice(model.tree, loop, (*inside, *border))
        return replace(unordered, tree=tree, private=private)


def coupling(domain: isl.Set, loop: LoopId, inner: list[LoopId]) -> list[Poly]:
    """The constraints of `domain` that tie `loop` to the `inner` iterators."""
    found = (c for piece in domain.get_basic_sets() for c in sets.constraints(piece))
    return [c for c in found if c.involves([loop]) and c.involves(inner)]


def _between_edges(model: Model, loop: Loop) -> isl.Set:
    """The iterations that pass tests such as `x > 0` and `x + 1 < n`, if statements differ in them.

    That is how a stencil without loops leaves out the neighbours that are missing.
    """

    def is_edge(test: Poly) -> bool:
        direction = test.factor(loop.name)
        rest = test - Poly.of(loop.name) * direction
        margin = -(rest - rest.part(rest.symbols)).content
        if model.symbols.varies(rest) or margin >= LEAST_PERIOD:
            return False
        is_lower = direction == 1 and rest.constant is not None and margin > 0
        return is_lower or (direction == -1 and rest.constant is None and margin > 1)

    pieces = [s.domain.get_basic_sets() for s in statements(loop.body)]
    edges = [tuple(filter(is_edge, sets.constraints(p[0]))) for p in pieces if len(p) == 1]
    if len({frozenset(some) for some in edges if some}) < 2:
        return sets.everything()
    tests = dict.fromkeys(test for some in edges for test in some)
    return sets.intersection(sets.compare(test, ">=", 0) for test in tests).coalesce()


def _regular(
    s: Statement, loop: LoopId, inner: list[LoopId], straightener: Straightener
) -> tuple[Statement, isl.Set]:
    """`s` without its borders, and the iterations in which that makes no difference."""
    tests, relaxed = coupling(s.domain, loop, inner), s.domain
    if tests:
        (piece, *others) = s.domain.get_basic_sets()
        kept = [c for c in sets.constraints(piece) if c not in tests]
        relaxed = sets.intersection(sets.compare(c, ">=", 0) for c in kept)
        if others or piece.dim(isl.dim_type.div):
            return s, sets.nothing()

    body = tuple(map(straightener.straighten, s.body))
    tests += straightener.tests
    broken = sets.union(sets.eliminate(relaxed & sets.compare(t, "<", 0), inner) for t in tests)
    where = broken.gist(sets.eliminate(relaxed, inner)).complement()
    return replace(s, domain=relaxed, body=body), where


def _border(
    model: Model, loop: Loop, interior: isl.Set
) -> tuple[tuple[Loop, ...], dict[Var, tuple[LoopId, ...]]]:
    """A copy of `loop` for the other iterations, with its own copy of the variables inside it."""
    inside = statements(loop.body)
    outside = variables(
        *(part for s in statements(model.tree) if s not in inside for part in s.body)
    )
    used = variables(*(part for s in inside for part in s.body))
    copies = {
        var: replace(var)
        for var, scope in model.private.items()
        if loop.name in scope and var in used and var not in outside
    }

    def change(s: Statement) -> Statement:
        domain = (s.domain - interior).coalesce()
        name = model.new_name(f"{s.name}_{loop.name}")
        return Statement(name, domain, tuple(rename(s.body, copies)), s.location)

    private = model.private | {copy: model.private[var] for var, copy in copies.items()}
    return (replace(loop, body=map_statements(loop.body, change)),), private
