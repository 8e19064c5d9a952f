"""Recognises counted loops, however they are spelled, and the variables that keep pace with them.

    while (k < n) {                 k0 = k;  p0 = p;
        sum += a[p];                for (int i = k0; i < n; i = i + 1) {
        p = p + stride;                 k = i;  p = p0 + (i - k0) * stride;
        k = k + 1;                      sum += a[p];  p = p + stride;  k = k + 1;
    }                               }
                                    k = k0 + max(n - k0, 0);  p = p0 + max(n - k0, 0) * stride;

The loop still computes what it did; `propagate` and `dead_code` then clear away what is spare.
"""

from collections.abc import Iterable

from polycl.ir.build import (
    assign,
    binary,
    cast,
    declare,
    is_integer,
    long,
    maximum,
    negative,
    ref,
)
from polycl.ir.nodes import (
    Assign,
    Binary,
    Block,
    Cast,
    Declare,
    Expr,
    For,
    IntLit,
    Ref,
    Stmt,
    Var,
    While,
)
from polycl.ir.rewrite import substitute, variables, walk
from polycl.ir.types import BOOL, LONG, ULONG, Family, Scalar, integer, scalar_of
from polycl.polyhedral.normalise.form import (
    assigned,
    declared,
    is_harmless,
    is_load,
    map_blocks,
    temporary,
)
from polycl.polyhedral.normalise.propagate import propagate


def find_counters(stmts: Iterable[Stmt]) -> list[Stmt]:
    inside_done = (map_blocks(s, find_counters) for s in stmts)
    return [new for s in inside_done for new in (_count(s) if isinstance(s, While) else [s])]


def _type(var: Var) -> Scalar:
    t = scalar_of(var.type)
    assert t is not None
    return t


def _count(loop: While) -> list[Stmt]:
    changed, inner = assigned(loop), declared(loop)
    carried = [v for v in changed if v not in inner and is_integer(ref(v)) and _type(v) != BOOL]
    entering = {var: Var(var.name, var.type) for var in carried}
    leaving = {var: ref(first) for var, first in entering.items()}
    propagate(loop.body.stmts, leaving)  # type: ignore[arg-type]

    unsteady = {*changed, *inner, *entering.values()}
    steps = {}
    for var in carried:
        step = step_of(leaving[var], entering[var]) if var in leaving else None
        if step and is_harmless(step) and unsteady.isdisjoint(variables(step)):
            signed = integer(_type(var).bits, signed=True)
            steps[var] = long(cast(step, signed)) if isinstance(step, IntLit) else step
    tested = [var for var in variables(loop.condition) if var in changed]
    lead = next((var for var in tested if var in steps), None)
    if lead is None:
        return [loop]

    counter = entering[lead]
    firsts = {var: temporary(var.name + "_first", var.type) for var in steps}
    test = substitute(loop.condition, {lead: ref(counter)})
    is_steady = tested == [lead] and not any(map(is_load, walk(test)))
    turn = _turns(ref(counter), ref(firsts[lead]), steps[lead]) if is_steady else None

    def after(turns: Expr, chosen: Iterable[Var]) -> list[Stmt]:
        return [assign(var, _after(ref(firsts[var]), steps[var], turns)) for var in chosen]

    followers = after(turn, (var for var in steps if var is not lead)) if turn else []
    body = Block((assign(lead, ref(counter)), *followers, *loop.body.stmts))
    step = Assign(counter.type, ref(counter), leaving[lead])
    total = _total(test, counter, ref(firsts[lead]), steps[lead]) if is_steady else None
    return [
        *(s for var, first in firsts.items() for s in (Declare(first), assign(first, ref(var)))),
        For((declare(counter, ref(firsts[lead])),), test, step, body, loc=loop.loc),
        *(after(total, steps) if total else []),
    ]


def step_of(e: Expr, var: Var) -> Expr | None:
    """The `long` by which `e` exceeds `var`, modulo the range of the type of `var`."""
    t = scalar_of(e.type)
    if t is None or t == BOOL or t.bits < _type(var).bits:
        return None
    match e:
        case Ref() if e.var is var:
            return long(0)
        case Cast():
            return step_of(e.operand, var)
        case Binary(_, "+" | "-", left, right) if step := step_of(left, var):
            return binary(e.op, step, long(right))
        case Binary(_, "+", left, right) if step := step_of(right, var):
            return binary("+", step, long(left))
    return None


def _turns(counter: Expr, first: Expr, step: Expr) -> Expr | None:
    """How many turns came before the one in which the counter has this value."""
    t = scalar_of(counter.type)
    if t is None or not isinstance(step, IntLit) or step.value == 0:
        return None
    if t.family is Family.SIGNED and t.bits >= 32:
        distance = binary("-", long(counter), long(first))
        return binary("/", distance if step.value > 0 else negative(distance), abs(step.value))
    if abs(step.value) == 1:
        a, b = (counter, first) if step.value > 0 else (first, counter)
        return long(cast(binary("-", a, b), t)) if t.family is Family.UNSIGNED else None
    return None


def _total(test: Expr, counter: Var, first: Expr, step: Expr) -> Expr | None:
    """How many turns the loop takes, for the plainest loops."""
    match test:
        case Binary(_, "<", Ref(var=var), end) if var is counter and step == long(1):
            if _type(counter) != ULONG and counter not in variables(end) and is_harmless(end):
                return binary("-", long(maximum(end, first)), long(first))
    return None


def _after(first: Expr, step: Expr, turns: Expr) -> Expr:
    t = scalar_of(first.type)
    wide = LONG if t and t.family is Family.SIGNED else ULONG
    return binary("+", cast(first, wide), binary("*", cast(turns, wide), cast(step, wide)))
