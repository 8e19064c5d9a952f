"""A phase between barriers, as the model takes it: a kernel whose launch is a box of work-items."""

from dataclasses import dataclass

from polycl.ir.nodes import Expr, Var
from polycl.ir.rewrite import variables
from polycl.polyhedral.launch import Axis
from polycl.polyhedral.model.handles import StatementId, inside
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import assigned, declared


@dataclass(frozen=True)
class Extent:
    """`counter` goes from `first` to before `end`, which lie in order between 0 and `most`.

    That is expected to make `usual` iterations.
    """

    counter: Var
    first: Expr
    end: Expr
    most: int
    usual: int


@dataclass(frozen=True, kw_only=True)
class PhaseKernel(Kernel):
    """`body` runs once for each point of the `extents`, the first fastest, in any order.

    Its parameters are all the variables that it only reads, which may differ from run to run.
    """

    name: str
    extents: tuple[Extent, ...]

    @property
    def invariant(self) -> set[Var]:
        counters = (extent.counter for extent in self.extents)
        return {*variables(self.body)} - {*assigned(self.body), *declared(self.body), *counters}

    @property
    def axes(self) -> list[Axis]:
        return []


def statement_id(kernel: Kernel, name: str) -> StatementId:
    return inside(kernel.name, name) if isinstance(kernel, PhaseKernel) else StatementId(name)
