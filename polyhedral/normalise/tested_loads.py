"""Lets a branch reuse what its condition has just loaded.

    if (a[i] > top) top = a[i];     ->      t = a[i];  if (t > top) top = t;

The branch then touches no memory, and can become a selection.
"""

from collections.abc import Iterable

from polycl.ir.build import assign, ref
from polycl.ir.nodes import Declare, Expr, If, Node, Stmt
from polycl.ir.rewrite import exchange, variables, walk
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
        if isinstance(s, If) and any(map(subscript, walk(s.condition))) and not touches_memory(s):
            s = _reuse(s, done)
        done.append(map_blocks(s, reuse_tested_loads))
    return done


def _reuse(s: If, ahead: list[Stmt]) -> If:
    inside, changed = {n for n in walk(s.then, s.otherwise) if subscript(n)}, assigned(s)
    held: dict[Node, Expr] = {}
    for load in dict.fromkeys(filter(subscript, walk(s.condition))):
        is_same = load in inside and changed.keys().isdisjoint(variables(load))
        if is_same and isinstance(load, Expr) and scalar_of(load.type):
            held[load] = ref(var := temporary("tested", load.type))
            ahead += [Declare(var), assign(var, load)]
    return exchange(s, lambda n: held.get(n) if subscript(n) else None) if held else s
