"""Lets a branch reuse what its condition has just loaded.

    if (a[i] > top) top = a[i];     ->      t = a[i];  if (t > top) top = t;

The branch then touches no memory, and can become a selection.
"""

from collections.abc import Iterable

from polycl.ir.build import assign, ref
from polycl.ir.nodes import Declare, Expr, If, Node, Stmt, Var
from polycl.ir.rewrite import map_children, variables, walk
from polycl.ir.types import scalar_of
from polycl.polyhedral.normalise.form import (
    assigned,
    map_blocks,
    subscript,
    temporary,
    touches_memory,
)


def reuse_tested_loads(stmts: Iterable[Stmt]) -> list[Stmt]:
    done: list[Stmt] = []
    for s in stmts:
        if isinstance(s, If) and not touches_memory(s):
            s = _reuse(s, done)
        done.append(map_blocks(s, reuse_tested_loads))
    return done


def _reuse(s: If, ahead: list[Stmt]) -> If:
    inside, changed = {n for n in walk(s.then, s.otherwise) if subscript(n)}, assigned(s)
    held: dict[Node, Var] = {}
    for load in dict.fromkeys(filter(subscript, walk(s.condition))):
        is_same = load in inside and changed.keys().isdisjoint(variables(load))
        if is_same and isinstance(load, Expr) and scalar_of(load.type):
            held[load] = temporary("tested", load.type)
            ahead += [Declare(held[load]), assign(held[load], load)]

    def visit(node: Node) -> Node:
        is_held = isinstance(node, Expr) and node in held
        return ref(held[node]) if is_held else map_children(node, visit)

    return map_children(s, visit) if held else s
