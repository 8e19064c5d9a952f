"""Host code that estimates, from a region's sizes, what its loops and its launches would take.

The original loops are taken to be compiled well, so that in doubt they are the ones that run.
"""

from collections.abc import Iterable, Sequence
from math import prod

import islpy as isl

from polycl.ir.build import binary, cast, chain, is_integer
from polycl.ir.layout import size_of
from polycl.ir.nodes import Assign, Binary, Call, Expr, FloatLit, Node, Ref, Stmt, Var
from polycl.ir.rewrite import children, walk
from polycl.ir.target import Machine
from polycl.ir.types import DOUBLE, pointee_of
from polycl.polyhedral.analysis.access_patterns import AccessPattern, element_bytes, pattern_of
from polycl.polyhedral.analysis.costs import LATENCY, Style, cycles, is_costly
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly, extreme
from polycl.polyhedral.model.symbols import Symbols
from polycl.polyhedral.model.tree import Place, Statement, places, statements
from polycl.polyhedral.normalise.form import subscript, temporary
from polycl.polyhedral.offload.mapping import Launch

_DIVISION_LATENCY, _BYTES_PER_CYCLE = 13, 8
_IN_ROWS = {AccessPattern.UNIFORM, AccessPattern.UNIT_STRIDE}


def count(
    domain: isl.Set, iterators: Sequence[LoopId], symbols: Symbols, first: int | None = None
) -> list[Expr]:
    """How many values each of the `first` iterators takes in the middle of the outer loops."""
    middles, extents = dict[str, Poly](), []
    for at, name in enumerate(iterators[:first]):
        values = sets.eliminate(domain, iterators[at + 1 :]).remove_divs()
        ends = sets.bounds(values.simple_hull().to_set(), Poly.of(name), [name])
        ends = ends or sets.bounds(values, Poly.of(name), [name]) or (Poly(), Poly())
        low, high = (end.substitute(middles) for end in ends)
        middles[name] = (low + high) // 2
        extents.append(cast(symbols.code(extreme("max", [high - low + 1, Poly()])), DOUBLE))
    return extents


def product(factors: Iterable[Expr]) -> Expr:
    return chain("*", [*factors] or [_number(1)])


def original_cycles(model: Model, machine: Machine) -> Expr:
    return _total(model, ((p, _as_compiled(model, p, machine)) for p in places(model.tree)))


def scalar_cycles(model: Model, launch: Launch, lanes: int) -> Expr:
    """Of all of a kernel's launches together. Vectors of `lanes` do not shorten a wait for memory,
    which is certain where each step of a loop on the host goes through its arrays again.
    """
    waits = lanes * bool(launch.outer and not launch.tiles)
    own = {s.name for cluster in launch.clusters for s in statements(cluster.body)}
    chosen = (place for place in places(model.tree) if place.statement.name in own)
    return _total(model, ((p, max(_scalar(model, p), waits * _streamed(p))) for p in chosen))


def tiles(model: Model, launch: Launch) -> Expr:
    """How many full tiles the deepest statement would fill."""
    assert launch.tiles
    deepest = max(launch.clusters, key=lambda cluster: cluster.depth)
    tiled = len(launch.tiles.sizes)
    extents = count(deepest.domain, deepest.iterators, model.symbols, tiled)
    return binary("/", product(extents), prod(launch.tiles.sizes))


def lanes_of(stmts: Iterable[Statement], machine: Machine) -> int:
    return machine.vector_bytes // element_bytes(part for s in stmts for part in s.body)


def _total(model: Model, costs: Iterable[tuple[Place, float]]) -> Expr:
    """Statements with the same count are summed first, since a tiny call pays for this too."""
    each: dict[Expr, float] = {}
    for place, cost in costs:
        instances = product(count(place.statement.domain, place.iterators, model.symbols))
        each[instances] = each.get(instances, 0) + cost
    return chain("+", [binary("*", instances, _number(cost)) for instances, cost in each.items()])


def _number(value: float) -> Expr:
    return FloatLit(DOUBLE, f"{value:.2f}")


def _along(model: Model, place: Place) -> tuple[list[Stmt], Uniformity]:
    body = [model.symbols.lower(part) for part in place.statement.body]
    inner = [model.symbols.iterators[name] for name in place.iterators[-1:]]
    return body, Uniformity(body, inner[0] if inner else temporary("none", DOUBLE))


def _scalar(model: Model, place: Place) -> float:
    return cycles(*_along(model, place), Style())


def _as_compiled(model: Model, place: Place, machine: Machine) -> float:
    """The innermost loop waits for a recurrence, or else is vectorised if it moves along rows."""
    body, along = _along(model, place)
    scalar = cycles(body, along, Style())
    if latency := _recurrence(model, place):
        return max(scalar, latency)
    nodes = [n for n in walk(*body) if isinstance(n, Expr)]
    in_rows = {pattern_of(n, along) for n in nodes if subscript(n)} <= _IN_ROWS
    is_costless = not any(isinstance(n, Call) and is_costly(n) for n in nodes)
    if in_rows and is_costless and not _may_overwrite_an_invariant(place):
        scalar /= lanes_of([place.statement], machine)
    return max(scalar, _streamed(place))


def _may_overwrite_an_invariant(place: Place) -> bool:
    """A compiler's test for overlap then fails, in `a[i][j] += a[i][k]`."""
    inner, accesses = place.iterators[-1:], place.statement.accesses
    moving = {a: a.index.involves(inner) for a in accesses if a.is_memory and a.index is not None}
    written = {a.target for a, moves in moving.items() if moves and a.writes}
    return any(a.target in written and not moves for a, moves in moving.items())


def _streamed(place: Place) -> float:
    """The wait for the arrays of which the two innermost loops use no element twice."""
    inner, accesses = place.iterators[-2:], (a for a in place.statement.accesses if a.is_memory)
    arrays = {a.target for a in accesses if a.index and all(a.index.involves([i]) for i in inner)}
    return sum(size_of(pointee_of(array.type)) for array in arrays) / _BYTES_PER_CYCLE


def _recurrence(model: Model, place: Place) -> float:
    """The longest chain of arithmetic that starts from what the last iteration wrote."""
    if not place.loops:
        return 0
    inner, accesses = place.iterators[-1], place.statement.accesses
    last_written = {
        (a.target, a.index.substitute({inner: Poly.of(inner) - 1}))
        for a in accesses
        if a.writes and a.index is not None and inner not in model.private.get(a.target, ())
    }
    late = {a.expr for a in accesses if not a.writes and (a.target, a.index) in last_written}
    ready: dict[Var, float] = {}

    def latency(node: Node) -> float | None:
        if isinstance(node, Ref) and node.var in ready:
            return ready[node.var]
        if node in late:
            return 0
        operands = [node.value] if isinstance(node, Assign) else children(node)
        if not (waits := [wait for wait in map(latency, operands) if wait is not None]):
            return None
        if isinstance(node, Assign) and isinstance(node.target, Ref):
            ready[node.target.var] = max(waits)
        if not isinstance(node, Binary | Call):
            return max(waits)
        divides = isinstance(node, Call) or node.op in "/%"
        return max(waits) + (_DIVISION_LATENCY if divides else 1 if is_integer(node) else LATENCY)

    return max((latency(part) or 0 for part in place.statement.body), default=0)
