"""Builds the model of a kernel in normal form, knowing nothing of its launch.

Loops over the global ids go around the body. Affine loops and conditions become the domain.
Anything else stays inside a statement.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import islpy as isl

from polycl.ir.build import all_of, binary, cast, conjuncts, ref, when
from polycl.ir.nodes import Binary, Cast, Declare, Expr, For, If, Node, Ref, Stmt, Var
from polycl.ir.rewrite import N, map_children, variables, walk
from polycl.polyhedral.launch import Axis
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.assumptions import Assumption, never, rules_out, within
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.ranges import Range, read_range
from polycl.polyhedral.model.reader import Reader
from polycl.polyhedral.model.symbols import LIMIT, NotAffine, Symbols, affine
from polycl.polyhedral.model.tree import Loop, Place, Statement, Tree, map_statements, nest, places
from polycl.polyhedral.model.tree import Node as TreeNode
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import counter_of, subscript, with_subscript
from polycl.polyhedral.refusal import Reason, Refusal

MAX_STATEMENTS = 48
T = TypeVar("T")


@dataclass(frozen=True)
class _Scope:
    domain: isl.Set
    iterators: tuple[str, ...]
    known: dict[Var, Poly]


def extract(kernel: Kernel) -> Model:
    if not kernel.body.stmts:
        raise Refusal(Reason.NO_EFFECT)
    if not kernel.axes:
        raise Refusal(Reason.NO_WORK_ITEMS)
    with sets.budget("building the model"):
        return _Extractor(kernel).model()


class _Extractor:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._symbols = Symbols()
        self._assumptions: list[Assumption] = []
        self._used: list[str] = []
        self._private: dict[Var, tuple[str, ...]] = {}
        self._count = 0
        self._context = sets.everything()
        launch = kernel.launch
        sizes = (size for axis in launch.axes for size in axis.sizes)
        self._steady = {*kernel.source.params, launch.work_dim, *sizes}
        self._work_items: dict[str, tuple[Poly, Poly]] = {}
        self._in_group: list[str] = []
        self._formulas: dict[Var, Expr] = {}
        self._usual = sets.everything()

    def model(self) -> Model:
        scope = _Scope(sets.everything(), (), {})
        for axis in self._kernel.axes:
            scope = self._axis(axis, scope)
        outermost_first = tuple(reversed(self._work_items))
        body = self._block(self._kernel.body.stmts, replace(scope, iterators=outermost_first))
        if not body:
            raise Refusal(Reason.NO_EFFECT)
        return Model(
            self._kernel,
            self._symbols,
            self._localise(nest(outermost_first, body)),
            self._work_items,
            self._private,
            self._context,
            tuple(self._symbols.closure(self._used)),
            tuple(self._assumptions),
        )

    def _size(self, var: Var) -> Poly:
        poly = self._symbols.given(ref(var), var.name)
        self._used += poly.symbols
        return poly

    def _axis(self, axis: Axis, scope: _Scope) -> _Scope:
        """Add the loop over one dimension's global ids.

        The group's id is not affine, but it cancels where a global id is built from it.
        """
        name = self._symbols.new_iterator(
            self._kernel.id_names.get(axis.global_id, "pcl_" + axis.letter)
        )
        position, first, size = (
            Poly.of(name),
            self._size(axis.global_offset),
            self._size(axis.global_size),
        )
        self._context &= sets.compare(first, ">=", 0) & sets.compare(size, ">=", 1)
        self._work_items[name] = first, first + size
        self._usual &= sets.compare(first, "==", 0)
        too_far = sets.compare(first + size, ">", LIMIT)
        self._assumptions += never(self._symbols, too_far, "global ids fit in an int")
        known = {**scope.known, axis.global_id: position}
        if {axis.local_id, axis.group_id} & set(variables(self._kernel.body)):
            group, width = self._symbols.companion(name, "group"), self._size(axis.local_size)
            known[axis.group_id] = Poly.of(group)
            known[axis.local_id] = position - first - width * group
            self._in_group.append(group)
            for var, op in ((axis.group_id, "/"), (axis.local_id, "%")):
                self._formulas[var] = binary(op, affine(position - first), affine(width))
        return _Scope(scope.domain & sets.between(first, position, first + size), (), known)

    # Reading

    def _attempt(self, scope: _Scope, read: Callable[[Reader], T]) -> tuple[T, Reader] | None:
        reader = Reader(self._symbols, scope.known, self._steady, scope.domain)
        try:
            return read(reader), reader
        except NotAffine:
            return None

    def _commit(self, reader: Reader, domain: isl.Set) -> bool:
        """Assume what `reader` needs throughout `domain`, unless no usual launch has it."""
        made: list[Assumption] = []
        for need in reader.needs:
            where = domain & need.where
            if need.value.involves(self._in_group):
                return False
            try:
                made += within(self._symbols, need.value, need.limits, where, need.location)
            except NotAffine:
                return False
        if rules_out(self._symbols, made, domain & self._context & self._usual):
            return False
        self._assumptions += made
        self._used += reader.used
        return True

    def _condition(self, e: Expr, scope: _Scope) -> isl.Set | None:
        found = self._attempt(scope, lambda reader: reader.condition(e))
        if found is None or not set(sets.names_in(found[0])).isdisjoint(self._in_group):
            return None
        return found[0] if self._commit(found[1], scope.domain) else None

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
        """The iterator is the counter itself, or else counts turns from 0.

        Turns are counted where the step is not 1, or where that gives all work-items one range.
        """
        name = self._symbols.new_iterator(counter_of(loop)[0].name)
        found = self._range(loop, name, scope, counts_turns=True)
        differs = found and not set(sets.names_in(found.own)).isdisjoint(self._work_items)
        if found and (differs or not found.first.involves(self._work_items)):
            found = self._range(loop, name, scope, counts_turns=False) or found
        if found is None or not self._commit(found.reader, found.tested):
            return None
        inside = _Scope(
            (scope.domain & found.own).coalesce(), (*scope.iterators, name), found.reader.known
        )
        body = self._block(loop.body.stmts, inside)
        return (Loop(name, body),) if body else ()

    def _range(self, loop: For, name: str, scope: _Scope, *, counts_turns: bool) -> Range | None:
        reader = Reader(self._symbols, scope.known, self._steady, scope.domain)
        try:
            found = read_range(loop, name, reader, counts_turns=counts_turns)
        except NotAffine:
            return None
        moves = found.first.involves(self._in_group) or set(sets.names_in(found.own)) & {
            *self._in_group
        }
        return None if moves else found

    # Statements

    def _statement(self, stmts: list[Stmt], scope: _Scope) -> Tree:
        if not stmts:
            return ()
        if self._count == MAX_STATEMENTS:
            raise Refusal(Reason.TOO_LARGE, f"more than {MAX_STATEMENTS} affine statements")
        self._count += 1
        body = tuple(self._rewrite(s, scope) for s in stmts)
        location = next((n.loc for n in walk(*stmts) if n.loc), None)
        return (Statement(f"S{self._count - 1}", scope.domain, body, location),)

    def _rewrite(self, node: N, scope: _Scope) -> N:
        """`node` with polynomials for its subscripts, its counters and its ids."""

        def visit(n: Node) -> Node:
            if not isinstance(n, Expr):
                return map_children(n, visit)
            if (found := subscript(n)) and (poly := self._modular(found[1], scope)) is not None:
                return map_children(with_subscript(n, found[0], affine(poly)), visit)
            in_group = isinstance(n, Binary) and not self._formulas.keys().isdisjoint(variables(n))
            if in_group and (poly := self._modular(n, scope)) is not None:
                return cast(affine(poly), n.type)
            if isinstance(n, Ref) and n.var in scope.known:
                return cast(self._formulas.get(n.var) or affine(scope.known[n.var]), n.type)
            return (
                cast(_expr(visit(n.operand)), n.type)
                if isinstance(n, Cast)
                else map_children(n, visit)
            )

        return visit(node)  # type: ignore[return-value]

    def _modular(self, e: Expr, scope: _Scope) -> Poly | None:
        def read(reader: Reader) -> Poly:
            poly = reader.modular(e)
            self._symbols.delinearise(poly)
            return poly

        found = self._attempt(scope, read)
        if found is None or found[0].involves(self._in_group):
            return None
        return found[0] if self._commit(found[1], scope.domain) else None

    def _localise(self, tree: Tree) -> Tree:
        """Number the statements in order, and move into each the variables that only it uses."""
        users: dict[Var, list[Place]] = {}
        for place in places(tree):
            for var in variables(*place.statement.body):
                users.setdefault(var, []).append(place)
        own: dict[str, list[Stmt]] = {}
        for var, iterators in list(self._private.items()):
            found = users.get(var, [])
            if len(found) == 1 and tuple(found[0].iterators) == iterators:
                own.setdefault(found[0].statement.name, []).append(Declare(var))
                found = []
            if not found:
                del self._private[var]
        names = {place.statement.name: f"S{at}" for at, place in enumerate(places(tree))}
        return map_statements(
            tree, lambda s: replace(s, name=names[s.name], body=(*own.get(s.name, ()), *s.body))
        )


def _expr(node: Node) -> Expr:
    assert isinstance(node, Expr)
    return node
