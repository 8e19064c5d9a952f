"""Finds the quotients that neighbouring work-items share, as where a flat id is taken apart.

    row = x / n;  column = x % n;       ->      row = q;  column = r + (x - first);

Here `q` and `r` are those of a vector's `first` lane. That holds unless the vector spans two rows,
and makes strides known that would otherwise be gathers.
"""

from collections.abc import Sequence
from dataclasses import replace

from polycl.ir.build import (
    all_of,
    assign,
    binary,
    cast,
    is_integer,
    literal,
    long,
    maximum,
    ref,
    type_of,
)
from polycl.ir.nodes import Binary, Block, Declare, Expr, For, IntLit, Node, Stmt, Var
from polycl.ir.rewrite import rewrite, substitute, variables, walk
from polycl.ir.types import INT
from polycl.polyhedral.analysis.costs import Usually
from polycl.polyhedral.analysis.strides import stride_of
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise.form import (
    assigned,
    declared,
    is_speculatable,
    map_blocks,
    rename,
    temporary,
)
from polycl.polyhedral.normalise.propagate import evaluate, propagate

_DIVIDING = ("/", "%", ">>", "&")


def share_quotients(body: Sequence[Stmt], counter: Var, first: Var, lanes: int) -> Sequence[Stmt]:
    """`body` with versions for where the `lanes` iterations from `first` on share their quotients.

    Each version is of the outermost block in which the operands are fixed. Without any, the result
    is `body` itself.
    """
    along = Uniformity(body, counter)
    counters = {
        n.var
        for loop in walk(*body)
        if isinstance(loop, For)
        for n in loop.init
        if isinstance(n, Declare)
    }

    def versioned(stmts: Sequence[Stmt]) -> Sequence[Stmt]:
        if not any(isinstance(n, Binary) and n.op in _DIVIDING for n in walk(*stmts)):
            return stmts
        sharer = _Sharer(Ramps(stmts, along), counter, first, lanes, counters)
        shared = [rewrite(s, sharer.rule) for s in stmts]
        shared = [
            map_blocks(s, versioned) for s in (propagate(shared, {}) if sharer.tests else stmts)
        ]
        if not sharer.tests:
            return shared
        # Variables of its own can be uniform, although their namesakes in the other arm vary.
        own = rename(shared, {var: replace(var) for var in declared(*shared)})
        return [
            *sharer.definitions,
            Usually(all_of(sharer.tests), Block(tuple(own)), Block(tuple(stmts))),
        ]

    new = versioned(body)
    return new if first in variables(*new) else body


class Ramps:
    """Tells which integers of `body` go up by one `along` a loop, and depend on nothing in it."""

    def __init__(self, body: Sequence[Stmt], along: Uniformity) -> None:
        self._along, self._changing = along, assigned(*body) | declared(*body)

    def is_fixed(self, e: Expr) -> bool:
        return self._is_known(e) and not self._along.varies(e)

    def is_ramp(self, e: Expr) -> bool:
        if not (is_integer(e) and type_of(e).bits >= INT.bits and self._is_known(e)):
            return False
        stride = stride_of(e, self._along)
        return bool(stride and stride.step == 1 and not stride.clamped)

    def at(self, e: Expr, iteration: Expr) -> Expr:
        return evaluate(rewrite(substitute(e, {self._along.iteration: iteration}), _cancel), {})

    def is_unbroken(self, ramp: Expr, first: Expr, last: Expr) -> Expr:
        """Whether `ramp` neither wraps nor is negative between two iterations."""
        start, stride = long(self.at(ramp, first)), stride_of(ramp, self._along)
        tests = [binary(">=", start, 0)]
        if not (stride and stride.sure):
            growth = binary("-", long(self.at(ramp, last)), start)
            tests.append(binary("==", growth, rewrite(binary("-", last, first), _cancel)))
        return all_of(tests)

    def _is_known(self, e: Expr) -> bool:
        return self._changing.keys().isdisjoint(variables(e)) and is_speculatable(e)


def _cancel(node: Node) -> Node:
    match node:
        case Binary(t, "-", left, right) if is_integer(left) and left == right:
            return literal(0, t)
        case Binary(_, "-", Binary(_, "+", left, IntLit() as rest), right) if left == right:
            return rest
    return node


class _Sharer:
    """What its `rule` makes is right if, after the `definitions`, all `tests` hold.

    It leaves divisors that involve the `counters` of inner loops, which are too often small.
    """

    def __init__(
        self, ramps: Ramps, counter: Var, first: Var, lanes: int, counters: set[Var]
    ) -> None:
        self._counters = counters
        self._ramps, self._first, self._lanes = ramps, first, lanes
        self._last = binary("+", ref(self._first), lanes - 1)
        self._lane = binary("-", cast(ref(counter), INT), cast(ref(self._first), INT))
        self._known: dict[tuple[Expr, Expr], tuple[Expr, Expr]] = {}
        self.definitions: list[Stmt] = []
        self.tests: dict[Expr, None] = {}

    def rule(self, node: Node) -> Node:
        match node:
            case Binary(_, "/" | "%", ramp, divisor) if self._suits(ramp, divisor):
                return self._divided(ramp, divisor)[node.op == "%"]
            case Binary(t, ">>" | "&", ramp, IntLit(value=n)) if 0 < n < 1 << 30:
                size = n + 1 if node.op == "&" else 1 << min(n, 31)
                if size.bit_count() == 1 and size < 1 << 31 and self._suits(ramp, literal(size)):
                    return self._divided(ramp, literal(size, t))[node.op == "&"]
            case Binary(_, "==" | "!=", ramp, limit) if self._first in variables(ramp):
                if self._ramps.is_ramp(ramp) and self._ramps.is_fixed(limit):
                    low, high = (self._ramps.at(ramp, at) for at in (ref(self._first), self._last))
                    self._require_unbroken(ramp)
                    self._require(binary("||", binary("<", limit, low), binary("<", high, limit)))
                    return literal(node.op == "!=")
        return node

    def _suits(self, ramp: Expr, divisor: Expr) -> bool:
        if isinstance(divisor, IntLit):
            rows, rest = divmod(divisor.value, self._lanes)
            return rows >= (4 if rest else 1) and self._ramps.is_ramp(ramp)
        is_fixed = self._ramps.is_fixed(divisor) and self._counters.isdisjoint(variables(divisor))
        return is_fixed and self._ramps.is_ramp(ramp)

    def _divided(self, ramp: Expr, divisor: Expr) -> tuple[Expr, Expr]:
        if (ramp, divisor) not in self._known:
            t, start = type_of(ramp), self._ramps.at(ramp, ref(self._first))
            safe = evaluate(maximum(divisor, literal(1, t)), {})
            quotient, remainder = temporary("quotient", t), temporary("remainder", t)
            self.definitions += (
                Declare(quotient),
                assign(quotient, binary("/", start, safe)),
                Declare(remainder),
                assign(remainder, binary("%", start, safe)),
            )
            self._require_unbroken(ramp)
            self._require(binary(">=", binary("-", safe, ref(remainder)), self._lanes))
            self._known[ramp, divisor] = ref(quotient), binary("+", ref(remainder), self._lane)
        return self._known[ramp, divisor]

    def _require_unbroken(self, ramp: Expr) -> None:
        self._require(self._ramps.is_unbroken(ramp, ref(self._first), self._last))

    def _require(self, test: Expr) -> None:
        self.tests[test] = None
