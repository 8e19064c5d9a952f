"""Names the expressions that a run of assignments computes more than once.

    s0 += a[k] * b[j];                  float a_2 = a[k];
    s1 += a[k] * b[j + 1];              s0 += a_2 * b[j];  s1 += a_2 * b[j + 1];

A vendor's compiler would find them too; this is for people. A floating-point product is never
named, since it could then no longer be fused.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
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


@dataclass(frozen=True, eq=False, slots=True)
class _Value(Node):
    """One for all equal expressions of a run. It stands in for them in the keys of larger ones."""

    reads: bool
    loads: bool
    operations: int

    __eq__, __hash__ = object.__eq__, object.__hash__


class _Run:
    """Equal expressions have the same value while no variable of theirs, nor memory, has changed.

    `_changes` counts the changes so far of each variable, and under None, of memory.
    """

    def __init__(self, stmts: list[Stmt]) -> None:
        self._stmts = stmts
        self._changes = Counter[Var | None]()
        self._values: dict[Hashable, _Value] = {}
        self._uses = Counter[_Value]()
        self._names: dict[_Value, Var] = {}
        self._out: list[Stmt] = []

    def named(self) -> list[Stmt]:
        numbered: list[dict[int, _Value]] = []
        for s in self._stmts:
            numbered.append(worthy := dict[int, _Value]())
            self._number(s, worthy)
            self._count(s, worthy)
            self._changes.update([*assigned(s), *[None] * _stores(s)])
        if max(self._uses.values(), default=0) < 2:
            return self._stmts
        for s, worthy in zip(self._stmts, numbered, strict=True):
            self._out.append(map_children(s, partial(self._replaced, worthy=worthy)))
        return self._out

    def _number(self, node: Node, worthy: dict[int, _Value]) -> _Value:
        """`worthy` gets the values that are worth a name, by the `id` of their nodes."""
        parts: list[_Value] = []

        def numbered(child: Node) -> _Value:
            parts.append(self._number(child, worthy))
            return parts[-1]

        outline, loads = map_children(node, numbered), is_load(node)
        version = self._changes[node.var] if isinstance(node, Ref) else loads * self._changes[None]
        if (value := self._values.get(key := (outline, version))) is None:
            value = self._values[key] = _Value(
                isinstance(node, Ref) or any(part.reads for part in parts),
                loads or any(part.loads for part in parts),
                isinstance(node, Binary | Call | Conditional) + sum(p.operations for p in parts),
            )
        is_large = value.reads and (value.loads or value.operations >= _LEAST_OPERATIONS)
        if is_large and isinstance(node, Expr) and _can_be_named(node):
            worthy[id(node)] = value
        return value

    def _count(self, node: Node, worthy: dict[int, _Value]) -> None:
        if value := worthy.get(id(node)):
            self._uses[value] += 1
        if not value or self._uses[value] == 1:
            for operand in _evaluated(node):
                self._count(operand, worthy)

    def _replaced(self, node: Node, worthy: dict[int, _Value]) -> Node:
        value = worthy.get(id(node))
        if value in self._names:
            return ref(self._names[value])
        new = _exchanged(node, partial(self._replaced, worthy=worthy))
        if not (isinstance(new, Expr) and value and self._uses[value] > 1):
            return new
        arrays = (found[0].name for part in walk(node) if (found := subscript(part)))
        self._names[value] = temporary(next(arrays, "common"), bare(new.type))
        self._out.append(declare(self._names[value], new))
        return ref(self._names[value])


def _can_be_named(e: Expr) -> bool:
    return bool(element_of(e.type)) and not (
        isinstance(e, Assign) or is_product(e) or has_effect(e)
    )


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


def _exchanged(node: Node, change: Callable[[Node], Node]) -> Node:
    """`node` with `change` applied wherever `_evaluated` finds a value."""
    operands = [(e, change(e)) for e in _evaluated(node)]
    if all(old is new for old, new in operands):
        return node

    def new_for(part: Node) -> Node | None:
        return next((new for old, new in operands if old == part), None)

    if isinstance(node, Assign):
        return map_children(
            node, lambda c: exchange(c, new_for) if c is node.target else operands[-1][1]
        )
    return exchange(node, new_for)
