"""The one step that changes the order of arithmetic."""

from dataclasses import dataclass, replace

from polycl.ir.build import is_integer, ref
from polycl.ir.nodes import Assign, Binary, Expr, Ref, Var
from polycl.ir.rewrite import variables, walk
from polycl.polyhedral.model.handles import LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.tree import statements
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.steps.loops import Vectorise
from polycl.polyhedral.steps.step import Step


@dataclass(frozen=True)
class Reassociate(Step):
    """Vectorise a reduction loop that adds, with a partial sum in each lane.

        for k: s += a[k]    ->      for k by 8: p += a[k..k+7];  s += p.s0 + ... + p.s7

    Floating point needs `--reassociate`. Nothing else may depend on the loop's order.
    """

    loop: LoopId
    lanes: int
    at: StatementId

    def apply(self, model: Model) -> Model:
        loop = model.loop(self.loop, self.at)
        body = [part for s in statements(loop.body) for part in s.body]
        written = (
            a.target
            for s in statements(loop.body)
            for a in s.accesses
            if a.writes and not a.is_memory
        )
        carried = [
            v for v in dict.fromkeys(written) if self.loop not in model.private.get(v, [self.loop])
        ]
        outer = model.place(self.at).iterators[: model.place(self.at).iterators.index(self.loop)]
        for var in carried:
            changes = [n for n in walk(*body) if isinstance(n, Assign) and n.target == ref(var)]
            mentions = sum(isinstance(n, Ref) and n.var is var for n in walk(*body))
            if mentions != 2 * len(changes) or not all(_adds_to(var, n.value) for n in changes):
                raise Refusal(Reason.BAD_STEP, f"'{var.name}' is not a reduction by addition")
            if not set(model.private[var]) <= set(outer):
                raise Refusal(Reason.BAD_STEP, f"'{var.name}' belongs to a loop inside {self.loop}")
            if not (model.may_reassociate or is_integer(ref(var))):
                raise Refusal(Reason.REASSOCIATION, var.name)
        if not carried:
            raise Refusal(Reason.BAD_STEP, f"{self.loop} has no reduction")
        marked = model.spliced(loop, replace(loop, reductions=tuple(carried)))
        return Vectorise(self.loop, self.lanes, self.at).apply(marked)


def _adds_to(var: Var, e: Expr) -> bool:
    """Whether `e` is `var` plus or minus other things."""
    if not isinstance(e, Binary) or e.op not in ("+", "-"):
        return e == ref(var)
    if var in variables(e.right):
        return e.op == "+" and _adds_to(var, e.right)
    return _adds_to(var, e.left)
