"""Refuses a kernel in which a work-item may wait for another, by means of an atomic's result.

    while (atomic_cmpxchg(&lock, 0, 1)) ;

A leader runs one work-item after another, so a loop must end whatever the others have done.
"""

from polycl.ir.nodes import Assign, Declare, Expr, For, If, Node, Ref, Var, While
from polycl.ir.rewrite import walk
from polycl.ir.types import Space
from polycl.polyhedral.normalise import form
from polycl.polyhedral.normalise.kernel import Kernel
from polycl.polyhedral.refusal import Reason, Refusal


def require_no_waiting(kernel: Kernel) -> None:
    for loop in walk(kernel.body):
        if isinstance(loop, For | While) and not form.has_barrier(loop):
            atomic = next(form.used_atomics(loop), None)
            if atomic and _may_wait(loop):
                raise Refusal(Reason.ATOMIC_RESULT, atomic.callee, atomic.loc)


def _may_wait(loop: For | While) -> bool:
    """Whether the end of `loop` depends on memory in an address space that it writes to."""
    assert loop.condition
    written = {*map(_space, form.written_places(loop))} - {None}
    tainted: set[Var] = set()

    def is_tainted(node: Node) -> bool:
        parts = walk(node)
        return any(n.var in tainted if isinstance(n, Ref) else _space(n) in written for n in parts)

    known = -1
    while known < len(tainted):
        known = len(tainted)
        for node in walk(loop):
            match node:
                case If(source) | For(_, Expr() as source) | While(source) | Assign(value=source):
                    tainted.update(form.assigned(node) if is_tainted(source) else ())
                case Declare(var, Expr() as source) if is_tainted(source):
                    tainted.add(var)
    return is_tainted(loop.condition)


def _space(node: Node) -> Space | None:
    return (form.space_of(node) or Space.PRIVATE) if form.subscript(node) else None
