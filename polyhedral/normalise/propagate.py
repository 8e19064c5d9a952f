"""Substitutes integer variables forward, so that indices and conditions use ids and arguments.

    at = y * n + x;                         out[y * n + (x < 0 ? 0 : x)] = 1;
    if (x < 0) at = y * n;
    out[at] = 1;

Of other variables, only plain copies are substituted. The assignments stay;
`liveness` removes those that are no longer needed.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from polycl.ir.build import (
    LOGICAL,
    binary,
    cast,
    choose,
    is_integer,
    is_truth,
    negation,
    negative,
    truth,
    when,
)
from polycl.ir.nodes import (
    Assign,
    Binary,
    Block,
    Cast,
    Conditional,
    Declare,
    Evaluate,
    Expr,
    For,
    If,
    IntLit,
    Node,
    Ref,
    Stmt,
    Unary,
    Var,
    While,
)
from polycl.ir.rewrite import N, children, map_children, variables, walk
from polycl.ir.types import BOOL, scalar_of
from polycl.polyhedral.normalise.form import (
    is_image_size,
    is_load,
    is_speculatable,
)

MAX_NODES = 150
"""Larger expressions stay in their variables."""

MAX_MIXING_NODES = 24
"""The same for expressions that mix bits. No analysis sees through them, and hashes repeat them."""

_MIXING = ("^", "rotate", "mul_hi")

Known = dict[Var, Expr]


@dataclass
class _Facts:
    """The `values` of variables. `users` has, for each variable, those whose value may read it."""

    values: Known
    users: dict[Var, tuple[tuple[Var, Expr], ...]]

    def copy(self) -> "_Facts":
        return _Facts(dict(self.values), dict(self.users))

    def add(self, var: Var, value: Expr) -> None:
        self.values[var] = value
        for read in variables(value):
            self.users[read] = (*self.users.get(read, ()), (var, value))

    def forget(self, changed: Iterable[Var]) -> None:
        for var in changed:
            self.values.pop(var, None)
            for user, value in self.users.pop(var, ()):
                if self.values.get(user) is value:
                    del self.values[user]

    def learn(self, var: Var, value: Expr) -> None:
        if not is_integer(value):
            if isinstance(value, Ref) and value.var is not var and scalar_of(value.type):
                self.add(var, value)
            return
        parts = list(islice(walk(value), MAX_NODES + 1))
        mixes = any(getattr(p, "op", getattr(p, "callee", "")) in _MIXING for p in parts)
        if len(parts) > (MAX_MIXING_NODES if mixes else MAX_NODES) or var in variables(value):
            return
        images = [image for p in parts if is_image_size(p) for image in children(p)]
        if all(
            p in images or (isinstance(p, Expr) and is_integer(p) and not is_load(p)) for p in parts
        ):
            self.add(var, value)


def propagate(stmts: Iterable[Stmt], known: Known) -> list[Stmt]:
    """`stmts` with what is `known` substituted. Leaves in `known` what holds after them."""
    facts = _Facts(known, {})
    for var, value in known.items():
        facts.add(var, value)
    return _statements(stmts, facts)


def _statements(stmts: Iterable[Stmt], facts: _Facts) -> list[Stmt]:
    return [new for s in stmts for new in _statement(s, facts)]


def _statement(s: Stmt, facts: _Facts) -> list[Stmt]:
    known = facts.values
    match s:
        case If():
            return _branch(s, facts)
        case While() | For():
            facts.forget(_changed([s]))
            body = Block(tuple(_statements(s.body.stmts, facts.copy())))
            return [map_children(s, lambda c: body if c is s.body else evaluate(c, known))]
        case Evaluate(Assign(target=Ref(var=var)) as change):
            value = evaluate(change.value, known)
            facts.forget([var])
            facts.learn(var, value)
            return [s if value is change.value else replace(s, expr=replace(change, value=value))]
        case Declare(var):
            facts.forget([var])
    return [evaluate(s, known)]


def _changed(stmts: Iterable[Stmt]) -> Iterator[Var]:
    """What `stmts` assign or declare. A builtin writes only to what is declared just ahead."""
    for s in stmts:
        match s:
            case Declare(var) | Evaluate(Assign(target=Ref(var=var))):
                yield var
            case If():
                yield from _changed(s.then.stmts + s.otherwise.stmts)
            case While():
                yield from _changed(s.body.stmts)
            case For():
                yield from _changed(s.init + s.body.stmts)


def _branch(s: If, facts: _Facts) -> list[Stmt]:
    test = _as_condition(evaluate(s.condition, facts.values))
    if isinstance(test, IntLit):
        return _statements((s.then if test.value else s.otherwise).stmts, facts)
    after_yes, after_no = facts.copy(), facts.copy()
    yes, no = _statements(s.then.stmts, after_yes), _statements(s.otherwise.stmts, after_no)
    changed = dict.fromkeys(_changed([s]))
    facts.forget(changed)
    for var in changed:
        a, b = after_yes.values.get(var), after_no.values.get(var)
        if a and b and (a == b or is_integer(a)):
            value = a if a == b else _simplify(choose(test, a, b))
            if is_speculatable(a, b) and not any(v in changed for v in variables(value)):
                facts.learn(var, value)
    return when(test, yes, no)


def evaluate(node: N, known: Known) -> N:
    """`node` with known values for the variables that it reads."""

    def visit(n: Node, *, may_trap: bool) -> Node:
        if isinstance(n, Ref):
            value = known.get(n.var)
            return value if value and (may_trap or is_speculatable(value)) else n
        if isinstance(n, IntLit):
            return n
        if isinstance(n, Assign) and isinstance(n.target, Ref):
            return replace(n, value=visit(n.value, may_trap=may_trap))  # type: ignore[arg-type]
        lazy = isinstance(n, Conditional) or (isinstance(n, Binary) and n.op in LOGICAL)
        return _simplify(map_children(n, lambda c: visit(c, may_trap=may_trap and not lazy)))

    return visit(node, may_trap=True)  # type: ignore[return-value]


def _simplify(n: N) -> N | Expr:
    """`n`, whose operands are simplified already, with constants and tests of flags folded."""
    if not (isinstance(n, Binary | Unary | Cast | Conditional) and is_integer(n)):
        return n
    if not all(isinstance(c, Expr) and is_integer(c) for c in children(n)):
        return n
    match n:
        case Binary(_, "!=" | "==", flag, IntLit(value=0)) if (test := _as_condition(flag)) != flag:
            return truth(test) if n.op == "!=" else negation(test)
        case Binary(_, "!=" | "==", flag, IntLit(value=0)) if is_truth(flag):
            return flag if n.op == "!=" else negation(flag)
        case Binary(t, op, left, right):
            if op in LOGICAL:
                left, right = _as_condition(left), _as_condition(right)
            return cast(binary(op, left, right), t)
        case Unary(op="!"):
            return negation(_as_condition(n.operand))
        case Unary(op="-"):
            return negative(n.operand)
        case Cast():
            return cast(n.operand, n.type)
        case Conditional():
            return choose(_as_condition(n.condition), n.then, n.otherwise)
    return n


def _as_condition(e: Expr) -> Expr:
    """Something that is true exactly when `e` is, with choices between flags as logic."""
    match e:
        case Cast(operand=inner) if is_integer(inner) and BOOL in (e.type, scalar_of(inner.type)):
            return _as_condition(inner)
        case Conditional(_, test, IntLit(value=value), other) if is_speculatable(other):
            rest = _as_condition(other)
            return binary("||", test, rest) if value else binary("&&", negation(test), rest)
        case Conditional(_, test, other, IntLit(value=value)) if is_speculatable(other):
            rest = _as_condition(other)
            return binary("||", negation(test), rest) if value else binary("&&", test, rest)
    return e
