"""Names the expressions that a run of assignments computes more than once.

    s0 += a[k] * b[j];                  float a_2 = a[k];
    s1 += a[k] * b[j + 1];              s0 += a_2 * b[j];  s1 += a_2 * b[j + 1];

A vendor's compiler would find them too; this is for people. A floating-point product is never
named, since it could then no longer be fused.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby

from polycl.ir.build import LOGICAL, as_extreme, declare, ref
from polycl.ir.nodes import (
    AddressOf,
    Assign,
    Binary,
    Call,
    Conditional,
    Declare,
    Evaluate,
    Expr,
    Node,
    Ref,
    Stmt,
    Var,
)
from polycl.ir.rewrite import children, exchange, map_children, walk
from polycl.ir.types import bare, element_of, scalar_of
from polycl.polyhedral.normalise.form import (
    assigned,
    has_effect,
    is_load,
    is_product,
    map_blocks,
    root,
    subscript,
    temporary,
)

_LEAST_OPERATIONS = 3
"""With fewer, and no load, an expression is easier to read than a name."""


def name_subexpressions(stmts: Iterable[Stmt]) -> list[Stmt]:
    done: list[Stmt] = []
    for is_plain, group in groupby(stmts, lambda s: isinstance(s, Declare | Evaluate)):
        run = list(group)
        done += _Run(run).named() if is_plain else (map_blocks(s, name_subexpressions) for s in run)
    return done


class _Run:
    """Equal expressions have the same value while no variable of theirs, nor memory, has changed.

    `_changes` counts the changes so far of each variable, and under None, of memory.
    """

    def __init__(self, stmts: list[Stmt]) -> None:
        self._stmts = stmts
        self._changes = Counter[Var | None]()
        self._uses = Counter[Hashable]()
        self._names: dict[Hashable, Var] = {}
        self._out: list[Stmt] = []

    def named(self) -> list[Stmt]:
        for s in self._in_order():
            self._count(s)
        if max(self._uses.values(), default=0) < 2:
            return self._stmts
        for s in self._in_order():
            self._out.append(map_children(s, self._replaced))
        return self._out

    def _in_order(self) -> Iterator[Stmt]:
        self._changes.clear()
        for s in self._stmts:
            yield s
            self._changes.update([*assigned(s), *[None] * _stores(s)])

    def _value(self, e: Node) -> Hashable | None:
        """What tells the value of `e` from others, if it is worth a name."""
        if not (isinstance(e, Expr) and children(e) and element_of(e.type)):
            return None
        if isinstance(e, Assign) or is_product(e) or has_effect(e):
            return None
        parts = list(walk(e))
        read: list[Var | None] = [part.var for part in parts if isinstance(part, Ref)]
        loads = any(map(is_load, parts))
        operations = sum(isinstance(part, Binary | Call | Conditional) for part in parts)
        if not read or not (loads or operations >= _LEAST_OPERATIONS):
            return None
        return e, *(self._changes[var] for var in (*read, *[None] * loads))

    def _count(self, node: Node) -> None:
        if value := self._value(node):
            self._uses[value] += 1
        if not value or self._uses[value] == 1:
            for operand in _evaluated(node):
                self._count(operand)

    def _replaced(self, node: Node) -> Node:
        value = self._value(node)
        if value in self._names:
            return ref(self._names[value])
        new = _exchanged(node, {operand: self._replaced(operand) for operand in _evaluated(node)})
        if not (isinstance(new, Expr) and value and self._uses[value] > 1):
            return new
        arrays = (found[0].name for part in walk(node) if (found := subscript(part)))
        self._names[value] = temporary(next(arrays, "common"), bare(new.type))
        self._out.append(declare(self._names[value], new))
        return ref(self._names[value])


def _stores(s: Stmt) -> bool:
    """Unlike in normal form, taking an address may be just part of a vector load."""
    return any(
        has_effect(n) or (isinstance(n, Assign) and not isinstance(root(n.target), Ref))
        for n in walk(s)
    )


def _evaluated(node: Node) -> Sequence[Node]:
    """The values that `node` is sure to compute. A place counts only by its subscripts."""
    match node:
        case Assign(target=place):
            return [*_subscripts(place), node.value]
        case AddressOf(operand=place):
            return _subscripts(place)
        case Conditional() if scalar_of(node.condition.type):
            return extreme[1:] if (extreme := as_extreme(node)) else [node.condition]
        case Binary(op=op) if op in LOGICAL:
            return [node.left]
    return children(node)


def _subscripts(place: Expr) -> Sequence[Node]:
    return children(root(place))


def _exchanged(node: Node, operands: dict[Node, Node]) -> Node:
    """`node` with new `operands`, wherever `_evaluated` found them."""
    if all(old is new for old, new in operands.items()):
        return node
    if isinstance(node, Assign):
        return map_children(
            node, lambda c: exchange(c, operands.get) if c is node.target else operands[c]
        )
    return exchange(node, operands.get)
