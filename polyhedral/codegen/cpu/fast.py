"""The optimised path: one worker's tiles of the whole launch, in the scheduled order."""

from polycl.ir.nodes import Stmt
from polycl.polyhedral.codegen.chunks import id_range, tile_context
from polycl.polyhedral.codegen.cpu.partition import Cut, Workers
from polycl.polyhedral.codegen.isl_tree import IslTree
from polycl.polyhedral.codegen.selected import selected
from polycl.polyhedral.codegen.size import require_size
from polycl.polyhedral.codegen.storage import allocate
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.vectorise.masks import VectorMemory
from polycl.polyhedral.vectorise.strip_mining import strip_mine


def fast_path(model: Model, workers: Workers, memory: VectorMemory) -> list[Stmt]:
    if missing := [name for name in model.work_items if name not in model.chunks]:
        raise Refusal(Reason.BAD_STEP, f"{missing[0]} is not distributed")
    with sets.budget("bounding the ids"):
        ranges = {name: id_range(model, name) for name in model.work_items}
        context = tile_context(model, ranges)
    with sets.budget("generating loops"):
        tile = selected(model, lambda m: IslTree(*allocate(m), m.symbols).code(context))
    require_size(tile, model.max_nodes)
    cuts = [_cut(model, name, *ends) for name, ends in ranges.items()]
    body = workers.partition(cuts, strip_mine(tile, memory))
    return model.symbols.definitions(body) + body


def _cut(model: Model, name: LoopId, first: Poly, end: Poly) -> Cut:
    chunk, symbols = model.chunks[name], model.symbols
    bounds = symbols.iterators[chunk.begin], symbols.iterators[chunk.end]
    return Cut(
        name, symbols.code(first), symbols.code(end - first), chunk.size, chunk.unit, *bounds
    )
