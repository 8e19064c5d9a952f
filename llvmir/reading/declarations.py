"""Declares each variable in the innermost block that uses it, where it is first assigned.

No variable is read before it is assigned, so one that is used only inside a loop carries nothing
from one iteration to the next.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from polycl.ir.nodes import Block, Declare, For, Node, Stmt, Var
from polycl.ir.rewrite import children, map_children, variables
from polycl.llvmir.reading.flow import assignment


def declared(stmts: Sequence[Stmt], own: Collection[Var]) -> list[Stmt]:
    """`stmts` with declarations of `own`, which nothing else uses."""
    users: dict[Var, list[int]] = {}
    for at, s in enumerate(stmts):
        for var in variables(s):
            if var in own:
                users.setdefault(var, []).append(at)
    starts: list[dict[Var, bool]] = [{} for _ in stmts]
    for var, places in users.items():
        starts[places[0]][var] = len(places) == 1
    return [new for s, fresh in zip(stmts, starts, strict=True) for new in _starting(s, fresh)]


def _starting(s: Stmt, fresh: dict[Var, bool]) -> list[Stmt]:
    """`fresh` are the variables that `s` is the first to use, and whether it is also the last."""
    if (found := assignment(s)) and found[0] in fresh:
        return [*(Declare(var) for var in fresh if var is not found[0]), Declare(*found)]
    if isinstance(s, For) and s.init and (found := assignment(s.init[0])) and fresh.get(found[0]):
        s = replace(s, init=(Declare(*found),))
        fresh = {var: is_last for var, is_last in fresh.items() if var is not found[0]}
    parts = [(part, set(variables(part))) for part in children(s)] if fresh else []
    inner: dict[int, set[Var]] = {}
    here: list[Stmt] = []
    for var, is_last in fresh.items():
        holders = [part for part, used in parts if var in used]
        if is_last and len(holders) == 1 and isinstance(holders[0], Block):
            inner.setdefault(id(holders[0]), set()).add(var)
        else:
            here.append(Declare(var))

    def within(part: Node) -> Node:
        is_holder = isinstance(part, Block) and id(part) in inner
        return Block(tuple(declared(children(part), inner[id(part)]))) if is_holder else part  # type: ignore[arg-type]

    return [*here, map_children(s, within)]
