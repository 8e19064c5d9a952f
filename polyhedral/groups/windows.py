"""Gives a loop over a window around each work-item's own place a trip count that all share.

    for (u = x - r; u <= x + r; u++)    ->    for (n = 0; n <= 2 * r; n++) { u = x - r + n; ... }

The loop then does not diverge, whatever `x` is. The guard tests that the length fits in an `int`.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from polycl.ir.build import all_of, assign, binary, conjuncts, declare, literal, long, ref
from polycl.ir.nodes import Assign, Binary, Block, Declare, Expr, For, IntLit, Ref, Stmt, Var
from polycl.ir.rewrite import substitute, variables, walk
from polycl.ir.types import INT, bare
from polycl.polyhedral.normalise.counters import may_wrap, step_of
from polycl.polyhedral.normalise.form import (
    assigned,
    counter_of,
    is_load,
    map_blocks,
    temporary,
)

_ONE = literal(1)
_LARGEST_FACTOR = 1 << 16


class Windows:
    """Lengths are made of the kernel's `parameters`. `tests` gathers what the guard must check."""

    def __init__(self, parameters: Collection[Var]) -> None:
        self._parameters = set(parameters)
        self.tests: dict[Expr, None] = {}

    def shared(self, stmts: Iterable[Stmt]) -> list[Stmt]:
        inside_done = (map_blocks(s, self.shared) for s in stmts)
        return [new for s in inside_done for new in (self._count(s) if isinstance(s, For) else [s])]

    def _count(self, loop: For) -> list[Stmt]:
        assert isinstance(loop.step, Assign) and loop.condition
        (counter, start), (bound, *others) = counter_of(loop), conjuncts(loop.condition)
        match bound, step_of(loop.step.value, counter):
            case Binary(_, "<" | "<=" as op, left, end), IntLit(value=stride) if stride > 0:
                is_plain = left == ref(counter) and not may_wrap(loop.step.value, counter)
            case _:
                return [loop]
        is_fixed = assigned(loop).keys().isdisjoint(variables(end))
        moves = not self._parameters.issuperset(variables(start))
        is_window = is_plain and is_fixed and moves and bare(counter.type) == INT
        if not (is_window and (length := self._distance(start, end))):
            return [loop]
        if (fits := binary("<", length, INT.limits[1] - stride)) == literal(0):
            return [loop]
        self.tests |= {fits: None} if fits != _ONE else {}
        first, steps = temporary(f"{counter.name}_first", INT), replace(counter)
        value = binary("+", ref(first), ref(steps))
        rest = (substitute(test, {counter: value}) for test in others)
        test = all_of([binary(op, long(ref(steps)), length), *rest])
        body = Block((Declare(counter), assign(counter, value), *loop.body.stmts))
        onwards = Assign(INT, ref(steps), binary("+", ref(steps), stride))
        counted = For((declare(steps, literal(0)),), test, onwards, body, loc=loop.loc)
        return [Declare(first), assign(first, start), counted]

    def _distance(self, start: Expr, end: Expr) -> Expr | None:
        """`end - start` as a `long`, if that depends only on parameters and cannot overflow."""
        if any(map(is_load, walk(start, end))):
            return None
        factors = Counter[Expr]()
        for term, factor in (*_terms(end, 1), *_terms(start, -1)):
            factors[term] += factor
        distance = long(factors.pop(_ONE, 0))
        for term in filter(factors.get, factors):
            if not self._is_parameter(term):
                return None
            distance = binary("+", binary("*", long(term), factors[term]), distance)
        return distance

    def _is_parameter(self, e: Expr) -> bool:
        """Whether `e` is an `int` argument, or a fraction of one."""
        match e:
            case Binary(_, "/" | ">>", whole, IntLit(value=by)) if by > 0:
                return self._is_parameter(whole)
        return isinstance(e, Ref) and e.var in self._parameters and bare(e.type) == INT


def _terms(e: Expr, factor: int) -> Iterator[tuple[Expr, int]]:
    """`factor * e` as a sum of multiples. Arithmetic in `int`s does not wrap in a valid kernel."""
    match e:
        case IntLit(value=value):
            yield _ONE, factor * value
        case Binary(t, "+" | "-", left, right) if t == INT:
            yield from _terms(left, factor)
            yield from _terms(right, factor if e.op == "+" else -factor)
        case Binary(t, "*", IntLit(value=by), other) | Binary(t, "*", other, IntLit(value=by)) if (
            t == INT and abs(factor * by) <= _LARGEST_FACTOR
        ):
            yield from _terms(other, factor * by)
        case _:
            yield e, factor
