"""The path for launches that fail the guard: the group's leader runs the group's work-items.

It assumes nothing. Each work-item does what it did, in its order; neighbours run as one vector,
which is legal whatever overlaps, and stands in for the vendor's own vectoriser.
"""

from polycl.ir.build import advance, binary, count, declare, minimum, ref, when
from polycl.ir.nodes import Block, Expr, For, Stmt, Var
from polycl.ir.rewrite import substitute, variables
from polycl.polyhedral.codegen.interleave import strip
from polycl.polyhedral.codegen.wide import LooseVectors
from polycl.polyhedral.model.symbols import LIMIT
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import temporary


def fallback(kernel: Kernel, lanes: int, loose: LooseVectors) -> list[Stmt]:
    """The launch's variables are the leader's, so its global ids are the group's first."""
    t, (x, *others) = kernel.launch.size_type, kernel.launch.axes
    ids = {
        a: Var(kernel.id_names.get(a.global_id, "pcl_" + a.letter), t) for a in kernel.launch.axes
    }
    values: dict[Var, Expr] = {a.global_id: ref(var) for a, var in ids.items()}
    values |= {a.local_id: binary("-", ref(var), ref(a.global_id)) for a, var in ids.items()}
    body = substitute(kernel.body, values).stmts

    first, end = temporary("first", t), temporary("end", t)
    bounds: list[Expr] = [ref(x.global_id), binary("+", ref(x.global_id), ref(x.local_size))]
    if lanes > 1 and {x.local_id, x.group_id, x.local_size}.isdisjoint(variables(kernel.body)):
        bounds = [_aligned(kernel, bound, lanes) for bound in bounds]

    row: list[Stmt] = [declare(ids[x], ref(first))]
    if lanes > 1:
        vectors = strip(body, ids[x], ref(end), (lanes, 1), 1, loose)
        row += when(binary("<=", ref(end), LIMIT), [vectors])
    row.append(For((), binary("<", ref(ids[x]), ref(end)), advance(ids[x], 1), Block(body)))
    for axis in others:
        stop = binary("+", ref(axis.global_id), ref(axis.local_size))
        row = [count(ids[axis], ref(axis.global_id), stop, row)]
    return [declare(first, bounds[0]), declare(end, bounds[1]), *row]


def _aligned(kernel: Kernel, bound: Expr, lanes: int) -> Expr:
    """`bound` moved up to the next whole vector, so that narrow groups do not spoil the vectors."""
    x = kernel.launch.axes[0]
    within = binary("-", bound, ref(x.global_offset))
    rounded = binary("*", binary("/", binary("+", within, lanes - 1), lanes), lanes)
    return binary("+", ref(x.global_offset), minimum(rounded, ref(x.global_size)))
