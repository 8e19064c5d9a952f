"""Writes what one work-item of a launch does."""

from collections.abc import Iterator, Sequence

import islpy as isl

from polycl.ir.build import binary, chain, declare, ref
from polycl.ir.nodes import Block, Declare, Expr, Node, Stmt, Var
from polycl.ir.rewrite import rewrite, substitute, variables
from polycl.ir.target import Machine
from polycl.polyhedral.analysis.costs import is_elementwise
from polycl.polyhedral.codegen.isl_tree import IslTree
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import AUXILIARY, LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.symbols import affine
from polycl.polyhedral.model.tree import Loop, Statement, Tree, nest, places, statements
from polycl.polyhedral.normalise.form import declared, is_array
from polycl.polyhedral.offload import estimates, orders
from polycl.polyhedral.offload.clusters import Cluster
from polycl.polyhedral.offload.mapping import HostLoop, Launch, Plan, Tiles
from polycl.polyhedral.vectorise.loops import Elementwise, Planned


class Nests:
    def __init__(self, model: Model, machine: Machine) -> None:
        self._model, self._symbols, self._machine = model, model.symbols, machine

    def ids(self, launch: Launch) -> list[LoopId]:
        role = "tile" if launch.tiles else "id"
        return [self._iterator(f"{letter}_{role}") for letter in "ijk"[: launch.dimensions]]

    def lanes(self, launch: Launch) -> int:
        own = (s for cluster in launch.clusters for s in statements(cluster.body))
        return estimates.lanes_of(own, self._machine)

    def work_item(self, launch: Launch, outer: Sequence[LoopId], context: isl.Set) -> list[Stmt]:
        """The loops `outer` and the ids are its parameters, which lie in `context`."""
        names = [*outer, *self.ids(launch)]
        if launch.tiles:
            return self._tile(launch.tiles, *(ref(self._symbols.iterators[n]) for n in names))
        return self._instances(launch, orders.fixed(launch.order, names), context)

    def _instances(self, launch: Launch, order: isl.UnionMap, context: isl.Set) -> list[Stmt]:
        return IslTree(self._tree_of(launch.clusters), {}, self._symbols).code(context, order)

    def _tile(self, tiles: Tiles, wave: Expr, *ids: Expr) -> list[Stmt]:
        """isl knows the tile only by its corner: reasoning about multiples would take it long."""
        corner = [self._iterator(f"corner{at}") for at in range(len(tiles.sizes))]
        known = [
            declare(self._symbols.iterators[name], binary("*", number, size))
            for name, number, size in zip(
                corner, [chain("-", [wave, *ids]), *ids], tiles.sizes, strict=True
            )
        ]
        point = ", ".join(f"x{at}" for at in range(len(corner)))
        sides = (f"0 <= x{at} - {corner[at]} < {size}" for at, size in enumerate(tiles.sizes))
        box = isl.UnionSet(f"[{', '.join(corner)}] -> {{ [{point}] : {' and '.join(sides)} }}")
        tree = (*self._steps((tiles.steps,), (), tiles.band.intersect_range(box).domain()),)
        code = IslTree(tree, {}, self._symbols).code(sets.everything())
        return [*known, *(rewrite(s, _vectorised) for s in code)]

    def _iterator(self, role: str) -> LoopId:
        return self._symbols.companion(AUXILIARY, role)

    def _steps(
        self, plan: Plan, outer: tuple[LoopId, ...], tile: isl.UnionSet
    ) -> Iterator[Loop | Statement]:
        """`plan` as plain loops over the instances in `tile`."""
        for step in plan:
            if isinstance(step, HostLoop):
                name = self._iterator(f"time{len(outer)}")
                yield Loop(name, (*self._steps(step.body, (*outer, name), tile),))
                continue
            ids = self.ids(step)
            order = orders.fixed(step.order.intersect_domain(tile), [*outer, *ids])
            points = order.domain().params().coalesce()
            inside = Block(tuple(self._instances(step, order, points)))
            names = {*outer, *ids, *sets.names_in(points)}
            known = {
                var: affine(Poly.of(name))
                for name, var in self._symbols.iterators.items()
                if name in names
            }
            body: Tree = (
                Statement(
                    StatementId(f"T{step.clusters[0].name}"),
                    points,
                    substitute(inside, known).stmts,
                ),
            )
            innermost = (Loop(ids[-1], body, lanes=self.lanes(step)),) if ids else body
            yield from nest(ids[:-1], innermost)

    def _tree_of(self, clusters: Sequence[Cluster]) -> Tree:
        """Each cluster as one statement, whose body has its own loops in their original order."""
        symbols, nodes = self._symbols, list[Loop | Statement]()
        for cluster in clusters:
            body = statements(cluster.body)[0].body
            if len(cluster.body) > 1 or isinstance(cluster.body[0], Loop):
                scopes = _scopes(self._model, cluster)
                inner = IslTree(cluster.body, scopes, symbols).code(cluster.domain)
                known = (
                    declare(symbols.iterators[n], affine(Poly.of(n))) for n in cluster.iterators
                )
                body = (*known, *inner)
            else:
                body = (*map(Declare, cluster.private), *body)
            nodes += nest(cluster.iterators, (Statement(cluster.name, cluster.domain, body),))
        return tuple(nodes)


def _vectorised(node: Node) -> Node:
    """The runtime's compiler may vectorise a loop over ids, whose iterations are independent.

    Its lanes would share a private array.
    """
    if not (isinstance(node, Planned) and node.lanes > 1):
        return node
    if is_elementwise(node) and not any(map(is_array, declared(node))):
        width = f"vectorize_width({node.lanes}) interleave_count(1)"
        hint = f"#pragma clang loop vectorize(assume_safety) {width}"
        return Elementwise(node.init, node.condition, node.step, node.body, (hint,))
    return node


def _scopes(model: Model, cluster: Cluster) -> dict[tuple[int, ...], list[Var]]:
    """Each private variable is declared in the loop that the source declared it in."""
    scopes: dict[tuple[int, ...], list[Var]] = {}
    for var in cluster.private:
        user = next(p for p in places(cluster.body) if var in variables(*p.statement.body))
        scopes.setdefault(
            user.positions[: len(model.private[var]) - len(cluster.iterators)], []
        ).append(var)
    return scopes
