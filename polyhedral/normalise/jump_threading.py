"""Jump threading, for the flags that `a && load` and `a || load` leave in normal form.

    if (a) t = load; else t = 0;        if (a) { t = load; if (t) S; else R; }
    if (t) S; else R;           ->      else R;

Where `a` is affine, it then bounds the domain of `S`, or its loop over work-items.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from polycl.ir.build import conjuncts, negation, when
from polycl.ir.nodes import Assign, Block, Declare, Evaluate, If, IntLit, Ref, Stmt, Var
from polycl.ir.rewrite import variables, walk
from polycl.polyhedral.normalise.form import (
    declared,
    has_barrier,
    has_loop,
    is_speculatable,
    map_blocks,
    rename,
)
from polycl.polyhedral.normalise.propagate import evaluate

MAX_COPIED = 100
"""The most nodes in a branch that is copied."""


def thread_jumps(body: Block) -> Block:
    uses = Counter(n.var for n in walk(body) if isinstance(n, Ref))

    def visit(stmts: Iterable[Stmt]) -> list[Stmt]:
        done: list[Stmt] = []
        for s in stmts:
            done.append(s)
            while (
                len(earlier := [at for at, d in enumerate(done) if not isinstance(d, Declare)]) > 1
            ):
                if not (threaded := _threaded(done[earlier[-2]], done[-1], uses)):
                    break
                done[earlier[-2] :] = [*done[earlier[-2] + 1 : -1], *threaded]
        return [map_blocks(new, visit) for s in done for new in _with_default_first(s)]

    return Block(tuple(visit(body.stmts)))


def _threaded(first: Stmt, second: Stmt, uses: Counter[Var]) -> list[Stmt] | None:
    """If one arm of `first` only sets a flag, which nothing but the test of `second` reads."""
    if not (isinstance(first, If) and isinstance(second, If)):
        return None
    for at, arm in enumerate((first.then, first.otherwise)):
        match arm.stmts:
            case (Evaluate(Assign(target=Ref(var=flag), value=IntLit() as value)),):
                outcome = evaluate(second.condition, {flag: value})
                other = (first.otherwise, first.then)[at]
                inside = (n for n in walk(first, second.condition) if isinstance(n, Ref))
                is_own = uses[flag] == sum(n.var is flag for n in inside)
                is_own = is_own and flag not in variables(first.condition)
                if isinstance(outcome, IntLit) and is_own and _only_sets(other, flag):
                    taken = second.then if outcome.value else second.otherwise
                    is_large = has_loop(taken) or sum(1 for _ in walk(taken)) > MAX_COPIED
                    if is_large or has_barrier(taken):
                        return None
                    copy = rename(taken.stmts, {var: replace(var) for var in declared(taken)})
                    uses.update(n.var for n in walk(*copy) if isinstance(n, Ref))
                    uses[flag] -= 1
                    arms = [copy, [*other.stmts, second]]
                    return when(first.condition, arms[at], arms[1 - at])
    return None


def _with_default_first(s: Stmt) -> list[Stmt]:
    """`if (a && b) v = load; else v = 0;` as `v = 0; if (a && b) v = load;`.

    The complement of a conjunction is a union, for which isl generates intricate loops.
    """
    if isinstance(s, If):
        arms = ((s.condition, s.then, s.otherwise), (negation(s.condition), s.otherwise, s.then))
        for test, arm, default in arms:
            match default.stmts:
                case (Evaluate(Assign(target=Ref(var=var))) as first,) if is_speculatable(first):
                    is_unread = var not in variables(test) and _only_sets(arm, var)
                    if is_unread and len(conjuncts(test)) > 1 and not is_speculatable(arm):
                        return [first, *when(test, arm.stmts)]
    return [s]


def _only_sets(arm: Block, flag: Var) -> bool:
    """Whether `arm` ends by setting `flag`, and never reads it."""
    match arm.stmts:
        case (*before, Evaluate(Assign(target=Ref(var=var), value=value))) if var is flag:
            return flag not in variables(*before, value)
        case (*before, If(test, then, otherwise)) if flag not in variables(*before, test):
            return _only_sets(then, flag) and _only_sets(otherwise, flag)
    return False
