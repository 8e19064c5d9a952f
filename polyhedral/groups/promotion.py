"""Keeps in variables the elements that each iteration of a loop uses, if nothing else gets at them.

    for j: sum[i] += t[j];      ->      if (j runs) { s = sum[i];  for j: s += t[j];  sum[i] = s; }

No overlap is tested, so any other memory in the loop must lie in another address space.
"""

from collections.abc import Iterable, Iterator

from polycl.ir.build import assign, ref, when
from polycl.ir.nodes import Declare, Evaluate, Expr, For, If, Index, Node, Stmt, Var
from polycl.ir.rewrite import exchange, substitute, variables, walk
from polycl.ir.types import Pointer, Space, bare, scalar_of
from polycl.polyhedral.analysis.access_patterns import array_of, index_of
from polycl.polyhedral.analysis.strides import split_constant
from polycl.polyhedral.normalise.form import (
    assigned,
    counter_of,
    declared,
    has_effect,
    is_speculatable,
    map_blocks,
    scale_of,
    space_of,
    subscript,
    temporary,
    written_places,
)
from polycl.polyhedral.normalise.propagate import evaluate


def promote(stmts: Iterable[Stmt]) -> list[Stmt]:
    inner_done = (map_blocks(s, promote) for s in stmts)
    return [new for s in inner_done for new in (_promoted(s) if isinstance(s, For) else [s])]


def _promoted(loop: For) -> list[Stmt]:
    if any(map(has_effect, walk(loop))):
        return [loop]
    changing = assigned(loop) | declared(loop)
    certain = (s.condition if isinstance(s, If) else s for s in loop.body.stmts)
    used = dict.fromkeys(_accesses(*(n for n in certain if isinstance(n, Evaluate | Expr))))
    stores = written_places(*(s for s in loop.body.stmts if isinstance(s, Evaluate)))
    accesses, stored = {*_accesses(loop)}, {*stores}
    written = accesses & {*written_places(loop)}
    own = {
        place: temporary(array_of(place).name, place.type)
        for place in used
        if _is_fixed(place, changing)
        and (place in stored) == (place in written)
        and place not in walk(*loop.init, *filter(None, [loop.condition]))
        and all(_are_apart(place, e) for e in (accesses if place in stored else written) - {place})
    }
    if not own or not loop.condition:
        return [loop]
    counter, start = counter_of(loop)
    work: list[Stmt] = [
        *(s for place, var in own.items() for s in (Declare(var), assign(var, place))),
        exchange(loop, lambda n: ref(own[n]) if isinstance(n, Index) and n in own else None),
        *(assign(place, ref(var)) for place, var in own.items() if place in stored),
    ]
    runs = evaluate(substitute(loop.condition, {counter: start}), {})
    return when(runs, work)


def _accesses(*roots: Node) -> Iterator[Expr]:
    return (n for n in walk(*roots) if isinstance(n, Expr) and subscript(n))


def _is_fixed(place: Expr, changing: dict[Var, None]) -> bool:
    """Whether `place` is the same scalar in shared memory throughout a loop."""
    if not (isinstance(place, Index) and subscript(place) and scalar_of(place.type)):
        return False
    is_shared = (
        isinstance(bare(array_of(place).type), Pointer) and space_of(place) is not Space.PRIVATE
    )
    return (
        is_shared and is_speculatable(place.index) and changing.keys().isdisjoint(variables(place))
    )


def _are_apart(place: Expr, other: Expr) -> bool:
    spaces = {space_of(place), space_of(other)}
    if len(spaces) > 1 and spaces <= {Space.GLOBAL, Space.LOCAL, Space.CONSTANT, Space.PRIVATE}:
        return spaces != {Space.GLOBAL, Space.CONSTANT}  # One buffer may be passed as both.
    (base, offset), (other_base, other_offset) = map(split_constant, map(index_of, (place, other)))
    is_alike = array_of(place) is array_of(other) and base == other_base
    return is_alike and abs(offset - other_offset) >= scale_of(array_of(place))
