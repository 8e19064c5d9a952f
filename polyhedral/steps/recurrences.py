"""Predictive commoning: a recurrence through memory becomes one through variables."""

from dataclasses import dataclass, replace

from polycl.ir.build import assign, ref
from polycl.ir.nodes import Assign, Declare, Evaluate, Expr, Index, Node, Stmt
from polycl.ir.types import scalar_of
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.accesses import Access
from polycl.polyhedral.model.assumptions import Assumption, never
from polycl.polyhedral.model.dependences import Pair, require_own_copies
from polycl.polyhedral.model.handles import ArrayId, LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly, extreme
from polycl.polyhedral.model.region import Region
from polycl.polyhedral.model.symbols import affine
from polycl.polyhedral.model.tree import Statement, splice
from polycl.polyhedral.normalise.form import temporary, with_subscript
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.steps.step import Step

MAX_DISTANCE = 4


@dataclass(frozen=True)
class Carry(Step):
    """Keep what `at` stores to `array` in variables, for the next iterations of its own loop.

        for j: x[j] = f(x[j - 1])       ->      t = x[first - 1];  for j: x[j] = t = f(t)

    Nothing else in the loop may write those elements.
    """

    array: ArrayId
    loop: LoopId
    at: StatementId

    def apply(self, model: Model) -> Model:
        place, loop = model.place(self.at), model.loop(self.loop, self.at)
        s = place.statement
        is_plain = loop is place.loops[-1] and model.is_own(self.loop) and not loop.interleaves
        if not is_plain or not (found := recurrence(s, self.array, self.loop)):
            raise Refusal(Reason.BAD_STEP, f"'{self.array}' has no recurrence along {self.loop}")
        store, reads = found
        needs = self._isolate(model, store, reads)
        carried = [temporary(f"{self.array}_before", read.expr.type) for read in reads]
        first: dict[str, Poly] = {self.loop: self._first(s)}
        loads = []
        for var, read in zip(carried, reads, strict=True):
            assert read.index is not None
            index = affine(read.index.substitute(first))
            loads.append(assign(var, with_subscript(read.expr, read.target, index)))
        values: dict[Node, Expr] = {
            read.expr: ref(var) for var, read in zip(carried, reads, strict=True)
        }
        new = temporary(f"{self.array}_now", store.expr.type)
        body: list[Stmt] = [Declare(new)]
        for part in s.replacing(values.get).body:
            if (value := _stored(part, store.expr)) is None:
                body.append(part)
            else:
                body += [assign(new, value), assign(store.expr, ref(new))]
        body += reversed(
            [assign(a, ref(b)) for a, b in zip(carried, [new, *carried], strict=False)]
        )
        start = sets.eliminate(s.domain, [self.loop])
        before = Statement(model.new_name("load"), start, tuple(loads), s.location)
        changed = replace(loop, body=splice(loop.body, s, [replace(s, body=tuple(body))]))
        private = model.private | dict.fromkeys(carried, tuple(place.iterators[:-1]))
        model = replace(model.spliced(loop, before, changed), private=private)
        require_own_copies(model)
        return model.assuming(needs)

    def _first(self, s: Statement) -> Poly:
        """The first iteration, if the others follow without a gap."""
        pieces = s.domain.get_basic_sets()
        if len(pieces) == 1 and (lows := sets.limits(pieces[0], self.loop)[0]):
            first = extreme("max", lows)
            starts = s.domain - sets.shift(s.domain, self.loop, 1)
            if starts.is_subset(sets.compare(Poly.of(self.loop), "==", first)):
                return first
        raise Refusal(Reason.BAD_STEP, f"{self.at} skips iterations of {self.loop}")

    def _isolate(self, model: Model, store: Access, reads: list[Access]) -> list[Assumption]:
        """What it takes for `store` to be the only write to what is read."""
        place, needs = model.place(self.at), []
        for other_place, other in Region(model, self.loop, self.at).all_uses():
            pair = Pair(model, place, other_place)
            is_store = other == store and other_place.statement is place.statement
            for read in reads if other.writes and not is_store else ():
                if pair.clash(read, other):
                    same_run = pair.instances(pair.alike(place.iterators[:-1]))
                    needs += pair.separate(read, other, same_run)
        if step := store.index.coefficient(self.loop) if store.index else None:
            still = sets.compare(model.symbols.linear(step), "==", 0)
            needs += never(model.symbols, still, f"the stride {step} is not 0")
        return needs


def recurrence(s: Statement, array: ArrayId, loop: LoopId) -> tuple[Access, list[Access]] | None:
    """The one store to `array` in `s`, and the reads of what it stored 1, 2... iterations ago."""
    uses = [a for a in s.accesses if a.array == array and a.is_memory]
    stores = [a for a in uses if a.writes]
    if len(stores) != 1 or (index := (store := stores[0]).index) is None:
        return None
    is_scalar = isinstance(store.expr, Index) and scalar_of(store.expr.type)
    if not (is_scalar and index.coefficient(loop) and any(_stored(p, store.expr) for p in s.body)):
        return None
    reads = []
    for distance in range(1, MAX_DISTANCE + 1):
        earlier = index.substitute({loop: Poly.of(loop) - distance})
        found = (a for a in uses if a.target is store.target and a.index == earlier and a.certain)
        if (read := next(found, None)) is None:
            break
        reads.append(read)
    return (store, reads) if reads else None


def _stored(s: Stmt, target: Expr) -> Expr | None:
    """What `s` assigns to `target`."""
    match s:
        case Evaluate(Assign(target=place, value=value)) if place == target:
            return value
    return None
