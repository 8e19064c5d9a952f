"""Estimates the cycles that one work-item's code takes, as scalar code or in one lane of vectors.

The figures are throughputs on recent x86 cores, and matter only in their ratios. Branches and loops
of unknown outcome get a guess.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from polycl.ir import builtins
from polycl.ir.build import conjuncts, is_integer, literal, type_of
from polycl.ir.builtins import Effect, Signature
from polycl.ir.nodes import (
    AddressOf,
    Assign,
    Binary,
    Call,
    Cast,
    Conditional,
    Declare,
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
from polycl.ir.rewrite import children, exchange, variables, walk
from polycl.ir.types import INT, LONG, Space, element_of
from polycl.polyhedral.analysis.access_patterns import (
    MAX_INTERLEAVE,
    AccessPattern,
    array_of,
    element_stride,
    index_of,
    interleave_groups,
    is_local_atomic,
    may_be_row,
    pattern_of,
    records,
)
from polycl.polyhedral.analysis.strides import is_linear, stride_of
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise import form
from polycl.polyhedral.normalise.counters import step_of

GUESSED_TRIPS = 16
GUESSED_GROUP = 64
LATENCY = 4
"""The least that an iteration takes if it adds to what the one before has added."""
_OPERATION, _LOAD, _STORE = 0.35, 0.5, 1.0
_ELEMENT_LOAD, _ELEMENT_STORE, _MASKING = 1.0, 1.3, 1.0
"""For each lane of a gather or a scatter, and for each access under a mask."""
_BORROWING = 12
"""For idle lanes to find an active one's subscript."""
_FAR = 2
"""How much dearer that is if the lanes are rows apart, and so compete for the same cache sets."""
_DIVISION, _INTEGER_DIVISION, _FUNCTION, _VECTOR_FUNCTION = 4, 7, 30, 20
_SHARED_DIVISION = 8
_IMAGE, _ATOMIC = 25, 10
_AMID_VECTORS = 1.2
"""How much dearer an image call is where live vectors must be saved around it."""
_HALVED, _SPECIAL = 1 / 6, 1 / 8
_MISPREDICTION = 3
_STRAGGLING = 2
"""How much longer a loop runs when its lanes leave at times that their ids do not simply give."""
_GATHERING_LATENCY = 50
"""The least that an iteration of such a loop takes if it gathers: its mask waits for the loads."""
_MEMORY_PER_BYTE = 0.15

_ITERATION = Var("iteration", LONG)

_CHEAP = re.compile(
    r"""ceil | floor | rint | trunc | copysign | fabs | fma | mad(24)? | mul24 | f?max | f?min
    | clamp | mix | is\w+ | signbit | convert_\w+ | rotate | (add|sub)_sat | r?hadd | bitselect""",
    re.VERBOSE,
)
_DIVIDING = re.compile(r"((half|native)_)?(divide|recip|r?sqrt)|round|(mul|mad)_hi|clz|popcount")


@dataclass(frozen=True)
class Style:
    """How code is run: `lanes` work-items at a time, or as scalars. A runtime's own compiler has no
    `leader`, so its atomics are real. It pays `barrier` cycles for each work-item at each, and
    `gathers` from the arrays whose strides it cannot see. In scalar code, it gives elementwise
    loops `inner_lanes`. A schedule may cut an expression's cost to a number of vector `loads`,
    to none if it is in a register, and hide a loop's latency with several `chains` side by side.
    """

    lanes: int = 1
    leader: bool = True
    barrier: float = 0
    inner_lanes: int = 1
    gathers: Collection[Var] = ()
    loads: Mapping[Expr, float] = field(default_factory=dict)
    chains: int = 1


@dataclass(frozen=True, slots=True)
class Usually(If):
    """A branch whose test nearly always holds."""


def is_costly(e: Call) -> bool:
    """Whether `e` is a pure function that takes much longer than a load."""
    is_light = _CHEAP.fullmatch(e.callee) or _DIVIDING.fullmatch(e.callee)
    return form.is_speculatable(e) and not (is_light or form.subscript(e) or form.is_image_size(e))


def has_shared_divisor(e: Binary, uniformity: Uniformity) -> bool:
    """Whether the integer division `e` can be a multiplication in all lanes."""
    return type_of(e).bits == INT.bits and not uniformity.varies(e.right)


def cycles(stmts: Iterable[Stmt], uniformity: Uniformity, style: Style) -> float:
    stmts = list(stmts)
    return _Estimator(stmts, uniformity, style).total(stmts, masked=False) / style.lanes


def is_better_by_lane(loop: For | While, uniformity: Uniformity, lanes: int) -> bool:
    """Whether a divergent `loop` is faster in each lane by itself, even if all are active."""
    estimator = _Estimator([loop], uniformity, Style(lanes))
    return estimator.by_lane(loop) < estimator.in_step(loop, masked=True)


def streaming_cycles(stmts: Sequence[Stmt], uniformity: Uniformity) -> float:
    """The least that a work-item takes to move its own elements of the buffers."""
    sizes, stores = {}, {id(place) for place in form.written_places(*stmts)}
    for node in walk(*stmts):
        if isinstance(node, Expr) and form.subscript(node) and uniformity.varies(node):
            array, t = array_of(node), element_of(node.type)
            if t and _is_global(node):
                stride = element_stride(node, uniformity)
                elements = stride.step if stride and 1 < stride.step <= MAX_INTERLEAVE else 1
                sizes[array, id(node) in stores] = elements * t.bits // 8
    return _MEMORY_PER_BYTE * sum(sizes.values())


def _is_global(access: Expr) -> bool:
    return form.space_of(access) is Space.GLOBAL


def active_share(test: Expr, uniformity: Uniformity, halved: Collection[Var]) -> float:
    """A guess at the part of a group that passes a test of its ids."""
    for part in filter(uniformity.varies, conjuncts(test)):
        match part:
            case Binary(op="=="):
                return 1 / GUESSED_GROUP
            case Binary(_, "<", _, limit) | Binary(_, ">", limit, _):
                if not uniformity.varies(limit) and any(v in halved for v in variables(limit)):
                    return _HALVED
    return 1


def _is_toss_up(test: Expr, uniformity: Uniformity) -> bool:
    """Whether `test` orders two values that both vary. A bound has one side that does not."""
    if not (isinstance(test, Binary) and test.op in ("<", ">", "<=", ">=")):
        return False
    return uniformity.varies(test.left) and uniformity.varies(test.right)


def halved_in(*roots: Node) -> set[Var]:
    """The variables that shrink step by step, like the limit of a tree reduction."""
    found = set()
    for node in walk(*roots):
        match node:
            case Assign(_, Ref(var=var), Binary(_, "/" | ">>", Ref(var=old))) if old is var:
                found.add(var)
    return found


def either(s: If, then: float, otherwise: float) -> float:
    """The cost of one arm or the other. Of two, one that needs an equality is the special case."""
    if then and otherwise and isinstance(s.condition, Binary) and s.condition.op == "==":
        return _SPECIAL * then + (1 - _SPECIAL) * otherwise
    return max(then, otherwise)


def trips(loop: For | While) -> float:
    return known_trips(loop) or GUESSED_TRIPS


def known_trips(loop: For | While) -> int | None:
    """The most iterations, if the loop counts between numbers."""
    match loop:
        case For((Declare(counter, IntLit(value=first)),), Expr() as test, Assign(value=onwards)):
            if isinstance(step := step_of(onwards, counter), IntLit) and step.value > 0:
                ends = (end for part in conjuncts(test) if (end := _end(part, counter)))
                return min((max(1, -((first - end) // step.value)) for end in ends), default=None)
    return None


def _end(test: Expr, counter: Var) -> int | None:
    match test:
        case Binary(_, "<" | "<=", left, IntLit(value=limit)) if counter in variables(left):
            return limit + (test.op == "<=")
    return None


def is_elementwise(loop: For) -> bool:
    """Whether `loop` only moves along rows of memory, with no call and no value carried over."""
    along = Uniformity(loop.body.stmts, form.counter_of(loop)[0])
    nodes, own = list(walk(loop.body)), form.declared(loop.body)
    patterns = {pattern_of(n, along) for n in nodes if isinstance(n, Expr) and form.subscript(n)}
    return (
        not any(isinstance(n, Call | For | While) for n in nodes)
        and form.assigned(loop.body).keys() <= own.keys()
        and patterns - {AccessPattern.UNIFORM} == {AccessPattern.UNIT_STRIDE}
        and all(along.varies(place) for place in form.written_places(loop) if form.subscript(place))
    )


class _Estimator:
    """Costs are for all lanes together."""

    def __init__(self, stmts: list[Stmt], uniformity: Uniformity, style: Style) -> None:
        self._uniformity, self._style, self._lanes = uniformity, style, style.lanes
        nodes = list(walk(*stmts))
        self._sines = {n.args for n in nodes if isinstance(n, Call) and n.callee == "sin"}
        accesses = [n for n in nodes if isinstance(n, Expr) and form.subscript(n)]
        is_ours = style.lanes > 1 and style.leader
        groups = interleave_groups(accesses, uniformity, {}) if is_ours else []
        self._interleaved = {access for group in groups for access in group}
        found = records(accesses, uniformity, style.lanes) if is_ours else []
        self._fields = {access: len(record) for record in found for access in record}
        self._private, self._halved = form.declared(*stmts), halved_in(*stmts)
        # A runtime that vectorises makes a bound of the test around a light kernel.
        last = stmts[-1] if stmts and style.lanes > 1 and not style.leader else None
        self._opening_test = last if isinstance(last, If) and not last.otherwise.stmts else None
        self._in_loop: Uniformity | None = None

    def total(self, nodes: Iterable[Node], *, masked: bool) -> float:
        return sum(self._cost(node, masked=masked) for node in nodes)

    def _cost(self, node: Node, *, masked: bool) -> float:
        match node:
            case Binary() | Cast() | Conditional() if self._is_hoisted(node):
                return 0
            case Call() if self._style.loads and node in self._style.loads:
                return _LOAD * self._style.loads[node]
            case Usually():
                return self.total((node.condition, node.then), masked=masked)
            case If():
                return self._branch(node, masked=masked)
            case For() | While() if self._style.leader and self._is_vector(node.condition):
                return min(self.in_step(node, masked=masked), self.by_lane(node))
            case For() | While():
                return self.in_step(node, masked=masked)
            case Assign(target=Ref()):
                return self._cost(node.value, masked=masked) + _OPERATION * masked
            case Assign():
                stored = self._access(node.target, _STORE, _ELEMENT_STORE, masked=masked)
                return stored + self._cost(node.value, masked=masked)
            case AddressOf():
                return self.total(children(form.root(node.operand)), masked=masked)
            case Expr() if form.subscript(form.root(node)) and not form.has_effect(node):
                return self._access(node, _LOAD, _ELEMENT_LOAD, masked=masked)
        own = self._operation(node) if isinstance(node, Expr) else 0
        return own + self.total(children(node), masked=masked)

    def _is_hoisted(self, e: Expr) -> bool:
        """Whether `e` is arithmetic that any compiler would take out of the loop around it."""
        return bool(self._in_loop and not self._in_loop.varies(e) and form.is_speculatable(e))

    def _is_vector(self, node: Node | None) -> bool:
        return self._lanes > 1 and self._uniformity.varies(node)

    def _branch(self, s: If, *, masked: bool) -> float:
        test = self._cost(s.condition, masked=masked) + _OPERATION
        on_data = self._uniformity.depends_on_memory(s.condition)
        diverges = self._is_vector(s.condition)
        if s is self._opening_test and not (on_data or form.has_loop(s)):
            return self._cost(s.then, masked=masked)
        then, otherwise = (
            self._cost(arm, masked=masked or diverges) for arm in (s.then, s.otherwise)
        )
        if on_data and diverges:
            return test + then + otherwise + _MISPREDICTION * (not self._is_in_registers(s))
        if on_data:
            is_choice = form.is_speculatable(s) and not form.has_loop(s)
            return test + (
                then + otherwise if is_choice else (then + otherwise) / 2 + _MISPREDICTION
            )
        if not diverges and _is_toss_up(s.condition, self._uniformity):
            return test + (then + otherwise) / 2
        share = active_share(s.condition, self._uniformity, self._halved)
        if share < 1:
            return test + then * max(share, self._lanes / GUESSED_GROUP) + otherwise
        return test + either(s, then, otherwise) + _MASKING * diverges

    def _is_in_registers(self, s: Stmt) -> bool:
        """Whether `s` is speculatable, once the schedule has promoted what it does."""
        held: dict[Node, Node] = {
            e: literal(0) for e, loads in self._style.loads.items() if not loads
        }
        return form.is_speculatable(exchange(s, held.get) if held else s)

    def by_lane(self, loop: For | While) -> float:
        moved = sum(var in self._uniformity.varying for var in variables(loop))
        each = cycles([loop], self._uniformity, Style()) + _MISPREDICTION + moved * _ELEMENT_LOAD
        return self._lanes * each

    def in_step(self, loop: For | While, *, masked: bool) -> float:
        assert loop.condition
        diverges = self._is_vector(loop.condition)
        changing = form.assigned(loop) | form.declared(loop)
        outer, self._in_loop = self._in_loop, Uniformity((), _ITERATION, also=changing)
        each = self.total(children(loop), masked=masked or diverges) + _OPERATION
        each, self._in_loop = each + _MASKING * diverges, outer
        carried = form.assigned(loop.body).keys() - form.declared(loop).keys()
        if any(not is_integer(Ref(var.type, var)) for var in carried):
            each = max(each, LATENCY / self._style.chains)
        if self._lanes == 1 and isinstance(loop, For) and is_elementwise(loop):
            each /= self._style.inner_lanes
        on_data = self._uniformity.depends_on_data(loop.condition)
        if on_data and diverges:
            loads = (n for n in walk(loop) if isinstance(n, Expr) and form.subscript(n))
            gathers = any(pattern_of(n, self._uniformity) is AccessPattern.GATHER for n in loads)
            each = _STRAGGLING * max(each, _GATHERING_LATENCY * gathers)
        return each * trips(loop)

    def _access(self, access: Expr, whole: float, element: float, *, masked: bool) -> float:
        place = form.root(access)
        if not form.subscript(place):
            return whole
        if self._style.loads and access in self._style.loads:
            loads = self._style.loads[access]
            return _LOAD * loads + (_MASKING if loads else _OPERATION) * masked
        index = index_of(place)
        is_regular = is_linear(index, self._uniformity)
        finding = _OPERATION if is_regular else self._cost(index, masked=masked)
        if not self._is_vector(place):
            return whole + finding
        pattern = pattern_of(access, self._uniformity)
        if pattern is AccessPattern.UNIFORM and array_of(place) in self._private:
            return whole + finding
        if array_of(place) in self._style.gathers:
            return finding + self._lanes * (element + _OPERATION)
        if pattern in (AccessPattern.UNIT_STRIDE, AccessPattern.UNIFORM):
            return whole + _OPERATION + _MASKING * masked
        if may_be_row(place, self._uniformity):
            apart = self._lanes * (element + _OPERATION * masked) + _BORROWING * masked
            return finding + (whole + apart) / 2 + _MASKING * masked
        if access in self._interleaved and not masked:
            return 2.5 * whole
        extracting = 0 if is_regular and not masked else _OPERATION
        if is_regular and stride_of(index, self._uniformity) is None and _is_global(place):
            element *= _FAR
        fields = self._fields.get(access, 1)
        each_lane = finding + self._lanes * (element + extracting) + 4 * _MASKING * masked
        return each_lane / fields + 2.5 * whole * (fields > 1)

    def _operation(self, e: Expr) -> float:
        lanes, t = self._lanes if self._is_vector(e) else 1, element_of(e.type)
        registers = 2 if lanes > 1 and t and t.bits * lanes > 32 * max(lanes, 8) else 1
        match e:
            case Call():
                return self._call(e, lanes, registers)
            case Binary(op="/" | "%") if form.may_trap(e):
                is_fixed = not (self._in_loop and self._in_loop.varies(e.right))
                is_shared = is_fixed and has_shared_divisor(e, self._uniformity)
                if lanes > 1 and self._style.leader and is_shared:
                    return _SHARED_DIVISION
                return _INTEGER_DIVISION * lanes + _OPERATION * (lanes - 1)
            case Binary(op="/" | "%"):
                return registers * (_DIVISION if not is_integer(e) else 5 * _OPERATION)
            case Cast() if is_integer(e) and is_integer(e.operand):
                return _OPERATION * (lanes > 1)
            case Binary() | Unary() | Cast() | Conditional():
                return registers * _OPERATION
        return 0

    def _call(self, e: Call, lanes: int, registers: int) -> float:
        known = builtins.lookup(e.callee)
        each_lane = self._lanes if form.has_effect(e) else lanes
        moving = _ELEMENT_LOAD * len(e.args) * (each_lane > 1)
        match form.effect_of(e):
            case Effect.BARRIER:
                return self._style.barrier * self._lanes
            case Effect.ATOMIC if self._style.leader and is_local_atomic(e):
                return each_lane * (_LOAD + _STORE + moving)
            case Effect.ATOMIC:
                return each_lane * _ATOMIC
            case Effect.READS | Effect.OUTPUT:
                return each_lane * (_IMAGE * (_AMID_VECTORS if moving else 1) + moving)
        if form.subscript(e) or _CHEAP.fullmatch(e.callee):
            return 2 * registers * _OPERATION
        if _DIVIDING.fullmatch(e.callee):
            return registers * _DIVISION
        if lanes > 1 and not self._style.leader and e.callee == "cos" and e.args in self._sines:
            return 0  # A runtime's vector library gives both at once.
        if known and known.signature is not Signature.OTHER and lanes > 1:
            return registers * _VECTOR_FUNCTION
        return lanes * (_FUNCTION + moving)
