"""Splits an integer variable that moves with the work-item into a uniform part and that stride.

    at = x;                             at = 0;
    for k: s += a[at];  at += n;        for k: s += a[at + x];  at += n;

This finds what `find_counters` cannot: steps under conditions, in nested loops, or that vary.
"""

from dataclasses import replace

from polycl.ir.build import binary, cast, is_integer, long, ref, type_of
from polycl.ir.nodes import Assign, Binary, Block, Cast, Declare, Expr, IntLit, Node, Ref, Var
from polycl.ir.rewrite import N, map_children, substitute, walk
from polycl.ir.types import INT, UINT
from polycl.polyhedral.analysis.strides import stride_of
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise.propagate import evaluate

_LONGEST_STEP = 256


def split_linear(body: Block, counter: Var) -> Block:
    """`counter` numbers the work-items."""
    uniformity = Uniformity(body.stmts, counter)
    values: dict[Var, list[Expr]] = {}
    for node in walk(body):
        match node:
            case Assign(_, Ref(var=var), value, None) | Declare(var, Expr() as value):
                values.setdefault(var, []).append(value)
    candidates = {
        var: given
        for var, given in values.items()
        if var in uniformity.varying and var not in uniformity.masked
        if is_integer(ref(var)) and type_of(var).bits >= INT.bits
    }
    modular: set[Var] = set()
    while candidates:
        splitter = _Splitter(uniformity, modular)
        for var, (first, *_) in candidates.items():
            splitter.suppose(var, first)
        candidates = {var: given for var, given in candidates.items() if splitter.holds(var, given)}
        wrapping = {var for var, given in candidates.items() if splitter.may_wrap(var, given)}
        if len(candidates) == len(splitter.steps) and wrapping <= modular:
            return splitter.split(body) if candidates else body
        modular |= wrapping
    return body


class _Splitter:
    """Each variable of `steps` is its base, which is the first work-item's value, plus so many
    times the counter, modulo the range of its type. That sum must not overflow, so an `int` that
    is `modular` has an unsigned base.
    """

    def __init__(self, uniformity: Uniformity, modular: set[Var]) -> None:
        self._uniformity, self._counter, self._modular = uniformity, uniformity.iteration, modular
        self.steps: dict[Var, int] = {}
        self._bases: dict[Var, Var] = {}
        self._values: dict[Var, Expr] = {}

    def suppose(self, var: Var, value: Expr) -> None:
        step = self._step(substitute(value, self._values))
        if step and abs(step) <= _LONGEST_STEP:
            base = replace(var, type=UINT if var in self._modular else var.type)
            self.steps[var], self._bases[var] = step, base
            moved = binary("*", cast(cast(ref(self._counter), INT), type_of(base)), step)
            self._values[var] = cast(binary("+", ref(base), moved), type_of(var))

    def may_wrap(self, var: Var, values: list[Expr]) -> bool:
        strides = (stride_of(substitute(value, self._values), self._uniformity) for value in values)
        return type_of(var) == INT and not all(stride and stride.sure for stride in strides)

    def holds(self, var: Var, values: list[Expr]) -> bool:
        found = (self._step(substitute(value, self._values)) for value in values)
        return var in self.steps and all(step == self.steps[var] for step in found)

    def split(self, node: N) -> N:
        def at_first(var: Var, value: Expr) -> Expr:
            first = substitute(substitute(value, self._values), {self._counter: long(0)})
            return evaluate(cast(first, type_of(self._bases[var])), {})

        def visit(n: Node) -> Node:
            match n:
                case Assign(_, Ref(var=var), value) if var in self.steps:
                    base = self._bases[var]
                    return Assign(type_of(base), ref(base), at_first(var, value), loc=n.loc)
                case Declare(var, init) if var in self.steps:
                    return Declare(self._bases[var], init and at_first(var, init))
                case Ref(var=var):
                    return self._values.get(var, n)
            return map_children(n, visit)

        return map_children(node, visit)

    def _step(self, e: Expr) -> int | None:
        """The stride of `e`, modulo the range of its type."""
        if (stride := stride_of(e, self._uniformity)) and stride.sure:
            return stride.step
        match e:
            case Cast(operand=inner) if is_integer(inner) and is_integer(e):
                return (
                    self._step(inner)
                    if INT.bits <= type_of(e).bits <= type_of(inner).bits
                    else None
                )
            case Binary(_, "+" | "-", left, right):
                a, b = self._step(left), self._step(right)
                return None if a is None or b is None else a + b if e.op == "+" else a - b
            case Binary(_, "*", IntLit(value=by), other) | Binary(_, "*", other, IntLit(value=by)):
                return None if (step := self._step(other)) is None else step * by
        return None
