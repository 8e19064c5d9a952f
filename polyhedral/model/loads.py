"""Invariant load hoisting: integers in memory that no work-item changes become parameters.

    n = sizes->n;                           n is a parameter, which the guard loads
    for (k = 0; k < n; k++) ...

The guard loads one only in launches in which the original does. Unless it is `__constant`, two
work-items must read it: a store to it anywhere in the launch would then be a race in the original.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import islpy as isl

from polycl.ir.build import LOGICAL, is_integer, uncast
from polycl.ir.nodes import (
    AddressOf,
    Assign,
    Binary,
    Block,
    Conditional,
    Evaluate,
    Expr,
    For,
    Index,
    Member,
    Node,
    Ref,
    Stmt,
    Var,
)
from polycl.ir.rewrite import children, substitute, variables, walk
from polycl.ir.types import BOOL, Space, pointee_of, qualifiers, scalar_of
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.assumptions import Assumption, never
from polycl.polyhedral.model.ids import WorkItems
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.selection import OUTCOME
from polycl.polyhedral.model.symbols import affine
from polycl.polyhedral.normalise.form import (
    is_array,
    is_load,
    root,
    subscript,
    touches_memory,
    written_places,
)

MAX_LOADS = 16
MAX_NODES = 150
_BUFFERS = Space.GLOBAL, Space.CONSTANT


@dataclass(frozen=True)
class Held:
    """What has surely happened by some point of a work-item.

    Each of `loads` has been made throughout its domain. Each of `values` is the only one that its
    variable is ever given, and depends on nothing but memory, ids, counters and arguments.
    The `shared` ones are loads that several work-items have in common, and that would still give
    the same, since nothing has been stored.
    """

    loads: dict[Expr, isl.Set] = field(default_factory=dict)
    values: dict[Var, Expr] = field(default_factory=dict)
    shared: dict[Var, Expr] = field(default_factory=dict)


@dataclass(frozen=True)
class _Hoisted:
    """The parameter `name` has the value of `load` in the launches `made`.

    In those that are `lonely`, one work-item may be the only reader.
    """

    name: str
    load: Expr
    made: isl.Set
    lonely: isl.Set


class InvariantLoads:
    def __init__(self, ids: WorkItems) -> None:
        self._ids, self._symbols, self._kernel = ids, ids.symbols, ids.kernel
        places = list(written_places(*ids.body))
        self._assignments = Counter(p.var for p in places if isinstance(p, Ref))
        self._written = {self._origin(found[0]) for p in places if (found := subscript(p))}
        self._hoisted: list[_Hoisted] = []
        self.valued: set[Var] = set()
        """The variables whose values have been held."""

    def entering(self, s: Stmt, held: Held, domain: isl.Set) -> Held:
        """`held` with the loads that `s` makes whenever it runs, which is throughout `domain`."""
        parts = (*s.init, s.condition) if isinstance(s, For) else children(s)
        made = (e for e in _surely_evaluated(filter(None, parts)) if self._is_candidate(e))
        stores_first = not isinstance(s, Evaluate) and touches_memory(s)
        shared = {} if stores_first else held.shared
        return Held(dict.fromkeys(made, domain) | held.loads, held.values, shared)

    def leaving(self, s: Stmt, held: Held, known: Iterable[Var]) -> Held:
        """`held` with the value that `s` assigns, given the `known` ids and counters."""
        if touches_memory(s):
            return replace(held, shared={})
        match s:
            case Evaluate(Assign(target=Ref(var=var), value=value)) if self._assignments[var] == 1:
                is_fresh = all(v in held.shared or v not in held.values for v in variables(value))
                value, fixed = substitute(value, held.values), {*known, *self._ids.invariant}
                if next(islice(walk(value), MAX_NODES, None), None):
                    return held
                is_fixed = all(v in fixed or is_array(v) for v in variables(value))
                is_plain = is_integer(value) or is_load(root(uncast(value)))
                if is_fixed and is_plain:
                    self.valued.add(var)
                    shared = {var: value} if is_fresh and self._is_shared(value) else {}
                    return Held(held.loads, held.values | {var: value}, held.shared | shared)
        return held

    def _is_shared(self, value: Expr) -> bool:
        used = variables(value)
        is_own = all(any(var in used for var in axis.ids) for axis in self._kernel.axes)
        arrays = [var for var in used if is_array(var)]
        are_read_only = all(
            _space(a) in _BUFFERS and self._origin(a) not in self._written for a in arrays
        )
        return is_integer(value) and bool(arrays) and are_read_only and not is_own

    def resolve(self, held: Held, e: Expr) -> Expr | None:
        """An expression that is equal to `e`, if that is a held variable or an invariant load."""
        if isinstance(e, Ref) and e.var in held.values:
            return held.values[e.var]
        if isinstance(e, Index | Member) and e in held.loads:
            name = self._parameter(e, held.loads[e])
            return affine(Poly.of(name)) if name else None
        return None

    def assumptions(self, parameters: Iterable[str]) -> list[Assumption]:
        """What it takes for the loads among `parameters` to be invariant."""
        claim, used = "several work-items read the sizes that are in memory", set(parameters)
        needed = (h for h in self._hoisted if h.name in used)
        return [a for h in needed for a in never(self._symbols, h.lonely, claim, h.load.loc)]

    def _origin(self, array: Var) -> Var:
        return self._kernel.views.get(array, array)

    def _is_candidate(self, e: Expr) -> bool:
        """Whether `e` is an integer at a fixed address, in an array that is only read."""
        if not isinstance(e, Index | Member) or not is_integer(e) or scalar_of(e.type) == BOOL:
            return False
        if not (found := subscript(root(e))) or self._origin(found[0]) in self._written:
            return False
        loads = (n for n in walk(e) if subscript(n))
        return (
            _space(found[0]) in _BUFFERS
            and all(n is root(e) for n in loads)
            and all(var is found[0] or var in self._ids.invariant for var in variables(e))
        )

    def _parameter(self, load: Expr, domain: isl.Set) -> str | None:
        """None if the guard could not tell whether `load` is made, or is invariant."""
        ids, iterators = self._ids, self._symbols.iterators
        if OUTCOME in sets.names_in(domain):
            return None
        readers = sets.eliminate(
            domain - ids.phantoms, [n for n in iterators if n not in ids.launched]
        )
        made = sets.eliminate(readers, iterators)
        for other in self._hoisted:
            if other.load == load and made.is_subset(other.made):
                return other.name
        array = variables(load)[0]
        shared = made
        if _space(array) is not Space.CONSTANT:
            apart = (name for name in ids.launched if name not in ids.unproven)
            pairs = (readers & sets.shift(readers, name, 1) for name in apart)
            shared = sets.union(sets.eliminate(pair, iterators) for pair in pairs)
        pieces = made.gist(ids.context).coalesce().get_basic_sets()
        is_convex = len(pieces) == 1 and not pieces[0].dim(isl.dim_type.div)
        if shared.is_empty() or not is_convex or len(self._hoisted) == MAX_LOADS:
            return None
        hint = load.name if isinstance(load, Member) else array.name
        name = self._symbols.loaded(load, hint, sets.constraints(pieces[0]))
        self._hoisted.append(_Hoisted(name, load, made, (made - shared).coalesce()))
        return name


def _space(array: Var) -> Space | None:
    return qualifiers(pointee_of(array.type)).space or qualifiers(array.type).space


def _surely_evaluated(parts: Iterable[Node]) -> Iterator[Expr]:
    for node in (part for part in parts if not isinstance(part, Block | AddressOf)):
        if isinstance(node, Expr):
            yield node
        is_lazy = isinstance(node, Conditional) or (isinstance(node, Binary) and node.op in LOGICAL)
        yield from _surely_evaluated(children(node)[: 1 if is_lazy else None])
