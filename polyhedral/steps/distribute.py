"""Partitions the work-items among the work-groups."""

from dataclasses import dataclass, replace

from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.model.model import Chunk, Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.tree import restrict
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.steps.step import MAX_SIZE, Step


@dataclass(frozen=True)
class Distribute(Step):
    """Cut a work-item loop into chunks of at most `size`, in multiples of `unit`.

        for x in launch: S      ->      for each chunk, on any group:
                                            for x in chunk: S

    Always legal: no work-item is divided. The chunks' lengths are chosen at run time.
    """

    loop: LoopId
    size: int
    unit: int

    def apply(self, model: Model) -> Model:
        if self.loop not in model.work_items or self.loop in model.chunks:
            raise Refusal(Reason.BAD_STEP, f"{self.loop} is not an undivided loop over work-items")
        if not 0 < self.unit <= self.size <= MAX_SIZE or self.size % self.unit:
            raise Refusal(
                Reason.BAD_STEP,
                f"{self.size} is not a multiple of {self.unit}, or is above {MAX_SIZE:,}",
            )
        begin, end = (model.symbols.companion(self.loop, role) for role in ("begin", "end"))
        inside = sets.between(Poly.of(begin), Poly.of(self.loop), Poly.of(end))
        inside &= sets.compare(Poly.of(end) - begin, "<=", self.size)
        chunks = {**model.chunks, self.loop: Chunk(begin, end, self.size, self.unit)}
        return replace(model, tree=restrict(model.tree, inside), chunks=chunks)
