"""Predicts how much code a nest will become, before its loops are vectorised and jammed."""

from collections.abc import Iterable

from polycl.ir.nodes import Expr, Node, Stmt
from polycl.ir.rewrite import children, walk
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.vectorise.loops import Planned


def require_size(nest: Iterable[Stmt], limit: int | None) -> None:
    if limit is not None and sum(map(_nodes, nest)) > limit:
        raise Refusal(Reason.TOO_LARGE, "its schedule would need too much code")


def _nodes(node: Node) -> int:
    if isinstance(node, Expr):
        return sum(1 for _ in walk(node))
    own = 1 + sum(map(_nodes, children(node)))
    return own * _versions(node) if isinstance(node, Planned) else own


def _versions(loop: Planned) -> int:
    """The copies of a loop's body: those of the register tile, and one for each remainder."""
    return loop.copies + (loop.copies > 1) + 2 * (loop.lanes > 1)
