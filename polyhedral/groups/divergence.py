"""Gives a group one path through its barriers, where each work-item seems to decide for itself.

    if (c) {                    on = c;  any[0] = 0;  |  if (on) any[0] = 1;  |
        a;  barrier();  b;      if (any[0]) {  if (on) a;  |  if (on) b;  }
    }

In a valid kernel they all decide alike. Where some return early instead, the others still meet.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from polycl.ir.build import assign, element, literal, long, negation, ref, truth, when
from polycl.ir.nodes import Block, Declare, Evaluate, Expr, For, If, Stmt, Var, While
from polycl.ir.rewrite import children
from polycl.ir.types import INT, Array, Qualified, Space
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.groups.ranges import CUT, Ranges
from polycl.polyhedral.normalise.form import has_barrier, map_blocks, temporary, touches_memory
from polycl.polyhedral.refusal import Reason, Refusal


def converge(
    body: Block, counters: Sequence[Var], *, with_ranges: bool
) -> tuple[Block, list[Var], Ranges]:
    """The new body, the arrays that the group shares in it, and its analysis.

    Any test around a barrier is then uniform or, `with_ranges`, a bound on the work-items.
    """
    votes: list[Var] = []
    while True:
        ranges, known = Ranges(body, counters), len(votes)
        is_bound = (lambda s: bool(ranges.bounds_of(s))) if with_ranges else lambda _: False  # noqa: B023
        new = _Converger(ranges.uniformity, is_bound, votes).statements(body.stmts)
        if len(votes) == known:
            return body, votes, ranges
        body = Block(tuple(new))


class _Converger:
    """Takes the outermost divergent statements. Those inside need a new analysis first."""

    def __init__(
        self, uniformity: Uniformity, is_bound: Callable[[Stmt], bool], votes: list[Var]
    ) -> None:
        self._uniformity, self._is_bound, self._votes = uniformity, is_bound, votes

    def statements(self, stmts: Iterable[Stmt]) -> list[Stmt]:
        return [new for s in stmts for new in self._statement(s)]

    def _statement(self, s: Stmt) -> list[Stmt]:
        if not has_barrier(s) or isinstance(s, Evaluate):
            return [s]
        if not self._diverges(s) or self._is_bound(s):
            return [map_blocks(s, self.statements)]
        on = temporary("on", INT)
        self._votes.append(temporary("any", Array(Qualified(INT, Space.PRIVATE), 1)))
        vote = element(self._votes[-1], long(0))
        reset, ballot = (
            [assign(vote, literal(0)), CUT],
            [*when(ref(on), [assign(vote, literal(1))]), CUT],
        )

        def opening(test: Expr) -> list[Stmt]:
            return [Declare(on), CUT, *reset, assign(on, truth(test)), *ballot]

        if isinstance(s, If):
            if has_barrier(s.then) and has_barrier(s.otherwise):
                raise Refusal(Reason.BARRIER, at=s.loc)
            test, arm, other = s.condition, s.then, s.otherwise
            if has_barrier(other):
                test, arm, other = negation(test), other, arm
            inside = when(vote, self._guarded(arm.stmts, on))
            return [*opening(test), *when(negation(ref(on)), other.stmts), *inside]
        assert isinstance(s, For | While) and s.condition
        init, step = (s.init, [Evaluate(s.step)]) if isinstance(s, For) and s.step else ((), [])
        again = when(ref(on), [assign(on, truth(s.condition))])
        body = (*reset, *self._guarded([*s.body.stmts, *step], on), *again, *ballot)
        return [*_separated(init), *opening(s.condition), While(vote, Block(body), loc=s.loc)]

    def _diverges(self, s: Stmt) -> bool:
        return self._uniformity.varies(*(c for c in children(s) if not isinstance(c, Block)))

    def _guarded(self, stmts: Iterable[Stmt], on: Var) -> list[Stmt]:
        """What is uniform stays outside the test, so that it stays uniform."""

        def is_own(s: Stmt) -> bool:
            if isinstance(s, Declare) or (has_barrier(s) and not self._diverges(s)):
                return False
            return self._uniformity.varies(s) or touches_memory(s)

        done: list[Stmt] = []
        for guarded, run in groupby(stmts, is_own):
            if guarded:
                done += when(ref(on), run)
            else:
                inner = (
                    map_blocks(s, lambda body: self._guarded(body, on)) if has_barrier(s) else s
                    for s in run
                )
                done += inner
        return done


def _separated(declarations: Iterable[Stmt]) -> list[Stmt]:
    """Outside a loop's header, a declaration has no value."""
    done: list[Stmt] = []
    for s in declarations:
        assert isinstance(s, Declare) and s.init
        done += (Declare(s.var), assign(s.var, s.init))
    return done
