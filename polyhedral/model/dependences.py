"""Decides whether accesses may change places, and under which assumptions.

The work-items of a race-free kernel are independent, so only two instances of the same work-item
can depend on each other. They do if they touch the same place, and one of them writes.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import gcd

import islpy as isl

from polycl.ir.nodes import Var
from polycl.ir.types import Pointer, Space, bare, pointee_of, qualifiers
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.accesses import Access
from polycl.polyhedral.model.assumptions import (
    Apart,
    Assumption,
    Footprint,
    extent,
    never,
    rules_out,
)
from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly, extreme
from polycl.polyhedral.model.symbols import NotAffine
from polycl.polyhedral.model.tree import Place, Tree, places
from polycl.polyhedral.refusal import Reason, Refusal


def reschedule(model: Model, tree: Tree) -> Model:
    """`model` with a new `tree` of the same statements. Raises `Refusal` if that is not legal."""
    require_own_copies(replace(model, tree=tree))
    old = {place.statement.name: place for place in places(model.tree)}
    needs = []
    for a, b in product(places(tree), repeat=2):
        pair, was = Pair(model, a, b), Pair(model, old[a.statement.name], old[b.statement.name])
        after = pair.order(backwards=True)
        if was.order() and after != was.order(backwards=True) and (clashes := [*pair.clashes()]):
            swapped = pair.instances(was.order()) & pair.instances(after)
            for first, second in clashes if not swapped.is_empty() else ():
                needs += pair.separate(first, second, swapped)
    return replace(model, tree=tree).assuming(needs)


def require_own_copies(model: Model) -> None:
    """Iterations that run side by side each need their own copy of what they assign."""
    for place in places(model.tree):
        for access in (a for a in place.statement.accesses if a.writes and not a.is_memory):
            scope = model.private.get(access.target)
            sharing = (
                n for n in place.loops if n.interleaves and access.target not in n.reductions
            )
            if scope is not None and any(loop.name not in scope for loop in sharing):
                culprit = f"the assignments to '{access.target.name}'"
                raise Refusal(Reason.DEPENDENCE, culprit, access.expr.loc)


def dependences(model: Model) -> Iterator[str]:
    """For each pair of accesses that may touch one place, the instances that do, in order."""
    for a in places(model.tree):
        for b in places(model.tree):
            pair = Pair(model, a, b)
            ordered = pair.instances(pair.order())
            for first, second in pair.clashes() if not ordered.is_empty() else ():
                if not (meeting := pair.meeting(first, second, ordered)[0]).is_empty():
                    names = dict.fromkeys((first.target.name, second.target.name))
                    yield f"{' or '.join(names)}: {pair.relation(meeting)}"


def origin(model: Model, array: Var) -> Var:
    return model.kernel.views.get(array, array)


def may_share_memory(model: Model, a: Var, b: Var) -> bool:
    """Whether two different variables can name the same bytes."""
    a, b = origin(model, a), origin(model, b)
    if a is b:
        return True
    if not (isinstance(bare(a.type), Pointer) and isinstance(bare(b.type), Pointer)):
        return False
    return all(qualifiers(pointee_of(v.type)).space is not Space.LOCAL for v in (a, b))


class Pair:
    """Two statements' instances, of one work-item. The second's iterators go by other names."""

    def __init__(self, model: Model, first: Place, second: Place) -> None:
        self._model, self._first, self._second = model, first, second
        shared = {name for name in first.iterators if name in model.launched}
        self._other: dict[str, LoopId] = {
            name: model.symbols.companion(name, "other")
            for name in second.iterators
            if name not in shared
        }

    def clashes(self) -> Iterator[tuple[Access, Access]]:
        """The pairs of accesses whose order might matter. Reassociated reductions have none."""
        shared = (loop for loop in self._first.loops if loop in self._second.loops)
        reductions = [var for loop in shared for var in loop.reductions]
        for a in dict.fromkeys(self._first.statement.accesses):
            for b in dict.fromkeys(self._second.statement.accesses):
                if self.clash(a, b) and a.target not in reductions:
                    yield a, b

    def clash(self, a: Access, b: Access) -> bool:
        related = a.target is b.target or may_share_memory(self._model, a.target, b.target)
        return related and (a.writes or b.writes)

    def order(self, *, backwards: bool = False) -> list[str]:
        """The cases in which the first instance may run before the second, or after it."""
        a, b, same = self._first, self._second, ["true"]
        cases: list[str] = []
        for depth, (p, q) in enumerate(zip(a.positions, b.positions, strict=False)):
            if p != q:
                return [*cases, " and ".join(same)] if (p > q) == backwards else cases
            if depth < len(a.loops) and (name := a.loops[depth].name) in self._other:
                op = "!=" if a.loops[depth].interleaves else ">" if backwards else "<"
                cases.append(" and ".join([*same, f"{name} {op} {self._other[name]}"]))
                same.append(f"{name} = {self._other[name]}")
        return cases

    def alike(self, iterators: list[LoopId]) -> list[str]:
        """That the two instances agree in `iterators`."""
        shared = [n for n in iterators if n in self._other and n in self._first.iterators]
        return [" and ".join(["true", *(f"{n} = {self._other[n]}" for n in shared)])]

    def instances(self, cases: list[str]) -> isl.Set:
        names = [*self._first.iterators, *self._other, *self._other.values()]
        chosen = sets.parse(" or ".join(f"({case})" for case in cases) or "false", names)
        second = sets.rename(self._second.statement.domain, self._other)
        return chosen & self._first.statement.domain & second

    def relation(self, instances: isl.Set) -> isl.Map:
        """`instances` as a map from the first statement to the second."""
        mine, theirs = self._first.iterators, self._second.iterators
        others = [self._model.symbols.companion(name, "other") for name in theirs]
        for name, other in zip(theirs, others, strict=True):
            if name not in self._other:
                instances &= sets.compare(Poly.of(name), "==", Poly.of(other))
        points = isl.Map.from_domain(sets.instances(instances, "S", [*mine, *others]))
        points = points.move_dims(isl.dim_type.out, 0, isl.dim_type.in_, len(mine), len(others))
        points = points.set_tuple_name(isl.dim_type.in_, self._first.statement.name)
        return (
            points.set_tuple_name(isl.dim_type.out, self._second.statement.name)
            .drop_unused_params()
            .coalesce()
        )

    def meeting(self, a: Access, b: Access, instances: isl.Set) -> tuple[isl.Set, list[Assumption]]:
        """Those of `instances` in which `a` and `b` may touch one place, given the assumptions."""
        try:
            if a.target is not b.target:
                return sets.nothing(), self._apart(a, b)
            instances &= self.instances(self.alike(list(self._model.private.get(a.target, ()))))
            if a.index is not None and b.index is not None and not instances.is_empty():
                renamed = b.index.substitute({n: Poly.of(o) for n, o in self._other.items()})
                return self._zero(a.index - renamed, instances)
        except NotAffine:
            pass
        return instances, []

    def separate(self, a: Access, b: Access, instances: isl.Set) -> list[Assumption]:
        """What it takes for `a` and `b` to touch different places in all of these `instances`."""
        if instances.is_empty():
            return []
        meeting, needs = self.meeting(a, b, instances)
        if not meeting.is_empty():
            meeting &= self._model.symbols.facts(sets.names_in(meeting))
        if meeting.is_empty() and not rules_out(self._model.symbols, needs, instances):
            return needs
        where = [f" at line {x.expr.loc.line}" if x.expr.loc else "" for x in (a, b)]
        verbs = ["write" if x.writes else "read" for x in (a, b)]
        culprit = (
            f"the {verbs[0]} of '{a.target.name}'{where[0]} "
            f"and the {verbs[1]} of '{b.target.name}'{where[1]}"
        )
        raise Refusal(Reason.DEPENDENCE, culprit, a.expr.loc)

    def _zero(self, gap: Poly, instances: isl.Set) -> tuple[isl.Set, list[Assumption]]:
        """The `instances` in which `gap` is 0, and the assumptions under which there are no others.

        If `gap` is `stride * rows + rest` and `|rest| < stride`, then both parts must be 0.
        """
        symbols = self._model.symbols
        parts = symbols.delinearise(gap)
        strides = [stride for stride in parts if stride.constant is None]
        if not strides:
            return instances & sets.compare(symbols.linear(gap), "==", 0), []
        scale = gcd(*(f for s in strides for _, f in parts[s].part(symbols.iterators).terms))
        stride = _common_factor(strides) * scale
        rows, rest = gap.divide(stride)
        width, rest = symbols.linear(stride), symbols.linear(rest)
        width = extreme("max", [width, -width]) if len(stride.terms) > 1 else width
        spills = sets.compare(rest, ">=", width) | sets.compare(rest, "<=", -width)
        needs = never(symbols, instances & spills, f"rows that are {stride} apart do not overlap")
        meeting, more = self._zero(rows, instances & sets.compare(rest, "==", 0))
        return meeting, needs + more

    def _apart(self, a: Access, b: Access) -> list[Assumption]:
        """The guard tests the footprints. If one is unknown, only `restrict` will do."""
        needs: list[Assumption] = []
        footprints = []
        origins = [origin(self._model, access.target) for access in (a, b)]
        for access, place in ((a, self._first), (b, self._second)):
            if origins[0] is origins[1]:
                raise NotAffine
            if access.index is None:
                if any(qualifiers(var.type).restrict for var in origins):
                    return []
                raise NotAffine
            first, last, more = extent(self._model.symbols, access.index, place.statement.domain)
            footprints.append(Footprint(access.target, first, last))
            needs += more
        return [*needs, Apart(*footprints)]


def _common_factor(strides: list[Poly]) -> Poly:
    """The stride that divides all of `strides`."""
    for candidate in reversed(strides):
        if not any(stride.divide(candidate)[1] for stride in strides):
            return candidate
    raise NotAffine
