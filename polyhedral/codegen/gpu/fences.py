"""Chooses between two versions of a kernel, of which at least one has barriers.

    bool is_fast = guard;
    barrier
    if (is_fast) { fast }
    barrier
    if (!is_fast) { original }

PoCL cuts a kernel at its barriers. Where a piece can end at either of two, it runs the group's
first work-item apart to learn which. That work-item then decides neighbouring branches for all, and
runs twice if the group is one work-item wide; PoCL 7 may crash over such a piece. So a branch that
leads to barriers gets a barrier just before it and another just after it, which leaves such
pieces empty.
"""

from collections.abc import Sequence

from polycl.ir.build import call, cast, declare, negation, ref, when
from polycl.ir.nodes import Constant, Evaluate, Expr, Stmt
from polycl.ir.types import BOOL, UINT, VOID
from polycl.polyhedral.normalise.form import temporary

BARRIER = Evaluate(call("barrier", VOID, Constant(UINT, "CLK_LOCAL_MEM_FENCE")))


def either(holds: Expr, fast: Sequence[Stmt], original: Sequence[Stmt]) -> list[Stmt]:
    """The version that has barriers must begin with one. `holds` is the same for a whole group."""
    is_fast = temporary("is_fast", BOOL)
    return [
        declare(is_fast, cast(holds, BOOL)),
        BARRIER,
        *when(ref(is_fast), fast),
        BARRIER,
        *when(negation(ref(is_fast)), original),
    ]
