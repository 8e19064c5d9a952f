"""What CPUs and GPUs have in common in cutting a launch into tiles, one chunk along each loop."""

from collections.abc import Iterable

import islpy as isl

from polycl.ir.build import binary, cast, chain, declare, long, ref
from polycl.ir.nodes import Expr, Stmt
from polycl.ir.types import Type
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly, extreme
from polycl.polyhedral.model.tree import places
from polycl.polyhedral.normalise.form import temporary


def id_range(model: Model, name: LoopId) -> tuple[Poly, Poly]:
    """The ids along `name` for which any statement may run: from the first to before the second."""
    others = [other for other in model.symbols.iterators if other != name]
    inside = (place.statement for place in places(model.tree) if name in place.iterators)
    ids = sets.union(sets.eliminate(s.domain, others) for s in inside)
    lows, highs = sets.limits(sets.hull(ids), name)
    if model.selection and model.selection.loop == name:
        lows, highs = model.selection.bounds()
    first, end = model.launched[name]
    return extreme("max", [first, *lows]), extreme("min", [end, *(high + 1 for high in highs)])


def tile_context(model: Model, ranges: dict[LoopId, tuple[Poly, Poly]]) -> isl.Set:
    """What holds in any tile: each chunk lies within its loop's range, and is not too long."""
    context = model.context
    for name, (first, end) in ranges.items():
        chunk = model.chunks[name]
        begin, stop = Poly.of(chunk.begin), Poly.of(chunk.end)
        context &= sets.between(first, begin, stop) & sets.compare(stop, "<=", end)
        context &= sets.compare(stop - begin, "<=", chunk.size)
    return context.coalesce()


def linearise(digits: list[tuple[Expr, Expr]], t: Type) -> tuple[Expr, Expr]:
    """A position with these digits and radices, the first fastest, and how many there are."""
    position, total = (cast(e, t) for e in digits[-1])
    for digit, radix in reversed(digits[:-1]):
        position = binary("+", binary("*", position, cast(radix, t)), cast(digit, t))
        total = binary("*", total, cast(radix, t))
    return position, total


def let(out: list[Stmt], hint: str, value: Expr) -> Expr:
    var = temporary(hint, value.type)
    out.append(declare(var, value))
    return ref(var)


def ceiling(a: Expr, b: Expr) -> Expr:
    return binary("/", binary("+", a, binary("-", b, 1)), b)


def product(factors: Iterable[Expr]) -> Expr:
    return chain("*", [long(1), *factors])
