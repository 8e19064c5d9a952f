"""The optimised path: one dealer's tiles of the whole launch, in the scheduled order."""

from polycl.ir.build import declare
from polycl.ir.nodes import Stmt
from polycl.ir.rewrite import variables
from polycl.polyhedral.codegen.cpu.partition import Cut, Workers
from polycl.polyhedral.codegen.isl_tree import IslTree
from polycl.polyhedral.codegen.storage import allocate
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly, extreme
from polycl.polyhedral.model.symbols import Derived
from polycl.polyhedral.model.tree import places
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.vectorise.operations import UnalignedVectors
from polycl.polyhedral.vectorise.strip_mining import strip_mine


def fast_path(model: Model, workers: Workers, unaligned: UnalignedVectors) -> list[Stmt]:
    if missing := [name for name in model.work_items if name not in model.chunks]:
        raise Refusal(Reason.BAD_STEP, f"{missing[0]} is not distributed")
    ranges = {name: id_range(model, name) for name in model.work_items}
    context = model.context
    for name, (first, end) in ranges.items():
        chunk = model.chunks[name]
        begin, stop = Poly.of(chunk.begin), Poly.of(chunk.end)
        context &= sets.between(first, begin, stop) & sets.compare(stop, "<=", end)
        context &= sets.compare(stop - begin, "<=", chunk.size)
    with sets.budget("generating loops"):
        tile = IslTree(*allocate(model), model.symbols).code(context.coalesce())
    cuts = [_cut(model, name, *ends) for name, ends in ranges.items()]
    body = workers.partition(cuts, strip_mine(tile, unaligned))
    return definitions(model, body) + body


def _cut(model: Model, name: LoopId, first: Poly, end: Poly) -> Cut:
    chunk, symbols = model.chunks[name], model.symbols
    bounds = symbols.iterators[chunk.begin], symbols.iterators[chunk.end]
    return Cut(
        name, symbols.code(first), symbols.code(end - first), chunk.size, chunk.unit, *bounds
    )


def id_range(model: Model, name: LoopId) -> tuple[Poly, Poly]:
    """The ids along `name` for which any statement may run: from the first to before the second."""
    others = [other for other in model.symbols.iterators if other != name]
    inside = (place.statement for place in places(model.tree) if name in place.iterators)
    ids = sets.union(sets.eliminate(s.domain, others) for s in inside)
    lows, highs = sets.limits(ids.simple_hull(), name)
    first, end = model.launched[name]
    return extreme("max", [first, *lows]), extreme("min", [end, *(high + 1 for high in highs)])


def definitions(model: Model, body: list[Stmt]) -> list[Stmt]:
    """The derived parameters that `body` needs. The guard has made sure of their values."""
    symbols, used = model.symbols, variables(*body)
    derived = {name: p for name, p in symbols.parameters.items() if isinstance(p, Derived)}
    names = {p.var: name for name, p in derived.items()}
    needed = symbols.closure(names[var] for var in used if var in names)
    return [declare(derived[n].var, symbols.definition(derived[n])) for n in needed if n in derived]
