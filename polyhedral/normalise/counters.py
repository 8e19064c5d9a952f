"""Recognises counted loops, however they are spelled, and their induction variables.

    while (k < n) {                 k0 = k;  p0 = p;
        sum += a[p];                for (int i = k0; i < n; i = i + 1) {
        p = p + stride;                 k = i;  p = p0 + (i - k0) * stride;
        k = k + 1;                      sum += a[p];  p = p + stride;  k = k + 1;
    }                               }
                                    k = k0 + max(n - k0, 0);  p = p0 + max(n - k0, 0) * stride;

The loop still computes what it did; `propagate` and `liveness` then remove what is dead.
"""

from collections.abc import Iterable
from dataclasses import replace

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
    type_of,
)
from polycl.ir.nodes import (
    Assign,
    Binary,
    Block,
    Cast,
    Declare,
    Evaluate,
    Expr,
    For,
    If,
    IntLit,
    Ref,
    Stmt,
    Var,
    While,
)
from polycl.ir.rewrite import substitute, variables, walk
from polycl.ir.types import BOOL, LONG, ULONG, Family, integer, scalar_of
from polycl.polyhedral.normalise.form import (
    assigned,
    declared,
    is_load,
    is_speculatable,
    map_blocks,
    temporary,
)
from polycl.polyhedral.normalise.kernel import Kernel
from polycl.polyhedral.normalise.propagate import propagate


def find_counters(kernel: Kernel) -> Kernel:
    changes = [_count] if kernel.keeps_tests else [_merge_test, _count]

    def counted(stmts: Iterable[Stmt]) -> list[Stmt]:
        done = [map_blocks(s, counted) for s in stmts]
        for change in changes:
            done = [new for s in done for new in (change(s) if isinstance(s, While) else [s])]
        return done

    return replace(kernel, body=Block(tuple(counted(kernel.body.stmts))))


def _merge_test(loop: While) -> list[Stmt]:
    """A test that only its own branch changes stays false once it is, so it can end the loop.

    while (r < 4) {                             while (r < 4 && y < h) { S;  y++;  r++; }
        if (y < h) { S;  y++; }  r++;   ->      while (r < 4) r++;
    }
    """
    match loop.body.stmts:
        case [If(test, then, Block(())), *tail] if all(isinstance(s, Evaluate) for s in tail):
            tested = set(variables(test))
            is_pure = is_speculatable(test, loop.condition, *tail)
            if is_pure and tested.isdisjoint(assigned(*tail)) and tested & {*assigned(then)}:
                both = binary("&&", loop.condition, test)
                active = replace(loop, condition=both, body=Block((*then.stmts, *tail)))
                return [active, replace(loop, body=Block(tuple(tail)))]
    return [loop]


def _count(loop: While) -> list[Stmt]:
    changed, inner = assigned(loop), declared(loop)
    carried = [v for v in changed if v not in inner and is_integer(ref(v)) and type_of(v) != BOOL]
    entering = {var: Var(var.name, var.type) for var in carried}
    leaving = {var: ref(first) for var, first in entering.items()}
    propagate(loop.body.stmts, leaving)  # type: ignore[arg-type]

    changing = {*changed, *inner, *entering.values()}
    steps = {}
    for var in carried:
        step = step_of(leaving[var], entering[var]) if var in leaving else None
        if step and is_speculatable(step) and changing.isdisjoint(variables(step)):
            signed = integer(type_of(var).bits, signed=True)
            steps[var] = long(cast(step, signed)) if isinstance(step, IntLit) else step
    tested = [var for var in variables(loop.condition) if var in changed]
    lead = next((var for var in tested if var in steps), None)
    if lead is None:
        return [loop]

    counter = entering[lead]
    firsts = {var: temporary(var.name + "_first", var.type) for var in steps}
    test = substitute(loop.condition, {lead: ref(counter)})
    is_invariant = tested == [lead] and not any(map(is_load, walk(test)))
    wrapping = [var for var in steps if may_wrap(leaving[var], entering[var])]
    is_counted = is_invariant or (lead not in wrapping and steps.keys() >= {*tested})
    iteration = (
        _iterations(counter, ref(firsts[lead]), steps[lead], lead in wrapping)
        if is_counted
        else None
    )
    for var in (var for var in tested if var is not lead) if iteration else ():
        assert iteration
        value = _after(ref(firsts[var]), steps[var], iteration, var in wrapping)
        test = substitute(test, {var: cast(value, type_of(var))})

    def after(iterations: Expr, chosen: Iterable[Var]) -> list[Stmt]:
        return [
            assign(var, _after(ref(firsts[var]), steps[var], iterations, var in wrapping))
            for var in chosen
        ]

    inductions = after(iteration, (var for var in steps if var is not lead)) if iteration else []
    body = Block((assign(lead, ref(counter)), *inductions, *loop.body.stmts))
    step = Assign(counter.type, ref(counter), leaving[lead])
    total = _total(test, counter, ref(firsts[lead]), steps[lead]) if is_invariant else None
    return [
        *(s for var, first in firsts.items() for s in (Declare(first), assign(first, ref(var)))),
        For((declare(counter, ref(firsts[lead])),), test, step, body, loc=loop.loc),
        *(after(total, steps) if total else []),
    ]


def step_of(e: Expr, var: Var) -> Expr | None:
    """The `long` by which `e` exceeds `var`, modulo the range of the type of `var`."""
    t = scalar_of(e.type)
    if t is None or not t.is_integer or t == BOOL or t.bits < type_of(var).bits:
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


def may_wrap(e: Expr, var: Var) -> bool:
    """Whether `e`, which has a `step_of` `var`, may legally wrap around the range of its type.

    Only arithmetic in the variable's own signed type is known not to.
    """
    t = type_of(var)
    on_the_way = (n for n in walk(e) if isinstance(n, Expr) and var in variables(n))
    return t.family is not Family.SIGNED or any(scalar_of(n.type) != t for n in on_the_way)


def _iterations(counter: Var, first: Expr, step: Expr, wraps: bool) -> Expr | None:
    """How many iterations came before the one in which the counter has its present value.

    A counter that wraps takes no value twice in a loop that ends. With a step that is a power of
    two, it has therefore gone round less than once.
    """
    if not isinstance(step, IntLit) or step.value == 0:
        return None
    stride = abs(step.value)
    if not wraps:
        distance = binary("-", long(ref(counter)), long(first))
        return binary("/", distance if step.value > 0 else negative(distance), stride)
    if stride.bit_count() > 1:
        return None
    t = integer(type_of(counter).bits, signed=False)
    a, b = (ref(counter), first) if step.value > 0 else (first, ref(counter))
    return long(binary("/", cast(binary("-", cast(a, t), cast(b, t)), t), stride))


def _total(test: Expr, counter: Var, first: Expr, step: Expr) -> Expr | None:
    """The trip count, for a loop that counts up by 1 to an invariant bound."""
    match test:
        case Binary(_, "<", Ref(var=var), end) if var is counter and step == long(1):
            if type_of(counter) != ULONG and counter not in variables(end) and is_speculatable(end):
                return binary("-", long(maximum(end, first)), long(first))
    return None


def _after(first: Expr, step: Expr, iterations: Expr, wraps: bool) -> Expr:
    wide = ULONG if wraps else LONG
    return binary("+", cast(first, wide), binary("*", cast(iterations, wide), cast(step, wide)))
