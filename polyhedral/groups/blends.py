"""Sinks stores to `__local` memory out of a test on data, if the work-item has read those elements.

    u = t[p];  v = t[q];                    u = t[p];  v = t[q];  a = u;  b = v;
    if (u > v) { t[p] = v;  t[q] = u; }     if (u > v) { a = v;  b = u; }
                                            t[p] = a;  t[q] = b;

That leaves no branch to mispredict, and no scatter under a mask. Only the leader sees the memory,
and another work-item that stored to those elements would have raced with the reads.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from polycl.ir.build import assign, conjuncts, ref
from polycl.ir.nodes import Assign, Block, Declare, Evaluate, Expr, If, Index, Node, Ref, Stmt, Var
from polycl.ir.rewrite import exchange, variables, walk
from polycl.ir.types import Space, bare, scalar_of
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise.form import (
    assigned,
    has_effect,
    is_speculatable,
    map_blocks,
    space_of,
    temporary,
    touches_memory,
)


def blend_stores(body: Block, counters: Sequence[Var]) -> Block:
    """`counters` tell the work-items apart."""
    alongs = [Uniformity(body.stmts, counter) for counter in counters]
    anywhere = Uniformity(body.stmts, counters[0], also=counters)

    def is_own(e: Node) -> bool:
        """Whether `e` is a `__local` scalar that the ids choose, and so no flag that all share."""
        if not (isinstance(e, Index) and space_of(e) is Space.LOCAL and scalar_of(e.type)):
            return False
        return all(u.varies(e.index) for u in alongs) and not anywhere.depends_on_memory(e.index)

    def visit(stmts: Iterable[Stmt]) -> list[Stmt]:
        done: list[Stmt] = []
        held: dict[Expr, Var] = {}
        for s in stmts:
            new = None
            if isinstance(s, If) and all(map(anywhere.depends_on_memory, conjuncts(s.condition))):
                tested = (n for n in walk(s.condition) if isinstance(n, Expr) and is_own(n))
                new = _blended(s, held, [*dict.fromkeys(tested)])
            done += new or [map_blocks(s, visit)]
            changed = assigned(s).keys()
            held = {} if touches_memory(s) else held
            held = {p: var for p, var in held.items() if changed.isdisjoint([var, *variables(p)])}
            match s:
                case Evaluate(Assign(_, Ref(var=var), place, None)) if is_own(place):
                    held |= {} if var in variables(place) else {place: var}
        return done

    return Block(tuple(visit(body.stmts)))


def _blended(s: If, held: dict[Expr, Var], tested: list[Expr]) -> list[Stmt] | None:
    """The variables of `held` have those elements' values, and the test reads the `tested` ones."""
    if s.otherwise.stmts or any(map(has_effect, walk(s))):
        return None
    olds = {place: temporary("old", bare(place.type)) for place in (*tested, *held)}
    news: dict[Expr, Var] = {}
    arm: list[Stmt] = []

    def as_before(e: Expr) -> Expr:
        """After a store, any element may have changed."""
        values = {} if news else {place: ref(old) for place, old in olds.items()}
        return exchange(Evaluate(e), lambda n: values.get(n) if isinstance(n, Index) else None).expr

    test = as_before(s.condition)
    for part in s.then.stmts:
        match part:
            case Evaluate(Assign(_, Ref() as target, value, None)):
                arm.append(assign(target, as_before(value)))
            case Evaluate(Assign(_, place, value, None)) if place in olds.keys() - news.keys():
                arm.append(assign(new := temporary("new", bare(place.type)), as_before(value)))
                news[place] = new
            case _:
                arm.append(part)
    if not (news and is_speculatable(*arm) and assigned(s).keys().isdisjoint(variables(*olds))):
        return None
    needed = {*variables(test, *arm), *(olds[place] for place in news)}
    values = {old: ref(held[p]) if p in held else p for p, old in olds.items() if old in needed}
    values |= {new: ref(olds[place]) for place, new in news.items()}
    return [
        *(made for var, value in values.items() for made in (Declare(var), assign(var, value))),
        replace(s, condition=test, then=Block(tuple(arm))),
        *(assign(place, ref(new)) for place, new in news.items()),
    ]
