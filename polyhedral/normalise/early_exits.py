"""Gives a loop that work-items leave early a counter which all that remain in it share.

    while (!left && k < n) {            for (c = k; !left && c < n; c = c + 1) {
        if (a[k] > x) left = 1;             if (a[c] > x) left = 1;
        if (!left) k = k + 1;               if (!left) k = c + 1;
    }                                   }

The step may also come earlier, if every iteration takes it. Otherwise `k` would differ from
lane to lane, and `a[k]` be a gather.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile

from polycl.ir.build import all_of, conjuncts, declare, is_integer, ref
from polycl.ir.nodes import Assign, Block, Evaluate, Expr, For, If, Node, Ref, Stmt, Var, While
from polycl.ir.rewrite import map_children, substitute, variables, walk
from polycl.polyhedral.normalise.counters import step_of
from polycl.polyhedral.normalise.form import (
    assigned,
    declared,
    is_speculatable,
    map_blocks,
    required_clear,
    subscript,
    written_places,
)


def share_counters(stmts: Iterable[Stmt]) -> list[Stmt]:
    done: list[Stmt] = []
    for s in (map_blocks(s, share_counters) for s in stmts):
        done.append(_counted(s, done) if isinstance(s, While) and s.body.stmts else s)
    return done


def _start(var: Var, before: list[Stmt]) -> Expr:
    """The value of `var` after `before`, in terms that are uniform if it is."""
    changed: set[Var] = set()
    for s in reversed(before):
        changed.update(assigned(s))
        if var in changed:
            change = s.expr if isinstance(s, Evaluate) else None
            value = change.value if isinstance(change, Assign) else None
            if value and is_speculatable(value) and changed.isdisjoint(variables(value)):
                return value
            break
    return ref(var)


def _counted(loop: While, before: list[Stmt]) -> Stmt:
    changing = assigned(loop) | declared(loop)
    indices = (index for _, index in filter(None, map(subscript, walk(loop))))
    counters = variables(loop.condition, *indices)
    for at, s in enumerate(loop.body.stmts):
        is_last = at == len(loop.body.stmts) - 1
        # Only a flag that is tested before any load keeps the extra step from being used.
        first = all_of(takewhile(is_speculatable, conjuncts(loop.condition)))
        flags = required_clear(first) if is_last else set()
        match _unless_left(s, flags):
            case Evaluate(Assign(_, Ref(var=var), value) as change) if is_integer(value):
                step = step_of(value, var)
                if not (
                    step and is_speculatable(step) and changing.keys().isdisjoint(variables(step))
                ):
                    continue
                ends_otherwise = not (changing.keys() - {var}).isdisjoint(variables(loop.condition))
                is_only_change = sum(p == ref(var) for p in written_places(loop)) == 1
                if (
                    ends_otherwise
                    and is_only_change
                    and var in counters
                    and var not in declared(loop)
                ):
                    return _with_counter(loop, at, change, _start(var, before))
    return loop


def _unless_left(s: Stmt, flags: set[Var]) -> Stmt:
    """The last thing that `s` does in the work-items whose `flags` are all clear."""
    while isinstance(s, If) and s.then.stmts and not s.otherwise.stmts:
        if len(required_clear(s.condition) & flags) < len(conjuncts(s.condition)):
            break
        s = s.then.stmts[-1]
    return s


def _with_counter(loop: While, at: int, change: Assign, start: Expr) -> For:
    """`change` is the step, and ends statement `at` of the body."""
    assert isinstance(change.target, Ref)
    var = change.target.var
    counter = replace(var, name=var.name + "_shared")
    now = {var: ref(counter)}
    onwards = substitute(change.value, now)

    def read(node: Node) -> Node:
        if node is change:
            return replace(change, value=onwards)
        return now.get(node.var, node) if isinstance(node, Ref) else map_children(node, read)

    stmts = loop.body.stmts
    early = (map_children(s, read) for s in stmts[: at + 1])
    body = Block((*early, *(substitute(s, {var: onwards}) for s in stmts[at + 1 :])))
    step = Assign(change.type, ref(counter), onwards)
    return For(
        (declare(counter, start),), substitute(loop.condition, now), step, body, loc=loop.loc
    )
