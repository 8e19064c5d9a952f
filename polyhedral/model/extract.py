"""Builds the model of a kernel in normal form, knowing nothing of its launch.

Loops over the global ids go around the body. Affine loops and conditions become the domain.
Anything else stays inside a statement.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial
from typing import TypeVar

import islpy as isl

from polycl.ir.build import all_of, cast, conjuncts, fold_casts, is_integer, literal, ref, when
from polycl.ir.nodes import (
    Assign,
    Binary,
    Call,
    Declare,
    Evaluate,
    Expr,
    For,
    If,
    Node,
    Ref,
    Stmt,
    Var,
    VectorLit,
)
from polycl.ir.rewrite import N, map_children, rewrite, substitute, variables, walk
from polycl.ir.types import INT
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.assumptions import Assumption, never, rules_out, within
from polycl.polyhedral.model.byte_views import ElementViews, in_elements
from polycl.polyhedral.model.dependences import reschedule
from polycl.polyhedral.model.handles import AUXILIARY, LoopId, StatementId
from polycl.polyhedral.model.ids import WorkItems
from polycl.polyhedral.model.loads import Held, InvariantLoads
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.phases import PhaseKernel, statement_id
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.ranges import Range, read_range
from polycl.polyhedral.model.reader import MAX_PIECES, Reader
from polycl.polyhedral.model.selection import OUTCOME, Selection
from polycl.polyhedral.model.symbols import Affine, NotAffine, Symbols, affine
from polycl.polyhedral.model.tree import (
    Loop,
    Place,
    Statement,
    Tree,
    map_statements,
    nest,
    places,
    prune,
    splice,
    statements,
)
from polycl.polyhedral.model.tree import Node as TreeNode
from polycl.polyhedral.model.unit_strides import unit_strides
from polycl.polyhedral.model.windows import window_start
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import (
    counter_of,
    has_loop,
    is_array,
    is_speculatable,
    scale_of,
    subscript,
    touches_memory,
    with_subscript,
)
from polycl.polyhedral.normalise.jump_threading import thread_jumps
from polycl.polyhedral.refusal import Reason, Refusal

MAX_NODES = 5_000
MAX_STATEMENTS = 48
MAX_DIVISIONS = 2
_TOO_MANY_STATEMENTS = f"more than {MAX_STATEMENTS} affine statements"
T = TypeVar("T")


class Ambition(IntEnum):
    """How much a model takes in. Each level may have other statements and loops than the last."""

    ARGUMENTS = 0
    """Parameters are scalar arguments and sizes of the launch."""
    PARAMETERS = 1
    """They are also quotients of those, fields of arguments, and invariant loads."""
    SELECTION = 2
    """A condition on data may be a `Selection`, and strides are taken to be 1."""


@dataclass(frozen=True)
class _Scope:
    domain: isl.Set
    iterators: tuple[LoopId, ...]
    known: dict[Var, Poly]
    held: Held


def extract(kernel: Kernel, ambition: Ambition = Ambition.PARAMETERS) -> Model:
    if not kernel.body.stmts:
        raise Refusal(Reason.NO_EFFECT)
    if not kernel.axes:
        raise Refusal(Reason.NO_WORK_ITEMS)
    _require_small(kernel)
    with sets.budget("building the model"):
        try:
            return _Extractor(kernel, ambition, strides=True).model()
        except _Overreach as overreach:
            return extract(kernel, overreach.instead)
        except Refusal as refusal:
            if refusal.reason is not Reason.DEPENDENCE:
                raise
        try:
            return _Extractor(kernel, min(ambition, Ambition.PARAMETERS), strides=False).model()
        except _Overreach as overreach:
            return extract(kernel, overreach.instead)


def extract_sequential(code: Kernel) -> Model:
    """The model of code that asks for no ids: just its own loops, with nothing known parallel."""
    _require_small(code)
    with sets.budget("building the model"):
        return _Extractor(code, Ambition.ARGUMENTS, strides=False).model()


def extract_phase(phase: PhaseKernel) -> Model:
    _require_small(phase)
    with sets.budget("building the model"):
        try:
            return _Extractor(phase, Ambition.PARAMETERS, strides=False).model()
        except _Overreach:
            raise Refusal(Reason.TOO_LARGE, _TOO_MANY_STATEMENTS) from None


def _require_small(kernel: Kernel) -> None:
    if kernel.size > MAX_NODES:
        raise Refusal(Reason.TOO_LARGE, f"more than {MAX_NODES} operations")


class _Overreach(Exception):
    """There is no model with this ambition, but there may be one with less."""

    def __init__(self, instead: Ambition) -> None:
        self.instead = instead


class _Extractor:
    def __init__(self, kernel: Kernel, ambition: Ambition, *, strides: bool) -> None:
        self._divisions: set[str] = set()
        self._invariant, self._ambition = kernel.invariant, ambition
        self._symbols = Symbols(is_wide=ambition >= Ambition.PARAMETERS)
        ones = unit_strides(kernel) if ambition >= Ambition.SELECTION else []
        body = substitute(kernel.body, {var: literal(1, var.type) for var in ones})
        if ambition >= Ambition.PARAMETERS and not isinstance(kernel, PhaseKernel):
            body = thread_jumps(body)  # Phases are cut from code in which that is done.
        self._ids = WorkItems(kernel, self._symbols, self._invariant, body.stmts)
        for axis in kernel.axes:
            self._ids.add(axis, strides=strides)
        for extent in kernel.extents if isinstance(kernel, PhaseKernel) else ():
            self._ids.add_extent(extent)
        self._assumptions, self._used = list(self._ids.assumptions), list(self._ids.used)
        for var in ones:
            stride = self._symbols.given(ref(var), var.name)
            self._assumptions += never(
                self._symbols, sets.compare(stride, "!=", 1), f"{stride} is 1"
            )
            self._used += stride.symbols
        self._private: dict[Var, tuple[LoopId, ...]] = {}
        self._loads, self._views = InvariantLoads(self._ids), ElementViews(kernel)
        self._selection: Selection | None = None
        self._may_select = ambition >= Ambition.SELECTION and not self._ids.unproven
        self._count = 0
        self._divides_ids = False

    def model(self) -> Model:
        ids, outermost_first = self._ids, tuple(reversed(self._ids.launched))
        body = self._block(ids.body, _Scope(ids.domain, outermost_first, ids.known, Held()))
        if not body:
            raise Refusal(Reason.NO_EFFECT)
        tree = self._localise(self._without_dead_values(nest(outermost_first, body)))
        if selection := self._selection:
            domains = [s.domain for s in statements(tree)]
            if not selection.treats_rows_alike(domains, self._symbols.iterators):
                raise _Overreach(Ambition.PARAMETERS)
            idle = sets.eliminate(selection.domain, self._symbols.iterators).complement()
            self._assumptions += never(self._symbols, idle, "some work-item has work")
        acting = (s for s in statements(tree) if has_loop(*s.body) or not is_speculatable(*s.body))
        domains = [*(s.domain for s in acting), *([selection.domain] if selection else [])]
        outside = sets.union(domain & ids.phantoms for domain in domains)
        self._assumptions += never(self._symbols, outside, "the launch ends with a whole row")
        parameters = tuple(self._symbols.closure(self._used))
        self._assumptions += self._loads.assumptions(parameters)
        kernel, private = self._views.kernel, self._private
        model = Model(kernel, self._symbols, tree, ids.launched, private, ids.context, parameters)
        model = replace(model, selection=selection, divides_ids=self._divides_ids)
        return _prove(model.assuming(self._assumptions), ids.unproven)

    # Reading

    def _attempt(self, scope: _Scope, read: Callable[[Reader], T]) -> tuple[T, Reader] | None:
        domain = scope.domain & self._ids.context
        hoists = self._ambition >= Ambition.PARAMETERS
        resolve = partial(self._loads.resolve, scope.held) if hoists else None
        reader = Reader(self._symbols, scope.known, self._invariant, domain, resolve)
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

        It is not if it makes the domain intricate, or punches a hole or a pattern of holes
        in each work-item's loop.
        """
        pieces = (scope.domain & holds).coalesce().get_basic_sets()
        if len(pieces) > MAX_PIECES or any(p.dim(isl.dim_type.div) > MAX_DIVISIONS for p in pieces):
            return False
        names = sets.names_in(holds)
        own = [name for name in scope.iterators if name not in self._ids.launched]
        couples = any(n in own for n in names) and any(n in self._ids.launched for n in names)
        others = holds.complement().coalesce().get_basic_sets()
        is_hole = len(others) == 1 and any(c.is_equality() for c in others[0].get_constraints())
        is_periodic = any(p.dim(isl.dim_type.div) for p in holds.get_basic_sets())
        if is_periodic and self._ambition > Ambition.ARGUMENTS:
            loops = sum(name in scope.iterators for name in names)
            return not couples and loops <= 1 and self._admits_divisions(holds)
        return not (couples and is_hole)

    def _admits_divisions(self, holds: isl.Set) -> bool:
        """isl's time explodes with the divisions of all domains together, in spite of budgets."""
        pieces = holds.compute_divs().get_basic_sets()
        found = (p.get_div(at) for p in pieces for at in range(p.dim(isl.dim_type.div)))
        divisions = self._divisions | {str(division).partition("{")[2] for division in found}
        if len(divisions) <= MAX_DIVISIONS:
            self._divisions = divisions
        return len(divisions) <= MAX_DIVISIONS

    # Structure

    def _block(self, stmts: Sequence[Stmt], scope: _Scope) -> Tree:
        """The tree for `stmts`. Neighbours that are not affine loops or tests share a statement."""
        nodes: list[TreeNode] = []
        pending: list[Stmt] = []
        for s in () if scope.domain.is_empty() else stmts:
            if isinstance(s, Declare):
                self._private[s.var] = scope.iterators
                continue
            scope = replace(scope, held=self._loads.entering(s, scope.held, scope.domain))
            loop = self._loop(s, scope) if isinstance(s, For) else None
            inner = self._branch(s, scope) if isinstance(s, If) else loop
            if inner is None:
                pending.append(self._with_shared_loads(s, scope))
            else:
                nodes += (*self._statement(pending, scope), *inner)
                pending = []
            scope = replace(scope, held=self._loads.leaving(s, scope.held, scope.known))
            self._may_select = self._may_select and not touches_memory(s)
        return (*nodes, *self._statement(pending, scope))

    def _with_shared_loads(self, s: Stmt, scope: _Scope) -> Stmt:
        """Subscripts make such a load again, so that it stays uniform however loops are split."""

        def rule(n: Node) -> Node:
            if isinstance(n, Expr) and (found := subscript(n)):
                return with_subscript(n, found[0], substitute(found[1], scope.held.shared))
            return n

        is_wanted = scope.held.shared and self._ambition >= Ambition.SELECTION
        return rewrite(s, rule) if is_wanted and isinstance(s, Evaluate) else s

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
        if opaque and (selection := self._select(s, all_of(opaque), inside)):
            yes, no = (
                replace(inside, domain=inside.domain & selection.where(holds=holds))
                for holds in (True, False)
            )
            return self._block(s.then.stmts, yes) + self._block(s.otherwise.stmts, no)
        if len(opaque) == len(tests):
            return None
        if opaque:
            return self._statement(when(all_of(opaque), s.then.stmts), inside)
        outside = replace(scope, domain=(scope.domain - inside.domain).coalesce())
        return self._block(s.then.stmts, inside) + self._block(s.otherwise.stmts, outside)

    def _select(self, s: If, test: Expr, scope: _Scope) -> Selection | None:
        """A test can be made ahead of its work-item if that has stored nothing by then."""
        ids = self._ids
        is_outermost = len(scope.iterators) == len(ids.launched)
        if not (self._may_select and is_outermost and has_loop(s)):
            return None
        whole = substitute(test, scope.held.values)
        others = (v for v in variables(whole) if v not in scope.known and v not in self._invariant)
        if any(not is_array(v) or v in self._private for v in others):
            return None
        if any(isinstance(n, Call) and not subscript(n) for n in walk(whole)):
            return None
        made = len(self._assumptions), len(self._used)
        whole = self._rewrite(Evaluate(whole), scope).expr
        polys = [n.poly for n in walk(whole) if isinstance(n, Affine)]
        loops = [name for name in ids.launched if any(poly.involves([name]) for poly in polys)]
        if len(loops) > (len(ids.launched) > 1):
            del self._assumptions[made[0] :], self._used[made[1] :]
            return None
        self._symbols.companion(AUXILIARY, OUTCOME.role)
        self._selection = Selection(whole, next(iter(loops), None), scope.domain)
        self._may_select = False
        return self._selection

    def _loop(self, loop: For, scope: _Scope) -> Tree | None:
        """The iterator is the counter itself, or else counts iterations from 0.

        They are counted where the step is not 1, or where that gives all work-items one range.
        """
        name = self._symbols.new_iterator(counter_of(loop)[0].name)
        found, ids = self._range(loop, name, scope, None), list(self._ids.launched)
        if found and (set(sets.names_in(found.own)) & {*ids} or not found.first.involves(ids)):
            start = window_start(found, name, self._ids, scope.domain)
            found = self._range(loop, name, scope, start) or found
        if found is None or not self._commit(found.reader, found.tested):
            return None
        domain = (scope.domain & found.own).coalesce()
        inside = _Scope(domain, (*scope.iterators, name), found.reader.known, scope.held)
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
            if self._ambition > Ambition.ARGUMENTS and (self._selection or self._loads.valued):
                raise _Overreach(Ambition.ARGUMENTS)
            raise Refusal(Reason.TOO_LARGE, _TOO_MANY_STATEMENTS)
        self._count += 1
        body = tuple(self._rewrite(s, scope) for s in stmts)
        location = next((n.loc for n in walk(*stmts) if n.loc), None)
        return (Statement(StatementId(f"S{self._count - 1}"), scope.domain, body, location),)

    def _rewrite(self, node: N, scope: _Scope) -> N:
        """`node` with polynomials for its subscripts, its counters and its ids."""

        def visit(n: Node) -> Node:
            if isinstance(n, Expr) and (found := subscript(n)):
                array, size = found[0], scale_of(found[0])
                if (poly := self._modular(found[1], scope, size)) is not None:
                    n = with_subscript(
                        n, self._views.of(array) if size > 1 else array, affine(poly)
                    )
            elif isinstance(n, Call) and n.callee.startswith("read_image"):
                n = replace(n, args=(*n.args[:-1], self._coordinates(n.args[-1], scope)))
            elif isinstance(n, Binary) and self._simplifies(n):
                poly = self._modular(n, scope)
                n = n if poly is None else cast(affine(poly), n.type)
            elif isinstance(n, Ref) and n.var in scope.known:
                self._divides_ids |= n.var in self._ids.formulas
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

    def _modular(self, e: Expr, scope: _Scope, unit: int = 1) -> Poly | None:
        """`e / unit` up to wrapping."""

        def read(reader: Reader) -> Poly:
            poly = reader.modular(e)
            poly = in_elements(poly, unit, reader, e.loc) if unit > 1 else poly
            self._symbols.delinearise(poly)
            return poly

        found = self._attempt(scope, read)
        if found is None or found[0].involves(self._ids.groups):
            return None
        return found[0] if self._commit(found[1], scope.domain) else None

    def _without_dead_values(self, tree: Tree) -> Tree:
        """Drop the assignments to variables that parameters and the selection have replaced."""

        def target(s: Stmt) -> Var | None:
            match s:
                case Evaluate(Assign(target=Ref(var=var))) if var in self._loads.valued:
                    return var
            return None

        def alive(s: Statement) -> Statement:
            return replace(s, body=tuple(part for part in s.body if target(part) not in dead))

        while True:
            parts = [part for s in statements(tree) for part in s.body]
            uses = Counter(n.var for n in walk(*parts) if isinstance(n, Ref))
            if not (dead := {var for part in parts if (var := target(part)) and uses[var] == 1}):
                return tree
            tree = prune(map_statements(tree, alive))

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
        kernel = self._views.kernel
        names = {s.name: statement_id(kernel, f"S{at}") for at, s in enumerate(statements(tree))}
        return map_statements(
            tree, lambda s: replace(s, name=names[s.name], body=(*own.get(s.name, ()), *s.body))
        )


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
