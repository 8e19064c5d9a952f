"""Finds the variables that are live across barriers, and room for each work-item's copy of them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from polycl.ir.nodes import Block, Declare, Stmt, Var
from polycl.ir.rewrite import children, variables
from polycl.ir.types import bare
from polycl.polyhedral.normalise.form import has_barrier


@dataclass
class Lifetime:
    """The numbers of the first and the last phase that may use a variable."""

    first: int
    last: int


def lifetimes(body: Block) -> dict[Var, Lifetime]:
    """Of the variables that are used after a barrier that follows their declaration."""
    lives: dict[Var, Lifetime] = {}

    def visit(stmts: Iterable[Stmt], phase: int) -> int:
        for s in stmts:
            if isinstance(s, Declare):
                lives[s.var] = Lifetime(phase, phase)
            outer = [var for var in variables(s) if var in lives]
            if has_barrier(s):
                phase += 1
                for inner in (c for c in children(s) if isinstance(c, Block)):
                    phase = visit(inner.stmts, phase) + 1
            for var in outer:
                lives[var].last = phase
        return phase

    visit(body.stmts, 0)
    return {var: life for var, life in lives.items() if life.last > life.first}


def homes(lives: dict[Var, Lifetime], own: Collection[Var]) -> dict[Var, Var]:
    """For each of `own`, the one whose buffer it uses. Those that never live at once share one."""
    found: dict[Var, Var] = {}
    free_after: dict[Var, int] = {}
    for var in sorted(own, key=lambda var: lives[var].first):
        free = (
            owner
            for owner, last in free_after.items()
            if last < lives[var].first and bare(owner.type) == bare(var.type)
        )
        found[var] = next(free, var)
        free_after[found[var]] = lives[var].last
    return found
