"""Gives each iteration of a loop its own copy of the scratch storage that all of them use.

    for r:                              for r:
        for p: sum[p] = f(a[r])             for p: copies[r][p] = f(a[r])
        for p: a[r][p] = sum[p]             for p: a[r][p] = copies[r][p]
                                        for p: sum[p] = copies[the last r][p]

That is legal if each iteration writes an element before it reads it. A scalar that is read after
the loops lives in memory, and so is treated likewise. The copies exist only on the device.
"""

from collections.abc import Iterator

import islpy as isl

from polycl.ir.build import assign, element
from polycl.ir.nodes import Expr, Node, Var
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.accesses import Access
from polycl.polyhedral.model.dependences import Pair
from polycl.polyhedral.model.handles import AUXILIARY, LoopId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.symbols import affine
from polycl.polyhedral.model.tree import (
    Loop,
    Place,
    Statement,
    nest,
    places,
    rewrite_statements,
    statements,
)
from polycl.polyhedral.normalise.form import subscript, temporary
from polycl.polyhedral.offload.splitting import distributed

_MOST_SHARING_LOOPS = 2
_Use = tuple[Place, Access, Poly]
"""With the access's index."""


def expansions(model: Model) -> Iterator[Model]:
    """The forms with the smallest copies come first: there, outer loops still share a copy."""
    model = distributed(model)
    for sharing in reversed(range(_MOST_SHARING_LOOPS + 1)):
        result = model
        for at in reversed(range(len(model.tree))):
            accesses = (a for s in statements([model.tree[at]]) for a in s.accesses)
            for array in dict.fromkeys(a.target for a in accesses if a.writes and a.is_memory):
                result = _expanded(result, at, array, sharing)
        if result is not model:
            yield result


def _expanded(model: Model, at: int, array: Var, sharing: int) -> Model:
    """With copies of `array` in the nest number `at`, or else `model` itself."""
    symbols, loop = model.symbols, model.tree[at]
    found = [(p, a) for p in places([loop]) for a in p.statement.accesses if a.target is array]
    uses = [(p, a, a.index) for p, a in found if a.index is not None and _is_linear(a.index)]
    if len(uses) < len(found) or not isinstance(loop, Loop):
        return model
    outer = _private_to(model, uses)
    if len(outer) <= sharing:
        return model
    index = symbols.companion(AUXILIARY, "scratch_index")
    written = sets.union(
        sets.eliminate(
            p.statement.domain & sets.compare(Poly.of(index), "==", own), p.iterators[len(outer) :]
        )
        for p, a, own in uses
        if a.writes
    )
    position = Poly()
    for name in (*outer[sharing:], index):
        if (ends := sets.bounds(written, Poly.of(name), symbols.iterators)) is None:
            return model
        first, length = symbols.derived(ends[0]), symbols.derived(ends[1] - ends[0] + 1)
        position = position * length + name - first
    copies = temporary(f"{array.name}_copies", array.type)
    indices = {a.expr: own for _, a, own in uses}

    def rule(node: Node) -> Node:
        if isinstance(node, Expr) and subscript(node) and node in indices:
            return element(copies, affine(position.substitute({index: indices[node]})))
        return node

    store = assign(element(array, affine(Poly.of(index))), element(copies, affine(position)))
    last = Statement(model.new_name("Last"), _last_iterations(written, index, outer), (store,))
    new = (*rewrite_statements((loop,), rule), *nest([index, *outer], (last,)))
    return model.spliced(loop, *new)


def _is_linear(index: Poly) -> bool:
    return all(len(monomial) < 2 for monomial, _ in index.terms)


def _private_to(model: Model, uses: list[_Use]) -> list[LoopId]:
    """The most loops, from the outermost on, whose iterations all reuse the same elements."""
    outer = []
    for loops in zip(*(place.loops for place, _, _ in uses), strict=False):
        if len(set(loops)) > 1 or any(index.involves([loops[0].name]) for _, _, index in uses):
            break
        outer.append(loops[0].name)
    reads = [use for use in uses if not use[1].writes]
    while outer and not all(_is_written_first(model, read, uses, outer) for read in reads):
        outer.pop()
    return outer if reads else []


def _is_written_first(model: Model, use: _Use, uses: list[_Use], outer: list[LoopId]) -> bool:
    """Whether what `use` reads was surely written earlier in this iteration of `outer`."""
    reader, read, _ = use
    unserved = sets.instances(reader.statement.domain, reader.statement.name, reader.iterators)
    for writer, write, _ in uses:
        if write.writes and write.certain:
            pair = Pair(model, writer, reader)
            earlier = pair.instances(pair.order()) & pair.instances(pair.alike(outer))
            unserved -= pair.relation(pair.meeting(write, read, earlier)[0]).range()
    return unserved.is_empty()


def _last_iterations(written: isl.Set, index: LoopId, outer: list[LoopId]) -> isl.Set:
    """For each `index`, the last iteration of the `outer` loops in which it is `written`."""
    iterations = isl.Map.from_range(sets.instances(written, "S", [index, *outer]).reset_tuple_id())
    last = (
        iterations.move_dims(isl.dim_type.in_, 0, isl.dim_type.out, 0, 1).lexmax().wrap().flatten()
    )
    for at, name in enumerate([index, *outer]):
        last = last.set_dim_name(isl.dim_type.set, at, name)
    return last.move_dims(sets.PARAM, 0, isl.dim_type.set, 0, len(outer) + 1).params().coalesce()
