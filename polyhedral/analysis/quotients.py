"""Finds the quotients that neighbouring work-items share, as where a flat id is taken apart.

    row = x / n;  column = x % n;       ->      row = q;  column = r + (x - first);

Here `q` and `r` are those of a vector's `first` lane. That holds unless the vector spans two rows,
and makes strides known that would otherwise be gathers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from polycl.ir.build import (
    all_of,
    binary,
    cast,
    declare,
    is_integer,
    literal,
    long,
    maximum,
    ref,
    type_of,
)
from polycl.ir.nodes import Binary, Expr, IntLit, Node, Stmt, Var
from polycl.ir.rewrite import rewrite, substitute, variables
from polycl.ir.types import INT, LONG
from polycl.polyhedral.analysis.strides import stride_of
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise.form import assigned, declared, is_speculatable, temporary
from polycl.polyhedral.normalise.propagate import evaluate, propagate


@dataclass
class Version:
    """`body` serves a whole vector if, after the `definitions`, all `tests` hold."""

    definitions: list[Stmt] = field(default_factory=list)
    tests: dict[Expr, None] = field(default_factory=dict)
    body: list[Stmt] = field(default_factory=list)


def share_quotients(body: Sequence[Stmt], counter: Var, lanes: int) -> Version | None:
    """For the `lanes` iterations from `counter` on. None if there is no such quotient."""
    sharer = _Sharer(body, counter, lanes)
    shared = [rewrite(s, sharer.rule) for s in body]
    if not sharer.version.tests:
        return None
    sharer.version.body = propagate(shared, {})
    return sharer.version


class Ramps:
    """Tells which integers of `body` go up by one with `counter`, and depend on nothing in it."""

    def __init__(self, body: Sequence[Stmt], counter: Var) -> None:
        self._along, self._changing = Uniformity(body, counter), assigned(*body) | declared(*body)

    def is_fixed(self, e: Expr) -> bool:
        return self._is_known(e) and not self._along.varies(e)

    def is_ramp(self, e: Expr) -> bool:
        if not (is_integer(e) and type_of(e).bits >= INT.bits and self._is_known(e)):
            return False
        stride = stride_of(e, self._along)
        return bool(stride and stride.step == 1 and not stride.clamped)

    def at(self, e: Expr, iteration: Expr) -> Expr:
        return evaluate(substitute(e, {self._along.iteration: iteration}), {})

    def is_unbroken(self, ramp: Expr, first: Expr, last: Expr) -> Expr:
        """Whether `ramp` neither wraps nor is negative between two iterations."""
        start, stride = long(self.at(ramp, first)), stride_of(ramp, self._along)
        tests = [binary(">=", start, 0)]
        if not (stride and stride.sure):
            growth = binary("-", long(self.at(ramp, last)), start)
            tests.append(binary("==", growth, binary("-", last, first)))
        return all_of(tests)

    def _is_known(self, e: Expr) -> bool:
        return self._changing.keys().isdisjoint(variables(e)) and is_speculatable(e)


class _Sharer:
    def __init__(self, body: Sequence[Stmt], counter: Var, lanes: int) -> None:
        self._ramps, self._lanes = Ramps(body, counter), lanes
        self._first = temporary("first", LONG)
        self._last = binary("+", ref(self._first), lanes - 1)
        self._lane = binary("-", cast(ref(counter), INT), cast(ref(self._first), INT))
        self._known: dict[tuple[Expr, Expr], tuple[Expr, Expr]] = {}
        self.version = Version([declare(self._first, ref(counter))])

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
        return self._ramps.is_ramp(ramp) and self._ramps.is_fixed(divisor)

    def _divided(self, ramp: Expr, divisor: Expr) -> tuple[Expr, Expr]:
        if (ramp, divisor) not in self._known:
            t, start = type_of(ramp), self._ramps.at(ramp, ref(self._first))
            safe = evaluate(maximum(divisor, literal(1, t)), {})
            quotient, remainder = temporary("quotient", t), temporary("remainder", t)
            self.version.definitions += (
                declare(quotient, binary("/", start, safe)),
                declare(remainder, binary("%", start, safe)),
            )
            self._require_unbroken(ramp)
            self._require(binary(">=", binary("-", safe, ref(remainder)), self._lanes))
            self._known[ramp, divisor] = ref(quotient), binary("+", ref(remainder), self._lane)
        return self._known[ramp, divisor]

    def _require_unbroken(self, ramp: Expr) -> None:
        self._require(self._ramps.is_unbroken(ramp, ref(self._first), self._last))

    def _require(self, test: Expr) -> None:
        self.version.tests[test] = None
