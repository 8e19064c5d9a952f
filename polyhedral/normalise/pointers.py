"""Resolves every pointer to a fixed array and an offset, counted in scalars or structs.

    __global float4 *p = in + i;        p = 4 * i;
    x = p[1].y;                         x = (float4)(in1[p + 4], ..., in1[p + 7]).y;

`in1` is a *view*: the same memory as `in`, under another element type. Structs, and variables whose
address is taken, become arrays too. A pointer that is some bytes into an argument, where that
number is an argument as well, is a *shifted* array of its own.

A store of a vector becomes an assignment to a vector literal of elements. That is not C, and lasts
only until `split_vectors`.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from polycl.ir.build import COMPARISONS, assign, binary, cast, element, is_zero, long, negative, ref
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
    Index,
    Member,
    Node,
    Ref,
    Stmt,
    StringLit,
    Swizzle,
    Var,
    VectorLit,
)
from polycl.ir.rewrite import map_children, variables, walk
from polycl.ir.types import (
    LONG,
    VOID,
    Array,
    Pointer,
    Qualified,
    Record,
    Scalar,
    Space,
    Type,
    Vector,
    bare,
    pointee_of,
    qualifiers,
)
from polycl.polyhedral.normalise.form import (
    assigned,
    declared,
    is_speculatable,
    map_blocks,
    root,
    temporary,
)
from polycl.polyhedral.normalise.kernel import Kernel
from polycl.polyhedral.normalise.plain import leaf_of, plain
from polycl.polyhedral.refusal import Reason, Refusal

_TRANSFER = re.compile(r"v(load|store)(a?)(_half)?(\d*)(_rt.)?")


@dataclass(frozen=True)
class _Address:
    array: Var
    offset: Expr

    def plus(self, count: Expr, size: int = 1) -> "_Address":
        return _Address(self.array, binary("+", self.offset, binary("*", long(count), size)))


def _size(t: Type) -> int:
    """How many of its leaves fill a `t`."""
    match bare(t):
        case Array(inner, length):
            return (length or 0) * _size(inner)
        case Vector(_, lanes):
            return 4 if lanes == 3 else lanes
    return 1


def _has_const_member(t: Type) -> bool:
    record = bare(leaf_of(t))
    fields = (record.fields or ()) if isinstance(record, Record) else ()
    return any(qualifiers(f.type).const or _has_const_member(f.type) for f in fields)


def _is_pointer(e: Expr) -> bool:
    return isinstance(bare(e.type), Pointer)


def resolve_pointers(kernel: Kernel) -> Kernel:
    resolver = _Resolver(kernel.body.stmts, kernel.source.params)
    body = Block(tuple(resolver.statements(kernel.body.stmts)))
    return replace(kernel, body=body, views=resolver.views, shifted=resolver.shifted)


class _Resolver:
    """`views` gives, for each view, the pointer or array that it is a view of. `shifted` gives
    the value of each shifted array, in terms of the `parameters`.
    """

    def __init__(self, body: Sequence[Stmt], parameters: Iterable[Var]) -> None:
        self.views: dict[Var, Var] = {}
        self.shifted: dict[Var, Expr] = {}
        self._parameters = set(parameters)
        self._arrays: dict[Var, Var] = {}
        self._offsets: dict[Var, Var] = {}
        self._targets: dict[Var, Var] = {}
        escaped = assigned(*(n for n in walk(*body) if isinstance(n, AddressOf)))
        for var in declared(*body):
            kind = qualifiers(var.type)
            if isinstance(kind.type, Pointer) and var not in escaped:
                self._offsets[var] = Var(var.name, LONG)
            elif var in escaped or isinstance(kind.type, Array | Record):
                if _has_const_member(var.type):
                    raise Refusal(Reason.UNSUPPORTED, "a struct with a const member")
                leaf = Qualified(leaf_of(var.type), Space.PRIVATE)
                self._arrays[var] = Var(var.name, Array(leaf, _size(var.type)))

    def statements(self, stmts: Iterable[Stmt]) -> list[Stmt]:
        return [new for s in stmts for new in self._statement(s)]

    def _statement(self, s: Stmt) -> list[Stmt]:
        match s:
            case Declare(var):
                return [Declare(self._arrays.get(var) or self._offsets.get(var, var))]
            case Evaluate(Assign(target=Ref(var=var), value=value)) if var in self._offsets:
                if is_zero(value):
                    raise Refusal(Reason.POINTER, at=s.loc)
                address = self._address(value)
                if self._targets.setdefault(var, address.array) is not address.array:
                    raise Refusal(Reason.POINTER, at=s.loc)
                return [assign(self._offsets[var], address.offset)]
            case Evaluate(Call() as call) if _TRANSFER.fullmatch(call.callee):
                return self._store(call)
        s = map_children(s, lambda c: self._value(c) if isinstance(c, Expr) else c)
        return [map_blocks(s, self.statements)]

    # Values

    def _value(self, e: Expr) -> Expr:
        if isinstance(e, Index | Deref | Ref) and (address := self._place(e)):
            return self._load(address, e)
        match e:
            case Index(base=Cast(operand=inner)) if isinstance(bare(inner.type), Array):
                first = replace(e.base, operand=self._value(inner))  # type: ignore[call-arg]
                return replace(e, base=first, index=self._value(e.index))
            case Call() if _TRANSFER.fullmatch(e.callee):
                loads = self._transferred(e, lanes=bare(e.type))
                return loads[0] if len(loads) == 1 else VectorLit(e.type, tuple(loads), loc=e.loc)
            case Call():
                return replace(e, args=tuple(map(self._argument, e.args)))
            case Binary() if _is_pointer(e.left) and _is_pointer(e.right):
                return self._between_pointers(e)
            case Ref() if _is_pointer(e) and e.var not in self._offsets:
                return e
        if _is_pointer(e):
            raise Refusal(Reason.POINTER, at=e.loc)
        return map_children(e, self._child)

    def _child(self, node: Node) -> Node:
        return self._value(node) if isinstance(node, Expr) else node

    def _load(self, address: _Address, e: Expr) -> Expr:
        t = bare(e.type)
        if isinstance(t, Pointer | Array):
            raise Refusal(Reason.POINTER, at=e.loc)
        if isinstance(t, Vector):
            parts = (
                self._load(address.plus(long(at)), replace(e, type=t.element))
                for at in range(t.lanes)
            )
            return VectorLit(t, tuple(parts), loc=e.loc)
        return replace(element(address.array, address.offset), type=e.type, loc=e.loc)

    def _argument(self, e: Expr) -> Expr:
        if not _is_pointer(e):
            return self._value(e)
        text = e
        while isinstance(text, Cast):
            text = text.operand
        if isinstance(text, StringLit):
            return e
        if isinstance(bare(pointee_of(e.type)), Vector):
            raise Refusal(Reason.UNSUPPORTED, "a builtin that writes a vector", e.loc)
        if isinstance(text, AddressOf) and isinstance(text.operand, Member):
            place = self._value(text.operand)
        else:
            address = self._address(e)
            place = element(address.array, address.offset)
        whole = root(place)
        assert isinstance(whole, Index)
        kind = replace(qualifiers(pointee_of(whole.base.type)), type=place.type)
        return cast(AddressOf(Pointer(kind), place, loc=e.loc), e.type)

    def _between_pointers(self, e: Binary) -> Expr:
        if e.op in ("==", "!=") and is_zero(e.right) and isinstance(e.left, Ref):
            return replace(e, left=self._value(e.left))
        left, right = self._address(e.left), self._address(e.right)
        if left.array is not right.array:
            raise Refusal(Reason.POINTER, at=e.loc)
        result = binary(e.op, left.offset, right.offset)
        if e.op not in COMPARISONS:
            result = binary("/", result, _size(pointee_of(e.left.type)))
        return cast(result, e.type)

    def _transferred(self, call: Call, lanes: Type) -> list[Expr]:
        """The elements that a `vload` or a `vstore` moves, as loads."""
        form = _TRANSFER.fullmatch(call.callee)
        assert form
        count = lanes.lanes if isinstance(lanes, Vector) else 1
        stride = 4 if form[2] and count == 3 else count
        first = self._address(call.args[-1]).plus(self._value(call.args[-2]), stride)
        offsets = [first.plus(long(at)).offset for at in range(count)]
        if not form[3]:
            return [element(first.array, offset) for offset in offsets]
        if isinstance(bare(first.array.type), Array):
            raise Refusal(Reason.UNSUPPORTED, "an array of half values", call.loc)
        t = leaf_of(lanes)
        return [
            Call(t, "vload_half", (offset, ref(first.array)), loc=call.loc) for offset in offsets
        ]

    def _store(self, call: Call) -> list[Stmt]:
        data = call.args[0]
        places = self._transferred(call, lanes=bare(data.type))
        if isinstance(places[0], Index):
            return [assign(VectorLit(data.type, tuple(places), loc=call.loc), self._value(data))]
        name = "vstore_half" + (call.callee[-4:] if "_rt" in call.callee else "")
        held, index = temporary("stored", data.type), temporary("at", LONG)
        assert isinstance(places[0], Call)
        offset, array = places[0].args
        stmts = [
            Declare(held),
            assign(held, self._value(data)),
            Declare(index),
            assign(index, offset),
        ]
        for at in range(len(places)):
            part = Swizzle(places[0].type, ref(held), (at,)) if len(places) > 1 else ref(held)
            args = (part, binary("+", ref(index), at), array)
            stmts.append(Evaluate(Call(VOID, name, args, loc=call.loc), loc=call.loc))
        return stmts

    # Addresses

    def _place(self, e: Expr) -> _Address | None:
        """Where the lvalue `e` is, if it is a whole element of memory or a row of them."""
        match e:
            case Ref(var=var) if var in self._arrays:
                return _Address(self._arrays[var], long(0))
            case Ref(var=var) if isinstance(bare(var.type), Array):
                return _Address(self._view(var, leaf_of(var.type)), long(0))
            case Deref(pointer=pointer):
                return self._address(pointer)
            case Index(base=base) if _is_pointer(base) and not isinstance(_array_in(base), Member):
                return self._address(base).plus(self._value(e.index), _size(e.type))
        return None

    def _address(self, e: Expr) -> _Address:
        """Where the pointer `e` points."""
        found = None
        match e:
            case Ref(var=var) if var in self._targets:
                found = _Address(self._targets[var], ref(self._offsets[var]))
            case Ref(var=var) if var not in self._offsets and var not in self._arrays:
                found = _Address(self._view(var, leaf_of(pointee_of(var.type))), long(0))
            case AddressOf(operand=place):
                found = self._place(place)
            case Cast(operand=inner) if isinstance(bare(inner.type), Array):
                found = self._place(inner)
            case Cast(operand=inner) if _is_pointer(inner):
                found = self._retype(self._address(inner), leaf_of(pointee_of(e.type)))
            case Binary(_, "+" | "-", pointer, count):
                pointer, count = (pointer, count) if _is_pointer(pointer) else (count, pointer)
                count = long(self._value(count))
                count = negative(count) if e.op == "-" else count
                found = self._address(pointer).plus(count, _size(pointee_of(e.type)))
        if found is None:
            raise Refusal(Reason.POINTER, at=e.loc)
        return found

    def _retype(self, address: _Address, new: Type) -> _Address | None:
        old = leaf_of(pointee_of(address.array.type))
        if bare(old) == bare(new):
            return address
        if isinstance(bare(address.array.type), Array) or address.array in self.shifted:
            return None
        view = self._view(self.views.get(address.array, address.array), new)
        if address.offset == long(0):
            return _Address(view, address.offset)
        if isinstance(old, Scalar) and isinstance(new, Scalar) and old.bits % new.bits == 0:
            return _Address(view, binary("*", address.offset, old.bits // new.bits))
        return self._shift(address, view)

    def _shift(self, address: _Address, view: Var) -> _Address | None:
        """`address` as an array like `view`, if it is the same throughout a launch."""
        whole, offset = self.views.get(address.array, address.array), address.offset
        if not (
            self._parameters.issuperset([whole, *variables(offset)]) and is_speculatable(offset)
        ):
            return None
        start = cast(ref(whole), address.array.type)
        value = cast(Binary(start.type, "+", start, offset), bare(view.type))
        known = (var for var, other in self.shifted.items() if other == value)
        self.shifted[var := next(known, None) or temporary(whole.name, view.type)] = value
        return _Address(var, long(0))

    def _view(self, var: Var, leaf: Type) -> Var:
        """`var`, which is a parameter or a constant table, as a pointer to `leaf`s."""
        inner = pointee_of(var.type)
        if bare(plain(inner)) == bare(leaf):
            return var
        kind = qualifiers(inner)
        const = kind.const or (qualifiers(var.type).const and isinstance(bare(var.type), Array))
        space = kind.space or qualifiers(var.type).space or Space.PRIVATE
        t = Pointer(Qualified(leaf, space, const))
        for view, viewed in self.views.items():
            if viewed is var and view.type == t:
                return view
        view = temporary(var.name, t)
        self.views[view] = var
        return view


def _array_in(pointer: Expr) -> Expr | None:
    """The array that has decayed to `pointer`, or the outermost one of which that is a row."""
    if not (isinstance(pointer, Cast) and isinstance(bare(pointer.operand.type), Array)):
        return None
    inner = pointer.operand
    return (_array_in(inner.base) if isinstance(inner, Index) else None) or inner
