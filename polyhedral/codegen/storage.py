"""Finds room for the variables that statements share: scalar expansion, and contraction again.

In the model, such a variable has a copy for each value of some iterators. It is declared as deep in
the tree as all uses of one copy allow. Where that leaves several copies alive at once, as after a
fission, it becomes an array with just enough room for them.
"""

from dataclasses import dataclass, replace

import islpy as isl

from polycl.ir.build import assign, binary, element, long, ref
from polycl.ir.nodes import Expr, Node, Ref, Var
from polycl.ir.types import Array
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.region import Region
from polycl.polyhedral.model.symbols import affine
from polycl.polyhedral.model.tree import Place, Tree, places, rewrite_statements
from polycl.polyhedral.normalise.form import (
    buffer_for,
    elements_of,
    is_array,
    subscript,
    with_subscript,
)
from polycl.polyhedral.refusal import Reason, Refusal

MAX_ELEMENTS = 1 << 17

Scopes = dict[tuple[int, ...], list[Var]]
"""The variables to declare in each loop's body, by the loop's positions; () is the top."""


@dataclass(frozen=True)
class _Expansion:
    """The copy in use is at `offset` in `array`; there are `copies` of each element."""

    array: Var
    offset: Poly
    copies: int


@dataclass(frozen=True)
class _Life:
    """A variable is declared `depth` loops deep, where the iterators `free` are not yet fixed."""

    users: list[Place]
    depth: int
    free: list[LoopId]


def _lives(model: Model) -> dict[Var, _Life]:
    users: dict[Var, list[Place]] = {}
    for place in places(model.tree):
        for var in dict.fromkeys(access.target for access in place.statement.accesses):
            if var in model.private:
                users.setdefault(var, []).append(place)
    lives = {}
    for var, found in users.items():
        depth = _depth(found, model.private[var])
        free = [name for name in model.private[var] if name not in found[0].iterators[:depth]]
        lives[var] = _Life(found, depth, free)
    return lives


def _keep_in_registers(model: Model) -> Model:
    """While a loop changes just one copy of an expanded variable, that copy is a plain variable."""
    for var, life in _lives(model).items():
        if life.free and any(
            var in loop.reductions for place in life.users for loop in place.loops
        ):
            raise Refusal(Reason.BAD_STEP, f"the reduction '{var.name}' is spread over a buffer")
        for place in life.users if life.free and not is_array(var) else ():
            at = place.statement.name
            last = max(place.iterators.index(n) for n in life.free if n in place.iterators)
            accesses = model.place(at).statement.accesses
            if place.loops[last + 1 :] and any(a.target is var and a.writes for a in accesses):
                region, own = Region(model, place.iterators[last + 1], at), replace(var)
                uses = region.uses(ref(var))
                domain = region.footprint(uses, [])
                load = region.statement("load", domain, assign(own, ref(var)))
                store = region.statement("store", domain, assign(var, ref(own)))
                model = region.stage(uses, own, [], load, store)
    return model


def allocate(model: Model) -> tuple[Tree, Scopes]:
    model = _keep_in_registers(model)
    scopes: Scopes = {}
    expansions: dict[Var, _Expansion] = {}
    for var, life in _lives(model).items():
        first = life.users[0]
        if life.free:
            expansions[var] = _expand(var, life.users, first.iterators[: life.depth], life.free)
        declared = expansions[var].array if life.free else var
        scopes.setdefault(first.positions[: life.depth], []).append(declared)

    def rule(node: Node) -> Node:
        if isinstance(node, Ref) and node.var in expansions and not isinstance(node.type, Array):
            return element(expansions[node.var].array, affine(expansions[node.var].offset))
        if isinstance(node, Expr) and (found := subscript(node)) and found[0] in expansions:
            e = expansions[found[0]]
            index = binary("+", binary("*", long(found[1]), e.copies), affine(e.offset))
            return with_subscript(node, e.array, index)
        return node

    return rewrite_statements(model.tree, rule), scopes


def _depth(users: list[Place], iterators: tuple[LoopId, ...]) -> int:
    """How many outer loops hold all `users`, and use each copy in just one iteration."""
    first = users[0]
    for depth, name in enumerate(first.iterators):
        is_shared = all(
            place.positions[: depth + 1] == first.positions[: depth + 1] for place in users
        )
        if not is_shared or set(name.lineage).isdisjoint(iterators):
            return depth
    return len(first.loops)


def _expand(var: Var, users: list[Place], fixed: list[LoopId], free: list[LoopId]) -> _Expansion:
    """A vectorised iterator runs fastest, so that its copies can be loaded as a vector."""
    vectorised = {loop.name for place in users for loop in place.loops if loop.lanes > 1}
    offset, copies = Poly(), 1
    for name in sorted(free, key=lambda n: n in vectorised):
        others = [n for place in users for n in place.iterators if n not in fixed and n != name]
        values = sets.union(sets.eliminate(place.statement.domain, others) for place in users)
        first, count = _window(values, name) or (Poly(), MAX_ELEMENTS + 1)
        offset, copies = offset * count + name - first, copies * count
    if copies * elements_of(var)[1] > MAX_ELEMENTS:
        raise Refusal(Reason.PRIVATE_MEMORY, var.name)
    return _Expansion(buffer_for(var, copies, "_buffer"), offset, copies)


def _window(values: isl.Set, name: LoopId) -> tuple[Poly, int] | None:
    """The start and the constant length of the shortest run that holds all `values` of `name`."""
    if values.is_empty():
        return Poly(), 1
    starts = [low for piece in values.get_basic_sets() for low in sets.limits(piece, name)[0]]
    windows = []
    for first in dict.fromkeys(starts):
        last = sets.greatest(values, Poly.of(name) - first)
        if last is not None and values.is_subset(sets.compare(Poly.of(name), ">=", first)):
            windows.append((first, last + 1))
    return min(windows, key=lambda window: window[1], default=None)
