"""Loops that carry something for a later pass to know."""

from dataclasses import dataclass

from polycl.ir.nodes import Binary, Expr, For, Node, Var, While
from polycl.polyhedral.analysis.costs import is_elementwise

NOT_VECTORISED = "#pragma clang loop vectorize(disable)"
AS_WRITTEN = f"{NOT_VECTORISED} unroll(disable)"
UNROLL = ("#pragma unroll",)
"""Some runtimes unroll no loop unless they are asked to."""


@dataclass(frozen=True, slots=True)
class Planned(For):
    """`for (i = start; i < end; i += stride)`. The other fields are those of its `tree.Loop`.

    If it `is_whole`, its iterations are known to fill its vectors. If it `masks_remainder`, one
    last vector takes what is left; otherwise, vectors of `narrow` lanes may. If it
    `shares_quotients`, its vectors get a version for that.
    """

    stride: int = 1
    lanes: int = 1
    copies: int = 1
    transposed: tuple[Var, ...] = ()
    is_whole: bool = False
    masks_remainder: bool = False
    shares_quotients: bool = False
    narrow: int | None = None

    @property
    def end(self) -> Expr:
        assert isinstance(self.condition, Binary)
        return self.condition.right


@dataclass(frozen=True, slots=True)
class Idling(While):
    """A masked loop that is speculatable: an iteration with no active lane changes nothing.

    Its test for an active lane comes last, after any that are the same in all lanes.
    """


@dataclass(frozen=True, slots=True)
class Elementwise(For):
    """A scalar loop that the vendor's compiler may vectorise, as it would in the original."""


def left_to_the_vendor(node: Node) -> Node:
    """A rule for `rewrite`."""
    if isinstance(node, For) and is_elementwise(node):
        return Elementwise(node.init, node.condition, node.step, node.body)
    return node
