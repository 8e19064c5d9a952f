"""Finds the arguments that space a filter's windows, which are usually 1.

    for (u = max(0, r - x * stride); u < min(n, w + r - x * stride); u++)

Such bounds are not affine unless `stride` is known. The model takes it to be 1, as the guard tests.
"""

from collections import Counter
from collections.abc import Iterator

from polycl.ir.build import COMPARISONS, is_integer, uncast
from polycl.ir.nodes import Binary, Call, For, Node, Ref, Var
from polycl.ir.rewrite import variables, walk
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import counter_of, is_load


def unit_strides(kernel: Kernel) -> list[Var]:
    """The arguments that only ever scale ids, and that scale the first in a test of a counter."""
    ids = [axis.global_id for axis in kernel.axes]
    uses = Counter(n.var for n in walk(kernel.body) if isinstance(n, Ref))
    scalings = Counter(_scalings(kernel.body, kernel, ids))
    counters = {counter_of(n)[0] for n in walk(kernel.body) if isinstance(n, For)}
    found: dict[Var, None] = {}
    for test in (n for n in walk(kernel.body) if isinstance(n, Binary) and n.op in COMPARISONS):
        used = variables(test)
        if counters.isdisjoint(used) or any(var in used for var in ids[1:]):
            continue
        if not any(map(is_load, walk(test))):
            found |= dict.fromkeys(_scalings(test, kernel, ids))
    return [var for var in found if scalings[var] == uses[var]]


def _scalings(root: Node, kernel: Kernel, ids: list[Var]) -> Iterator[Var]:
    """The argument in each product of one and an id."""
    for node in walk(root):
        match node:
            case Binary(_, "*", a, b) | Call(callee="mul24" | "mad24", args=(a, b, *_)):
                for factor, other in ((uncast(a), uncast(b)), (uncast(b), uncast(a))):
                    is_id = isinstance(other, Ref) and other.var in ids
                    is_whole = is_integer(node) and is_integer(factor)
                    if (
                        is_id
                        and is_whole
                        and isinstance(factor, Ref)
                        and factor.var in kernel.source.params
                    ):
                        yield factor.var
