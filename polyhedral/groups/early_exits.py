"""Gives a loop that work-items leave early a counter which all that remain in it share.

    while (!left && k < n) {            for (c = k; !left && c < n; c = c + 1) {
        if (a[k] > x) left = 1;             if (a[c] > x) left = 1;
        if (!left) k = k + 1;               if (!left) k = c + 1;
    }                                   }

Otherwise `k` would differ from lane to lane, and `a[k]` be a gather.
"""

from collections.abc import Iterable
from dataclasses import replace

from polycl.ir.build import conjuncts, declare, is_integer, ref
from polycl.ir.nodes import Assign, Evaluate, Expr, For, If, Node, Ref, Stmt, Var, While
from polycl.ir.rewrite import map_children, substitute, variables
from polycl.polyhedral.normalise.counters import step_of
from polycl.polyhedral.normalise.form import (
    assigned,
    declared,
    is_speculatable,
    map_blocks,
    required_clear,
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
    flags, last = required_clear(loop.condition), loop.body.stmts[-1]
    rest = list(loop.body.stmts[:-1])
    while isinstance(last, If) and last.then.stmts and not last.otherwise.stmts:
        if len(required_clear(last.condition) & flags) < len(conjuncts(last.condition)):
            return loop
        *others, last = last.then.stmts
        rest += others
    match last:
        case Evaluate(Assign(t, Ref(var=var), value)) if flags and is_integer(value):
            step, changing = step_of(value, var), assigned(loop) | declared(loop)
            is_fixed = (
                step and is_speculatable(step) and changing.keys().isdisjoint(variables(step))
            )
            if is_fixed and var not in assigned(*rest) and var not in declared(loop):
                counter = replace(var)
                values = {var: ref(counter)}

                def read(node: Node) -> Node:
                    if isinstance(node, Assign) and node.target == ref(var):
                        return replace(node, value=substitute(node.value, values))
                    return (
                        values.get(node.var, node)
                        if isinstance(node, Ref)
                        else map_children(node, read)
                    )

                onwards = Assign(t, ref(counter), substitute(value, values))
                test, body = substitute(loop.condition, values), map_children(loop.body, read)
                first = declare(counter, _start(var, before))
                return For((first,), test, onwards, body, loc=loop.loc)
    return loop
