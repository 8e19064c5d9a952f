"""Keeps a kernel within the registers that the largest groups leave for each work-item.

The figures are what `benchmarks/gpu_resources.py` shows vendors' compilers to need.
"""

from math import prod

from polycl.ir.layout import size_of
from polycl.ir.types import Type
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.tree import Statement, stagings, statements
from polycl.polyhedral.refusal import Reason, Refusal

_REGISTER_FILE, _MOST, _LARGEST_GROUP = 65536, 255, 1024
"""In words: what current GPUs have for one group at the least, and for one work-item at most."""
_SPARE = 36
"""What a work-item is taken to need for addresses and counters."""
_OWN_LOOP = 2
"""What a point needs besides, if it may have to run a loop alone."""


def points_of(model: Model) -> int:
    return prod(chunk.unit for chunk in model.chunks.values())


def require_registers(model: Model, *, has_own_loops: bool) -> None:
    group, points = prod(model.kernel.required_sides or [_LARGEST_GROUP]), points_of(model)
    each = sum(_words(var.type) for var in model.private) + _OWN_LOOP * has_own_loops
    needed = points * each + max(_operands(model, s) for s in statements(model.tree))
    room = min(_REGISTER_FILE // group, _MOST) - _SPARE
    if points > 1 and needed > room:
        raise Refusal(Reason.REGISTERS, f"{needed} of them, and {room} are to spare")


def _operands(model: Model, statement: Statement) -> int:
    """What the points read from tiles, which they hold in order to share it."""
    tiles = {staging.tile for staging in stagings(model.tree)}
    return sum(
        _words(access.expr.type)
        * prod(c.unit for name, c in model.chunks.items() if access.index.involves([name]))
        for access in dict.fromkeys(statement.accesses)
        if access.target in tiles and access.index is not None
    )


def _words(t: Type) -> int:
    return max(1, size_of(t) // 4)
