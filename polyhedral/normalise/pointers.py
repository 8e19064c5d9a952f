"""Resolves every pointer and every struct, so that memory is reached only as `array[index]`.

    __global float4 *p = in + i;        p = i;
    x = p[1].y;                         x = (float4)(in1[4 * p + 4], ..., in1[4 * p + 7]).y;
    y = bodies[i].mass;                 y = bodies1[4 * i + 3];

Each lvalue becomes a base and an offset in bytes, which `memory` turns into a subscript. A
statement that uses a pointer with several bases gets one version for each, under a branch.

What is known of pointers and of private objects grows while the kernel is translated, so the
translation is repeated until nothing that it used has changed.

A store of a vector becomes an assignment to a vector literal of elements. That is not C, and lasts
only until `split_vectors`.
"""

import re
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import gcd
from typing import Any

from polycl.ir.build import (
    COMPARISONS,
    assign,
    binary,
    cast,
    is_zero,
    literal,
    negation,
    ref,
    truth,
    type_of,
    uncast,
    when,
)
from polycl.ir.diagnostics import Location
from polycl.ir.layout import offset_of, size_of
from polycl.ir.nodes import (
    AddressOf,
    Assign,
    Binary,
    Block,
    Call,
    Cast,
    Declare,
    Deref,
    Evaluate,
    Expr,
    If,
    Index,
    IntLit,
    Member,
    Ref,
    Stmt,
    StringLit,
    Swizzle,
    Unary,
    Var,
    While,
)
from polycl.ir.rewrite import map_children, variables, walk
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
from polycl.polyhedral.normalise.form import assigned, declared, map_blocks, rename, temporary
from polycl.polyhedral.normalise.kernel import Kernel
from polycl.polyhedral.normalise.memory import ArgumentWritten, Memory, NullAccess
from polycl.polyhedral.normalise.plain import plain
from polycl.polyhedral.normalise.pointer_values import PointerValue
from polycl.polyhedral.normalise.private import PrivateObject
from polycl.polyhedral.normalise.propagate import evaluate
from polycl.polyhedral.normalise.records import names_at, padded_parts_of, parts_of
from polycl.polyhedral.refusal import Reason, Refusal

MAX_VERSIONS = 16
"""The most versions that one statement may get."""

_TRANSFER = re.compile(r"v(load|store)(a?)(_half)?(\d*)(_rt.)?")


def resolve_pointers(kernel: Kernel) -> Kernel:
    try:
        return _Resolver(kernel).resolved()
    except ArgumentWritten as written:
        return resolve_pointers(_with_copy(kernel, written.argument))


def _with_copy(kernel: Kernel, argument: Var) -> Kernel:
    copy = Var(argument.name, plain(argument.type))
    body = rename(kernel.body.stmts, {argument: copy})
    return replace(kernel, body=Block((Declare(copy), assign(copy, ref(argument)), *body)))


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


def _is_pointer(e: Expr) -> bool:
    return isinstance(bare(e.type), Pointer)


class _Unset(Exception):
    """A statement uses a pointer to which nothing has been assigned so far."""


class _Undecided(Exception):
    """A statement depends on `subject`, which is the one of `options` whose number is `selector`.

    The subject is a pointer, for its base, or the computed address of one, for its offset.
    """

    def __init__(self, subject: Hashable, selector: Expr, options: dict[int, object]) -> None:
        self.subject, self.selector, self.options = subject, selector, options


class _Resolver:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._address_bits = kernel, kernel.launch.size_type.bits
        self._memory = Memory(kernel, _objects(kernel.body))
        self._pointers: dict[Var, dict[int, PointerValue]] = {v: {} for v in self._memory.private}
        self._assumed: dict[Hashable, Any] = {}
        self._at: Location | None = None

    def resolved(self) -> Kernel:
        while True:
            stmts = self._statements(self._kernel.body.stmts)
            pointers = [p for each in self._pointers.values() for p in each.values()]
            facts: list[PointerValue | PrivateObject] = [*pointers, *self._memory.private.values()]
            stale = [fact for fact in facts if fact.is_stale]
            unset = [pointer for pointer in pointers if not pointer.bases]
            if not stale and not unset:
                break
            for pointer in unset if not stale else ():
                pointer.set(Address(None))
            for fact in stale:
                fact.is_stale = False
        body = Block(tuple(self._declaring(stmts)))
        used = set(variables(body))
        views = {view: whole for view, whole in self._memory.views.items() if view in used}
        return replace(self._kernel, body=body, views=views)

    def _declaring(self, stmts: Iterable[Stmt]) -> Iterable[Stmt]:
        """`stmts` with declarations of what each object has become."""
        for s in stmts:
            if not (isinstance(s, Declare) and (private := self._memory.private.get(s.var))):
                yield map_blocks(s, self._declaring) if isinstance(s, If | While) else s
                continue
            size = self._address_bits // 8
            for start, pointer in self._pointers[s.var].items():
                if private.holds_data_in(range(start, start + size)):
                    raise Refusal(Reason.POINTER, at=s.loc)
                yield from map(Declare, pointer.variables)
            yield from map(Declare, private.arrays)

    def _size(self, t: Type) -> int:
        return 1 if bare(t) == VOID else size_of(t, self._address_bits)

    def _refusal(self, e: Expr) -> Refusal:
        return Refusal(Reason.POINTER, at=e.loc or self._at)

    # Statements

    def _statements(self, stmts: Iterable[Stmt]) -> list[Stmt]:
        return [new for s in stmts for new in self._statement(s)]

    def _statement(self, s: Stmt) -> list[Stmt]:
        self._at = s.loc or self._at
        if isinstance(s, Evaluate):
            done = self._versions(partial(self._effect, s))
            return [new if new.loc else replace(new, loc=s.loc) for new in done]
        if not isinstance(s, If | While):
            return [s]
        ahead: list[Stmt] = []
        try:
            test = self._test(s.condition)
        except (_Undecided, _Unset, NullAccess):
            test = ref(holds := temporary("holds", INT))
            update = assign(holds, truth(s.condition))
            ahead = [Declare(holds), *self._statement(update)]
            s = replace(s, body=Block((*s.body.stmts, update))) if isinstance(s, While) else s
        return [*ahead, replace(map_blocks(s, self._statements), condition=test)]  # type: ignore[call-arg]

    def _versions(self, translate: Callable[[], list[Stmt]], count: int = 1) -> list[Stmt]:
        """What `translate` gives, for each base that the pointers it uses may have."""
        try:
            return translate()
        except (_Unset, NullAccess):
            return []
        except _Undecided as undecided:
            subject, selector, options = undecided.subject, undecided.selector, undecided.options
        if not 0 < (count := count * len(options)) <= MAX_VERSIONS:
            raise Refusal(Reason.POINTER, at=self._at)
        done: list[Stmt] = []
        for number, option in reversed(options.items()):
            self._assumed[subject] = option
            version = self._versions(translate, count)
            is_chosen = binary("==", selector, number)
            done = when(is_chosen, version, done) if done and version else done or version
        del self._assumed[subject]
        return done

    def _effect(self, s: Evaluate) -> list[Stmt]:
        match s.expr:
            case Assign(target=target, value=value) if _is_pointer(target):
                address = self._address(value)
                return self._pointer_at(self._lvalue(target), target).set(address)
            case Assign(target=target, value=value) if isinstance(bare(target.type), Record):
                return self._copy(self._lvalue(target), self._lvalue(value), target)
            case Assign(target=target, value=value) if lanes := self._lanes(target):
                return self._memory.store(lanes, self._value(value), target.loc or s.loc)
            case Call(args=(data, *_)) as call if form := _TRANSFER.fullmatch(call.callee):
                first, value = self._transferred(call, data.type), self._value(data)
                if form[3]:
                    name = "vstore_half" + (form[5] or "")
                    return self._memory.store_halves(name, first, value, call.loc)
                return self._memory.store(self._spread(first, data.type), value, call.loc)
        return [map_children(s, self._value)]

    def _copy(self, to: Address, source: Address, whole: Expr) -> list[Stmt]:
        """Copy what has the type of `whole`. All loads come first, so that they can be merged."""
        loads: list[Stmt] = []
        stores: list[Stmt] = []
        to, source = to.pinned(loads), source.pinned(loads)
        for offset, t in padded_parts_of(whole.type, self._address_bits):
            a, b = to.plus(offset), source.plus(offset)
            if isinstance(t, Pointer):
                with suppress(_Unset):
                    value_address = self._pointed(b, whole)
                    stores += self._pointer_at(a, whole).set(value_address)
            elif isinstance(t, Array):
                at = temporary("at", INT)
                a, b = (self._element(start, t, ref(at)) for start in (a, b))
                body = self._copy(a, b, replace(whole, type=t.element))
                body.append(assign(at, binary("+", ref(at), 1)))
                loop = While(binary("<", ref(at), t.length or 0), Block(tuple(body)))
                stores += (Declare(at), assign(at, literal(0)), loop)
            else:
                value = self._memory.load(b, t, whole.loc)
                if to.base not in self._memory.private:
                    loads += (Declare(held := temporary("field", t)), assign(held, value))
                    value = ref(held)
                stores += self._memory.store([a], value, whole.loc)
        return loads + stores

    # Values

    def _value(self, e: Expr) -> Expr:
        if isinstance(bare(e.type), Pointer | Array | Record):
            raise self._refusal(e)
        if address := self._place(e):
            return self._memory.load(address, plain(e.type), e.loc or self._at)
        match e:
            case Call() if form := _TRANSFER.fullmatch(e.callee):
                load = self._memory.load_halves if form[3] else self._memory.load
                return load(self._transferred(e, e.type), plain(e.type), e.loc)
            case Call():
                return replace(e, args=tuple(map(self._argument, e.args)))
            case Binary() if _is_pointer(e.left):
                return cast(self._between_pointers(e), e.type)
            case Unary(op="!") if _is_pointer(e.operand):
                return negation(self._test(e.operand))
            case Cast() if _is_pointer(e.operand):
                return cast(self._test(e.operand) if e.type == BOOL else self._number(e), e.type)
        return map_children(e, self._value)

    def _test(self, e: Expr) -> Expr:
        return self._is_set(self._address(e)) if _is_pointer(e) else self._value(e)

    def _is_set(self, address: Address) -> Expr:
        """Whether `address` is not null."""
        if self._is_buffer(address.base):
            assert address.base
            return truth(ref(address.base))
        return literal(address.base is not None)

    def _is_buffer(self, base: Var | None) -> bool:
        return base in self._kernel.source.params and _is_pointer(ref(base))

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
        if not _is_pointer(e):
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
        is_object = address.base is not None and not _is_pointer(ref(address.base))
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
            case Index(base=base) if _is_pointer(base):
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
            case Cast(operand=inner) if _is_pointer(inner):
                return self._address(inner)
            case Binary(_, "+" | "-", pointer, count):
                pointer, count = (pointer, count) if _is_pointer(pointer) else (count, pointer)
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
        raise _Undecided(place, offset.counted_in(offset.step), options)

    def _pointed(self, place: Address, e: Expr) -> Address:
        """The value of the pointer that lies at `place`."""
        pointer = self._pointer_at(place, e)
        pointer.is_used = True
        if pointer in self._assumed:
            return pointer.into(self._assumed[pointer])
        if not pointer.bases:
            raise _Unset
        if len(pointer.bases) > 1:
            raise _Undecided(pointer, ref(pointer.selector), dict(enumerate(pointer.bases)))
        return pointer.into(pointer.bases[0])
