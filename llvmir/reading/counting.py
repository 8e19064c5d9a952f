"""Gives loops and branches their usual shapes. Above all, it undoes LLVM's rotation of loops:

    if (0 < n) {                                        if (0 < n)
        k = 0;                                              for (k = 0; k < n; k++) S;
        while (1) { S; k = k + 1; if (k == n) break; }
    }

The test may move to the top where it is known to hold at first, or can be made to.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.build import (
    assign,
    binary,
    cast,
    conjuncts,
    is_integer,
    literal,
    maximum,
    minimum,
    negation,
    ref,
)
from polycl.ir.nodes import Binary, Block, Expr, IntLit, Ref, Stmt, Var
from polycl.ir.rewrite import children, variables, walk
from polycl.llvmir.reading.flow import assignment, step_of
from polycl.llvmir.reading.numbers import is_signed, width
from polycl.llvmir.reading.scope import Scope

_Facts: TypeAlias = tuple[Expr, ...]
_MIRRORS = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}
_JUMPS = (ir.Break, ir.Continue, ir.Return, ir.Goto)


class Shaper:
    def __init__(self, body: Sequence[Stmt], scope: Scope) -> None:
        self._scope, self._plain = scope, {*scope.locals, *scope.held.values()}
        self._changes = Counter(found[0] for n in walk(*body) if (found := assignment(n)))
        self.body = self._block(body, (), ir.Return())

    def _block(self, stmts: Sequence[Stmt], facts: _Facts, end: Stmt | None) -> list[Stmt]:
        """`end` is the jump that the end of the block amounts to."""
        done: list[Stmt] = []
        for at, s in enumerate(stmts):
            last = end if at == len(stmts) - 1 else None
            if isinstance(s, ir.If):
                done += self._branch(s, facts, last)
            elif isinstance(s, ir.While):
                body, leaving = _with_break(s.body.stmts)
                self._loop(body, done, facts)
                done += [jump for jump in leaving if jump != last]
            elif s != last:
                done.append(s)
        return done

    def _branch(self, s: ir.If, facts: _Facts, end: Stmt | None) -> list[Stmt]:
        tests = s.condition, negation(s.condition)
        yes, no = (
            self._block(arm.stmts, facts + self._invariant(test), end)
            for arm, test in zip((s.then, s.otherwise), tests, strict=True)
        )
        jumps = [bool(arm) and isinstance(arm[-1], _JUMPS) for arm in (yes, no)]
        if not yes or (jumps[1] and (not jumps[0] or len(no) < len(yes))):
            yes, no, tests, jumps = no, yes, tests[::-1], jumps[::-1]
        if jumps[0]:
            return [ir.If(tests[0], Block(tuple(yes))), *no]
        return [ir.If(tests[0], Block(tuple(yes)), Block(tuple(no)))] if yes else []

    def _invariant(self, test: Expr) -> _Facts:
        """The parts of `test` that cannot change while its branch runs."""
        parts = (c for c in conjuncts(test) if self._is_pure(c))
        return tuple(c for c in parts if all(self._changes[var] <= 1 for var in variables(c)))

    def _loop(self, stmts: Sequence[Stmt], done: list[Stmt], facts: _Facts) -> None:
        """Add the loop to `done`, which holds what comes before it."""
        changed = {found[0] for n in walk(*stmts) if (found := assignment(n))}
        body = self._block(
            stmts, tuple(f for f in facts if changed.isdisjoint(variables(f))), ir.Continue()
        )
        is_straight = not any(map(_restarts, body))
        test: Expr | None = literal(1)
        if body and (first := _test_of(body[0])):
            test, body = first, body[1:]
        elif body and is_straight and (last := _test_of(body[-1])):
            test, body = self._at_the_top(last, body[:-1], done, facts), body[:-1]
            if test is None:
                done.append(ir.DoWhile(Block(tuple(body)), last))
                return
        assert test
        done.append(
            self._counted(test, body, done) if is_straight else ir.While(test, Block(tuple(body)))
        )

    def _at_the_top(
        self, test: Expr, body: list[Stmt], before: list[Stmt], facts: _Facts
    ) -> Expr | None:
        """A test that holds at first, and otherwise agrees with `test`."""
        changes = Counter(found[0] for n in walk(*body) if (found := assignment(n)))
        stepped = filter(None, map(step_of, body))
        steps = {var: by for var, by in stepped if changes[var] == 1 and var in self._plain}
        if not (comparison := _comparison(test, steps)):
            return None
        k, op, bound = comparison
        if not self._is_pure(bound) or not changes.keys().isdisjoint(variables(bound)):
            return None
        first, rises = self._first_value(k, before), steps[k] > 0
        if bound.type != k.type:  # LLVM compares without sign what it knows not to be negative.
            is_small = isinstance(bound, IntLit) and bound.value <= ty.INT.limits[1]
            if not (is_small and rises and isinstance(first, IntLit) and first.value >= 0):
                return None
            bound = cast(bound, k.type)
        if op == "!=" and is_signed(k.type):  # Otherwise the counter would overflow.
            return _compared(k, "<" if rises else ">", bound)
        if op == "!=" and steps[k] == 1 and first == literal(0, k.type):
            op = "<"
        if first and _is_known(op, first, bound, facts):
            return _compared(k, op, bound)
        if not is_signed(k.type) or op == "!=" or rises != op.startswith("<"):
            return None
        once = ref(k) if op.endswith("=") else binary("+", ref(k), 1 if rises else -1)
        end = self._scope.new_variable(f"{k.name}_end", k.type)
        before.append(assign(end, (maximum if rises else minimum)(bound, once)))
        return binary(op, ref(k), ref(end))

    def _first_value(self, k: Var, before: Sequence[Stmt]) -> Expr | None:
        changed: set[Var] = set()
        for s in reversed(before):
            if not (found := assignment(s)):
                break
            changed.add(found[0])
            if found[0] is k:
                return (
                    found[1]
                    if self._is_pure(found[1]) and changed.isdisjoint(variables(found[1]))
                    else None
                )
        return None

    def _counted(self, test: Expr, body: list[Stmt], before: list[Stmt]) -> Stmt:
        """A `for` loop, if a variable of `test` steps in the statements at the end of `body`."""
        for at in reversed(range(len(body))):
            if (found := step_of(body[at])) and found[0] in self._plain.intersection(
                variables(test)
            ):
                (k, by), rest = found, body[:at] + body[at + 1 :]
                if k in variables(*body[at + 1 :]):
                    break
                step: Expr = ir.Increment(k.type, "++" if by > 0 else "--", ref(k))
                if abs(by) != 1:
                    step = ir.Assign(k.type, ref(k), literal(abs(by), k.type), "+-"[by < 0], k.type)
                return ir.For(self._taken(k, before), test, step, Block(tuple(rest)))
            if not assignment(body[at]):
                break
        return ir.While(test, Block(tuple(body)))

    def _taken(self, k: Var, before: list[Stmt]) -> tuple[Stmt, ...]:
        """The assignment of the first value of `k`, which leaves `before` if it can come last."""
        if self._first_value(k, before):
            at = max(at for at, s in enumerate(before) if (assignment(s) or [None])[0] is k)
            if k not in variables(*before[at + 1 :]):
                return (before.pop(at),)
        return ()

    def _is_pure(self, e: Expr) -> bool:
        """Whether only assignments can change `e`, and it may be evaluated anywhere."""
        reaches_out = (
            isinstance(n, ir.Call | ir.Index | ir.Deref | ir.Member)
            or (isinstance(n, Binary) and n.op in "/%")
            for n in walk(e)
        )
        return not any(reaches_out) and self._plain.issuperset(variables(e))


def _with_break(body: tuple[Stmt, ...]) -> tuple[tuple[Stmt, ...], list[Stmt]]:
    """A loop that its last branch leaves by a `return` breaks instead, and returns afterwards."""
    last = body[-1] if body else None
    if isinstance(last, ir.If) and not any(map(_breaks, body)):
        for arm in ("then", "otherwise"):
            match getattr(last, arm).stmts:
                case [ir.Return() as jump]:
                    return (*body[:-1], replace(last, **{arm: Block((ir.Break(),))})), [jump]  # type: ignore[arg-type]
    return body, []


def _breaks(s: ir.Node) -> bool:
    inside = () if isinstance(s, ir.Loop) else (c for c in children(s) if isinstance(c, Stmt))
    return isinstance(s, ir.Break) or any(map(_breaks, inside))


def _restarts(s: ir.Node) -> bool:
    """Whether `s` has a `continue` for the loop around it, or a label."""
    if isinstance(s, ir.Loop):
        return any(isinstance(n, ir.Label) for n in walk(s))
    inside = (c for c in children(s) if isinstance(c, Stmt))
    return isinstance(s, ir.Continue | ir.Label) or any(map(_restarts, inside))


def _test_of(s: Stmt) -> Expr | None:
    match s:
        case ir.If(condition, Block((ir.Break(),)), Block(())):
            return negation(condition)
    return None


def _comparison(test: Expr, steps: dict[Var, int]) -> tuple[Var, str, Expr] | None:
    """`test` as a counter, an operator and a bound, which may have another sign."""
    for side, op, bound in _readings(test):
        is_recast = isinstance(side, ir.Cast) and not is_signed(side.type)
        inner, offset = _offset(side.operand if is_recast and isinstance(side, ir.Cast) else side)
        if not (isinstance(inner, Ref) and inner.var in steps):
            continue
        if width(inner.type) == width(side.type) and (offset == 0 or is_signed(inner.type)):
            return inner.var, op, binary("+", bound, -offset) if offset else bound
    return None


def _offset(e: Expr) -> tuple[Expr, int]:
    match e:
        case Binary(op="+" | "-" as op, left=left, right=IntLit(value=by)):
            inner, offset = _offset(left)
            return inner, offset + (by if op == "+" else -by)
    return e, 0


def _compared(k: Var, op: str, bound: Expr) -> Expr:
    inner, offset = _offset(bound)
    if is_signed(k.type) and (op, offset) in (("<", 1), (">", -1)):
        return binary(op + "=", ref(k), inner)
    return binary(op, ref(k), bound)


def _is_known(op: str, left: Expr, right: Expr, facts: _Facts) -> bool:
    wanted = binary(op, left, right)
    return wanted == literal(1) or any(wanted in _implied(fact) for fact in facts)


def _implied(fact: Expr) -> Iterator[Expr]:
    for a, op, b in _readings(fact):
        yield binary(op, a, b)
        if op == "!=" and a == literal(0, a.type) and not is_signed(a.type):
            yield binary("<", a, b)
        if op == "<=" and isinstance(a, IntLit) and a.value > 0:
            yield binary("<", literal(a.value - 1, a.type), b)


def _readings(test: Expr) -> Iterator[tuple[Expr, str, Expr]]:
    if isinstance(test, Binary) and test.op in _MIRRORS and is_integer(test.left):
        yield test.left, test.op, test.right
        yield test.right, _MIRRORS[test.op], test.left
