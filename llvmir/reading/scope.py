"""Gives the expression for any value, while one function is translated."""

from collections.abc import Callable

from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.build import assign, cast, literal, ref
from polycl.ir.layout import align_of
from polycl.ir.nodes import Expr, Var
from polycl.ir.types import Type, bare
from polycl.llvmir.reading import llvm, numbers, simplify
from polycl.llvmir.reading.llvm import Inexpressible, Instruction, Value
from polycl.llvmir.reading.unit import Namer, ReadingUnit


class Scope:
    """`held` has the values that are in variables, and `places` those that are their addresses.

    Any other instruction is translated where it is used. That may add statements to `out`.
    """

    def __init__(
        self, unit: ReadingUnit, translate: Callable[["Scope", Instruction], Expr]
    ) -> None:
        self.unit, self._translate, self.names = unit, translate, Namer(set(unit.names.taken))
        self.held: dict[Value, Var] = {}
        self.places: dict[Value, Expr] = {}
        self.out: list[ir.Stmt] = []
        self.locals: list[Var] = []

    def new_variable(self, name: str, t: Type) -> Var:
        self.locals.append(var := Var(self.names.fresh(name), bare(t)))
        return var

    def store(self, value: Value, e: Expr) -> None:
        """Assign `e` to the variable that holds `value`."""
        var = self.held[value]
        is_pointer = isinstance(var.type, ty.Pointer)
        e = pointer_cast(e, var.type) if is_pointer else numbers.converted(e, var.type)
        self.out.append(ir.Evaluate(ir.Assign(var.type, ref(var), e)))

    def atom(self, e: Expr) -> Expr:
        """`e` in a form that is cheap to use several times."""
        inner = e.operand if isinstance(e, ir.Cast | ir.Reinterpret) else e
        if isinstance(inner, ir.Ref | ir.IntLit | ir.FloatLit):
            return e
        self.out.append(assign(var := self.new_variable("", e.type), e))
        return ref(var)

    def expr(self, value: Value) -> Expr:
        if var := self.held.get(value):
            return cast(ref(var), ty.INT) if var.type is ty.BOOL else ref(var)
        if place := self.place(value):
            return ir.AddressOf(self.unit.pointees.type_of(value), place)
        if isinstance(value, Instruction):
            return self._translate(self, value)
        if isinstance(value.type, ty.Record) and isinstance(
            init := self.initialiser(value), ir.InitList
        ):
            return ir.CompoundLit(value.type, init)
        return self._constant(value)

    def typed(self, value: Value, t: Type) -> Expr:
        """`value` as a C type that has the same meaning, as for a variable or an argument."""
        if isinstance(value, llvm.Zero) and isinstance(bare(t), ty.Pointer | ty.Opaque):
            return ir.Cast(t, literal(0), implicit=isinstance(bare(t), ty.Opaque))
        if isinstance(bare(t), ty.Pointer):
            return pointer_cast(self.expr(value), t)
        if isinstance(bare(t), ty.Opaque | ty.Record):
            return self.expr(value)
        return numbers.converted(self.expr(value), t)

    def integer(self, value: Value, *, signed: bool) -> Expr:
        return numbers.extended(self.expr(value), value.type, signed=signed)

    def place(self, value: Value) -> Expr | None:
        """The variable whose address `value` is."""
        if isinstance(value, llvm.Global) and value not in self.places:
            return ref(self._global(value))
        return self.places.get(value)

    def _constant(self, value: Value) -> Expr:
        match value, value.type:
            case llvm.Number() | llvm.Zero(), ty.Scalar() as t:
                return numbers.number(llvm.integer_of(value) or 0, t)
            case llvm.Zero(), ty.Pointer() | ty.Opaque():
                return self.typed(value, self.unit.pointees.type_of(value))
            case _, ty.Vector(lane, lanes):
                items = (
                    value.items if isinstance(value, llvm.Aggregate) else [llvm.Zero(lane)] * lanes
                )
                parts = [numbers.number(llvm.integer_of(v) or 0, lane, in_mask=True) for v in items]
                if any(isinstance(item, Instruction) for item in items):
                    raise Inexpressible("a constant vector of addresses")
                held = numbers.holder(value.type)
                is_splat = len(set(parts)) == 1
                return ir.Cast(held, parts[0]) if is_splat else ir.VectorLit(held, tuple(parts))
        raise Inexpressible("an array as a value")

    def initialiser(self, value: Value) -> Expr:
        if not isinstance(value.type, ty.Array | ty.Record):
            return self.typed(value, value.type)
        items = list(value.items) if isinstance(value, llvm.Aggregate) else []
        while items and llvm.integer_of(items[-1]) == 0:
            items.pop()
        first = _first_of(value.type)
        return ir.InitList(
            value.type, tuple(map(self.initialiser, items or [*map(llvm.Zero, first)]))
        )

    def _global(self, found: llvm.Global) -> Var:
        unit = self.unit
        if found not in unit.variables:
            if found.is_function:
                raise Inexpressible(f"the address of the function '{found.name}'")
            if found.space is ty.Space.PRIVATE:
                raise Inexpressible(f"'{found.name}', a private variable at program scope")
            is_own = found.is_internal or not found.name.isidentifier()
            name = unit.generated(found.name.rpartition(".")[2]) if is_own else found.name
            t = ty.Qualified(found.holds, found.space)
            attributes = aligned(found.holds, found.align)
            unit.variables[found] = var = Var(name, t, None if found.init else "extern", attributes)
            init = found.init and self.initialiser(simplify.constant(found.init, unit.bits))
            unit.declarations.append(ir.Declare(var, init or None))
        return unit.variables[found]


def _first_of(t: ty.Array | ty.Record) -> list[Type]:
    if isinstance(t, ty.Array):
        return [t.element] * bool(t.length)
    return [field.type for field in (t.fields or ())[:1]]


def aligned(t: Type, align: int) -> tuple[ty.Attribute, ...]:

    return (ty.Attribute("aligned", str(align)),) * (align > align_of(t))


def pointer_cast(e: Expr, t: Type) -> Expr:
    """A pointer needs no cast to become one to the same thing as a constant."""
    goal, source = bare(t), bare(e.type)
    if isinstance(goal, ty.Pointer) and isinstance(source, ty.Pointer):
        a, b = ty.qualifiers(source.pointee), ty.qualifiers(goal.pointee)
        if (
            (a.type, a.space) == (b.type, b.space)
            and a.const <= b.const
            and a.volatile <= b.volatile
        ):
            return e if source == goal else ir.Cast(t, e, implicit=True)
        if isinstance(e, ir.Cast) and isinstance(bare(e.operand.type), ty.Pointer):
            inner = ty.qualifiers(ty.pointee_of(e.operand.type))
            if inner.space is a.space and not e.implicit:
                return pointer_cast(e.operand, t)
    return ir.Cast(t, e)
