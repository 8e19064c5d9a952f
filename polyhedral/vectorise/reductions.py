"""Spells out a reassociated reduction as partial sums, one for each lane.

    for k: s += f(k)    ->      for lane:  p = 0;  for k by 8: p += f(k + lane);  parts[lane] = p
                                for lane:  s += parts[lane]
                                for the last few k: s += f(k)

The first loop over lanes is independent, and is vectorised like any other.
"""

from polycl.ir.build import (
    assign,
    binary,
    cast,
    count,
    declare,
    element,
    literal,
    long,
    maximum,
    ref,
    type_of,
)
from polycl.ir.nodes import Declare, Stmt, Var
from polycl.ir.rewrite import substitute
from polycl.ir.types import LONG, Array, Qualified, Space, integer
from polycl.polyhedral.normalise.form import counter_of, rename, temporary
from polycl.polyhedral.vectorise.loops import Planned


def partial_sums(loop: Planned, sums: tuple[Var, ...]) -> list[Stmt]:
    counter, start = counter_of(loop)
    width = loop.lanes * loop.copies
    lane, base = temporary("lane", LONG), Var(counter.name, LONG)
    own = {var: temporary(var.name + "_part", var.type) for var in sums}
    parts = {
        var: temporary(var.name + "_parts", Array(Qualified(var.type, Space.PRIVATE), width))
        for var in sums
    }
    span = width * loop.stride
    iterations = binary("/", binary("-", loop.end, start), span)
    rest = temporary(counter.name + "_rest", LONG)
    iteration = substitute(
        loop.body, {counter: binary("+", ref(base), binary("*", ref(lane), loop.stride))}
    )
    each: list[Stmt] = [
        *(declare(part, literal(0, part.type)) for part in own.values()),
        count(base, start, ref(rest), rename(iteration.stmts, own), span),
        *(assign(element(parts[var], ref(lane)), ref(own[var])) for var in sums),
    ]
    lanes = count(lane, long(0), long(width), each)
    total = count(lane, long(0), long(width), [_add(var, parts[var], lane) for var in sums])
    return [
        declare(rest, binary("+", start, binary("*", maximum(iterations, long(0)), span))),
        *map(Declare, parts.values()),
        Planned(
            lanes.init, lanes.condition, lanes.step, lanes.body, (), 1, loop.lanes, loop.copies
        ),
        total,
        count(counter, ref(rest), loop.end, loop.body.stmts, loop.stride),
    ]


def _add(total: Var, parts: Var, lane: Var) -> Stmt:
    """Integers are added unsigned: a partial sum may overflow where the whole does not."""
    t = type_of(total)
    t = integer(t.bits, signed=False) if t.is_integer else t
    return assign(total, binary("+", cast(ref(total), t), cast(element(parts, ref(lane)), t)))
