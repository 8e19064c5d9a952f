"""A loop from isl, with what the schedule still wants done to it."""

from dataclasses import dataclass

from polycl.ir.nodes import Binary, Expr, For, Var


@dataclass(frozen=True, slots=True)
class Planned(For):
    """`for (i = start; i < end; i += stride)`. The other fields are those of its `tree.Loop`."""

    stride: int = 1
    lanes: int = 1
    copies: int = 1
    transposed: tuple[Var, ...] = ()

    @property
    def end(self) -> Expr:
        assert isinstance(self.condition, Binary)
        return self.condition.right
