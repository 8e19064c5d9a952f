"""A condition on data that holds for whole rows of work-items, or for all of them.

    if (wanted[i]) for k: S(i, j, k)

Its outcome is one more symbol in the statements' domains, so the loops under it stay in the model.
Each tile first lists the rows that pass, and then runs over that list as if they were neighbours.
That is right only while no domain tells one row from another.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import islpy as isl

from polycl.ir.nodes import Expr
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import AUXILIARY, LoopId
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.refusal import Reason, Refusal

OUTCOME = AUXILIARY.companion("outcome")


@dataclass(frozen=True, eq=False)
class Selection:
    """`OUTCOME` is 1 where `test` holds, and else 0. The original evaluates it throughout `domain`.

    `test` depends on no iterator but `loop`, if there is one.
    """

    test: Expr
    loop: LoopId | None
    domain: isl.Set

    def where(self, *, holds: bool) -> isl.Set:
        return sets.compare(Poly.of(OUTCOME), "==", int(holds))

    def bounds(self) -> tuple[list[Poly], list[Poly]]:
        """The lower and the upper bounds of the rows that are tested, both inclusive."""
        assert self.loop
        return sets.limits(sets.hull(self.domain), self.loop)

    def treats_rows_alike(self, domains: Iterable[isl.Set], iterators: Iterable[str]) -> bool:
        """Whether each of `domains` has just the rows that are tested, and the same in each."""
        if self.loop is None:
            return True
        (lows, highs), row = self.bounds(), Poly.of(self.loop)
        if any(bound.involves(iterators) for bound in (*lows, *highs)):
            return False
        rows = sets.intersection(sets.compare(row, ">=", low) for low in lows)
        rows &= sets.intersection(sets.compare(row, "<=", high) for high in highs)
        return all(
            domain.is_equal(sets.eliminate(domain, [self.loop]) & rows)
            for domain in (self.domain, *domains)
        )


def require_alike(selection: Selection | None, names: Iterable[str]) -> None:
    """For a step that makes domains or code depend on the positions `names`."""
    if selection and any(selection.loop in LoopId.parse(name).lineage for name in names):
        raise Refusal(Reason.BAD_STEP, f"{selection.loop} runs over rows that data selects")
