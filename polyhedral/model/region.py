"""One run of a loop, and the staging of values in variables for its duration."""

from dataclasses import replace

import islpy as isl

from polycl.ir.build import ref
from polycl.ir.nodes import AddressOf, Expr, Stmt, Var
from polycl.ir.rewrite import walk
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.accesses import Access
from polycl.polyhedral.model.assumptions import Assumption
from polycl.polyhedral.model.dependences import Pair, require_own_copies
from polycl.polyhedral.model.handles import LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.tree import Place, Statement, map_statements, nest, places
from polycl.polyhedral.refusal import Reason, Refusal

Use = tuple[Place, Access]


class Region:
    """One run of a loop: all its iterations within one iteration of the loops around it."""

    def __init__(self, model: Model, loop: LoopId, at: StatementId) -> None:
        self._model, self._loop = model, model.loop(loop, at)
        self._places = [place for place in places(model.tree) if self._loop in place.loops]
        depth = self._places[0].loops.index(self._loop)
        self._outer = self._places[0].iterators[:depth]
        self.inner = list(dict.fromkeys(n for p in self._places for n in p.iterators[depth:]))

    def uses(self, expr: Expr) -> list[Use]:
        return [use for use in self.all_uses() if use[1].expr == expr]

    def all_uses(self) -> list[Use]:
        return [(p, a) for p in self._places for a in dict.fromkeys(p.statement.accesses)]

    def footprint(self, uses: list[Use], kept: list[LoopId]) -> isl.Set:
        """The values of the outer iterators and of `kept` for which there is one of `uses`."""
        gone = [name for name in self.inner if name not in kept]
        return sets.union(sets.eliminate(place.statement.domain, gone) for place, _ in uses)

    def statement(self, verb: str, domain: isl.Set, *body: Stmt) -> tuple[Statement, ...]:
        name = self._model.new_name(verb)
        return () if domain.is_empty() else (Statement(name, domain, body, body[0].loc),)

    def isolate(self, uses: list[Use]) -> list[Assumption]:
        """What it takes for no other access in the region to depend on one of `uses`."""
        needs: list[Assumption] = []
        for place, access in uses:
            for other_place, other in self.all_uses():
                pair = Pair(self._model, place, other_place)
                if (other_place, other) not in uses and pair.clash(access, other):
                    needs += pair.separate(access, other, pair.instances(pair.alike(self._outer)))
        return needs

    def stage(
        self,
        uses: list[Use],
        var: Var,
        spread: list[LoopId],
        before: tuple[Statement, ...],
        after: tuple[Statement, ...],
    ) -> Model:
        """Make `uses` use `var`, which has a copy for each value of the iterators `spread`."""
        addressed = (
            n.operand for p, _ in uses for n in walk(*p.statement.body) if isinstance(n, AddressOf)
        )
        if uses[0][1].expr in addressed:
            raise Refusal(
                Reason.BAD_STEP, f"a builtin takes the address of '{uses[0][1].target.name}'"
            )
        needs = self.isolate(uses)
        users, expr = [place.statement for place, _ in uses], uses[0][1].expr

        def change(s: Statement) -> Statement:
            return s.replacing(lambda node: ref(var) if node == expr else None) if s in users else s

        new = (*nest(spread, before), *map_statements((self._loop,), change), *after)
        private = {**self._model.private, var: (*self._outer, *spread)}
        staged = replace(self._model.spliced(self._loop, *new), private=private)
        require_own_copies(staged)
        return staged.assuming(needs)
