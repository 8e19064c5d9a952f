"""Translates the expressions of a kernel that has pointers: lvalues to addresses, and on to loads.

`pointers` has the subclass that translates statements.
"""

import re
from collections.abc import Hashable
from dataclasses import replace
from math import gcd
from typing import Any

from polycl.ir.build import (
    COMPARISONS,
    binary,
    cast,
    is_zero,
    literal,
    negation,
    ref,
    truth,
    type_of,
    uncast,
)
from polycl.ir.diagnostics import Location
from polycl.ir.layout import offset_of, size_of
from polycl.ir.nodes import (
    AddressOf,
    Binary,
    Block,
    Call,
    Cast,
    Deref,
    Expr,
    Index,
    IntLit,
    Member,
    Ref,
    StringLit,
    Swizzle,
    Unary,
    Var,
)
from polycl.ir.rewrite import map_children, walk
from polycl.ir.types import (
    BOOL,
    INT,
    VOID,
    Array,
    Pointer,
    Record,
    Space,
    Type,
    bare,
    element_of,
    lanes_of,
    pointee_of,
    qualifiers,
    scalar_of,
)
from polycl.polyhedral.normalise.addresses import Address
from polycl.polyhedral.normalise.form import assigned, declared, temporary
from polycl.polyhedral.normalise.kernel import Kernel
from polycl.polyhedral.normalise.memory import Memory, NullAccess
from polycl.polyhedral.normalise.plain import plain
from polycl.polyhedral.normalise.pointer_values import PointerValue
from polycl.polyhedral.normalise.propagate import evaluate
from polycl.polyhedral.normalise.records import names_at, parts_of
from polycl.polyhedral.refusal import Reason, Refusal

TRANSFER = re.compile(r"v(load|store)(a?)(_half)?(\d*)(_rt.)?")


def _objects(body: Block) -> list[Var]:
    """The variables that are not simply values: they have parts, or an address."""
    addressed: set[Var] = set()
    for node in walk(body):
        if isinstance(node, AddressOf):
            addressed.update(assigned(node))
        match node:
            case Index(base=Ref(var=var)) if lanes_of(var.type) > 1:
                addressed.update([] if isinstance(node.index, IntLit) else [var])
    kinds = Array | Record | Pointer
    return [v for v in declared(body) if v in addressed or isinstance(bare(v.type), kinds)]


def is_pointer(e: Expr) -> bool:
    return isinstance(bare(e.type), Pointer)


class Unset(Exception):
    """A statement uses a pointer to which nothing has been assigned so far."""


class Undecided(Exception):
    """A statement depends on `subject`, which is the one of `options` whose number is `selector`.

    The subject is a pointer, for its base, or the computed address of one, for its offset.
    """

    def __init__(self, subject: Hashable, selector: Expr, options: dict[int, object]) -> None:
        self.subject, self.selector, self.options = subject, selector, options


class Lvalues:
    """`_pointers` has the pointers in each private object, by offset. `_assumed` has what the
    present version of a statement takes each undecided subject to be.
    """

    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._address_bits = kernel, kernel.launch.size_type.bits
        self._memory = Memory(kernel, _objects(kernel.body))
        self._pointers: dict[Var, dict[int, PointerValue]] = {v: {} for v in self._memory.private}
        self._assumed: dict[Hashable, Any] = {}
        self._at: Location | None = None

    def _size(self, t: Type) -> int:
        return 1 if bare(t) == VOID else size_of(t, self._address_bits)

    def _refusal(self, e: Expr) -> Refusal:
        return Refusal(Reason.POINTER, at=e.loc or self._at)

    # Values

    def _value(self, e: Expr) -> Expr:
        if isinstance(bare(e.type), Pointer | Array | Record):
            raise self._refusal(e)
        if address := self._place(e):
            return self._memory.load(address, plain(e.type), e.loc or self._at)
        match e:
            case Call() if form := TRANSFER.fullmatch(e.callee):
                load = self._memory.load_halves if form[3] else self._memory.load
                return load(self._transferred(e, e.type), plain(e.type), e.loc)
            case Call():
                return replace(e, args=tuple(map(self._argument, e.args)))
            case Binary() if is_pointer(e.left):
                return cast(self._between_pointers(e), e.type)
            case Unary(op="!") if is_pointer(e.operand):
                return negation(self._test(e.operand))
            case Cast() if is_pointer(e.operand):
                return cast(self._test(e.operand) if e.type == BOOL else self._number(e), e.type)
        return map_children(e, self._value)

    def _test(self, e: Expr) -> Expr:
        return self._is_set(self._address(e)) if is_pointer(e) else self._value(e)

    def _is_set(self, address: Address) -> Expr:
        """Whether `address` is not null."""
        if self._is_buffer(address.base):
            assert address.base
            return truth(ref(address.base))
        return literal(address.base is not None)

    def _is_buffer(self, base: Var | None) -> bool:
        return base in self._kernel.source.params and is_pointer(ref(base))

    def _number(self, e: Cast) -> Expr:
        """A pointer into a buffer as an integer, as tests of alignment need it."""
        address, t = self._address(e.operand), self._kernel.launch.size_type
        space = qualifiers(pointee_of(e.operand.type)).space
        if not self._is_buffer(address.base) or space not in (Space.GLOBAL, Space.CONSTANT):
            raise self._refusal(e)
        assert address.base
        return binary("+", Cast(t, ref(address.base)), cast(address.offset.counted_in(1), t))

    def _argument(self, e: Expr) -> Expr:
        if isinstance(uncast(e), StringLit):
            return e
        if not is_pointer(e):
            return self._value(e)
        t = scalar_of(pointee_of(e.type))
        place = self._memory.place(self._address(e), t, e.loc) if t else None
        if not isinstance(place, Index):
            raise self._refusal(e)
        kind = replace(qualifiers(pointee_of(place.base.type)), type=place.type)
        return cast(AddressOf(Pointer(kind), place, loc=e.loc), e.type)

    def _between_pointers(self, e: Binary) -> Expr:
        left, right = self._address(e.left), self._address(e.right)
        if left.base is right.base and left.base:
            if e.op in COMPARISONS:
                unit = gcd(left.offset.divisor, right.offset.divisor) or 1
                return binary(e.op, left.offset.counted_in(unit), right.offset.counted_in(unit))
            gap, size = left.offset.minus(right.offset), self._size(pointee_of(e.left.type))
            if gap.divisor % size:
                return binary("/", gap.counted_in(1), size)
            return gap.counted_in(size)
        if e.op not in ("==", "!="):
            raise self._refusal(e)
        if not (left.base and right.base):
            differ = self._is_set(left if left.base else right)
        elif self._is_buffer(left.base) and self._is_buffer(right.base):
            raise self._refusal(e)
        else:
            differ = literal(1)
        return differ if e.op == "!=" else negation(differ)

    # Addresses

    def _transferred(self, call: Call, t: Type) -> Address:
        """Where a `vload` or a `vstore` of a `t` starts."""
        *_, index, pointer = call.args
        lanes = 4 if lanes_of(t) == 3 and "a_half" in call.callee else lanes_of(t)
        return self._advanced(
            self._address(pointer), index, lanes * self._size(pointee_of(pointer.type))
        )

    def _advanced(self, address: Address, count: Expr, size: int) -> Address:
        count = self._value(count)
        if not address.base and size == 1 and type_of(count).bits == self._address_bits:
            raise self._refusal(count)  # It may be an absolute address.
        is_object = address.base is not None and not is_pointer(ref(address.base))
        return address.plus(evaluate(count, {}) if is_object else count, size)

    def _element(self, first: Address, t: Array, index: Expr) -> Address:
        """A subscript stays inside its array, which tells the fields of a private struct apart."""
        size = self._size(t.element)
        if not first.offset.terms and not first.within and (t.length or 0) > 1:
            start = first.offset.constant
            first = replace(first, within=range(start, start + self._size(t)))
        return self._advanced(first, index, size)

    def _spread(self, first: Address, t: Type) -> list[Address]:
        size = self._size(element_of(t) or t)
        return [first.plus(lane, size) for lane in range(lanes_of(t))]

    def _lanes(self, e: Expr) -> list[Address]:
        """Where each component of the lvalue `e` is. A plain variable has no addresses."""
        if not isinstance(e, Swizzle):
            first = self._place(e)
            return self._spread(first, e.type) if first else []
        lanes = self._lanes(e.base)
        if lanes and max(e.components) >= len(lanes):
            raise Refusal(Reason.UNSUPPORTED, "the fourth component of three", e.loc)
        return [lanes[at] for at in e.components] if lanes else []

    def _lvalue(self, e: Expr) -> Address:
        if found := self._place(e):
            return found
        if isinstance(e, Ref):
            return Address(e.var)
        raise self._refusal(e)

    def _place(self, e: Expr) -> Address | None:
        """Where `e` is, if it is an lvalue other than a plain variable or a swizzle."""
        match e:
            case Ref(var=var) if var in self._memory.private:
                return Address(var)
            case Deref(pointer=pointer):
                return self._address(pointer)
            case Member(base=base) if isinstance(record := bare(base.type), Record):
                return self._lvalue(base).plus(offset_of(record, e.name, self._address_bits))
            case Index(base=Cast(operand=inner)) if isinstance(t := bare(inner.type), Array):
                if isinstance(inner, Member):
                    return self._element(self._lvalue(inner), t, e.index)
                return self._advanced(self._lvalue(inner), e.index, self._size(e.type))
            case Index(base=base) if is_pointer(base):
                return self._advanced(self._address(base), e.index, self._size(e.type))
            case Index(base=base) if first := self._place(base):
                return self._advanced(first, e.index, self._size(e.type))
        return None

    def _address(self, e: Expr) -> Address:
        """Where the pointer `e` points."""
        match e:
            case Ref(var=var) if var not in self._memory.private:
                return Address(var)
            case AddressOf(operand=place):
                return replace(self._lvalue(place), within=None)
            case Cast(operand=inner) if isinstance(bare(inner.type), Array):
                return replace(self._lvalue(inner), within=None)
            case Cast(operand=inner) if is_pointer(inner):
                return self._address(inner)
            case Binary(_, "+" | "-", pointer, count):
                pointer, count = (pointer, count) if is_pointer(pointer) else (count, pointer)
                size = self._size(pointee_of(e.type))
                return self._advanced(self._address(pointer), count, -size if e.op == "-" else size)
            case _ if is_zero(e) or getattr(uncast(e), "name", None) == "NULL":
                return Address(None)
        return self._pointed(self._lvalue(e), e)

    def _pointer_at(self, place: Address, e: Expr) -> PointerValue:
        if place.base is None:
            raise NullAccess
        if place.base not in self._pointers:
            raise self._refusal(e)
        pointers, start = self._pointers[place.base], self._constant_offset(place, e)
        if start not in pointers:
            span = range(start, start + self._address_bits // 8)
            path = names_at(place.base.type, span, self._address_bits)
            name = "_".join([place.base.name, *path])
            pointers[start] = PointerValue(temporary(name, INT).name if path else name)
        return pointers[start]

    def _constant_offset(self, place: Address, e: Expr) -> int:
        """Of a pointer in a private object. A computed one may be that of any pointer there."""
        offset = place.offset
        if not offset.terms or place in self._assumed:
            return int(self._assumed.get(place, offset.constant))
        assert place.base
        parts = list(parts_of(place.base.type, self._address_bits))
        if any(isinstance(t, Array) for _, t in parts):
            raise self._refusal(e)
        starts = (start for start, t in parts if isinstance(t, Pointer))
        fitting = (start for start in starts if (start - offset.constant) % offset.step == 0)
        options: dict[int, object] = {start // offset.step: start for start in fitting}
        raise Undecided(place, offset.counted_in(offset.step), options)

    def _pointed(self, place: Address, e: Expr) -> Address:
        """The value of the pointer that lies at `place`."""
        pointer = self._pointer_at(place, e)
        pointer.is_used = True
        if pointer in self._assumed:
            return pointer.into(self._assumed[pointer])
        if not pointer.bases:
            raise Unset
        if len(pointer.bases) > 1:
            raise Undecided(pointer, ref(pointer.selector), dict(enumerate(pointer.bases)))
        return pointer.into(pointer.bases[0])
