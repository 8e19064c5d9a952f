"""Unroll-and-jam: several turns of a loop, merged so that they share the loops inside them.

    t = 0;                          t0 = 0;  t1 = 0;
    for k: t += a[y][k] * b[k];     for k: t0 += a[y][k] * b[k];  t1 += a[y + 1][k] * b[k];

What is the same in every turn is done once. Where the turns may part ways, each takes its own.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce

from polycl.ir.build import binary, ref
from polycl.ir.nodes import Binary, Block, Declare, Evaluate, For, IntLit, Node, Ref, Stmt, Var
from polycl.ir.rewrite import N, rewrite
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise.form import declared, map_blocks, temporary, touches_memory
from polycl.polyhedral.vectorise.loops import Idling


def jam(body: Sequence[Stmt], counter: Var, offsets: Sequence[int]) -> list[Stmt]:
    """`body` for `counter + offset`, for each of `offsets`."""
    uniformity = Uniformity(body, counter)
    own = [var for var in declared(*body) if var in uniformity.varying]
    names = [
        {var: replace(var, name=temporary(f"{var.name}_{at}", var.type).name) for var in own}
        for at in range(len(offsets))
    ]

    def copy(s: N, at: int) -> N:
        def rule(node: Node) -> Node:
            match node:
                case Ref(var=var) if var is counter:
                    return binary("+", ref(counter), offsets[at])
                case Ref(var=var) | Declare(var=var) if var in names[at]:
                    return replace(node, var=names[at][var])
                case Binary(_, "+", Binary(t, "+", rest, IntLit(value=a)), IntLit(value=b)):
                    return binary("+", rest, IntLit(t, a + b)) if 0 <= a + b < 1 << 31 else node
            return node

        return rewrite(s, rule)

    def merge(stmts: Iterable[Stmt]) -> list[Stmt]:
        merged: list[Stmt] = []
        for s in stmts:
            if isinstance(s, Idling):
                tests = [copy(s.condition, at) for at in range(len(offsets))]
                merged.append(
                    Idling(reduce(partial(binary, "|"), tests), Block(tuple(merge(s.body.stmts))))
                )
                continue
            if isinstance(s, Declare):
                differs = s.var in uniformity.varying
            elif isinstance(s, Evaluate):
                differs = uniformity.varies(s) or touches_memory(s)
            else:
                header = (*s.init, s.step) if isinstance(s, For) else ()
                differs = uniformity.diverges(s) or uniformity.varies(*header)
            if differs:
                merged += (copy(s, at) for at in range(len(offsets)))
            else:
                merged.append(map_blocks(s, merge))
        return merged

    return merge(body)
