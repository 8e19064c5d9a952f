"""Gives each element of a private array its own variable, if only constants index the array.

float t[2];  t[0] = x;  t[1] = y;       ->      float t_0, t_1;  t_0 = x;  t_1 = y;
"""

from collections.abc import Iterable

from polycl.ir.build import ref
from polycl.ir.nodes import AddressOf, Block, Declare, Expr, IntLit, Node, Stmt, Var
from polycl.ir.rewrite import rewrite, walk
from polycl.ir.types import Array, bare, scalar_of
from polycl.polyhedral.normalise.form import declared, subscript, temporary


def scalarise_arrays(stmts: Iterable[Stmt]) -> tuple[Stmt, ...]:
    body = Block(tuple(stmts))
    candidates = {
        var: t.length or 0
        for var in declared(body)
        if isinstance(t := bare(var.type), Array) and scalar_of(t.element)
    }
    used: dict[Var, dict[int, Var]] = {var: {} for var in candidates}
    for node in walk(body):
        found = subscript(node.operand if isinstance(node, AddressOf) else node)
        if found and found[0] in used:
            array, index = found
            at = index.value if isinstance(index, IntLit) else -1
            if 0 <= at < candidates[array] and isinstance(node, Expr) and scalar_of(node.type):
                name = f"{array.name}_{at}" if candidates[array] > 1 else array.name
                used[array].setdefault(at, temporary(name, node.type))
            else:
                del used[array]

    def rule(node: Node) -> Node:
        found = subscript(node)
        if found and found[0] in used and isinstance(found[1], IntLit):
            return ref(used[found[0]][found[1].value])
        if isinstance(node, Block):
            return Block(tuple(new for s in node.stmts for new in split(s)))
        return node

    def split(s: Stmt) -> list[Stmt]:
        if isinstance(s, Declare) and s.var in used:
            return [Declare(part) for part in used[s.var].values()]
        return [s]

    return rewrite(body, rule).stmts
