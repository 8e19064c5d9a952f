"""Gives a group one path through its barriers, where each work-item seems to decide for itself.

    if (c) {                    on = c;  any[0] = 0;  |  if (on) any[0] = 1;  |
        a;  barrier();  b;      if (any[0]) {  if (on) a;  |  if (on) b;  }
    }

In a valid kernel they all decide alike. Where some return early instead, the others still meet.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby

from polycl.ir.build import all_of, assign, element, literal, long, negation, ref, truth, when
from polycl.ir.nodes import Block, Declare, Evaluate, Expr, For, If, Stmt, Var, While
from polycl.ir.rewrite import children
from polycl.ir.types import INT, Array, Qualified, Space
from polycl.polyhedral.groups.ranges import CUT, Ranges
from polycl.polyhedral.normalise.form import (
    assigned,
    has_barrier,
    map_blocks,
    temporary,
    touches_memory,
)
from polycl.polyhedral.refusal import Reason, Refusal


def converge(
    body: Block, counters: Sequence[Var], *, with_ranges: bool
) -> tuple[Block, list[Var], Ranges]:
    """The new body, the arrays that the group shares in it, and its analysis.

    Any test around a barrier is then uniform or, `with_ranges`, a bound on the work-items.
    What is assigned under a mask stops being uniform, which may put more under one.
    """
    masked: dict[Var, None] = {}
    while True:
        ranges = Ranges(body, counters, also=masked)
        converger = _Converger(ranges, with_ranges=with_ranges)
        new = Block(tuple(converger.statements(body.stmts)))
        if not converger.votes:
            return body, [], ranges
        if converger.masked.keys() <= masked.keys():
            return new, converger.votes, Ranges(new, counters)
        masked |= converger.masked


class _Converger:
    """`masked` are the variables that the new code assigns under a mask."""

    def __init__(self, ranges: Ranges, *, with_ranges: bool) -> None:
        self._ranges, self._uniformity, self._with_ranges = ranges, ranges.uniformity, with_ranges
        self.votes: list[Var] = []
        self.masked: dict[Var, None] = {}

    def statements(self, stmts: Iterable[Stmt]) -> list[Stmt]:
        return [new for s in stmts for new in self._statement(s)]

    def _statement(self, s: Stmt) -> list[Stmt]:
        if not has_barrier(s) or isinstance(s, Evaluate):
            return [s]
        if not self._diverges(s) or (self._with_ranges and self._ranges.bounds_of(s)):
            return [map_blocks(s, self.statements)]
        return self._voted(s, literal(1))

    def _voted(self, s: Stmt, active: Expr) -> list[Stmt]:
        """`s` for the work-items that are `active`. The group follows if any of them does."""
        on = temporary("on", INT)
        self.votes.append(temporary("any", Array(Qualified(INT, Space.PRIVATE), 1)))
        vote = element(self.votes[-1], long(0))
        reset = [assign(vote, literal(0)), CUT]
        ballot = [*when(ref(on), [assign(vote, literal(1))]), CUT]

        def opening(test: Expr) -> list[Stmt]:
            decision = [assign(on, literal(0)), *when(active, [assign(on, truth(test))])]
            return [Declare(on), CUT, *reset, *decision, *ballot]

        if isinstance(s, If):
            if has_barrier(s.then) and has_barrier(s.otherwise):
                raise Refusal(Reason.BARRIER, at=s.loc)
            test, arm, other = s.condition, s.then, s.otherwise
            if has_barrier(other):
                test, arm, other = negation(test), other, arm
            rest = self._under(all_of([active, negation(ref(on))]), other.stmts)
            return [*opening(test), *rest, *when(vote, self._guarded(arm.stmts, ref(on)))]
        assert isinstance(s, For | While) and s.condition
        init, step = (s.init, [Evaluate(s.step)]) if isinstance(s, For) and s.step else ((), [])
        again = when(ref(on), [assign(on, truth(s.condition))])
        body = (*reset, *self._guarded([*s.body.stmts, *step], ref(on)), *again, *ballot)
        start = self._guarded(_separated(init), active)
        return [*start, *opening(s.condition), While(vote, Block(body), loc=s.loc)]

    def _diverges(self, s: Stmt) -> bool:
        return self._uniformity.varies(*(c for c in children(s) if not isinstance(c, Block)))

    def _guarded(self, stmts: Iterable[Stmt], active: Expr) -> list[Stmt]:
        """What is uniform stays outside the test, so that it stays uniform."""

        def is_own(s: Stmt) -> bool:
            if isinstance(s, Declare) or has_barrier(s):
                return False
            return self._uniformity.varies(s) or touches_memory(s)

        done: list[Stmt] = []
        for guarded, run in groupby(stmts, is_own):
            if guarded:
                done += self._under(active, [*run])
            else:
                done += (new for s in run for new in self._shared(s, active))
        return done

    def _shared(self, s: Stmt, active: Expr) -> list[Stmt]:
        if not has_barrier(s) or isinstance(s, Evaluate):
            return [s]
        if self._diverges(s):
            return self._voted(s, active)
        return [map_blocks(s, lambda body: self._guarded(body, active))]

    def _under(self, active: Expr, stmts: Sequence[Stmt]) -> list[Stmt]:
        if active != literal(1):
            self.masked |= dict.fromkeys(assigned(*stmts))
        return when(active, stmts)


def _separated(declarations: Iterable[Stmt]) -> list[Stmt]:
    """Outside a loop's header, a declaration has no value."""
    done: list[Stmt] = []
    for s in declarations:
        assert isinstance(s, Declare) and s.init
        done += (Declare(s.var), assign(s.var, s.init))
    return done
