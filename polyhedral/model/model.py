"""A kernel's whole launch as one loop nest, together with what that takes for granted."""

from dataclasses import dataclass, field, replace
from itertools import count

import islpy as isl

from polycl.ir.nodes import Var
from polycl.polyhedral.model.assumptions import Assumption
from polycl.polyhedral.model.handles import LoopId, StatementId
from polycl.polyhedral.model.phases import PhaseKernel, statement_id
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.selection import Selection
from polycl.polyhedral.model.symbols import Symbols
from polycl.polyhedral.model.tree import Loop, Node, Place, Tree, places, splice
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.refusal import Reason, Refusal


@dataclass(frozen=True)
class Chunk:
    """One work-group's part of a work-item loop: from `begin` to before `end`.

    It is at most `size` long and, unless it is the last, a multiple of `unit`.
    """

    begin: LoopId
    end: LoopId
    size: int
    unit: int


@dataclass(frozen=True)
class Model:
    """Steps make new models; only `symbols` is shared, and it only ever grows.

    `launched` gives the range of each iterator over global ids, dimension 0 first. `private` gives,
    for each variable that statements share, the iterators whose values tell its copies apart.
    `context` is what holds of any launch, and `parameters` are those that the model relies on.
    On a GPU, `threads` has the most work-items of a group along each loop, the fastest first.
    A `selection` is a condition on data whose outcome the domains speak of. Code
    that would have more than `max_nodes` is refused. If it `divides_ids`, some statement recovers
    a group's id or a local one from the global id.
    """

    kernel: Kernel
    symbols: Symbols
    tree: Tree
    launched: dict[LoopId, tuple[Poly, Poly]]
    private: dict[Var, tuple[LoopId, ...]]
    context: isl.Set
    parameters: tuple[str, ...]
    assumptions: tuple[Assumption, ...] = ()
    chunks: dict[LoopId, Chunk] = field(default_factory=dict)
    may_reassociate: bool = False
    threads: dict[LoopId, int] = field(default_factory=dict)
    selection: Selection | None = None
    max_nodes: int | None = None
    divides_ids: bool = False

    @property
    def box(self) -> dict[LoopId, int]:
        """If this is the model of a phase, the expected length of each loop over work-items."""
        if not isinstance(self.kernel, PhaseKernel):
            return {}
        return dict(zip(self.launched, (each.usual for each in self.kernel.extents), strict=True))

    @property
    def work_items(self) -> list[LoopId]:
        """The iterators over global ids. Instances that differ in one of them are independent."""
        return list(self.launched)

    def is_own(self, loop: LoopId) -> bool:
        """Whether `loop` is one that the kernel's source has."""
        return loop.origin is None and loop not in self.launched

    def assuming(self, more: list[Assumption]) -> "Model":
        return replace(self, assumptions=self.assumptions + tuple(more))

    def spliced(self, old: Node, *new: Node) -> "Model":
        return replace(self, tree=splice(self.tree, old, new))

    def new_name(self, stem: str) -> StatementId:
        """A name that no statement has."""
        taken = {place.statement.name for place in places(self.tree)}
        names = (statement_id(self.kernel, f"{stem}{at}") for at in count())
        return next(name for name in names if name not in taken)

    def place(self, statement: StatementId) -> Place:
        for place in places(self.tree):
            if place.statement.name == statement:
                return place
        raise Refusal(Reason.BAD_STEP, f"there is no statement {statement}")

    def loop(self, name: LoopId, statement: StatementId) -> Loop:
        """The loop called `name` around `statement`."""
        for loop in self.place(statement).loops:
            if loop.name == name:
                return loop
        raise Refusal(Reason.BAD_STEP, f"there is no loop {name} around {statement}")
