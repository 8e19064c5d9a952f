"""Spells out the loops that are to be vectorised or jammed, each with loops for its remainder.

for (; x + 31 < end; x += 32) four vectors of 8
for (; x + 7 < end; x += 8) one vector of 8
for (; x < end; x++) one turn
"""

from collections.abc import Iterable, Sequence

from polycl.ir.build import advance, binary, declare, long, ref
from polycl.ir.nodes import Block, Expr, For, Stmt, Var
from polycl.polyhedral.codegen.jam import jam
from polycl.polyhedral.codegen.planned import Planned
from polycl.polyhedral.codegen.vectorise import vectorise
from polycl.polyhedral.codegen.wide import LooseVectors
from polycl.polyhedral.normalise.form import counter_of, map_blocks, temporary

NARROW = 4
"""Wider vectors get a remainder loop of this many lanes as well."""


def interleave(stmts: Iterable[Stmt], loose: LooseVectors) -> list[Stmt]:
    return [_statement(s, loose) for s in stmts]


def _statement(s: Stmt, loose: LooseVectors) -> Stmt:
    if isinstance(s, Planned):
        if s.lanes * s.copies > 1:
            return _cascade(s, loose)
        s = For(s.init, s.condition, s.step, s.body)
    return map_blocks(s, lambda body: interleave(body, loose))


def _cascade(loop: Planned, loose: LooseVectors) -> Stmt:
    counter, start = counter_of(loop)
    end = temporary(counter.name + "_stop", counter.type)
    shapes = [(loop.lanes, loop.copies), (loop.lanes, max(1, loop.copies // 4)), (loop.lanes, 1)]
    shapes += [(NARROW, 1)] * (loop.lanes > 2 * NARROW) + [(1, 1)]
    if start == long(0) and loop.end == long(loop.lanes * loop.copies * loop.stride):
        shapes = shapes[:1]
    loops = (
        strip(loop.body.stmts, counter, ref(end), shape, loop.stride, loose)
        for shape in dict.fromkeys(shapes)
    )
    return Block((declare(counter, start), declare(end, loop.end), *loops))


def strip(
    body: Sequence[Stmt],
    counter: Var,
    end: Expr,
    shape: tuple[int, int],
    stride: int,
    loose: LooseVectors,
) -> For:
    """A loop that moves `counter` towards `end` by (lanes, copies) turns, for as long as they fit."""
    lanes, copies = shape
    if lanes > 1:
        body = vectorise(body, counter, stride, lanes, loose)
    if copies > 1:
        body = jam(body, counter, [at * lanes * stride for at in range(copies)])
    fits = binary("<", binary("+", ref(counter), (lanes * copies - 1) * stride), end)
    return For(
        (), fits, advance(counter, lanes * copies * stride), Block(tuple(interleave(body, loose)))
    )
