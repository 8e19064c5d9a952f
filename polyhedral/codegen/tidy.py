"""Makes a generated function fit to print: distinct names, no needless scopes or casts."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from polycl.ir.build import (
    SHIFTS,
    as_extreme,
    common_type,
    holds,
    is_zero,
    maximum,
    minimum,
    ref,
    type_of,
)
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
    If,
    Increment,
    Index,
    IntLit,
    Node,
    Ref,
    Return,
    Stmt,
    Var,
    While,
)
from polycl.ir.rewrite import N, map_children, rewrite, variables, walk
from polycl.ir.types import (
    INT,
    LONG,
    ULONG,
    Array,
    Pointer,
    Qualified,
    Scalar,
    Space,
    qualifiers,
    scalar_of,
)
from polycl.polyhedral.analysis.costs import Usually
from polycl.polyhedral.codegen.breaks import with_breaks
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.names import FileScope
from polycl.polyhedral.normalise.form import map_blocks, temporary
from polycl.polyhedral.vectorise.loops import AS_WRITTEN, NOT_VECTORISED, Elementwise, Idling

_COMPOUNDS = ("+", "-", "*", "/", "&", "|", "^")


class Tidier:
    """`support` gathers the functions that results call, for the `extremes` of those types."""

    def __init__(
        self, prefix: str, scope: FileScope, *, extremes: Collection[Scalar] = (LONG,)
    ) -> None:
        self._named = extremes
        self.support: dict[str, Function] = {}
        self._prefix, self._scope = prefix, scope

    def tidy(self, function: Function) -> Function:
        assert function.body
        body = Block(tuple(_flatten(function.body.stmts)))
        body = self._extremes(body)
        body = rewrite(body, lambda node: _hands_off(_simplify(with_breaks(node))))
        nodes = list(walk(body))
        own = {*function.params, *(n.var for n in nodes if isinstance(n, Declare))}
        outside = {n.var.name for n in nodes if isinstance(n, Ref) and n.var not in own}
        outside |= {n.callee for n in nodes if isinstance(n, Call)}
        namer = _Namer({*self._scope.names, *outside})
        params = tuple(map(namer.bind, function.params))
        return replace(function, params=params, body=namer.visit(body))

    def _extremes(self, node: N) -> N:
        """Call a function for the lesser or greater value: not all runtimes inline `min`."""

        def visit(n: Node) -> Node:
            found = as_extreme(n) if isinstance(n, Expr) and n.type in self._named else None
            if found is None:
                return map_children(n, visit)
            t = type_of(found[1])
            name = self._prefix + found[0] + t.name.title() * (t != LONG)
            a, b = params = (temporary("a", t), temporary("b", t))
            body = Block((Return((minimum if found[0] == "min" else maximum)(ref(a), ref(b))),))
            self.support.setdefault(
                name, Function(name, t, params, body, specifiers=self._scope.internal)
            )
            return map_children(Call(t, name, found[1:], builtin=False), visit)

        return map_children(node, visit)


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
            case Declare(var, init) if init is None or (
                is_zero(init) and not qualifiers(var.type).volatile
            ):
                waiting[var] = len(result)
            case Evaluate(Assign(_, Ref(var=var), value, None)) if (
                var in waiting and var not in variables(value)
            ):
                result[waiting[var]], s = None, Declare(var, value)
                del waiting[var]
        for var in variables(s) if waiting else ():
            waiting.pop(var, None)
        result.append(s)
    return [s for s in result if s]


def hide_conversions(node: N) -> N:
    """Leave to the compiler the conversions that it would make, and use `+=` and `++`."""
    return rewrite(node, _simplify)


def _hands_off(node: Node) -> Node:
    """Keep the vendor's loop vectoriser away: a loop is vectorised already, or rarely run.

    It would only cost build time; and Intel's reorders sums, and gets the last value of some
    variables wrong, even in outer loops that hold vectors. Unrolling pays only for a constant
    number of iterations, and lets Intel's compiler reorder a sum of scalars too.
    """
    if isinstance(node, Elementwise):
        return For(node.init, node.condition, node.step, node.body, node.hints)
    if not isinstance(node, For | While) or node.hints:
        return node
    may_unroll = _has_constant_trip_count(node) and not _sums_scalars(node.body)
    return replace(node, hints=(NOT_VECTORISED if may_unroll else AS_WRITTEN,))


def _has_constant_trip_count(loop: For | While) -> bool:
    match loop:
        case For((Declare(counter, Expr() as first),), Binary(right=end)):
            return set(variables(first)) == set(variables(end)) - {counter}
    return False


def _sums_scalars(body: Block) -> bool:
    """Whether all that `body` carries between iterations may be scalar floats."""
    kinds = [n.type for n in walk(body) if isinstance(n, Assign) and isinstance(n.target, Ref)]
    scalars = [scalar_of(t) for t in kinds]
    return all(scalars) and any(t and not t.is_integer for t in scalars)


def _simplify(node: Node) -> Node:
    match node:
        case Index(base=Ref(type=Array(element)) as array):
            space = qualifiers(array.var.type).space or Space.PRIVATE
            first = Cast(Pointer(Qualified(element, space)), array, implicit=True)
            return replace(node, base=first, index=_hidden(node.index))
        case Usually(condition, then, otherwise):
            return If(condition, then, otherwise)
        case Idling(condition, body):
            return While(condition, body)
        case Index():
            return replace(node, index=_hidden(node.index))
        case Binary(op=op, left=left, right=right) if op not in SHIFTS:
            if _adapts(right, left):
                return replace(node, right=_hidden(right))
            return replace(node, left=_hidden(left)) if _adapts(left, right) else node
        case Assign(t, target, Binary(_, op, left, right), None) if left == target:
            return _simplify(Assign(t, target, right, op, t)) if op in _COMPOUNDS else node
        case Assign(t, target, IntLit(value=1) | Cast(operand=IntLit(value=1)), "+") if scalar_of(
            t
        ):
            return Increment(t, "++", target)
        case Assign():
            return replace(node, value=_hidden(node.value))
        case Declare(init=Expr() as init):
            return replace(node, init=_hidden(init))
        case Call(builtin=False):
            return replace(node, args=tuple(map(_hidden, node.args)))
    return node


def _hidden(e: Expr) -> Expr:
    """`e` with a widening at its top left to the compiler."""
    if isinstance(e, IntLit) and e.type in (LONG, ULONG) and abs(e.value) <= INT.limits[1]:
        return Cast(e.type, IntLit(INT, e.value), implicit=True)
    if isinstance(e, Cast):
        goal, source = scalar_of(e.type), scalar_of(e.operand.type)
        if goal and source and goal.is_integer and source.is_integer and holds(goal, source):
            return replace(e, implicit=True)
    return e


def _adapts(e: Expr, other: Expr) -> bool:
    """Whether C would convert `e` as it is converted now, next to `other` as it is printed."""
    hidden, t = _hidden(e), scalar_of(e.type)
    if not (t and isinstance(hidden, Cast) and hidden.implicit and e.type == other.type):
        return False
    is_hidden = isinstance(other, Cast) and other.implicit
    return not is_hidden and common_type(scalar_of(hidden.operand.type) or t, t) == t


class _Namer:
    """Gives each declaration a name that hides nothing. A user's name goes to the first to ask."""

    def __init__(self, taken: set[str]) -> None:
        self._taken = taken
        self._names: dict[Var, Var] = {}

    def bind(self, var: Var) -> Var:
        name, stem, count = var.name, PREFIX + var.name.removeprefix(PREFIX), 1
        while name in self._taken or not name:
            count += 1
            name = f"{stem}_{count}"
        self._taken.add(name)
        self._names[var] = var if name == var.name else replace(var, name=name)
        return self._names[var]

    def visit(self, node: N) -> N:
        if isinstance(node, Ref):
            var = self._names.get(node.var, node.var)
            return node if var is node.var else replace(node, var=var)
        if isinstance(node, Declare):
            init = node.init and self.visit(node.init)
            return replace(node, var=self.bind(node.var), init=init)
        if not isinstance(node, Block | For):
            return map_children(node, self.visit)
        outer = set(self._taken), dict(self._names)
        inner = map_children(node, self.visit)
        self._taken, self._names = outer
        return inner
