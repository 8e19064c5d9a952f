"""Turns reads across rows into reads along them, with a transposition in registers."""

from collections.abc import Callable

from polycl.ir.nodes import Assign, Block, Evaluate, Expr, Stmt, VectorLit
from polycl.ir.rewrite import variables, walk
from polycl.ir.types import scalar_of
from polycl.polyhedral.codegen.planned import Planned
from polycl.polyhedral.codegen.wide import pick, shape
from polycl.polyhedral.normalise.form import assigned, counter_of, declared, is_load, subscript
from polycl.polyhedral.variance import Slope, Variance


def element_index(access: Expr) -> Expr:
    found = subscript(access)
    assert found
    return found[1]


def transposable(loop: Planned, across: Variance) -> list[Expr]:
    """The reads that every turn of `loop` makes, next to the last turn's but not the next lane's."""
    if loop.stride != 1 or loop.lanes * loop.copies > 1 or not loop.transposed:
        return []
    along, changing = (
        Variance((), counter_of(loop)[0]),
        {**assigned(loop.body), **declared(loop.body)},
    )
    reads: list[Expr] = []
    for node in walk(*_unconditional(loop.body)):
        found = subscript(node)
        if not (
            found
            and found[0] in loop.transposed
            and isinstance(node, Expr)
            and scalar_of(node.type)
        ):
            continue
        index = found[1]
        steady = not any(
            v in changing or (v in across.varying and v is not across.turn)
            for v in variables(index)
        )
        if steady and not any(map(is_load, walk(index))) and along.slope(index) == Slope(1):
            slope = across.slope(index)
            reads += [node] if slope is None or abs(slope.step) > 1 else []
    return list(dict.fromkeys(reads))


def _unconditional(s: Stmt) -> list[Expr]:
    """The values that `s` is sure to evaluate."""
    if isinstance(s, Block):
        return [e for inner in s.stmts for e in _unconditional(inner)]
    return [s.expr.value] if isinstance(s, Evaluate) and isinstance(s.expr, Assign) else []


def transpose(rows: list[Expr], keep: Callable[[Expr, str], Expr]) -> list[Expr]:
    """The columns of a square of vectors. `keep` puts a value in a variable.

    Each round sends the even lanes of two neighbouring rows to the top half and the odd lanes to
    the bottom half, which rotates the bits of an element's number by one.
    """
    t = shape(rows[0])
    halves = [list(range(parity, t.lanes, 2)) for parity in (0, 1)]
    rows = [keep(row, "row") for row in rows]
    for _ in range(t.lanes.bit_length() - 1):
        pairs = list(zip(rows[::2], rows[1::2], strict=True))
        mixed = (VectorLit(t, (pick(a, half), pick(b, half))) for half in halves for a, b in pairs)
        rows = [keep(row, "mixed") for row in mixed]
    return rows
