"""Makes a generated function fit to print: distinct names, no needless scopes or casts."""

from collections.abc import Iterable
from dataclasses import replace

from polycl.ir.build import SHIFTS, common_type, holds, is_integer
from polycl.ir.nodes import (
    Assign,
    Binary,
    Block,
    Call,
    Cast,
    Declare,
    Evaluate,
    Expr,
    For,
    Function,
    Index,
    IntLit,
    Node,
    Ref,
    Stmt,
    Var,
)
from polycl.ir.rewrite import N, map_children, rewrite, variables, walk
from polycl.ir.types import INT, LONG, Array, Pointer, Qualified, Space, qualifiers, scalar_of
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.normalise.form import declared, is_product, map_blocks


def tidy(function: Function, taken: Iterable[str]) -> Function:
    """`taken` are the names at file scope."""
    assert function.body
    body = rewrite(Block(tuple(_flatten(function.body.stmts))), _simplify)
    own = {*function.params, *declared(body)}
    outside = {var.name for var in variables(body) if var not in own}
    outside |= {n.callee for n in walk(body) if isinstance(n, Call)}
    namer = _Namer({*taken, *outside})
    params = tuple(map(namer.bind, function.params))
    return replace(function, params=params, body=namer.visit(body))


def _flatten(stmts: Iterable[Stmt]) -> list[Stmt]:
    """Open up a last block, and give declarations the value that they are first assigned."""
    done: list[Stmt] = []
    stmts = [map_blocks(s, _flatten) for s in stmts]
    for s in stmts:
        is_needless = isinstance(s, Block) and (
            s is stmts[-1] or not any(isinstance(i, Declare) for i in s.stmts)
        )
        done += s.stmts if isinstance(s, Block) and is_needless else [s]
    waiting: dict[Var, int] = {}
    result: list[Stmt | None] = []
    for s in done:
        match s:
            case Declare(var, None):
                waiting[var] = len(result)
            case Evaluate(Assign(_, Ref(var=var), value, None)) if (
                var in waiting and var not in variables(value)
            ):
                result[waiting[var]], s = None, Declare(var, value)
        for var in variables(s) + ([s.var] if isinstance(s, Declare) and s.init else []):
            waiting.pop(var, None)
        result.append(s)
    return [s for s in result if s]


def _simplify(node: Node) -> Node:
    match node:
        case Index(base=Ref(type=Array(element)) as array):
            kind = qualifiers(array.var.type)
            pointer = Pointer(Qualified(element, kind.space or Space.PRIVATE))
            return replace(
                node, base=Cast(pointer, array, implicit=True), index=_hidden(node.index)
            )
        case Index():
            return replace(node, index=_hidden(node.index))
        case Binary(_, op, left, right) if (
            op not in SHIFTS and scalar_of(left.type) and left.type == right.type
        ):
            if _adapts(right, left):
                return replace(node, right=_hidden(right))
            return replace(node, left=_hidden(left)) if _adapts(left, right) else node
        case Assign(t, target, Binary(_, op, left, right), None) if (
            left == target and op in "+-*/&|^"
        ):
            if not (isinstance(left, Cast) or is_product(left)):
                return Assign(t, target, right, op, t)
        case Declare(init=Expr() as init):
            return replace(node, init=_hidden(init))
    return node


def _hidden(e: Expr) -> Expr:
    """`e` with a widening at its top left to the compiler."""
    if isinstance(e, IntLit) and e.type == LONG and abs(e.value) <= INT.limits[1]:
        return Cast(LONG, IntLit(INT, e.value), implicit=True)
    goal, source = scalar_of(e.type), scalar_of(e.operand.type) if isinstance(e, Cast) else None
    if (
        isinstance(e, Cast)
        and goal
        and source
        and is_integer(e)
        and source.is_integer
        and holds(goal, source)
    ):
        return replace(e, implicit=True)
    return e


def _adapts(e: Expr, other: Expr) -> bool:
    """Whether C would convert `e` as it is converted now, next to `other` as it is printed."""
    hidden, t = _hidden(e), scalar_of(e.type)
    source = (
        scalar_of(hidden.operand.type) if isinstance(hidden, Cast) and hidden.implicit else None
    )
    is_plain = isinstance(other, Cast) and other.implicit
    return bool(t and source and not is_plain and common_type(source, t) == t)


class _Namer:
    """Gives each declaration a name that hides nothing. Only its first holder keeps a user's name."""

    def __init__(self, taken: set[str]) -> None:
        self._taken = taken
        self._names: dict[Var, Var] = {}

    def bind(self, var: Var) -> Var:
        name, stem, count = var.name, PREFIX + var.name.removeprefix(PREFIX), 1
        while name in self._taken or not name:
            count += 1
            name = f"{stem}_{count}"
        self._taken.add(name)
        self._names[var] = replace(var, name=name)
        return self._names[var]

    def visit(self, node: N) -> N:
        if isinstance(node, Ref):
            return replace(node, var=self._names.get(node.var, node.var))
        if isinstance(node, Declare):
            inner = map_children(node, self.visit)
            return replace(inner, var=self.bind(node.var))
        if not isinstance(node, Block | For):
            return map_children(node, self.visit)
        outer = set(self._taken), dict(self._names)
        inner = map_children(node, self.visit)
        self._taken, self._names = outer
        return inner
