"""Does isl's 64-bit arithmetic in `int`s, where ranges show that they hold it.

A GPU takes two registers and several instructions for a `long`. Products in the subscripts of
buffers stay wide, as a pointer's arithmetic is anyway.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from polycl.ir.build import (
    COMPARISONS,
    as_extreme,
    binary,
    cast,
    conjuncts,
    declare,
    is_integer,
    ref,
    type_of,
)
from polycl.ir.nodes import (
    Assign,
    Binary,
    Block,
    Cast,
    Conditional,
    Declare,
    Expr,
    For,
    IntLit,
    Node,
    Ref,
    Stmt,
    Unary,
    Var,
)
from polycl.ir.rewrite import N, map_children, walk
from polycl.ir.types import BOOL, INT, LONG, bare
from polycl.polyhedral.normalise.form import assigned, is_array


class Range(NamedTuple):
    """Both ends belong to it."""

    low: int
    high: int

    def is_within(self, limits: tuple[int, int]) -> bool:
        return limits[0] < self.low and self.high <= limits[1]


def narrowed(stmts: Iterable[Stmt], known: Mapping[Expr, Range]) -> list[Stmt]:
    """The caller vouches for the `known` ranges, wherever those expressions are evaluated."""
    block = Block(tuple(stmts))
    return list(_Narrower(block, known).visit(block).stmts)


class _Narrower:
    """Ranges are of the old code. One variable may be declared in many places."""

    def __init__(self, body: Block, known: Mapping[Expr, Range]) -> None:
        self._known = known
        steps = {id(n.step) for n in walk(body) if isinstance(n, For)}
        changes = (n for n in walk(body) if isinstance(n, Assign) and id(n) not in steps)
        self._changing = assigned(*changes)
        self._ranges: dict[Var, Range] = {}
        self._names: dict[Var, Var] = {}

    def visit(self, node: N) -> N:
        return map_children(node, self._narrowed)

    def _narrowed(self, node: Node) -> Node:
        match node:
            case Block():
                outer = dict(self._ranges), dict(self._names)
                block = self.visit(node)
                self._ranges, self._names = outer
                return block
            case Declare(var, Expr() as first) if self._is_fixed(var):
                return self._declared(var, first, self._range(first))
            case For((Declare(var, Expr() as first),), Expr() as test, Assign() as step):
                if self._is_fixed(var):
                    return self._loop(node, var, first, test, step)
            case For():
                self._changing |= assigned(node)
            case Ref(var=var) if var in self._names:
                return cast(ref(self._names[var]), node.type)
            case Cast(t, operand) if is_integer(node) and is_integer(operand):
                return cast(self._value(operand), t)
            case Binary(t, op, left, right) if left.type == LONG and self._fit(left, right):
                if op in COMPARISONS or self._fit(node):
                    return cast(binary(op, self._as_int(left), self._as_int(right)), t)
            case Unary(t, "-", operand) if t == LONG and self._fit(operand):
                return cast(Unary(INT, "-", self._as_int(operand)), t)
            case Conditional(t, test, then, otherwise) if t == LONG and self._fit(then, otherwise):
                arms = map(self._as_int, (then, otherwise))
                return cast(Conditional(INT, self._value(test), *arms), t)
        return self.visit(node)

    def _value(self, e: Expr) -> Expr:
        new = self._narrowed(e)
        assert isinstance(new, Expr)
        return new

    def _as_int(self, e: Expr) -> Expr:
        return cast(self._value(e), INT)

    def _fit(self, *exprs: Expr) -> bool:
        return all(self._range(e).is_within(INT.limits) for e in exprs)

    def _is_fixed(self, var: Var) -> bool:
        return var not in self._changing and not is_array(var) and is_integer(ref(var))

    def _declared(self, var: Var, first: Expr, found: Range) -> Declare:
        value = self._value(first)
        self._ranges[var] = found = self._known.get(ref(var), found)
        self._names.pop(var, None)
        if bare(var.type) == LONG and found.is_within(INT.limits):
            self._names[var] = replace(var, type=INT)
        return declare(self._names.get(var, var), value)

    def _loop(self, loop: For, counter: Var, first: Expr, test: Expr, step: Assign) -> For:
        """Only a loop that goes up to a bound gives its counter a range."""
        self._ranges[counter] = found = Range(*type_of(counter).limits)
        ends = [
            self._range(part.right).high
            for part in conjuncts(test)
            if isinstance(part, Binary) and part.op in ("<", "<=") and part.left == ref(counter)
        ]
        is_step = step.target == ref(counter) and step.op == "+"
        if ends and is_step and (by := self._range(step.value)).low >= 0:
            start = self._range(first)
            own = Range(start.low, max(start.high, min(ends) + by.high))
            found = own if own.high <= found.high else found
        start_at, onwards = self._declared(counter, first, found), self.visit(step)
        if is_step and counter in self._names:
            onwards = Assign(INT, ref(start_at.var), self._as_int(step.value), "+", INT)
        test, body = self._value(test), self._narrowed(loop.body)
        assert isinstance(body, Block)
        return replace(loop, init=(start_at,), condition=test, step=onwards, body=body)

    def _range(self, e: Expr) -> Range:
        if e in self._known:
            return self._known[e]
        whole = Range(*type_of(e).limits)
        found = self._exact(e)
        return found if found and whole.low <= found.low and found.high <= whole.high else whole

    def _exact(self, e: Expr) -> Range | None:
        """As if nothing wrapped at the top of `e`."""
        match e:
            case IntLit(value=n):
                return Range(n, n)
            case Ref(var=var):
                return self._ranges.get(var)
            case Cast(t, operand) if is_integer(operand) and t != BOOL:
                return self._range(operand)
            case Unary(_, "-", operand):
                low, high = self._range(operand)
                return Range(-high, -low)
            case Conditional(_, _, then, otherwise):
                a, b = self._range(then), self._range(otherwise)
                pick = {"min": min, "max": max}[found[0]] if (found := as_extreme(e)) else None
                return Range((pick or min)(a.low, b.low), (pick or max)(a.high, b.high))
            case Binary(_, "+" | "-" | "*" | "/" | "%" | ">>" as op, left, right):
                return _combined(op, self._range(left), self._range(right))
        return None


def _combined(op: str, a: Range, b: Range) -> Range | None:
    largest = max(map(abs, a))
    match op:
        case "+":
            return Range(a.low + b.low, a.high + b.high)
        case "-":
            return Range(a.low - b.high, a.high - b.low)
        case "*":
            return Range(min(corners := [x * y for x, y in product(a, b)]), max(corners))
        case ">>":
            return Range(a.low >> b.low, a.high >> b.low) if 0 <= b.low == b.high < 32 else None
        case "/":
            largest //= max(b.low, 1)
        case _:
            largest = min(largest, max(map(abs, b)))
    return Range(0 if a.low >= 0 and b.low >= 0 else -largest, largest)
