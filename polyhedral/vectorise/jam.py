"""Unroll-and-jam: several iterations, or work-items, merged so that they share their inner loops.

    t = 0;                          t0 = 0;  t1 = 0;
    for k: t += a[y][k] * b[k];     for k: t0 += a[y][k] * b[k];  t1 += a[y + 1][k] * b[k];

What is uniform is done once. Under `jam`, each copy runs a divergent branch or loop on its own.
Under `in_lockstep`, the copies stay together for as long as they agree, and share uniform loads:

    if (x < n)                      if (x0 < n & x1 < n)
        for k: t += a[x] * b[k];        for k: u = b[k];  t0 += a[x0] * u;  t1 += a[x1] * u;
                                    else each on its own
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from polycl.ir import nodes as ir
from polycl.ir.build import all_of, binary, chain, conjuncts, negation, ref, truth, when
from polycl.ir.nodes import Binary, Block, Declare, Evaluate, Expr, IntLit, Node, Ref, Stmt, Var
from polycl.ir.rewrite import N, map_children, rewrite
from polycl.ir.types import bare, element_of
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise import form
from polycl.polyhedral.vectorise.loops import Idling

Rule = Callable[[Node], Node]


def jam(body: Sequence[Stmt], counter: Var, offsets: Sequence[int]) -> list[Stmt]:
    """`body` for `counter + offset`, for each of `offsets`."""

    def shifted(offset: int, node: Node) -> Node:
        match node:
            case Ref(var=var) if var is counter:
                return binary("+", ref(counter), offset)
            case Binary(_, "+", Binary(t, "+", rest, IntLit(value=a)), IntLit(value=b)):
                return binary("+", rest, IntLit(t, a + b)) if 0 <= a + b < 1 << 31 else node
        return node

    rules = [partial(shifted, offset) for offset in offsets]
    return _Jammer(body, Uniformity(body, counter), rules).merged(body)


def in_lockstep(body: Block, ids: Sequence[dict[Var, Var]]) -> list[Stmt]:
    """`body` for each of `ids`, which name one work-item's own ids."""
    first, *others = ids[0]
    uniformity = Uniformity(body.stmts, first, also=others)
    # A counter that moves out of its loop varies, so the loops that it bounds diverge in turn.
    if (opened := rewrite(body, partial(_as_while, uniformity))) is not body:
        return in_lockstep(opened, ids)
    rules = [partial(form.renamed, own) for own in ids]
    return _Lockstep(body.stmts, uniformity, rules).merged(body.stmts)


class _Jammer:
    """There is one copy for each of `rules`, which rewrites the counter or the ids to its own.

    Each copy also has its own version of every variable that varies.
    """

    def __init__(self, body: Sequence[Stmt], uniformity: Uniformity, rules: Sequence[Rule]) -> None:
        self._uniformity, self._rules = uniformity, rules
        own = [var for var in form.declared(*body) if var in uniformity.varying]
        self._names = [{var: _numbered(var, at) for var in own} for at in range(len(rules))]

    def merged(self, stmts: Iterable[Stmt]) -> list[Stmt]:
        return [new for s in stmts for new in self._statement(s)]

    def _statement(self, s: Stmt) -> list[Stmt]:
        if isinstance(s, Idling):
            *shared, is_active = conjuncts(s.condition)
            if not self._uniformity.varies(*shared):
                test = all_of([*shared, chain("|", self._copies(is_active))])
                return [Idling(test, Block(tuple(self.merged(s.body.stmts))))]
        return self._copies(s) if self._differs(s) else [form.map_blocks(s, self.merged)]

    def _differs(self, s: Stmt) -> bool:
        """Whether each copy must run `s` itself."""
        uniformity = self._uniformity
        if isinstance(s, Declare):
            return s.var in uniformity.varying
        if isinstance(s, Evaluate):
            sets_variable = isinstance(s.expr, ir.Assign) and isinstance(
                form.root(s.expr.target), Ref
            )
            return uniformity.varies(s) or (form.touches_memory(s) and not sets_variable)
        return uniformity.diverges(s)

    def _copies(self, node: N) -> list[N]:
        def copy(rule: Rule, names: dict[Var, Var]) -> N:
            return rewrite(node, lambda n: rule(form.renamed(names, n)))

        return list(map(copy, self._rules, self._names))


class _Lockstep(_Jammer):
    """A whole group reaches a barrier, or none of it does. So work-items that have diverged inside
    a statement reach no barrier there, and their own copies of it have none.
    """

    def _statement(self, s: Stmt) -> list[Stmt]:
        match s:
            case Evaluate() if form.has_barrier(s):
                return [self._copies(s)[0]]
            case Evaluate() if self._differs(s):
                shared: list[Stmt] = []
                own = self._without_uniform(s, shared)
                return [*shared, *self._copies(own)]
            case ir.If() if self._differs(s):
                rest = self._apart(s)
                for test, arm in ((negation(s.condition), s.otherwise), (s.condition, s.then)):
                    if form.has_loop(arm) or form.has_barrier(arm):
                        rest = when(self._all(test), self.merged(arm.stmts), rest)
                return rest
            case ir.While() if self._differs(s):
                together = Block(tuple(self.merged(s.body.stmts)))
                return [ir.While(self._all(s.condition), together), *self._apart(s)]
        return super()._statement(s)

    def _apart(self, s: Stmt) -> list[Stmt]:
        return self._copies(rewrite(s, _without_barriers))

    def _all(self, test: Expr) -> Expr:
        return chain("&", self._copies(truth(test)))

    def _without_uniform(self, node: N, shared: list[Stmt]) -> N:
        """`node` after its uniform loads and calls have moved to `shared`."""

        def value(e: Expr) -> Expr:
            is_work = form.is_load(e) or (isinstance(e, ir.Call) and not form.has_effect(e))
            if is_work and element_of(e.type) and not self._uniformity.varies(e):
                shared.append(Declare(var := form.temporary("uniform", bare(e.type)), e))
                return ref(var)
            if isinstance(e, ir.Assign):
                return replace(e, value=value(e.value))
            return e if isinstance(e, ir.AddressOf) else map_children(e, value)

        return map_children(node, value)


def _numbered(var: Var, at: int) -> Var:
    return replace(var, name=form.temporary(f"{var.name}_{at}", var.type).name)


def _as_while(uniformity: Uniformity, node: Node) -> Node:
    """Each work-item must be able to go on alone from where a loop has got to."""
    if isinstance(node, ir.For) and uniformity.diverges(node):
        assert node.condition and node.step
        iteration = Block((*node.body.stmts, Evaluate(node.step)))
        return Block((*node.init, ir.While(node.condition, iteration, loc=node.loc)))
    return node


def _without_barriers(node: Node) -> Node:
    if not isinstance(node, Block):
        return node
    kept = (s for s in node.stmts if not (isinstance(s, Evaluate) and form.has_barrier(s)))
    return Block(tuple(kept))
