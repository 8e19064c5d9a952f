"""The path for launches that fail the guard.

It assumes nothing. Each work-item does what it did, in its order; neighbours may run as one
vector, which is legal whatever overlaps, and stands in for the vendor's own vectoriser.
"""

from polycl.ir.build import advance, binary, count, declare, long, ref, when
from polycl.ir.nodes import Block, Expr, For, Stmt, Var
from polycl.ir.rewrite import substitute
from polycl.ir.target import Machine
from polycl.ir.types import LONG
from polycl.polyhedral.analysis.access_patterns import lanes_for
from polycl.polyhedral.analysis.costs import Style, cycles
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.codegen.chunks import product
from polycl.polyhedral.codegen.cpu.partition import Cut, Workers
from polycl.polyhedral.groups.phases import is_bound_to_groups
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.model.symbols import LIMIT
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import temporary
from polycl.polyhedral.vectorise.masks import VectorMemory
from polycl.polyhedral.vectorise.strip_mining import strip

TILE = (64, 16, 1)
"""The most work-items along each dimension that run together, much as in a work-group."""


def fallback_lanes(kernel: Kernel, machine: Machine) -> int:
    """A vector's lanes, unless scalar code costs less."""
    body, axis = kernel.body.stmts, kernel.launch.axes[0]
    along = Uniformity(body, axis.global_id, also=[axis.local_id])
    return min((lanes_for(body, machine), 1), key=lambda n: cycles(body, along, Style(n)))


def fallback(kernel: Kernel, lanes: int, workers: Workers, memory: VectorMemory) -> list[Stmt]:
    """Dimensions beyond those that the kernel asks about only repeat its work, in one loop."""
    launch, by_group, t = kernel.launch, is_bound_to_groups(kernel), kernel.launch.size_type
    axes, idle = launch.axes[: kernel.dimensions], launch.axes[kernel.dimensions :]
    boxes = [(temporary(f"{a.letter}_begin", t), temporary(f"{a.letter}_end", t)) for a in axes]
    box = _run_box(kernel, [(ref(begin), ref(end)) for begin, end in boxes], lanes, memory)
    if idle:
        repeats = product(long(ref(a.local_size if by_group else a.global_size)) for a in idle)
        box = [count(temporary("repeat", LONG), long(0), repeats, box)]
    if by_group:
        bounds: list[Stmt] = []
        for axis, (begin, end) in zip(axes, boxes, strict=True):
            bounds.append(declare(begin, axis.group_start))
            bounds.append(declare(end, binary("+", ref(begin), ref(axis.local_size))))
        return bounds + box
    cuts = [
        Cut(a.letter, ref(a.global_offset), long(ref(a.global_size)), size, unit, *ends)
        for a, size, unit, ends in zip(axes, TILE, (lanes, 1, 1), boxes, strict=False)
    ]
    return workers.partition(cuts, box)


def _run_box(
    kernel: Kernel, box: list[tuple[Expr, Expr]], lanes: int, memory: VectorMemory
) -> list[Stmt]:
    axes, t = kernel.launch.axes[: len(box)], kernel.launch.size_type
    ids = [Var(kernel.id_names.get(a.global_id, PREFIX + a.letter), t) for a in axes]
    values: dict[Var, Expr] = {}
    for axis, var, (begin, _) in zip(axes, ids, box, strict=True):
        values |= {axis.global_id: ref(var), axis.local_id: binary("-", ref(var), begin)}
    body, x, (begin, end) = substitute(kernel.body, values).stmts, ids[0], box[0]
    vectors = [strip(body, x, end, (lanes, 1), 1, memory)] if lanes > 1 else []
    row: list[Stmt] = [
        declare(x, begin),
        *when(binary("<=", end, LIMIT), vectors),
        For((), binary("<", ref(x), end), advance(x, 1), Block(body)),
    ]
    for var, (begin, end) in zip(ids[1:], box[1:], strict=True):
        row = [count(var, begin, end, row)]
    return row
