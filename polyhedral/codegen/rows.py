"""Names what subscripts have in common, so that people can read them.

    for k:                                  long a_row = i * n;
        s += a[i * n + 3 * k]               for k:
           + a[i * n + 3 * k + 1]               float *a_at = &a[a_row + 3 * k];
           + a[i * n + 3 * k + 2];              s += a_at[0] + a_at[1] + a_at[2];

A pointer is taken only to an element that is sure to be accessed. What is hoisted out of a loop is
an offset, since a pointer to it might lie outside the array.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from polycl.ir.build import binary, declare, long, negative, ref
from polycl.ir.nodes import (
    AddressOf,
    Binary,
    Block,
    Comment,
    Declare,
    Evaluate,
    Expr,
    For,
    Index,
    IntLit,
    Node,
    Ref,
    Stmt,
    Var,
    While,
)
from polycl.ir.rewrite import map_children, rewrite, variables, walk
from polycl.ir.types import LONG, Pointer, Qualified, Space, Type, bare, qualifiers
from polycl.polyhedral.normalise.form import (
    assigned,
    declared,
    is_speculatable,
    map_blocks,
    subscript,
    temporary,
    with_subscript,
)

_Base = tuple[Var, Expr]
_Terms = dict[Expr, int]
"""A sum of `long`s, each times a constant. `_ONE` stands for the constant term."""
_ONE = long(1)

_LEAST_NEIGHBOURS = 3
"""So many elements at constant distances from each other get a pointer."""


def hoist_rows(stmts: Iterable[Stmt], known: dict[Expr, Var] | None = None) -> list[Stmt]:
    """`known` are the rows that have a variable already."""
    done: list[Stmt] = []
    rows = dict(known or {})
    for s in stmts:
        changing = assigned(s) | declared(s) if rows or isinstance(s, For | While) else {}
        if changing:
            rows = {r: var for r, var in rows.items() if changing.keys().isdisjoint(variables(r))}
        if isinstance(s, For | While):
            hoister = _Hoister(changing, rows)
            s = replace(s, body=hoister.visit(s.body))
            above_comment = len(done) - (bool(done) and isinstance(done[-1], Comment))
            done[above_comment:above_comment] = hoister.declarations
        done.append(map_blocks(s, lambda body: hoist_rows(body, rows)))  # noqa: B023
    return _with_pointers(done)


def _with_pointers(stmts: list[Stmt]) -> list[Stmt]:
    """For the accesses that `stmts` make unconditionally."""
    plain = [s for s in stmts if isinstance(s, Declare | Evaluate)]
    neighbours = Counter(base for base, _ in {*filter(None, map(_address, walk(*plain)))})
    pointers: dict[_Base, tuple[Var, int]] = {}
    done: list[Stmt] = []

    def rule(node: Node) -> Node:
        if not (found := _address(node)) or neighbours[found[0]] < _LEAST_NEIGHBOURS:
            return node
        assert isinstance(node, Index)
        base, constant = found
        if base not in pointers:
            t = _pointer_into(base[0], node.type)
            pointers[base] = temporary(f"{base[0].name}_at", t), constant
            done.append(Declare(pointers[base][0], AddressOf(t, node)))
        return with_subscript(node, pointers[base][0], long(constant - pointers[base][1]))

    for s in stmts:
        done.append(rewrite(s, rule) if isinstance(s, Declare | Evaluate) else s)
        changed = assigned(s).keys() if pointers else {}.keys()
        pointers = {b: p for b, p in pointers.items() if changed.isdisjoint(variables(b[1]))}
    return done


def _pointer_into(array: Var, element: Type) -> Pointer:
    if isinstance(t := bare(array.type), Pointer):
        return t
    kind = qualifiers(array.type)
    return Pointer(Qualified(element, kind.space or Space.PRIVATE, kind.const))


def _address(node: Node) -> tuple[_Base, int] | None:
    """An access as its array, the rest of its subscript, and a constant."""
    if not (isinstance(node, Index) and (found := subscript(node)) and node.index.type == LONG):
        return None
    terms = _terms(node.index)
    constant = terms.pop(_ONE, 0)
    return ((found[0], _sum(terms)), constant) if terms and is_speculatable(*terms) else None


class _Hoister:
    """For one loop's own accesses. It adds to `rows`, and gathers their `declarations`."""

    def __init__(self, changing: dict[Var, None], rows: dict[Expr, Var]) -> None:
        self._changing, self._rows = changing, rows
        self.declarations: list[Stmt] = []

    def visit(self, body: Block) -> Block:
        return map_children(body, self._node)

    def _node(self, node: Node) -> Node:
        if isinstance(node, For | While):
            return node
        node = map_children(node, self._node)
        if isinstance(node, Index) and (found := subscript(node)) and node.index.type == LONG:
            return replace(node, index=self._subscript(*found))
        return node

    def _subscript(self, array: Var, index: Expr) -> Expr:
        terms = _terms(index)
        constant = {_ONE: terms.pop(_ONE, 0)}
        fixed = {e: factor for e, factor in terms.items() if self._is_invariant(e)}
        if isinstance(row := _sum(fixed), IntLit | Ref):
            return _sum(terms | constant)
        if row not in self._rows:
            self._rows[row] = temporary(f"{array.name}_row", LONG)
            self.declarations.append(declare(self._rows[row], row))
        moving = {e: factor for e, factor in terms.items() if e not in fixed}
        return _sum({ref(self._rows[row]): 1} | moving | constant)

    def _is_invariant(self, e: Expr) -> bool:
        return self._changing.keys().isdisjoint(variables(e)) and is_speculatable(e)


def _terms(e: Expr, factor: int = 1) -> _Terms:
    match e:
        case IntLit():
            return {_ONE: factor * e.value}
        case Binary(_, "+" | "-", left, right):
            a, b = _terms(left, factor), _terms(right, -factor if e.op == "-" else factor)
            return {term: a.get(term, 0) + b.get(term, 0) for term in a | b}
        case Binary(_, "*", IntLit(value=n), other) | Binary(_, "*", other, IntLit(value=n)):
            return _terms(other, factor * n)
    return {e: factor}


def _sum(terms: _Terms) -> Expr:
    total: Expr | None = None
    for e, factor in ((e, factor) for e, factor in terms.items() if factor):
        part = binary("*", long(abs(factor)), e)
        if total is None:
            total = part if factor > 0 else negative(part)
        else:
            total = binary("+" if factor > 0 else "-", total, part)
    return total or long(0)
