"""Puts a work-item's id alone on one side of each comparison: `n + i >= 0` becomes `i >= -n`.

Intel's CPU runtime turns a kernel's opening tests into bounds on its loop over work-items, and gets
them wrong where more than one term is added to the id.
"""

from collections.abc import Collection, Iterator

from polycl.ir.build import binary, long
from polycl.ir.nodes import Binary, Expr, Node, Ref, Unary, Var
from polycl.ir.rewrite import N, rewrite, variables
from polycl.ir.types import LONG

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def isolate(node: N, ids: Collection[Var]) -> N:
    def rule(n: Node) -> Node:
        if not (isinstance(n, Binary) and n.op in _MIRRORED and n.left.type == LONG):
            return n
        terms = [*_terms(n.left, 1), *_terms(n.right, -1)]
        match [(e, sign) for e, sign in terms if any(var in ids for var in variables(e))]:
            case [(Ref() as own, side)]:
                bound = long(0)
                for e, sign in (term for term in terms if term[0] is not own):
                    bound = binary("+" if sign != side else "-", bound, e)
                return binary(n.op if side > 0 else _MIRRORED[n.op], own, bound)
        return n

    return rewrite(node, rule)


def _terms(e: Expr, sign: int) -> Iterator[tuple[Expr, int]]:
    match e:
        case Binary(op="+" | "-"):
            yield from _terms(e.left, sign)
            yield from _terms(e.right, sign if e.op == "+" else -sign)
        case Unary(op="-"):
            yield from _terms(e.operand, -sign)
        case _:
            yield e, sign
