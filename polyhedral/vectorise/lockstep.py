"""Runs several work-items as one, statement by statement, for as long as they go the same way.

    if (x < n)                      if (x0 < n & x1 < n)
        for k: t += a[x] * b[k];        for k: u = b[k];  t0 += a[x0] * u;  t1 += a[x1] * u;
                                    else each on its own

A barrier is reached by a whole group or by none of it, so work-items that have parted ways inside
a statement reach none in there, and their own copies of it have none.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

from polycl.ir.build import binary, negation, ref, truth, when
from polycl.ir.nodes import (
    AddressOf,
    Assign,
    Block,
    Call,
    Declare,
    Evaluate,
    Expr,
    For,
    If,
    Node,
    Ref,
    Stmt,
    Var,
    While,
)
from polycl.ir.rewrite import N, map_children, rewrite
from polycl.ir.types import bare, element_of
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise import form


def in_lockstep(body: Block, ids: Sequence[dict[Var, Var]]) -> list[Stmt]:
    """`body` for each of `ids`, which name one work-item's own ids."""
    iteration, *others = ids[0]
    counted = Uniformity(body.stmts, iteration, also=others)
    body = rewrite(body, partial(_as_while, counted))
    return _Merger(body, Uniformity(body.stmts, iteration, also=others), ids).merged(body.stmts)


def _as_while(uniformity: Uniformity, node: Node) -> Node:
    """Each work-item must be able to go on alone from where a loop has got to."""
    if isinstance(node, For) and uniformity.varies(*node.init, node.condition, node.step):
        assert node.condition and node.step
        iteration = Block((*node.body.stmts, Evaluate(node.step)))
        return Block((*node.init, While(node.condition, iteration, loc=node.loc)))
    return node


class _Merger:
    def __init__(self, body: Block, uniformity: Uniformity, ids: Sequence[dict[Var, Var]]) -> None:
        self._uniformity = uniformity
        own = [var for var in form.declared(body) if var in uniformity.varying]
        self._names = [
            {var: form.temporary(f"{var.name}_{at}", var.type) for var in own} | names
            for at, names in enumerate(ids)
        ]

    def merged(self, stmts: Iterable[Stmt]) -> list[Stmt]:
        return [new for s in stmts for new in self._statement(s)]

    def _statement(self, s: Stmt) -> Iterator[Stmt]:
        uniformity = self._uniformity
        match s:
            case Declare(var) if var in uniformity.varying:
                yield from self._copies(s)
            case Evaluate() if form.has_barrier(s):
                yield self._copies(s)[0]
            case Evaluate() if uniformity.varies(s) or form.touches_memory(s):
                shared: list[Stmt] = []
                own = self._without_uniform(s, shared)
                yield from (*shared, *self._copies(own))
            case If() if uniformity.diverges(s):
                rest = self._apart(s)
                for test, arm in ((negation(s.condition), s.otherwise), (s.condition, s.then)):
                    if form.has_loop(arm) or form.has_barrier(arm):
                        rest = when(self._all(test), self.merged(arm.stmts), rest)
                yield from rest
            case While() if uniformity.diverges(s):
                yield While(self._all(s.condition), Block(tuple(self.merged(s.body.stmts))))
                yield from self._apart(s)
            case _:
                yield form.map_blocks(s, self.merged)

    def _copies(self, node: N) -> list[N]:
        def rule(names: dict[Var, Var], n: Node) -> Node:
            return replace(n, var=names.get(n.var, n.var)) if isinstance(n, Ref | Declare) else n

        return [rewrite(node, partial(rule, names)) for names in self._names]

    def _apart(self, s: Stmt) -> list[Stmt]:
        return self._copies(rewrite(s, _without_barriers))

    def _all(self, test: Expr) -> Expr:
        return reduce(partial(binary, "&"), self._copies(truth(test)))

    def _without_uniform(self, node: N, shared: list[Stmt]) -> N:
        """`node` after the loads and calls that are the same for all have moved to `shared`."""

        def value(e: Expr) -> Expr:
            is_work = form.is_load(e) or (isinstance(e, Call) and not form.has_effect(e))
            if is_work and element_of(e.type) and not self._uniformity.varies(e):
                shared.append(Declare(var := form.temporary("uniform", bare(e.type)), e))
                return ref(var)
            if isinstance(e, Assign):
                return replace(e, value=value(e.value))
            return e if isinstance(e, AddressOf) else map_children(e, value)

        return map_children(node, value)


def _without_barriers(node: Node) -> Node:
    if not isinstance(node, Block):
        return node
    return Block(
        tuple(s for s in node.stmts if not (isinstance(s, Evaluate) and form.has_barrier(s)))
    )
