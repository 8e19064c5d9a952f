"""Scalar expressions as vector expressions, with one lane for each iteration of a loop."""

import re
from abc import ABC, abstractmethod
from dataclasses import replace

from polycl.ir import builtins
from polycl.ir.build import (
    COMPARISONS,
    LOGICAL,
    assign,
    binary,
    cast,
    count,
    declare,
    element,
    is_truth,
    literal,
    long,
    negative,
    ref,
    uncast,
    when,
)
from polycl.ir.builtins import Signature
from polycl.ir.nodes import (
    AddressOf,
    Assign,
    Binary,
    Block,
    Call,
    Cast,
    Conditional,
    Declare,
    Evaluate,
    Expr,
    Index,
    IntLit,
    Member,
    Node,
    Ref,
    Reinterpret,
    Stmt,
    Swizzle,
    Unary,
    Var,
)
from polycl.ir.rewrite import N, children, map_children, rewrite, variables
from polycl.ir.types import (
    BOOL,
    INT,
    Scalar,
    scalar_of,
)
from polycl.polyhedral.analysis.costs import has_shared_divisor
from polycl.polyhedral.analysis.strides import is_linear, stride_of
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise.form import (
    assigned,
    declared,
    has_effect,
    is_array,
    is_product,
    may_trap,
    rename,
    root,
    subscript,
    temporary,
)
from polycl.polyhedral.vectorise.division import divided
from polycl.polyhedral.vectorise.masks import VectorMemory
from polycl.polyhedral.vectorise.maths.library import TRUSTED
from polycl.polyhedral.vectorise.operations import (
    convert,
    nonzero,
    pick,
    ramp,
    resize,
    shape,
    splat,
    vector_of,
)


def is_widenable(e: Expr) -> bool:
    """Whether there is a vector form of the operation at the top of `e`."""
    if not all(isinstance(c, Expr) and scalar_of(c.type) for c in (e, *children(e))):
        return False
    known = builtins.lookup(e.callee) if isinstance(e, Call) else None
    return known is None or known.signature is not Signature.OTHER


class Widener(ABC):
    """Statements that an expression needs first are appended to `out`.

    Only the lanes of the mask `active` may load, store or trap; None stands for all. `ready` has
    the vectors of loads that are made already, and `pending` those of stores that are made later.
    `changing` are the variables of the innermost loop around the expression, if any. The vectors
    of `flags`, which are variables that hold only 0 or 1, are masks.
    """

    def __init__(self, uniformity: Uniformity, lanes: int, memory: VectorMemory) -> None:
        self.uniformity, self.lanes, self.memory = uniformity, lanes, memory
        self.out: list[Stmt] = []
        self.active: Expr | None = None
        self.ready: dict[Expr, Expr] = {}
        self.pending: dict[Expr, Expr] = {}
        self.changing: set[Var] | None = None
        self.flags: set[Var] = set()
        self._vectors: dict[Var, Var] = {}

    def variable(self, var: Var) -> Var:
        if var not in self._vectors:
            self._vectors[var] = Var(
                var.name, vector_of(INT if var in self.flags else var.type, self.lanes)
            )
        return self._vectors[var]

    def keep(self, e: Expr, hint: str) -> Expr:
        if isinstance(e, Ref):
            return e
        var = temporary(hint, e.type)
        self.out.append(declare(var, e))
        return ref(var)

    def in_lane(self, node: N, lane: Expr | int) -> N:
        """`node` as one lane sees it."""

        def rule(n: Node) -> Node:
            match n:
                case Ref(var=var) if var is self.uniformity.iteration:
                    return long(lane)
                case Ref(var=var) if var in self.uniformity.varying and not is_array(var):
                    whole = ref(self.variable(var))
                    if isinstance(lane, int):
                        own = pick(whole, [lane])
                    else:
                        own = Index(shape(whole).element, whole, lane)
                    return cast(negative(own) if var in self.flags else own, n.type)
                case Assign(target=Cast(operand=part)):
                    return Assign(part.type, part, cast(n.value, part.type))
                case Binary(t, "+" | "*", left, right) if scalar_of(t):
                    return binary(n.op, left, right)
                case Cast(t, operand):
                    return cast(operand, t)
            return n

        return rewrite(node, rule)

    def each_lane(self, s: Stmt) -> Stmt:
        """A loop that runs the scalar `s` in each active lane. It is short, for rare paths."""
        lane, mask = temporary("lane", INT), self.active
        active = Index(shape(mask).element, mask, ref(lane)) if mask else literal(1)
        return count(
            lane, literal(0), literal(self.lanes), when(active, [self.in_lane(s, ref(lane))])
        )

    def lane_by_lane(self, e: Expr, result: Var | None = None) -> None:
        """Evaluate `e`, which has no vector form, in each active lane, into the array `result`.

        Its operands are computed as vectors first.
        """
        lane = temporary("lane", INT)

        def spilled(vector: Expr, hint: str) -> Expr:
            array, stmts = self.memory.spill(vector, hint)
            self.out += stmts
            return element(array, ref(lane))

        def operand(part: Node) -> Node:
            if not self.uniformity.varies(part):
                return part
            if isinstance(part, Expr) and scalar_of(part.type) and not has_effect(part):
                if is_linear(part, self.uniformity):
                    return part
                return cast(spilled(self.value(part), "operand"), part.type)
            return operation(part)

        def operation(whole: N) -> N:
            if not isinstance(whole, Assign | AddressOf | Member | Swizzle):
                return map_children(whole, operand)
            steps = iter([operation])  # The first child is a place, and the others are values.
            return map_children(whole, lambda child: next(steps, operand)(child))

        scalar = self.in_lane(operation(e), ref(lane))
        each = assign(element(result, ref(lane)), scalar) if result else Evaluate(scalar)
        active = spilled(self.active, "flags") if self.active else literal(1)
        self.out.append(count(lane, literal(0), literal(self.lanes), when(active, [each])))

    def in_each_lane(self, s: Stmt) -> None:
        """Run `s` as scalar code in each active lane, on copies of the variables that it uses."""
        lane, inner, changed = temporary("lane", INT), declared(s), assigned(s)
        own = {
            var: replace(var)
            for var in (*variables(s), *inner)
            if var in self.uniformity.varying and var is not self.uniformity.iteration
            if var in inner or not is_array(var)
        }
        steps, arrays = [], {}
        for var in (var for var in own if var not in inner):
            arrays[var], spill = self.memory.spill(self.value(ref(var)), var.name)
            steps += spill
        cells = {var: element(array, ref(lane)) for var, array in arrays.items()}
        body = [
            *(declare(own[var], cell) for var, cell in cells.items()),
            *(self.in_lane(new, ref(lane)) for new in rename([s], own)),
            *(assign(cell, ref(own[var])) for var, cell in cells.items() if var in changed),
        ]
        if self.active:
            flags, spill = self.memory.spill(self.active, "flags")
            steps, body = [*steps, *spill], when(element(flags, ref(lane)), body)
        steps.append(count(lane, literal(0), literal(self.lanes), body))
        for var in (var for var in arrays if var in changed):
            wide, new = self.variable(var), self.memory.whole(arrays[var])
            steps.append(assign(wide, negative(convert(new, INT)) if var in self.flags else new))
        self.out.append(Block(tuple(steps)))

    def by_lane(self, e: Expr) -> Expr:
        result = self.memory.lanes_array(e.type, self.lanes, "lanes")
        self.out.append(Declare(result))
        self.lane_by_lane(e, result)
        return self.keep(self.memory.whole(result), "lanes")

    def blended(self, new: Expr, old: Expr) -> Expr:
        """`new` in the active lanes, and `old` in the others."""
        if self.active is None:
            return new
        return Conditional(new.type, resize(self.active, shape(new).element.bits), new, old)

    # Values

    def value(self, e: Expr) -> Expr:
        if not self.uniformity.varies(e):
            return splat(e, self.lanes)
        t = vector_of(e.type, self.lanes)
        if isinstance(e, Ref) and e.var is not self.uniformity.iteration:
            whole = ref(self.variable(e.var))
            return convert(negative(whole), t.element) if e.var in self.flags else whole
        if subscript(root(e)):
            return self.ready.get(e) or self.load(e)
        if (stride := stride_of(e, self.uniformity)) and stride.sure:
            return binary(
                "+", splat(self.in_lane(e, 0), self.lanes), ramp(t.element, self.lanes, stride.step)
            )
        if not is_widenable(e):
            return self.by_lane(e)
        if self._is_test(e):
            ones = self.mask(e)
            return convert(Unary(ones.type, "-", ones), t.element)
        return self._operation(e, t.element)

    def _operation(self, e: Expr, t: Scalar) -> Expr:
        wide = vector_of(t, self.lanes)
        match e:
            case Cast(operand=Binary(op="+" | "-" | "*") as inner) if _truncates(e):
                parts = (self.value(cast(side, t)) for side in (inner.left, inner.right))
                return binary(inner.op, *parts)
            case Cast():
                return convert(self.value(e.operand), t)
            case Reinterpret():
                return Reinterpret(wide, self.value(e.operand))
            case Unary():
                return Unary(wide, e.op, self.value(e.operand))
            case Binary(op="+" | "-"):
                return binary(e.op, self._term(e.left), self._term(e.right))
            case Binary() if may_trap(e) and has_shared_divisor(e, self.uniformity):
                return divided(e.op, self.value(e.left), e.right, self.keep)
            case Binary() if may_trap(e):
                divisor = self.keep(self._one_if_idle(e.right), "divisor")
                return binary(e.op, self.value(e.left), nonzero(divisor))
            case Binary():
                return binary(e.op, self.value(e.left), self.value(cast(e.right, t)))
            case Conditional():
                test = self.uniformity.varies(e.condition)
                choice = resize(self.mask(e.condition), t.bits) if test else e.condition
                return Conditional(wide, choice, self.value(e.then), self.value(e.otherwise))
            case Call():
                name = re.sub(r"^convert_[a-z]+", rf"\g<0>{self.lanes}", e.callee)
                argument = self.value if TRUSTED.fullmatch(e.callee) else self._one_if_idle
                return Call(wide, name, tuple(map(argument, e.args)), loc=e.loc)
        return self.by_lane(e)

    def _one_if_idle(self, e: Expr) -> Expr:
        """`e`, with 1 in the idle lanes, which neither traps nor takes a function's slow path."""
        if not self.uniformity.varies(e):
            return self.value(e)
        return self.blended(self.value(e), splat(literal(1, e.type), self.lanes))

    def _term(self, e: Expr) -> Expr:
        """An operand of a sum. Even a uniform product stays its operand, to be fused with it."""
        if not is_product(e):
            return self.value(e)
        if isinstance(e, Unary):
            return Unary(vector_of(e.type, self.lanes), "-", self._term(e.operand))
        assert isinstance(e, Binary)
        return binary("*", self.value(e.left), self.value(e.right))

    def _is_test(self, e: Expr) -> bool:
        known = builtins.lookup(e.callee) if isinstance(e, Call) else None
        is_predicate = known is not None and known.signature is Signature.PREDICATE
        return is_truth(e) or is_predicate or (isinstance(e, Cast) and e.type == BOOL)

    def _is_flag(self, e: Expr) -> bool:
        return isinstance(inner := uncast(e), Ref) and inner.var in self.flags

    def mask(self, e: Expr) -> Expr:
        """-1 in the lanes where the scalar `e` is true, and 0 in the others."""
        match e:
            case Binary(_, "==" | "!=", flag, IntLit(value=0)) if self._is_flag(flag):
                return self.mask(flag if e.op == "!=" else Unary(INT, "!", flag))
        if self._is_flag(e) and isinstance(flag := uncast(e), Ref):
            return ref(self.variable(flag.var))
        if self.uniformity.varies(e) and is_widenable(e) and self._is_test(e):
            match e:
                case Binary() if e.op in COMPARISONS:
                    return binary(e.op, self.value(e.left), self.value(e.right))
                case Binary() if e.op in LOGICAL:
                    left = self.mask(e.left)
                    right = resize(self.mask(e.right), shape(left).element.bits)
                    return binary("&" if e.op == "&&" else "|", left, right)
                case Unary():
                    inner = self.mask(e.operand)
                    return Unary(inner.type, "~", inner)
                case Cast():
                    return self.mask(e.operand)
                case Call():
                    args = tuple(map(self.value, e.args))
                    return Call(binary("<", args[0], args[0]).type, e.callee, args, loc=e.loc)
        return binary("!=", self.value(e), 0)

    @abstractmethod
    def load(self, e: Expr) -> Expr:
        """The vector of an element of memory, or of a part of one."""


def _truncates(e: Cast) -> bool:
    """Whether `e` keeps the low 32 bits of a 64-bit integer."""
    source, goal = scalar_of(e.operand.type), scalar_of(e.type)
    return bool(
        source and goal and source.is_integer and goal.is_integer and goal.bits == 32 < source.bits
    )
