"""Refuses a kernel whose `volatile` `__local` data or fences may stand in for a barrier.

    s[l] += s[l + 2];               while (!ready[0]) ;
    s[l] += s[l + 1];

Both let a load see what another work-item has stored since the last barrier: because the two run in
lock step, or because one waits. If no load can, the data is ordinary and the fences do nothing.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from polycl.ir.build import is_integer, ref, type_of, uncast
from polycl.ir.nodes import Binary, Cast, Expr, For, If, IntLit, Node, Ref, Stmt, While
from polycl.ir.rewrite import variables, walk
from polycl.ir.types import INT, Space
from polycl.polyhedral.normalise import form
from polycl.polyhedral.normalise.kernel import Kernel


def require_no_lockstep(kernel: Kernel) -> None:
    if kernel.reach.may_signal and _Scan(kernel).finds_signal():
        raise kernel.reach.may_signal


class _Signal(Exception):
    """A load may be meant to see another work-item's store."""


class _Scan:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._axes, axes = kernel.axes, kernel.launch.axes
        self._uniform = kernel.invariant | {axis.group_id for axis in axes}
        self._sides = {ref(axis.local_size) for axis in axes}
        self._ids = {var for axis in axes for var in (axis.local_id, axis.global_id)}

    def finds_signal(self) -> bool:
        try:
            self._after(self._kernel.body.stmts, frozenset())
        except _Signal:
            return True
        return False

    def _after(self, stmts: Iterable[Stmt], stored: frozenset[Expr]) -> frozenset[Expr]:
        """The stores since the last barrier after `stmts`, given those before them."""
        for s in stmts:
            if isinstance(s, If):
                stored = self._branch(s, stored)
            elif isinstance(s, For | While):
                stored = self._loop(s, stored)
            elif form.has_barrier(s):
                stored = frozenset()
            else:
                self._check(s, stored)
                stored |= self._stores(s)
        return stored

    def _branch(self, s: If, stored: frozenset[Expr]) -> frozenset[Expr]:
        """Work-items that diverge run both branches, in either order."""
        self._check(s.condition, stored)
        diverges = not (form.has_barrier(s) or self._is_uniform(s.condition))
        first, second = (
            self._after(one.stmts, stored | self._stores(other) if diverges else stored)
            for one, other in ((s.then, s.otherwise), (s.otherwise, s.then))
        )
        return first | second

    def _loop(self, loop: For | While, stored: frozenset[Expr]) -> frozenset[Expr]:
        assert loop.condition
        if not form.has_barrier(loop) and any(self._loads(loop)):
            changes = not form.assigned(loop.body).keys().isdisjoint(variables(loop.condition))
            if changes or any(self._loads(loop.condition)):
                raise _Signal
        while True:
            self._check(loop.condition, stored)
            for header in loop.init if isinstance(loop, For) else ():
                self._check(header, stored)
            if (more := self._after(loop.body.stmts, stored)) <= stored:
                return stored
            stored |= more

    def _check(self, node: Node, stored: frozenset[Expr]) -> None:
        for load in self._loads(node) if stored else ():
            if not all(self._are_unrelated(load, store) for store in stored):
                raise _Signal

    def _stores(self, node: Node) -> frozenset[Expr]:
        return frozenset(filter(_is_local, form.written_places(node)))

    def _loads(self, node: Node) -> Iterator[Expr]:
        """One node may be both the target of `x += y` and its operand."""
        found = Counter(n for n in walk(node) if isinstance(n, Expr) and _is_local(n))
        return iter(found - Counter(form.written_places(node)))

    def _is_uniform(self, e: Expr) -> bool:
        return self._uniform.issuperset(variables(e)) and form.is_speculatable(e)

    def _is_position(self, e: Expr) -> bool:
        """Whether `e` is an id, or one times the group's sides."""
        match e:
            case Cast(operand=inner) if is_integer(inner) and type_of(e).bits >= INT.bits:
                return self._is_position(inner)
            case Binary(_, "*", left, right):
                pairs = ((left, uncast(right)), (right, uncast(left)))
                return any(self._is_position(a) and b in self._sides for a, b in pairs)
        return isinstance(e, Ref) and e.var in self._ids

    def _are_unrelated(self, load: Expr, store: Expr) -> bool:
        """Whether `load` cannot see what `store` writes in another work-item."""
        (a, i), (b, j) = (found for e in (load, store) if (found := form.subscript(e)))
        views = self._kernel.views
        if views.get(a, a) is not views.get(b, b):
            return True
        mine, theirs = _terms(i), _terms(j)
        gap = mine.pop(None, 0) - theirs.pop(None, 0)
        moving = [e for e in mine if e and not self._is_uniform(e)]
        if a is not b or mine != theirs or not moving:
            return False
        if not all(map(self._is_position, moving)):
            return False
        used = set(variables(*moving))
        covers = all(used.intersection(axis.ids) for axis in self._axes)
        return covers and abs(gap) + form.scale_of(a) <= min(abs(mine[e]) for e in moving)


def _is_local(e: Expr) -> bool:
    return form.space_of(e) is Space.LOCAL


def _terms(e: Expr, factor: int = 1) -> dict[Expr | None, int]:
    """`e` as a sum of multiples. None stands for 1."""
    match e:
        case IntLit():
            return {None: factor * e.value}
        case Cast(operand=inner) if is_integer(inner) and type_of(e).bits >= INT.bits:
            return _terms(inner, factor)
        case Binary(_, "+" | "-", left, right):
            a, b = _terms(left, factor), _terms(right, -factor if e.op == "-" else factor)
            return {term: a.get(term, 0) + b.get(term, 0) for term in a | b}
        case Binary(_, "*", IntLit(value=n), other) | Binary(_, "*", other, IntLit(value=n)):
            return _terms(other, factor * n)
    return {e: factor}
