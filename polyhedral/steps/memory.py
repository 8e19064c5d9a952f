"""Steps that keep values of global memory in private variables.

Neither touches an element that the original would not have: the new statements' domains are exact
projections of accesses that are certain.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from polycl.ir.build import assign, binary, ref, type_of, when
from polycl.ir.nodes import Expr, Index, Node
from polycl.ir.rewrite import variables, walk
from polycl.ir.types import BOOL, scalar_of
from polycl.polyhedral.model.accesses import Access
from polycl.polyhedral.model.handles import ArrayId, LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.region import Region
from polycl.polyhedral.model.symbols import Affine
from polycl.polyhedral.normalise.bits import as_type, unsigned
from polycl.polyhedral.normalise.form import temporary
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.steps.step import Step


@dataclass(frozen=True)
class Promote(Step):
    """Keep the elements of `array` that `at` uses throughout a loop in variables.

        for k: c[x] += S(k)     ->      t = c[x];  for k: t += S(k);  c[x] = t

    Nothing else in the loop may touch them. One that is always read but only sometimes written is
    stored afterwards if it has changed.
    """

    array: ArrayId
    loop: LoopId
    at: StatementId

    def apply(self, model: Model) -> Model:
        inner = Region(model, self.loop, self.at).inner

        def is_invariant(access: Access) -> bool:
            return isinstance(access.expr, Index) and not iterators_of(access.expr, inner)

        for expr in _candidates(model, self.array, self.at, is_invariant):
            model = self._promote(Region(model, self.loop, self.at), expr)
        return model

    def _promote(self, region: Region, expr: Expr) -> Model:
        uses = region.uses(expr)
        touched = region.footprint([use for use in uses if use[1].certain], [])
        stored = region.footprint([use for use in uses if use[1].certain and use[1].writes], [])
        loaded = region.footprint([use for use in uses if not use[1].writes], [])
        changed = region.footprint([use for use in uses if use[1].writes], [])
        is_plain = changed.is_subset(stored)
        is_number = type_of(expr) != BOOL
        if not (
            loaded.is_subset(touched) and (is_plain or (is_number and changed.is_subset(loaded)))
        ):
            raise Refusal(
                Reason.BAD_STEP, f"'{self.array}' is used only under a condition", expr.loc
            )
        var = temporary(self.array, expr.type)
        load, store = [assign(var, expr)], [assign(expr, ref(var))]
        copies = [] if is_plain else [temporary(f"{self.array}_before", expr.type)]
        for copy in copies:
            old, new = (as_type(ref(v), unsigned(type_of(v).bits)) for v in (copy, var))
            load, store = [*load, assign(copy, ref(var))], when(binary("!=", old, new), store)
        before = region.statement("load", loaded, *load)
        after = region.statement("store", changed, *store)
        model = region.stage(uses, var, [], before, after)
        return replace(model, private=model.private | dict.fromkeys(copies, model.private[var]))


@dataclass(frozen=True)
class Pack(Step):
    """Copy what `at` reads of `array` in a loop to a dense buffer, ahead of that loop.

        for y, x, k: S(b[x * n + k])    ->      for k, x: t[k][x] = b[x * n + k]
                                                for y, x, k: S(t[k][x])

    Takes the reads that change with `along` and that some loop repeats; `along` becomes the
    buffer's contiguous dimension. Nothing in the loop may write what they read.
    """

    array: ArrayId
    loop: LoopId
    along: LoopId
    at: StatementId

    def apply(self, model: Model) -> Model:
        place = model.place(self.at)
        inner = [n for n in Region(model, self.loop, self.at).inner if n in place.iterators]

        def is_reused(access: Access) -> bool:
            used = iterators_of(access.expr, inner)
            return access.certain and not access.writes and self.along in used and used != inner

        for expr in _candidates(model, self.array, self.at, is_reused):
            region = Region(model, self.loop, self.at)
            used = sorted(iterators_of(expr, inner), key=lambda name: name == self.along)
            uses = [u for u in region.uses(expr) if u[0].statement.name == self.at]
            if any(access.writes for _, access in uses):
                raise Refusal(Reason.BAD_STEP, f"'{self.array}' is written", expr.loc)
            var = temporary(self.array, expr.type)
            copy = region.statement("pack", region.footprint(uses, used), assign(var, expr))
            purpose = f"Pack {self.array} into a private buffer, contiguous along {self.along}."
            copy = tuple(replace(s, purpose=purpose) for s in copy)
            model = region.stage(uses, var, used, copy, ())
        return model


@dataclass(frozen=True)
class Transpose(Step):
    """Inside a vectorised loop, move `array` in blocks along `loop`, transposed in registers.

        for x by 8:  for k: S(a[x..x+7][k])     ->      for x by 8:  for k by 8:
                                                            t = transpose(a[x..x+7][k..k+7])
                                                            S(t[0]); ... S(t[7])

    Takes the accesses that are contiguous along `loop`. No other in the loop may depend on them.
    """

    array: ArrayId
    loop: LoopId
    at: StatementId

    def apply(self, model: Model) -> Model:
        loop, region = model.loop(self.loop, self.at), Region(model, self.loop, self.at)
        found = [a for _, a in region.all_uses() if a.array == self.array and a.is_memory]
        if not found or any(access.target in model.private for access in found):
            raise Refusal(Reason.BAD_STEP, f"{self.at} does not use a buffer '{self.array}'")
        exprs = dict.fromkeys(access.expr for access in found)
        needs = [need for expr in exprs for need in region.isolate(region.uses(expr))]
        arrays = tuple(dict.fromkeys((*loop.transposed, *(access.target for access in found))))
        return model.spliced(loop, replace(loop, transposed=arrays)).assuming(needs)


def iterators_of(e: Node, among: list[LoopId]) -> list[LoopId]:
    """Those of `among` that `e` depends on directly."""
    symbols = {name for n in walk(e) if isinstance(n, Affine) for name in n.poly.symbols}
    return [name for name in among if name in symbols]


def _candidates(
    model: Model, array: ArrayId, at: StatementId, wanted: Callable[[Access], bool]
) -> list[Expr]:
    """The scalar elements of `array`, with known subscripts, that `at` uses in the `wanted` way."""
    found = [
        access.expr
        for access in model.place(at).statement.accesses
        if access.array == array and access.is_memory and access.target not in model.private
        if access.index is not None and variables(access.expr) == [access.target]
        if scalar_of(access.expr.type) and wanted(access)
    ]
    if not found:
        raise Refusal(Reason.BAD_STEP, f"{at} has no such use of '{array}'")
    return list(dict.fromkeys(found))
