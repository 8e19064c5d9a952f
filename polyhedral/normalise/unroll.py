"""Unrolls the short, constant loops that index private arrays, so that those can become variables.

for (r = 0; r < 2; r++) sums[r] += f(r);    ->      sums[0] += f(0);  sums[1] += f(1);
"""

from collections.abc import Iterable
from dataclasses import replace

from polycl.ir.build import assign
from polycl.ir.nodes import Assign, Declare, Expr, For, IntLit, Stmt, Var
from polycl.ir.rewrite import variables, walk
from polycl.polyhedral.normalise.form import (
    counter_of,
    declared,
    has_barrier,
    map_blocks,
    rename,
    subscript,
)
from polycl.polyhedral.normalise.propagate import evaluate

MAX_ITERATIONS, MAX_NODES = 16, 4000


def unroll(stmts: Iterable[Stmt], private: dict[Var, None]) -> list[Stmt]:
    """`private` holds the work-item's own variables."""
    inner_done = (map_blocks(s, lambda body: unroll(body, private)) for s in stmts)
    parts = (_unrolled(s, private) if isinstance(s, For) else [s] for s in inner_done)
    return [new for part in parts for new in part]


def _unrolled(loop: For, private: dict[Var, None]) -> list[Stmt]:
    counter, nodes = counter_of(loop)[0], list(walk(loop.body))
    indices = (found[1] for n in nodes if (found := subscript(n)) and found[0] in private)
    values = _values(loop) if counter in variables(*indices) and not has_barrier(loop) else None
    if values is None or len(values) * len(nodes) > MAX_NODES:
        return [loop]
    done: list[Stmt] = []
    for value in values:
        fresh = {var: replace(var) for var in (counter, *declared(loop.body))}
        done += rename([Declare(counter), assign(counter, value), *loop.body.stmts], fresh)
    return done


def _values(loop: For) -> list[Expr] | None:
    """The values that the counter takes, if they are constants and few."""
    assert loop.condition and isinstance(loop.step, Assign)
    counter, value = counter_of(loop)
    values: list[Expr] = []
    for _ in range(MAX_ITERATIONS + 1):
        test = evaluate(loop.condition, {counter: value})
        if not isinstance(test, IntLit) or not isinstance(value, IntLit):
            break
        if not test.value:
            return values
        values.append(value)
        value = evaluate(loop.step.value, {counter: value})
    return None
