"""Tests of a work-item's position that can be the bounds of the loop over the work-items.

    for l in [0, size):                 for l in [0, min(size, s)):
        if (l < s) t[l] += t[l + s];        t[l] += t[l + s];

Such a statement is given a barrier, so that `phases` puts the loop inside it.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from polycl.ir.build import (
    all_of,
    binary,
    call,
    conjuncts,
    is_integer,
    literal,
    long,
    type_of,
    when,
)
from polycl.ir.nodes import Binary, Block, Cast, Declare, Evaluate, Expr, For, If, IntLit, Stmt, Var
from polycl.ir.rewrite import substitute, variables
from polycl.ir.types import INT, LONG, VOID
from polycl.polyhedral.analysis.strides import Stride, stride_of
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise.form import (
    assigned,
    declared,
    has_barrier,
    has_loop,
    is_speculatable,
    map_blocks,
    used_atomics,
)
from polycl.polyhedral.normalise.propagate import evaluate

CUT = Evaluate(call("barrier", VOID, literal(0)))
"""Cutting a phase in two is always legal. The leader's code has no barrier for it."""

MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}


@dataclass(frozen=True)
class Bound:
    """`first <= counter < end`. Both are the same for the whole box; None is no limit."""

    counter: Var
    first: Expr | None
    end: Expr | None

    @property
    def is_single(self) -> bool:
        return bool(self.first and self.end)


class Ranges:
    """Reads the tests of `body`, whose work-items are told apart by `counters`, and `also`
    differ in those variables.
    """

    def __init__(self, body: Block, counters: Sequence[Var], also: Collection[Var] = ()) -> None:
        self._along = [
            Uniformity(body.stmts, own, also=(c for c in (*counters, *also) if c is not own))
            for own in counters
        ]
        self.uniformity = self._along[0]

    def bounds_of(self, s: Stmt) -> list[Bound] | None:
        """What the test of `s` comes to, if that is all that differs in its header."""
        match s:
            case If(test, _, Block(())):
                found = [*map(self._bound, conjuncts(test))]
            case For(init, Expr() as test, step) if not self.uniformity.varies(*init, step):
                found = [bound if (bound := self._bound(test)) and not bound.first else None]
            case _:
                return None
        bounds = [*filter(None, found)]
        return bounds if len(bounds) == len(found) else None

    def with_cuts(self, stmts: Iterable[Stmt]) -> list[Stmt]:
        """A cut costs a pass over the variables that are live, so a small test inside a phase
        stays a mask. A cut between iterations would change the results of their atomics.
        """
        stmts, done = list(stmts), list[Stmt]()
        for at, s in enumerate(stmts, 1):
            if has_loop(s) and any(used_atomics(s)) and not has_barrier(s):
                done.append(s)
            elif isinstance(s, If) and not s.otherwise.stmts and self.uniformity.diverges(s):
                rest = takewhile(lambda later: not has_barrier(later), stmts[at:])
                done += self._branch(s, is_last=not self.uniformity.varies(*rest))
            elif isinstance(s, For) and self.bounds_of(s):
                done.append(replace(s, body=Block((CUT, *self.with_cuts(s.body.stmts)))))
            elif has_barrier(s) or (isinstance(s, If) and not self.uniformity.diverges(s)):
                done.append(map_blocks(s, self.with_cuts))
            else:
                done.append(s)
        return done

    def _branch(self, s: If, *, is_last: bool) -> list[Stmt]:
        tests = {test: self._bound(test) for test in conjuncts(s.condition)}
        bounds = {test: bound for test, bound in tests.items() if bound}
        is_single = any(bound.is_single for bound in bounds.values())
        is_wanted = is_last or is_single or has_loop(s.then) or has_barrier(s.then)
        if not (bounds and is_wanted) or is_speculatable(s.then):
            return [s]
        rest = [test for test in tests if test not in bounds]
        uniform = all_of(test for test in rest if not self.uniformity.varies(test))
        masked = all_of(test for test in rest if self.uniformity.varies(test))
        inner = s.then.stmts if masked != literal(1) else self.with_cuts(s.then.stmts)
        return when(uniform, when(all_of(bounds), [CUT, *when(masked, inner)]))

    def _bound(self, test: Expr) -> Bound | None:
        if not (isinstance(test, Binary) and test.op in MIRRORED and is_integer(test.left)):
            return None
        op, position, limit = test.op, test.left, test.right
        if self.uniformity.varies(limit):
            op, position, limit = MIRRORED[op], limit, position
        is_signed = type_of(position) in (INT, LONG) and _is_small(long(limit))
        if not is_signed or self.uniformity.varies(limit) or op == "!=":
            return None
        for along in self._along:
            if stride_of(position, along) == Stride(1):
                start = long(evaluate(substitute(position, {along.iteration: long(0)}), {}))
                if not _is_small(start):
                    return None
                at = binary("-", long(limit), start)
                past = binary("+", at, 1)
                first = {">=": at, ">": past, "==": at}.get(op)
                return Bound(along.iteration, first, {"<": at, "<=": past, "==": past}.get(op))
        return None


def _is_small(e: Expr) -> bool:
    """Whether the `long` `e` is surely too small for a sum of two such to overflow."""
    if isinstance(e, IntLit):
        return abs(e.value) < 1 << INT.bits
    return isinstance(e, Cast) and is_integer(e.operand) and type_of(e.operand).bits <= INT.bits


def sink(stmts: Iterable[Stmt]) -> list[Stmt]:
    """Move into a block's last statement, if that is a test, what only prepares for its body."""
    done = [map_blocks(s, sink) for s in stmts]
    before, last = done[:-1], next(reversed(done), None)
    if not isinstance(last, If) or last.otherwise.stmts or has_barrier(last):
        return done
    own, needed = declared(*before), {*variables(last.condition)}
    kept: list[Stmt] = []
    moved: list[Stmt] = []
    changed: set[Var] = set()
    for s in reversed(before):
        sets = {s.var} if isinstance(s, Declare) else {*assigned(s)}
        is_plain = isinstance(s, Declare | Evaluate) and is_speculatable(s) and sets <= own.keys()
        if is_plain and needed.isdisjoint(sets) and changed.isdisjoint(variables(s)):
            moved.insert(0, s)
        else:
            kept.insert(0, s)
            needed.update(variables(s))
            changed |= sets
    return [*kept, replace(last, then=Block((*moved, *last.then.stmts)))]
