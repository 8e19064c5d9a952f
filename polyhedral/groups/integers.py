"""Turns unsigned and narrowed arithmetic on ids into `int` arithmetic, which cannot wrap.

    if (get_global_id(0) < n)                   if (x < (int)min(n, INT_MAX))
        a[(uint)get_global_id(0) * 4u] = 0;         a[x * 4] = 0;       // if 4 * size < INT_MAX

Its strides are then sure, and its comparisons monotone. What that needs is tested once per launch.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from polycl.ir.build import (
    COMPARISONS,
    assign,
    binary,
    cast,
    declare,
    is_integer,
    literal,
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
    Conditional,
    Declare,
    Evaluate,
    Expr,
    For,
    IntLit,
    Node,
    Ref,
    Stmt,
    Var,
)
from polycl.ir.rewrite import map_children, substitute, variables, walk
from polycl.ir.types import INT, ULONG, Family, Type, integer, scalar_of
from polycl.polyhedral.groups.ranges import MIRRORED
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.counters import may_wrap, step_of
from polycl.polyhedral.normalise.form import (
    assigned,
    counter_of,
    is_load,
    is_speculatable,
    map_blocks,
    subscript,
    temporary,
    with_subscript,
)

_INT_MAX = INT.limits[1]
_FACTOR_LIMIT = 1 << 23
"""Intel's `mad24` ignores the higher bits of its factors, and PoCL's does not."""
_LARGEST_FACTOR = 1 << 16
"""A larger constant is more likely part of a hash than of a position."""


@dataclass(frozen=True)
class _Natural:
    """The `int` `value` lies between 0 and the `ulong` `most`, provided that all `limited` do."""

    value: Expr
    most: Expr
    limited: tuple[Expr, ...] = ()


class Integers:
    """`tests` gathers what the guard must check, in an order in which none can overflow."""

    def __init__(self, kernel: Kernel) -> None:
        self.tests: dict[Expr, None] = {}
        self._parameters = set(kernel.source.params)
        self._ids = {var for axis in kernel.launch.axes for var in (axis.global_id, axis.local_id)}
        self._most: dict[Var, Expr] = {}
        for axis in kernel.launch.axes:
            self._most |= {size: ref(size) for size in axis.sizes}
            self._most[axis.local_id] = ref(axis.local_size)
            self._most[axis.group_id] = ref(axis.num_groups)
            self._most[axis.global_id] = binary("+", ref(axis.global_offset), ref(axis.global_size))

    def with_named_loads(self, stmts: Iterable[Stmt]) -> list[Stmt]:
        """`j = start[row] + id` becomes `t = start[row]; j = t + id`, which can be propagated."""
        done: list[Stmt] = []

        def named(node: Node) -> Node:
            if not (isinstance(node, Expr) and is_load(node) and is_integer(node)):
                return map_children(node, named)
            if not self._ids.isdisjoint(variables(node)):
                return node
            done.extend([Declare(var := temporary("loaded", node.type)), assign(var, node)])
            return ref(var)

        for s in stmts:
            match s:
                case Evaluate(Assign(_, Ref(), value) as change) if is_integer(value):
                    if not self._ids.isdisjoint(variables(value)):
                        s = replace(s, expr=map_children(change, named))
            done.append(map_blocks(s, self.with_named_loads))
        return done

    def exact(self, s: Stmt) -> Stmt:
        return map_children(Block((s,)), self._visit).stmts[0]

    def _visit(self, node: Node) -> Node:
        match node:
            case For():
                node = self._from_zero(node)
            case Binary(_, op, left, right) if op in COMPARISONS and _is_unsigned(left):
                if compared := self._compared(op, left, right) or self._compared(
                    MIRRORED[op], right, left
                ):
                    return compared
            case Cast(t, Cast(narrow, Ref(var=var))) if var in self._most and is_integer(node):
                if _is_wide(narrow) and (found := self._natural(ref(var), signed=False)):
                    return cast(self._relied_on(found), t)
            case Call(callee="mul24" | "mad24", args=(factor, IntLit(value=by) as other, *addend)):
                if 0 <= by < _FACTOR_LIMIT and (found := self._of_ids(factor)):
                    self._relied_on(found, _FACTOR_LIMIT)
                    product = binary("*", cast(found.value, node.type), other)
                    node = binary("+", product, addend[0]) if addend else product
            case Expr() if found_at := subscript(node):
                node = with_subscript(node, found_at[0], self._position(found_at[1]))
        return map_children(node, self._visit)

    def _position(self, e: Expr) -> Expr:
        """A subscript, or a term of one. 64 bits wrap only as addresses do, and may stay."""
        wraps = any(isinstance(n, Cast | Binary | Call) and _may_wrap(n) for n in walk(e))
        if wraps and (found := self._of_ids(e)):
            return cast(self._relied_on(found), e.type)
        is_sum = isinstance(e, Binary) and e.op in ("+", "-", "*", *COMPARISONS)
        is_product = isinstance(e, Call) and e.callee in ("mad24", "mul24")
        if wraps and (is_sum or is_product or isinstance(e, Cast | Conditional)):
            return map_children(e, self._position)
        return e

    def _compared(self, op: str, position: Expr, bound: Expr) -> Expr | None:
        if not (found := self._of_ids(position)) or not self._ids.isdisjoint(variables(bound)):
            return None
        limited = minimum(map_children(bound, self._visit), literal(_INT_MAX, bound.type))
        return binary(op, self._relied_on(found), cast(limited, INT))

    def _from_zero(self, loop: For) -> For:
        """`for (i = id; ...; i += n)` with a counter from 0, which all work-items then share."""
        assert isinstance(loop.step, Assign) and loop.condition
        (counter, start), step = counter_of(loop), loop.step.value
        reads, stride = variables(start), step_of(step, counter)
        is_fixed = is_speculatable(start) and assigned(loop).keys().isdisjoint(reads)
        if not (_is_wide(counter.type) and is_fixed and stride) or self._ids.isdisjoint(reads):
            return loop
        if counter in variables(stride):
            return loop
        if bounded := self._bounded(loop, start, stride):
            return bounded
        t = type_of(counter)
        exact = integer(t.bits, signed=not may_wrap(step, counter))
        first = cast(self._position(start), exact)
        shifted = {counter: cast(binary("+", first, cast(ref(counter), exact)), t)}
        test, body = substitute(loop.condition, shifted), substitute(loop.body, shifted)
        return For((declare(counter, literal(0)),), test, loop.step, body, loc=loop.loc)

    def _bounded(self, loop: For, start: Expr, stride: Expr) -> For | None:
        """In `int`s, if the counter goes up to a bound that leaves room for its last step."""
        counter, test = counter_of(loop)[0], loop.condition
        if not (isinstance(test, Binary) and test.op in ("<", "<=")):
            return None
        parts = [self._natural(e, signed=True) for e in (start, stride, test.right)]
        first, step, end = parts
        if not (first and step and end and _is_just(test.left, counter)):
            return None
        self._relied_on(_combined("+", _combined("+", first, step), end))
        own = Var(counter.name, INT)
        value = binary("+", first.value, ref(own))
        onwards = Assign(INT, ref(own), binary("+", ref(own), step.value))
        body = substitute(loop.body, {counter: cast(value, counter.type)})
        opening = (declare(own, literal(0)),)
        return For(opening, binary(test.op, value, end.value), onwards, body, loc=loop.loc)

    def _relied_on(self, found: _Natural, limit: int = _INT_MAX) -> Expr:
        tests = [binary("<", most, _INT_MAX) for most in found.limited]
        tests.append(binary("<", found.most, limit))
        self.tests |= dict.fromkeys(test for test in tests if test != literal(1))
        return found.value

    def _of_ids(self, e: Expr) -> _Natural | None:
        return None if self._ids.isdisjoint(variables(e)) else self._natural(e, signed=False)

    def _natural(self, e: Expr, *, signed: bool) -> _Natural | None:
        """A `signed` argument counts only as a factor or a bound: an offset may be negative."""
        if not (is_integer(e) and _is_wide(e.type)):
            return None
        match e:
            case IntLit(value=value) if 0 <= value < _INT_MAX:
                return _Natural(literal(value), literal(value, ULONG))
            case Ref(var=var) if var in self._most or (
                var in self._parameters and (signed or _is_unsigned(e))
            ):
                most = cast(self._most.get(var, e), ULONG)
                return _Natural(cast(e, INT), most, (most,))
            case Cast():
                return self._natural(e.operand, signed=signed)
            case Binary(_, "<<", left, IntLit(value=by)) if 0 <= by < 16:
                return self._natural(binary("*", left, 1 << by), signed=signed)
            case Binary(_, "+" | "*" | "/" | "%", left, right):
                factors = (n.value for n in (left, right) if isinstance(n, IntLit) and e.op == "*")
                a = self._natural(left, signed=signed or e.op == "*")
                b = self._natural(right, signed=signed or e.op != "+")
                if a and b and max(factors, default=0) <= _LARGEST_FACTOR:
                    return _combined(e.op, a, b)
        return None


def _combined(op: str, a: _Natural, b: _Natural) -> _Natural:
    most = binary(op, a.most, b.most) if op in "+*" else a.most
    return _Natural(binary(op, a.value, b.value), most, (*a.limited, *b.limited, most))


def _is_wide(t: Type) -> bool:
    scalar = scalar_of(t)
    return scalar is not None and scalar.is_integer and scalar.bits >= INT.bits


def _is_unsigned(e: Expr) -> bool:
    return is_integer(e) and type_of(e).family is Family.UNSIGNED


def _is_just(e: Expr, var: Var) -> bool:
    if isinstance(e, Cast):
        return _is_wide(e.type) and _is_just(e.operand, var)
    return e == ref(var)


def _may_wrap(e: Cast | Binary | Call) -> bool:
    """Whether `e` is unsigned arithmetic in 32 bits, or cuts more than a variable to that many."""
    if not (is_integer(e) and type_of(e).bits == INT.bits):
        return False
    return _is_unsigned(e) or (isinstance(e, Cast) and not isinstance(e.operand, Ref))
