"""Builds the model of a kernel in normal form, knowing nothing of its launch.

Loops over the global ids go around the body. Affine loops and conditions become the domain.
Anything else stays inside a statement.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import islpy as isl

from polycl.ir.build import all_of, cast, conjuncts, fold_casts, is_integer, when
from polycl.ir.nodes import Binary, Call, Declare, Expr, For, If, Node, Ref, Stmt, Var, VectorLit
from polycl.ir.rewrite import N, map_children, variables, walk
from polycl.ir.types import INT
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.assumptions import Assumption, never, rules_out, within
from polycl.polyhedral.model.dependences import reschedule
from polycl.polyhedral.model.handles import LoopId, StatementId
from polycl.polyhedral.model.ids import WorkItems
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Extreme, Poly
from polycl.polyhedral.model.ranges import Range, read_range
from polycl.polyhedral.model.reader import MAX_PIECES, Reader
from polycl.polyhedral.model.symbols import NotAffine, Symbols, affine
from polycl.polyhedral.model.tree import (
    Loop,
    Place,
    Statement,
    Tree,
    map_statements,
    nest,
    places,
    splice,
    statements,
)
from polycl.polyhedral.model.tree import Node as TreeNode
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import counter_of, scale_of, subscript, with_subscript
from polycl.polyhedral.refusal import Reason, Refusal

MAX_STATEMENTS = 48
MAX_DIVISIONS = 2
T = TypeVar("T")


@dataclass(frozen=True)
class _Scope:
    domain: isl.Set
    iterators: tuple[LoopId, ...]
    known: dict[Var, Poly]


def extract(kernel: Kernel) -> Model:
    if not kernel.body.stmts:
        raise Refusal(Reason.NO_EFFECT)
    if not kernel.axes:
        raise Refusal(Reason.NO_WORK_ITEMS)
    with sets.budget("building the model"):
        try:
            return _Extractor(kernel, strides=True).model()
        except Refusal as refusal:
            if refusal.reason is not Reason.DEPENDENCE:
                raise
        return _Extractor(kernel, strides=False).model()


def extract_sequential(code: Kernel) -> Model:
    """The model of code that asks for no ids: just its own loops, with nothing known parallel."""
    with sets.budget("building the model"):
        return _Extractor(code, strides=False).model()


class _Extractor:
    def __init__(self, kernel: Kernel, *, strides: bool) -> None:
        self._invariant = kernel.invariant
        self._symbols = Symbols()
        self._ids = WorkItems(kernel, self._symbols, self._invariant, kernel.body.stmts)
        for axis in kernel.axes:
            self._ids.add(axis, strides=strides)
        self._assumptions, self._used = list(self._ids.assumptions), list(self._ids.used)
        self._private: dict[Var, tuple[LoopId, ...]] = {}
        self._count = 0

    def model(self) -> Model:
        ids, outermost_first = self._ids, tuple(reversed(self._ids.launched))
        body = self._block(ids.body, _Scope(ids.domain, outermost_first, ids.known))
        if not body:
            raise Refusal(Reason.NO_EFFECT)
        tree = self._localise(nest(outermost_first, body))
        outside = sets.union(place.statement.domain & ids.phantoms for place in places(tree))
        self._assumptions += never(self._symbols, outside, "the launch ends with a whole row")
        parameters = tuple(self._symbols.closure(self._used))
        model = Model(
            ids.kernel, self._symbols, tree, ids.launched, self._private, ids.context, parameters
        )
        return _prove(model.assuming(self._assumptions), ids.unproven)

    # Reading

    def _attempt(self, scope: _Scope, read: Callable[[Reader], T]) -> tuple[T, Reader] | None:
        domain = scope.domain & self._ids.context
        reader = Reader(self._symbols, scope.known, self._invariant, domain)
        try:
            return read(reader), reader
        except NotAffine:
            return None

    def _commit(self, reader: Reader, domain: isl.Set) -> bool:
        """Assume what `reader` needs throughout `domain`, unless no usual launch has it."""
        made: list[Assumption] = []
        for need in reader.needs:
            where = domain & need.where
            if need.value.involves(self._ids.groups):
                return False
            try:
                made += within(self._symbols, need.value, need.limits, where, need.location)
            except NotAffine:
                return False
        if rules_out(self._symbols, made, domain & self._ids.context & self._ids.usual):
            return False
        self._assumptions += made
        self._used += reader.used
        return True

    def _condition(self, e: Expr, scope: _Scope) -> isl.Set | None:
        found = self._attempt(scope, lambda reader: reader.condition(e))
        if found is None or not set(sets.names_in(found[0])).isdisjoint(self._ids.groups):
            return None
        is_tidy = self._is_tidy(found[0], scope)
        return found[0] if is_tidy and self._commit(found[1], scope.domain) else None

    def _is_tidy(self, holds: isl.Set, scope: _Scope) -> bool:
        """Whether a condition is better in the domain than in the code, as a mask.

        It is not if it makes the domain intricate, or punches a hole in each work-item's loop.
        """
        pieces = (scope.domain & holds).coalesce().get_basic_sets()
        if len(pieces) > MAX_PIECES or any(p.dim(isl.dim_type.div) > MAX_DIVISIONS for p in pieces):
            return False
        names = sets.names_in(holds)
        own = [name for name in scope.iterators if name not in self._ids.launched]
        couples = any(n in own for n in names) and any(n in self._ids.launched for n in names)
        others = holds.complement().coalesce().get_basic_sets()
        is_hole = len(others) == 1 and any(c.is_equality() for c in others[0].get_constraints())
        return not (couples and is_hole)

    # Structure

    def _block(self, stmts: Sequence[Stmt], scope: _Scope) -> Tree:
        """The tree for `stmts`. Neighbours that are not affine loops or tests share a statement."""
        nodes: list[TreeNode] = []
        pending: list[Stmt] = []
        for s in () if scope.domain.is_empty() else stmts:
            if isinstance(s, Declare):
                self._private[s.var] = scope.iterators
                continue
            loop = self._loop(s, scope) if isinstance(s, For) else None
            inner = self._branch(s, scope) if isinstance(s, If) else loop
            if inner is None:
                pending.append(s)
            else:
                nodes += (*self._statement(pending, scope), *inner)
                pending = []
        return (*nodes, *self._statement(pending, scope))

    def _branch(self, s: If, scope: _Scope) -> Tree | None:
        """Where only some parts of a conjunction are affine, the others stay in the code."""
        tests = [s.condition] if s.otherwise.stmts else conjuncts(s.condition)
        inside, opaque = scope, []
        for test in tests:
            holds = self._condition(test, inside)
            if holds is None:
                opaque.append(test)
            else:
                inside = replace(inside, domain=(inside.domain & holds).coalesce())
        if len(opaque) == len(tests):
            return None
        if opaque:
            return self._statement(when(all_of(opaque), s.then.stmts), inside)
        outside = replace(scope, domain=(scope.domain - inside.domain).coalesce())
        return self._block(s.then.stmts, inside) + self._block(s.otherwise.stmts, outside)

    def _loop(self, loop: For, scope: _Scope) -> Tree | None:
        """The iterator is the counter itself, or else counts iterations from 0.

        They are counted where the step is not 1, or where that gives all work-items one range.
        """
        name = self._symbols.new_iterator(counter_of(loop)[0].name)
        found, ids = self._range(loop, name, scope, None), list(self._ids.launched)
        if found and (set(sets.names_in(found.own)) & {*ids} or not found.first.involves(ids)):
            found = self._range(loop, name, scope, _centre(found.first, ids)) or found
        if found is None or not self._commit(found.reader, found.tested):
            return None
        inside = _Scope(
            (scope.domain & found.own).coalesce(), (*scope.iterators, name), found.reader.known
        )
        body = self._block(loop.body.stmts, inside)
        return (Loop(name, body),) if body else ()

    def _range(self, loop: For, name: LoopId, scope: _Scope, origin: Poly | None) -> Range | None:
        if not (attempt := self._attempt(scope, lambda r: read_range(loop, name, r, origin))):
            return None
        found = attempt[0]
        names = {*found.first.symbols, *sets.names_in(found.own)}
        return found if names.isdisjoint(self._ids.groups) else None

    # Statements

    def _statement(self, stmts: list[Stmt], scope: _Scope) -> Tree:
        if not stmts:
            return ()
        if self._count == MAX_STATEMENTS:
            raise Refusal(Reason.TOO_LARGE, f"more than {MAX_STATEMENTS} affine statements")
        self._count += 1
        body = tuple(self._rewrite(s, scope) for s in stmts)
        location = next((n.loc for n in walk(*stmts) if n.loc), None)
        return (Statement(StatementId(f"S{self._count - 1}"), scope.domain, body, location),)

    def _rewrite(self, node: N, scope: _Scope) -> N:
        """`node` with polynomials for its subscripts, its counters and its ids."""

        def visit(n: Node) -> Node:
            if isinstance(n, Expr) and (found := subscript(n)):
                poly = self._modular(found[1], scope) if scale_of(found[0]) == 1 else None
                n = n if poly is None else with_subscript(n, found[0], affine(poly))
            elif isinstance(n, Call) and n.callee.startswith("read_image"):
                n = replace(n, args=(*n.args[:-1], self._coordinates(n.args[-1], scope)))
            elif isinstance(n, Binary) and self._simplifies(n):
                poly = self._modular(n, scope)
                n = n if poly is None else cast(affine(poly), n.type)
            elif isinstance(n, Ref) and n.var in scope.known:
                return cast(self._ids.formulas.get(n.var) or affine(scope.known[n.var]), n.type)
            return fold_casts(map_children(n, visit))

        return map_children(node, visit)

    def _simplifies(self, e: Binary) -> bool:
        """Whether `e` may undo how the model takes an id apart."""
        used, ids = variables(e), self._ids
        splits = (
            e.op in ("/", "%") and not ids.phantoms.is_empty() and any(v in ids.known for v in used)
        )
        return splits or any(var in ids.formulas for var in used)

    def _coordinates(self, e: Expr, scope: _Scope) -> Expr:
        """An image's integer coordinates as polynomials, where they are such."""
        if not isinstance(e, VectorLit) or not all(map(is_integer, e.parts)):
            return e
        found = self._attempt(scope, lambda r: [r.linear(r.exact(p)) for p in e.parts])
        if found is None or any(poly.involves(self._ids.groups) for poly in found[0]):
            return e
        parts = tuple(cast(affine(poly), INT) for poly in found[0])
        return replace(e, parts=parts) if self._commit(found[1], scope.domain) else e

    def _modular(self, e: Expr, scope: _Scope) -> Poly | None:
        def read(reader: Reader) -> Poly:
            poly = reader.modular(e)
            self._symbols.delinearise(poly)
            return poly

        found = self._attempt(scope, read)
        if found is None or found[0].involves(self._ids.groups):
            return None
        return found[0] if self._commit(found[1], scope.domain) else None

    def _localise(self, tree: Tree) -> Tree:
        """Number the statements in order, and move into each the variables that only it uses."""
        users: dict[Var, list[Place]] = {}
        for place in places(tree):
            for var in variables(*place.statement.body):
                users.setdefault(var, []).append(place)
        own: dict[StatementId, list[Stmt]] = {}
        for var, iterators in list(self._private.items()):
            found = users.get(var, [])
            if len(found) == 1 and tuple(found[0].iterators) == iterators:
                own.setdefault(found[0].statement.name, []).append(Declare(var))
                found = []
            if not found:
                del self._private[var]
        names = {s.name: StatementId(f"S{at}") for at, s in enumerate(statements(tree))}
        return map_statements(
            tree, lambda s: replace(s, name=names[s.name], body=(*own.get(s.name, ()), *s.body))
        )


def _centre(first: Poly, ids: list[LoopId]) -> Poly:
    """Where a window that is cut off at a border, from `max(x - r, 0)`, would start; else 0."""
    match first.terms:
        case (((Extreme("max", a, b),), 1),) if a.involves(ids) != b.involves(ids):
            return a if a.involves(ids) else b
    return Poly()


def _prove(model: Model, iterators: list[LoopId]) -> Model:
    """`model` with the assumptions that make these loops' iterations independent."""
    launched = {name: ends for name, ends in model.launched.items() if name not in iterators}
    at = next(places(model.tree)).statement.name
    for name in iterators:
        loop = model.loop(name, at)
        unordered = splice(model.tree, loop, [replace(loop, copies=2)])
        proved = reschedule(replace(model, launched=launched), unordered)
        model = replace(model, assumptions=proved.assumptions)
    return model
