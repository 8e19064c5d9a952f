"""Expressions, as values, as places and as tests. A record's value is always a place."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

from polycl.ir import builtins
from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.build import COMPARISONS, LOGICAL
from polycl.ir.layout import field_path
from polycl.ir.types import Family, Type, lanes_of, member_type
from polycl.llvmir.writing.builder import NOTHING, Inexpressible, Value
from polycl.llvmir.writing.data import SAMPLER, Place
from polycl.llvmir.writing.directives import Arithmetic
from polycl.llvmir.writing.initialisers import Tree, resolve
from polycl.llvmir.writing.memory import MemoryWriter
from polycl.llvmir.writing.types import family_of, is_aggregate, plain
from polycl.llvmir.writing.unit import Callee, WritingUnit

# A constant initialiser with more values than this is copied from a table.
_MOST_STORES = 16


@dataclass(frozen=True, slots=True)
class _Product:
    """A multiplication that is put off, for a sum to fuse with."""

    left: Value
    right: Value


class ExpressionWriter(MemoryWriter, ABC):
    def __init__(self, unit: WritingUnit, arithmetic: Arithmetic) -> None:
        super().__init__(unit, arithmetic)
        self.variables: dict[ir.Var, Place] = {}

    @abstractmethod
    def call(self, e: ir.Call) -> Value:
        """For a record, the result is its address."""

    @abstractmethod
    def invoke(self, callee: Callee, args: list[Value]) -> Value: ...

    @abstractmethod
    def block(self, block: ir.Block, result: Place | None = None) -> None:
        """`result` takes the value of the last statement."""

    def evaluate(self, e: ir.Expr) -> None:
        (self.place if is_aggregate(e.type) else self.value)(e)

    def value_as(self, e: ir.Expr, t: Type) -> Value:
        if plain(t) != plain(e.type) and self.folder.fold(cast := ir.Cast(t, e)):
            return self.value(cast)
        return self.convert(self.value(e), e.type, t)

    def value(self, e: ir.Expr) -> Value:
        """An array decays."""
        if lanes := self.folder.fold(e):
            return self.folder.constant(lanes, e.type)
        if is_aggregate(e.type):
            return self.place(e).pointer
        match e:
            case ir.Constant(name=name):
                raise Inexpressible(f"'{name}', whose value is not known,")
            case ir.Ref(var=var) if var in self.unit.data.samplers:
                return self.value(self.unit.data.samplers[var])
            case ir.Unary(t, "!") | ir.Binary(
                t, "<" | "<=" | ">" | ">=" | "==" | "!=" | "&&" | "||"
            ):
                return self.cast(
                    "sext" if lanes_of(t) > 1 else "zext", self.test(e), self.types.value(t)
                )
            case ir.Unary(t, "~", operand):
                return self.operate("^", self.value(operand), self.number(-1, t), t)
            case ir.Unary(t, op, operand):
                return self.negate(self.value(operand), t) if op == "-" else self.value(operand)
            case ir.Binary():
                return self._binary(e)
            case ir.Conditional():
                return self._conditional(e)
            case ir.Cast():
                return self._cast(e)
            case ir.Reinterpret(t, operand):
                return self.reinterpret(self.value(operand), operand.type, t)
            case ir.Assign():
                return self._assign(e)
            case ir.Increment():
                return self._increment(e)
            case ir.AddressOf(t, operand):
                return self.cast("addrspacecast", self.place(operand).pointer, self.types.value(t))
            case ir.Swizzle(_, base, components) if lanes_of(base.type) > 1:
                return self.select_lanes(self.value(base), components)
            case ir.Index(_, base, index) if lanes_of(base.type) > 1:
                return self.extract(self.value(base), self.value_as(index, ty.INT))
            case ir.VectorLit():
                return self._vector(e)
            case ir.Call():
                return self.call(e)
            case ir.StmtExpr(t, body) if plain(t) == ty.VOID:
                self.block(body)
                return NOTHING
        return self.load(self.place(e))

    def place(self, e: ir.Expr) -> Place:
        """Where `e` is, or if it is no lvalue, a copy of it."""
        match e:
            case ir.Ref(var=var):
                return self.variables.get(var) or self.unit.data.places[var]
            case ir.StringLit():
                return self.unit.data.string(e)
            case ir.Deref(_, pointer):
                return self.pointed_at(self.value(pointer), ty.pointee_of(pointer.type))
            case ir.Index():
                return self._element(e)
            case ir.Member(_, base, name):
                place = self.place(base)
                for _, index in field_path(place.type, name):
                    place = self.member(place, index)
                return place
            case ir.Swizzle(_, base, components):
                place = self.place(base)
                outer = place.components or range(16)
                return replace(place, components=tuple((*outer, 3)[i] for i in components))
            case ir.Call(t) if is_aggregate(t):
                return self.pointed_at(self.call(e), ty.bare(t))
            case ir.Assign(t, target, value) if is_aggregate(t):
                source, place = self.place(value), self.place(target)
                self.copy(source, place)
                return place
            case ir.Binary(_, ",", left, right):
                self.evaluate(left)
                return self.place(right)
        place = self.allocate("tmp", e.type)
        self.assign(e, place)
        return place

    def assign(self, e: ir.Expr, place: Place) -> None:
        """Compute `e` into a place that it does not read."""
        match e:
            case ir.CompoundLit(_, init):
                self.initialise(init, place)
            case ir.StmtExpr(_, body):
                self.block(body, place)
            case _ if not is_aggregate(place.type):
                self.store(self.value_as(e, place.type), place)
            case ir.Conditional(_, condition, then, otherwise):
                for arm in self.arms(condition, "cond"):
                    self.assign(then if arm else otherwise, place)
            case ir.Cast(t, operand) if plain(t) != plain(operand.type):  # To a union.
                self.assign(operand, replace(place, type=operand.type))
            case ir.Cast(_, operand):
                self.assign(operand, place)
            case _:
                self.copy(self.place(e), place)

    def initialise(self, init: ir.Expr, place: Place) -> None:
        tree = resolve(place.type, init, self.folder.integer)
        leaves = list(_leaves(place.type, tree))
        if len(leaves) > _MOST_STORES and all(self.folder.fold(e) for _, e in leaves):
            table = self.unit.data.constant(place.type, tree)
            self.copy(self.unit.data.anonymous(".table", place.type, table), place)
            return
        if sum(self.types.layout(t).size for t, _ in leaves) < self.types.layout(place.type).size:
            self.clear(place)
        self._fill(tree, place)

    def test(self, e: ir.Expr) -> Value:
        """Whether `e`, or each of its lanes, is not zero."""
        match e:
            case _ if lanes_of(e.type) == 1 and (lanes := self.folder.fold(e)):
                return self.number(int(bool(lanes[0])), ty.BOOL)
            case ir.Unary(_, "!", operand):
                test = self.test(operand)
                return self.out.compute(test.type, f"icmp eq {test}, zeroinitializer")
            case ir.Binary(_, op, left, right) if op in COMPARISONS:
                return self.compare(op, self.value(left), self.value(right), left.type)
            case ir.Binary(t, op, left, right) if op in LOGICAL and lanes_of(t) > 1:
                a, b = self.test(left), self.test(right)
                return self.out.compute(a.type, f"{'and' if op == '&&' else 'or'} {a}, {b.text}")
            case ir.Binary(_, op, left, right) if op in LOGICAL:
                settled = self.number(int(op == "||"), ty.BOOL)
                return self._merge(
                    (self.test(right) if arm == (op == "&&") else settled)
                    for arm in self.arms(left, "logic")
                )
        return self.truth(self.value(e), e.type)

    def branch(self, e: ir.Expr, yes: str, no: str) -> None:
        if isinstance(e, ir.Binary) and e.op in LOGICAL:
            more = self.out.label("logic.next")
            self.branch(e.left, *((more, no) if e.op == "&&" else (yes, more)))
            self.out.start(more)
            self.branch(e.right, yes, no)
        else:
            self.out.branch(self.test(e), yes, no)

    def arms(self, condition: ir.Expr, name: str) -> Iterator[bool]:
        """Yields True and then False, each time inside that arm. Afterwards they have joined."""
        yes, no, end = (self.out.label(f"{name}.{part}") for part in ("then", "else", "end"))
        self.branch(condition, yes, no)
        for label in (yes, no):
            self.out.start(label)
            yield label == yes
            self.out.jump(end)
        self.out.start(end)

    def _merge(self, arms: Iterator[Value]) -> Value:
        incoming = [(value, self.out.block) for value in arms if self.out.is_open]
        if not incoming or incoming[0][0] == NOTHING:
            return NOTHING
        t, sources = incoming[0][0].type, (f"[ {v.text}, %{block} ]" for v, block in incoming)
        return self.out.compute(t, f"phi {t} {', '.join(sources)}")

    def _fill(self, tree: Tree, place: Place) -> None:
        if isinstance(tree, dict):
            for index, inner in tree.items():
                self._fill(inner, self.member(place, index))
        else:
            self.assign(tree, place)

    def _element(self, e: ir.Index) -> Place:
        """An array's elements are no better aligned than it is."""
        base, t = e.base, ty.pointee_of(e.base.type)
        if isinstance(base, ir.Cast) and base.implicit and is_aggregate(base.operand.type):
            base = base.operand
        if isinstance(plain(base.type), ty.Pointer):
            first = self.pointed_at(self.value(base), t)
        else:
            first = self.place(base)
            if first.components:
                lane = first.components[self.folder.integer(e.index)]
                return replace(first, components=(lane,))
        pointer = self.advance(first.pointer, t, self.value_as(e.index, self.offset_type))
        alignment = math.gcd(first.alignment, self.types.alignment(t), self.types.layout(t).size)
        return Place(pointer, t, alignment, first.volatile)

    def _cast(self, e: ir.Cast) -> Value:
        source = e.operand.type
        if plain(e.type) == ty.VOID:
            self.evaluate(e.operand)
            return NOTHING
        if plain(e.type) == SAMPLER and family_of(source):
            callee = Callee("__translate_sampler_initializer", SAMPLER, [ty.INT], False, "nounwind")
            return self.invoke(callee, [self.value_as(e.operand, ty.INT)])
        if lanes_of(source) > 1:
            return self.reinterpret(self.value(e.operand), source, e.type)
        return self.convert(self.value(e.operand), source, e.type)

    def _binary(self, e: ir.Binary) -> Value:
        left, right = e.left, e.right
        if e.op == ",":
            self.evaluate(left)
            return self.value(right)
        if not family_of(left.type) and not family_of(right.type):
            a, b = (self.value_as(side, self.offset_type) for side in (left, right))
            size = self.types.layout(ty.pointee_of(left.type)).size
            distance = self.out.compute(a.type, f"sub {a}, {b.text}")
            return self.out.compute(a.type, f"sdiv exact {distance}, {size}")
        if not family_of(right.type):
            left, right = right, left
        first = self._operand(e.op, left, left.type)
        second = self._operand(e.op, right, e.type, may_fuse=isinstance(first, Value))
        return self._combine(e.op, first, second, e.type)

    def _operand(self, op: str, e: ir.Expr, t: Type, *, may_fuse: bool = True) -> Value | _Product:
        """`e` as an operand of `op` in type `t`."""
        if family_of(t) is None:
            return self.value_as(e, self.offset_type) if family_of(e.type) else self.value(e)
        may_fuse = may_fuse and op in "+-" and self.arithmetic.contraction == "on"
        if may_fuse and family_of(t) is Family.FLOAT and (product := self._product(e)):
            return product
        return self.value_as(e, t)

    def _product(
        self, e: ir.Expr, before: tuple[ir.Expr, ...] = (), *, negated: bool = False
    ) -> _Product | None:
        """clang fuses a product that is not constant, under at most one minus sign.

        It sees through whatever makes no instruction. `before` are the left sides of such commas.
        """
        match e:
            case _ if self.folder.fold(e):
                return None
            case (
                ir.Cast(t, inner)
                | ir.Unary(t, "+", inner)
                | ir.Reinterpret(t, inner)
                | ir.VectorLit(t, (inner,))
                | ir.Call(t, builtins.CONVERT_VECTOR, (inner,))
            ) if plain(t) == plain(inner.type):
                return self._product(inner, before, negated=negated)
            case ir.Binary(_, ",", left, right):
                return self._product(right, (*before, left), negated=negated)
            case ir.Conditional(_, test, then, otherwise) if lanes_of(test.type) == 1:
                if known := self.folder.fold(test):
                    return self._product(then if known[0] else otherwise, before, negated=negated)
            case ir.Unary(_, "-", inner) if not negated:
                return self._product(inner, before, negated=True)
            case ir.Binary(t, "*", left, right):
                for effect in before:
                    self.evaluate(effect)
                a, b = self.value(left), self.value(right)
                return _Product(self.negate(a, t) if negated else a, b)
        return None

    def _combine(self, op: str, a: Value | _Product, b: Value | _Product, t: Type) -> Value:
        if isinstance(a, _Product):
            assert isinstance(b, Value)
            return self.multiply_add(a.left, a.right, self.negate(b, t) if op == "-" else b, t)
        if isinstance(b, _Product):
            return self.multiply_add(self.negate(b.left, t) if op == "-" else b.left, b.right, a, t)
        if family_of(t):
            return self.operate(op, a, b, t)
        count = self.negate(b, self.offset_type) if op == "-" else b
        return self.advance(a, ty.pointee_of(t), count)

    def _assign(self, e: ir.Assign) -> Value:
        t = e.target.type
        if e.op is None or e.computed_in is None:
            value, place = self.value_as(e.value, t), self.place(e.target)
        else:
            right, place = self._operand(e.op, e.value, e.computed_in), self.place(e.target)
            left = self.convert(self.load(place), t, e.computed_in)
            value = self.convert(self._combine(e.op, left, right, e.computed_in), e.computed_in, t)
        self.store(value, place)
        return value

    def _increment(self, e: ir.Increment) -> Value:
        place, t = self.place(e.target), e.target.type
        wide = ty.INT if plain(t) == ty.BOOL else t
        old, one = self.load(place), self.number(1, wide if family_of(t) else self.offset_type)
        new = self.convert(self._combine(e.op[0], self.convert(old, t, wide), one, wide), wide, t)
        self.store(new, place)
        return new if e.prefix else old

    def _conditional(self, e: ir.Conditional) -> Value:
        t = e.condition.type
        if lanes_of(t) == 1:
            arms = self.arms(e.condition, "cond")
            return self._merge(self.value_as(e.then if a else e.otherwise, e.type) for a in arms)
        mask = self.value(e.condition)
        test = self.out.compute(f"<{lanes_of(t)} x i1>", f"icmp slt {mask}, zeroinitializer")
        yes, no = self.value_as(e.then, e.type), self.value_as(e.otherwise, e.type)
        return self.out.compute(yes.type, f"select {test}, {yes}, {no}")

    def _vector(self, e: ir.VectorLit) -> Value:
        vector, lane = Value(self.types.value(e.type), "poison"), 0
        for part in e.parts:
            value, count = self.value(part), lanes_of(part.type)
            for i in range(count):
                vector = self.insert(vector, self.extract(value, i) if count > 1 else value, lane)
                lane += 1
        return vector


def _leaves(t: Type, tree: Tree) -> Iterator[tuple[Type, ir.Expr]]:
    if isinstance(tree, dict):
        for index, inner in tree.items():
            yield from _leaves(member_type(t, index), inner)
    else:
        yield t, tree
