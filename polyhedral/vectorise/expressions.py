"""Scalar expressions as vector expressions, with one lane for each iteration of a loop."""

import re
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
    is_truth,
    literal,
    long,
    ref,
    when,
)
from polycl.ir.builtins import Signature
from polycl.ir.nodes import (
    Assign,
    Binary,
    Call,
    Cast,
    Conditional,
    Declare,
    Evaluate,
    Expr,
    Index,
    Node,
    Ref,
    Reinterpret,
    Stmt,
    Unary,
    Var,
    VectorLit,
)
from polycl.ir.rewrite import N, children, map_children, rewrite, variables
from polycl.ir.types import (
    BOOL,
    INT,
    Array,
    Pointer,
    Scalar,
    bare,
    pointee_of,
    qualifiers,
    scalar_of,
)
from polycl.polyhedral.analysis.access_patterns import array_of, element_stride, index_of
from polycl.polyhedral.analysis.strides import Stride, is_linear, stride_of
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise.form import (
    is_array,
    is_product,
    may_trap,
    root,
    scale_of,
    subscript,
    temporary,
    with_subscript,
)
from polycl.polyhedral.vectorise.operations import (
    UnalignedVectors,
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


class Widener:
    """Statements that an expression needs first are appended to `out`.

    `ready` has the vectors of loads that are made already, and `pending` those of stores that are
    made later. `changing` are the variables of the innermost loop around the expression, if any.
    """

    def __init__(self, uniformity: Uniformity, lanes: int, unaligned: UnalignedVectors) -> None:
        self.uniformity, self.lanes, self.unaligned = uniformity, lanes, unaligned
        self.out: list[Stmt] = []
        self.ready: dict[Expr, Expr] = {}
        self.pending: dict[Expr, Expr] = {}
        self.changing: set[Var] | None = None
        self._vectors: dict[Var, Var] = {}

    def variable(self, var: Var) -> Var:
        if var not in self._vectors:
            self._vectors[var] = Var(var.name, vector_of(var.type, self.lanes))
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
                        return cast(pick(whole, [lane]), n.type)
                    return cast(Index(shape(whole).element, whole, lane), n.type)
                case Assign(target=Cast(operand=part)):
                    return Assign(part.type, part, cast(n.value, part.type))
                case Binary(t, "+" | "*", left, right) if scalar_of(t):
                    return binary(n.op, left, right)
                case Cast(t, operand):
                    return cast(operand, t)
            return n

        return rewrite(node, rule)

    def each_lane(self, s: Stmt, mask: Expr | None = None) -> Stmt:
        """A loop that runs the scalar `s` in each lane of `mask`."""
        lane = temporary("lane", INT)
        active = Index(shape(mask).element, mask, ref(lane)) if mask else literal(1)
        return count(
            lane, literal(0), literal(self.lanes), when(active, [self.in_lane(s, ref(lane))])
        )

    def by_lane(self, e: Expr) -> Expr:
        result = temporary("lanes", e.type)
        self.uniformity.varying[result] = None
        self.out += [Declare(self.variable(result)), self.each_lane(assign(result, e))]
        return ref(self.variable(result))

    # Values

    def value(self, e: Expr) -> Expr:
        if not self.uniformity.varies(e):
            return splat(e, self.lanes)
        t = vector_of(e.type, self.lanes)
        if isinstance(e, Ref) and e.var is not self.uniformity.iteration:
            return ref(self.variable(e.var))
        if subscript(root(e)):
            return self.ready.get(e) or self._load(e)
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
            case Binary() if may_trap(e):
                divisor = self.keep(self.value(e.right), "divisor")
                return binary(e.op, self.value(e.left), nonzero(divisor))
            case Binary():
                return binary(e.op, self.value(e.left), self.value(cast(e.right, t)))
            case Conditional():
                test = self.uniformity.varies(e.condition)
                choice = resize(self.mask(e.condition), t.bits) if test else e.condition
                return Conditional(wide, choice, self.value(e.then), self.value(e.otherwise))
            case Call():
                name = re.sub(r"^convert_[a-z]+", rf"\g<0>{self.lanes}", e.callee)
                return Call(wide, name, tuple(map(self.value, e.args)), loc=e.loc)
        return self.by_lane(e)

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

    def mask(self, e: Expr) -> Expr:
        """-1 in the lanes where the scalar `e` is true, and 0 in the others."""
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

    # Memory

    def _unit_stride(self, access: Expr) -> tuple[Expr, Expr, bool] | None:
        """If `access` may have unit stride: a test that it has, the lowest index, and whether the
        lanes run backwards.
        """
        found = subscript(access)
        stride = element_stride(access, self.uniformity) if found else None
        if not found or not stride or abs(stride.step) != 1 or access.type == BOOL:
            return None
        first, last = (long(self.in_lane(found[1], lane)) for lane in (0, self.lanes - 1))
        if stride.sure:
            return literal(1), first if stride.step > 0 else last, stride.step < 0
        first, length = self.keep(first, "first"), (self.lanes - 1) * scale_of(found[0])
        return binary("==", binary("-", last, first), length), first, False

    def _reversed(self, e: Expr, *, backwards: bool) -> Expr:
        return pick(e, list(reversed(range(self.lanes)))) if backwards else e

    def _elements(self, access: Expr, through: Var | None = None) -> list[Expr]:
        """Each lane's element, at a first index and a stride, or else at a vector of indices."""
        whole, lanes = root(access), range(self.lanes)
        array, index = array_of(whole), index_of(whole)
        if is_linear(index, self.uniformity):
            first = self.keep(long(self.in_lane(index, 0)), "first")
            stride = stride_of(index, self.uniformity)
            second = long(self.in_lane(index, 1))
            step = long(stride.step) if stride else self.keep(binary("-", second, first), "step")
            indices = [binary("+", first, binary("*", step, lane) if lane else 0) for lane in lanes]
        else:
            wide = self.keep(
                self.value(index.operand if isinstance(index, Cast) else index), "index"
            )
            indices = [cast(pick(wide, [lane]), index.type) for lane in lanes]

        def at(lane: int) -> Expr:
            element = with_subscript(whole, through or array, indices[lane])
            return element if whole is access else self.in_lane(_swap(access, whole, element), lane)

        return [at(lane) for lane in lanes]

    def _one_by_one(self, load: Expr) -> Var | None:
        """A volatile pointer to load through, unless `load` can be hoisted out of its loop.

        A compiler would make a gather instruction of plain loads, which is slower on many CPUs.
        """
        found = subscript(load)
        is_invariant = self.changing is not None and self.changing.isdisjoint(variables(load))
        if not found or is_invariant or isinstance(load, Call):
            return None
        if isinstance(bare(found[0].type), Array):
            return None
        kind = replace(qualifiers(pointee_of(found[0].type)), volatile=True)
        pointer = replace(found[0], name=temporary(found[0].name, INT).name, type=Pointer(kind))
        self.out.append(declare(pointer, ref(found[0])))
        return pointer

    def contiguous(self, access: Expr, index: Expr) -> Expr:
        """The vector that starts where `access` would with `index`."""
        if isinstance(access, Call):
            address = self.unaligned.address(array_of(access), index)
            t = vector_of(access.type, self.lanes)
            return Call(t, f"vload_half{self.lanes}", (literal(0, index.type), address))
        return self.unaligned.at(array_of(access), index, self.lanes)

    def _load(self, e: Expr) -> Expr:
        t, run = vector_of(e.type, self.lanes), self._unit_stride(e)
        if run is None:
            parts = self._elements(e, self._one_by_one(e))
            return VectorLit(t, tuple(cast(part, t.element) for part in parts))
        test, index, backwards = run
        whole = self._reversed(self.contiguous(e, index), backwards=backwards)
        if test == literal(1):
            return whole
        result = temporary("loaded", e.type)
        self.uniformity.varying[result] = None
        wide = self.variable(result)
        self.out += [
            Declare(wide),
            *when(test, [assign(wide, whole)], [self.each_lane(assign(result, e))]),
        ]
        return ref(wide)

    def store(self, target: Expr, value: Expr) -> None:
        """`target = value` in every lane, for an element of memory."""
        wide, run = self.value(value), self._unit_stride(target)
        if target in self.pending:
            self.out.append(assign(self.pending[target], wide))
        elif run and run[0] == literal(1):
            place = self.contiguous(target, run[1])
            self.out.append(assign(place, self._reversed(wide, backwards=run[2])))
        elif run:
            stored = temporary("stored", value.type)
            self.uniformity.varying[stored] = None
            whole = assign(self.contiguous(target, run[1]), ref(self.variable(stored)))
            self.out.append(declare(self.variable(stored), wide))
            self.out += when(run[0], [whole], [self.each_lane(assign(target, ref(stored)))])
        else:
            wide = self.keep(wide, "stored")
            parts = self._elements(target)
            self.out += (assign(part, pick(wide, [lane])) for lane, part in enumerate(parts))

    def store_half(self, s: Call) -> bool:
        """`vstore_half` in every lane, if it surely has unit stride."""
        found = subscript(s)
        if not found or stride_of(found[1], self.uniformity) != Stride(1):
            return False
        address = self.unaligned.address(found[0], self.in_lane(found[1], 0))
        name = s.callee.replace("half", f"half{self.lanes}")
        args = (self.value(s.args[0]), long(0), address)
        self.out.append(Evaluate(replace(s, callee=name, args=args)))
        return True


def _swap(place: Expr, whole: Expr, new: Expr) -> Expr:
    """`place`, which is a part of `whole`, as that part of `new`."""
    return new if place is whole else map_children(place, lambda child: _swap(child, whole, new))


def _truncates(e: Cast) -> bool:
    """Whether `e` keeps the low 32 bits of a 64-bit integer."""
    source, goal = scalar_of(e.operand.type), scalar_of(e.type)
    return bool(
        source and goal and source.is_integer and goal.is_integer and goal.bits == 32 < source.bits
    )
