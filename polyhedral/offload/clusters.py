"""Groups statements into clusters that isl schedules as wholes, and finds their dependences.

A scalar is privatised by keeping all the statements that share it in one cluster. The other way is
to leave it in memory, where its dependences count like any array's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import islpy as isl

from polycl.ir.build import element, long
from polycl.ir.nodes import Expr, Ref, Var
from polycl.ir.nodes import Node as IrNode
from polycl.ir.rewrite import variables
from polycl.ir.types import Pointer, Qualified, Space, bare
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.assumptions import Assumption, rules_out
from polycl.polyhedral.model.dependences import Pair
from polycl.polyhedral.model.handles import AUXILIARY, LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.tree import (
    Loop,
    Tree,
    iterators_in,
    places,
    rewrite_statements,
    statements,
)
from polycl.polyhedral.normalise.form import (
    elements_of,
    is_array,
    subscript,
    temporary,
    with_subscript,
)


@dataclass(frozen=True)
class Cluster:
    """`body` runs as a whole, with its own `private` variables, for each value of `iterators`."""

    name: StatementId
    iterators: tuple[LoopId, ...]
    body: Tree
    private: tuple[Var, ...]

    @property
    def domain(self) -> isl.Set:
        inner = iterators_in(self.body)
        return sets.union(sets.eliminate(s.domain, inner) for s in statements(self.body))

    @property
    def instances(self) -> isl.Set:
        return sets.instances(self.domain, self.name, self.iterators)

    @cached_property
    def depth(self) -> int:
        """The most loops around a statement, leaving out those of just one iteration."""
        return max(
            _free_loops(place.statement.domain, [*self.iterators, *place.iterators])
            for place in places(self.body)
        )

    def spanning_loops(self, model: Model) -> list[Var]:
        """The private variables that tie loops into this cluster."""
        has_loops = any(isinstance(node, Loop) for node in self.body)
        return [var for var in self.private if has_loops and model.private[var] == self.iterators]


def _free_loops(domain: isl.Set, iterators: list[LoopId]) -> int:
    count, later = 0, AUXILIARY.companion("later")
    for at, name in enumerate(iterators):
        iterations = sets.eliminate(domain, iterators[at + 1 :])
        pairs = iterations & sets.rename(iterations, {name: later})
        count += not (pairs & sets.compare(Poly.of(later), ">", Poly.of(name))).is_empty()
    return count


def in_memory(model: Model, shared: list[Var]) -> Model:
    """`model` with each private variable of `shared` in a buffer, a scalar as its element 0."""
    cells = {
        var: temporary(var.name, Pointer(Qualified(bare(elements_of(var)[0]), Space.GLOBAL)))
        for var in shared
    }

    def rule(node: IrNode) -> IrNode:
        if isinstance(node, Expr) and (found := subscript(node)) and found[0] in cells:
            return with_subscript(node, cells[found[0]], found[1])
        if isinstance(node, Ref) and node.var in cells and not is_array(node.var):
            return element(cells[node.var], long(0))
        return node

    private = {var: loops for var, loops in model.private.items() if var not in cells}
    return replace(model, tree=rewrite_statements(model.tree, rule), private=private)


def clusters_of(model: Model) -> list[Cluster]:
    found = _split(model, model.tree, ())
    return [Cluster(StatementId(f"U{at}"), *parts) for at, parts in enumerate(found)]


def _split(
    model: Model, tree: Tree, outer: tuple[LoopId, ...]
) -> Iterator[tuple[tuple[LoopId, ...], Tree, tuple[Var, ...]]]:
    """A cluster reaches from the first to the last user of the variables that are private here."""
    used = [
        [v for s in statements([node]) for v in variables(*s.body) if v in model.private]
        for node in tree
    ]
    own = [{var for var in found if model.private[var] == outer} for found in used]
    start = 0
    while start < len(tree):
        end = start + 1
        while any(not set().union(*own[start:end]).isdisjoint(later) for later in own[end:]):
            end += 1
        if isinstance(loop := tree[start], Loop) and not own[start]:
            yield from _split(model, loop.body, (*outer, loop.name))
        else:
            private = dict.fromkeys(var for found in used[start:end] for var in found)
            yield outer, tree[start:end], tuple(private)
        start = end


def dependences(model: Model, clusters: list[Cluster]) -> tuple[isl.UnionMap, list[Assumption]]:
    """Between clusters, given the assumptions. Different arrays are taken to be apart."""
    owners = {s.name: cluster for cluster in clusters for s in statements(cluster.body)}
    found, assumed = isl.UnionMap("{}"), list[Assumption]()
    for a in places(model.tree):
        for b in places(model.tree):
            pair = Pair(model, a, b)
            ordered = pair.instances(pair.order())
            for first, second in () if ordered.is_empty() else pair.clashes():
                if first.target is second.target and first.target not in model.private:
                    meeting, needs = pair.meeting(first, second, ordered)
                    if rules_out(model.symbols, needs, ordered):
                        meeting, needs = ordered, []
                    ends = owners[a.statement.name], owners[b.statement.name]
                    found = found.union(_between(pair.relation(meeting), *ends))
                    assumed += needs
    return found.coalesce(), assumed


def _between(relation: isl.Map, source: Cluster, target: Cluster) -> isl.UnionMap:
    for side, cluster in ((isl.dim_type.in_, source), (isl.dim_type.out, target)):
        kept = len(cluster.iterators)
        relation = relation.project_out(side, kept, relation.dim(side) - kept)
        relation = relation.set_tuple_name(side, cluster.name)
    if source is target:
        relation = relation.subtract(isl.Map.identity(relation.get_space()))
    return isl.UnionMap.from_map(relation)
