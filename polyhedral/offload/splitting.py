"""Cuts statements into parts that the scheduler may then place apart."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

from polycl.ir.nodes import Declare, Stmt
from polycl.ir.rewrite import variables
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.tree import Place, Statement, places

_MOST_PIVOTS = 2


def distributions(model: Model) -> Iterator[Model]:
    """Neighbouring assignments become statements of their own, unless they share a variable.

    In `s[j] += a[i][j]; q[i] += a[i][j]`, each has a parallel loop, but not the same one.
    """
    if (split := distributed(model)) is not model:
        yield split


def distributed(model: Model) -> Model:
    def parts(place: Place) -> list[Statement]:
        s = place.statement
        own = [part for part in s.body if isinstance(part, Declare)]
        rest = [part for part in s.body if part not in own]
        runs: list[list[Stmt]] = []
        for at, part in enumerate(rest):
            before, after = variables(*rest[:at]), variables(*rest[at:])
            if not runs or not any(d.var in before and d.var in after for d in own):
                runs.append([])
            runs[-1].append(part)
        return [
            replace(s, body=(*(d for d in own if d.var in variables(*run)), *run)) for run in runs
        ]

    return _split(model, parts)


def pivot_splits(model: Model) -> Iterator[Model]:
    """Cuts the domain of `a[i][j] = f(a[i][k], a[k][j])` where `i` and `j` pass the outer `k`.

    The pivot's row and column are then updated on their own, and the four blocks between them in
    parallel.
    """

    def parts(place: Place) -> list[Statement]:
        s, sides = place.statement, ("<", "==", ">")
        cuts = [[sets.compare(i, op, k) for op in sides] for i, k in _pivots(place)]
        pieces = (s.domain & sets.intersection(each) for each in product(*cuts[:_MOST_PIVOTS]))
        return [replace(s, domain=piece.coalesce()) for piece in pieces if not piece.is_empty()]

    if (split := _split(model, parts)) is not model:
        yield split


def _pivots(place: Place) -> list[tuple[Poly, Poly]]:
    """Pairs of an inner and an outer iterator, where a read is a write with one for the other."""
    accesses, found = place.statement.accesses, []
    for at, outer in enumerate(map(Poly.of, place.iterators)):
        for inner in place.iterators[at + 1 :]:
            reads = {(a.target, a.index) for a in accesses if not a.writes}
            if any(
                a.index.involves([inner])
                and not a.index.involves(outer.symbols)
                and (a.target, a.index.substitute({inner: outer})) in reads
                for a in accesses
                if a.writes and a.index is not None
            ):
                found.append((Poly.of(inner), outer))
    return found


def _split(model: Model, parts: Callable[[Place], list[Statement]]) -> Model:
    """`model` itself if no statement has several parts."""
    for place in list(places(model.tree)):
        if len(found := parts(place)) > 1:
            named = (replace(s, name=StatementId(f"{s.name}_{at}")) for at, s in enumerate(found))
            model = model.spliced(place.statement, *named)
    return model
