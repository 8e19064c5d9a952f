"""Addresses, loads, stores and copies.

LLVM's memory has no type, but C's does. So memory is used as what it was declared to be, and the
value is then reinterpreted. Only where that fails is it used through a type that may alias.
"""

from dataclasses import replace

from polycl.ir import layout
from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.build import assign, binary, call, cast, chain, count, literal, long, ref, when
from polycl.ir.nodes import Expr
from polycl.ir.types import BOOL, Pointer, Type, Vector, bare, is_alike
from polycl.llvmir.reading import llvm, numbers, vectors
from polycl.llvmir.reading.llvm import Inexpressible, Instruction, Value
from polycl.llvmir.reading.paths import Path, Subscript, find_path, split
from polycl.llvmir.reading.scope import Scope, pointer_cast


class Address:
    """A pointer, as a root and a distance."""

    def __init__(self, scope: Scope, pointer: Value, *, again: bool = False) -> None:
        """A pointer that is in a variable is taken from there, unless it is wanted `again`."""
        is_held = pointer in scope.held and not again
        self._scope, self._bits = scope, scope.unit.bits
        self._root, self._distance = (pointer, Subscript((), 0)) if is_held else split(pointer)
        if not isinstance(t := scope.unit.pointees.type_of(self._root), Pointer):
            raise Inexpressible("a use of an image, a sampler or an event as memory")
        self.kind = ty.qualifiers(t.pointee)

    def path(self, most: int | None = None, *, whole: bool = True) -> Path | None:
        return find_path(self.kind.type, self._distance, self._bits, most, whole=whole)

    def place(self, path: Path) -> Expr:
        first, *rest = path.steps
        assert isinstance(first, Subscript)
        e = self._scope.place(self._root) if first == Subscript((), 0) else None
        e = e or self._indexed(self._scope.expr(self._root), first)
        for step in rest:
            t = bare(e.type)
            if isinstance(step, ty.Field):
                e = ir.Member(step.type, e, step.name)
            elif isinstance(t, Vector) and not step.terms and 0 <= step.offset < t.lanes:
                e = vectors.picked(e, (step.offset,))
            else:
                e = self._indexed(self._start_of(e), step)
        return e

    def pointer(self, t: Type | None = None, **qualifiers: bool) -> Expr:
        """As a pointer to `t`, or to whatever starts there."""
        path = self.path()
        if path is None:
            start = pointer_cast(self._scope.expr(self._root), self._to(ty.UCHAR))
            e: Expr = ir.Binary(start.type, "+", start, self._index(self._distance))
        else:
            e = self._address_of(self.place(path))
        return e if t is None else pointer_cast(e, self._to(t, **qualifiers))

    def access(self, t: Type, *, volatile: bool, **qualifiers: bool) -> Expr:
        """A pointer to load or store through. An implicit cast would leave `volatile` unwritten."""
        e = self.pointer(t, volatile=volatile or self.kind.volatile, **qualifiers)
        return replace(e, implicit=False) if volatile and isinstance(e, ir.Cast) else e

    def _to(self, t: Type, **qualifiers: bool) -> Pointer:
        return Pointer(replace(self.kind, type=t, restrict=False, **qualifiers))  # type: ignore[arg-type]

    def _address_of(self, place: Expr) -> Expr:
        match place:
            case ir.Swizzle(base=whole, components=(lane,)):
                start = self._start_of(whole)
                return ir.Binary(start.type, "+", start, literal(lane)) if lane else start
            case ir.Index(base=start, index=ir.IntLit(value=0)):
                return start
        return ir.AddressOf(self._to(place.type), place)

    def _start_of(self, row: Expr) -> Expr:
        """A pointer to the first element of an array or a vector."""
        t = self._to(ty.pointee_of(row.type))
        if isinstance(bare(row.type), ty.Array):
            return ir.Cast(t, row, implicit=True)
        return ir.Cast(t, self._address_of(row))

    def _indexed(self, start: Expr, subscript: Subscript) -> Expr:
        return ir.Index(bare(ty.pointee_of(start.type)), start, self._index(subscript))

    def _index(self, subscript: Subscript) -> Expr:
        parts = [(self._scope.integer(index, signed=True), by) for index, by in subscript.terms]
        if [by for _, by in parts] == [1] and not subscript.offset:
            return parts[0][0]
        total = chain("+", [literal(0), *(binary("*", long(e), by) for e, by in parts)])
        return binary("+" if subscript.offset >= 0 else "-", total, abs(subscript.offset))


def address(scope: Scope, i: Instruction) -> Expr:
    return pointer_cast(Address(scope, i, again=True).pointer(), scope.unit.pointees.type_of(i))


def load(scope: Scope, i: Instruction) -> Expr:
    at = Address(scope, i.operands[0])
    if numbers.is_odd(i.type) or i.type is BOOL:
        held = numbers.holder(i.type)
        parts = (
            binary("<<", cast(e, held), 8 * k) for k, e in enumerate(_bytes(scope, at, i, i.type))
        )
        return numbers.wrapped(chain("|", parts), i.type)
    if (start := _components(at, i, i.type)) and isinstance(i.type, Vector):
        t = Vector(numbers.element(ty.pointee_of(start.type)), i.type.lanes)
        return call(f"vload{t.lanes}", t, literal(0, scope.unit.size_type), start)
    place = _place(scope, at, i, i.type)
    if isinstance(i.type, Pointer) and isinstance(bare(place.type), Pointer):
        return pointer_cast(place, i.type)
    is_number = ty.element_of(i.type) and not is_alike(bare(place.type), i.type)
    return numbers.reinterpreted(place, i.type) if is_number else place


def store(scope: Scope, i: Instruction) -> None:
    value, at = i.operands[0], Address(scope, i.operands[1])
    if numbers.is_odd(value.type) or value.type is BOOL:
        whole, places = scope.atom(scope.expr(value)), _bytes(scope, at, i, value.type)
        scope.out += (assign(e, binary(">>", whole, 8 * k)) for k, e in enumerate(places))
    elif (start := _components(at, i, value.type)) and isinstance(value.type, Vector):
        own = Vector(numbers.element(ty.pointee_of(start.type)), value.type.lanes)
        arguments = (scope.typed(value, own), literal(0, scope.unit.size_type), start)
        scope.out.append(ir.Evaluate(call(f"vstore{own.lanes}", ty.VOID, *arguments)))
    else:
        place = _place(scope, at, i, value.type)
        t = bare(place.type)
        is_punned = ty.element_of(t) and not is_alike(t, value.type)
        e = numbers.reinterpreted(scope.expr(value), t) if is_punned else scope.typed(value, t)
        scope.out.append(ir.Evaluate(ir.Assign(place.type, place, e)))


def _bytes(scope: Scope, at: Address, i: Instruction, t: Type) -> list[Expr]:
    start = scope.atom(at.access(ty.UCHAR, const=False, volatile=bool(i.flags)))
    return [ir.Index(ty.UCHAR, start, literal(k)) for k in range(-(-numbers.width(t) // 8))]


def _components(at: Address, i: Instruction, t: Type) -> Expr | None:
    """The pointer for `vload` or `vstore`, if a vector is not aligned or is three of more."""
    if not isinstance(t, Vector) or i.flags:
        return None
    if t.element is BOOL:
        raise Inexpressible("a vector of single bits in memory")
    whole, lane = at.path(layout.size_of(t)), at.path(t.element.bits // 8)
    is_aligned = i.align >= layout.align_of(t)
    if is_aligned and (t.lanes != 3 or (whole and is_alike(whole.type, t))):
        return None
    if t.lanes == 3 or (lane and is_alike(lane.type, t.element) and i.align * 8 >= t.element.bits):
        own = lane.type if lane and is_alike(lane.type, t.element) else t.element
        return at.pointer(own, const=at.kind.const and i.op == "load", volatile=False)
    return None


def _place(scope: Scope, at: Address, i: Instruction, t: Type) -> Expr:
    """An lvalue of the size of `t`."""
    if isinstance(t, ty.Array):
        raise Inexpressible("an array as a value")
    bits, is_volatile = scope.unit.bits, bool(i.flags) or at.kind.volatile
    size, needed = layout.size_of(t, bits), layout.align_of(t, bits)
    path, is_const = at.path(size), at.kind.const and i.op == "load"
    if path and path.type != t and isinstance(path.type, ty.Array | ty.Record):
        path = at.path(size, whole=False)
    if path and _can_hold(path.type, t) and i.align >= layout.align_of(path.type, bits):
        if (at.kind.const, at.kind.volatile) == (is_const, is_volatile):
            return at.place(path)
        seen = path.type
    elif i.align >= needed and (isinstance(t, Vector) or size == 1):
        seen = t  # Compilers let vectors alias anything, like bytes.
    else:
        seen = scope.unit.unaligned(t, min(i.align, needed))
    return ir.Deref(seen, at.access(seen, const=is_const, volatile=is_volatile))


def _can_hold(declared: Type, t: Type) -> bool:
    if isinstance(t, Pointer | ty.Opaque):
        return isinstance(declared, ty.Opaque) or declared == t
    if not (ty.element_of(declared) and ty.element_of(t)) or declared is BOOL:
        return declared == t
    is_ragged = any(isinstance(side, Vector) and side.lanes == 3 for side in (declared, t))
    return is_alike(declared, t) if is_ragged else layout.size_of(declared) == layout.size_of(t)


def fill_or_copy(scope: Scope, i: Instruction) -> None:
    """`memset`, `memcpy` and `memmove`, in elements if all sides agree on them, else in bytes."""
    fills, length = "memset" in i.word, llvm.integer_of(i.operands[2])
    sides = [Address(scope, pointer) for pointer in i.operands[: 1 if fills else 2]]
    t = _unit_of(sides, length, scope.unit.bits)
    if fills and (llvm.integer_of(i.operands[1]) != 0 or not ty.element_of(t)):
        t = ty.UCHAR
    size = layout.size_of(t, scope.unit.bits)
    hold = scope.atom if length != size else lambda e: e
    volatile = bool(llvm.integer_of(i.operands[3]))
    to = hold(sides[0].access(t, const=False, volatile=volatile))
    source = hold(
        cast(scope.expr(i.operands[1]), t) if fills else sides[1].access(t, volatile=volatile)
    )
    if fills and isinstance(t, Vector):
        source = ir.Cast(t, cast(literal(0), t.element))

    def move(at: Expr) -> list[ir.Stmt]:
        return [assign(ir.Index(t, to, at), source if fills else ir.Index(t, source, at))]

    if length == size:
        scope.out += move(literal(0))
        return
    bytes_ = scope.integer(i.operands[2], signed=False)
    end = scope.atom(literal(length // size) if length is not None else long(bytes_))
    k = ir.Var(scope.names.fresh("pcl_at"), bare(end.type))
    loop: list[ir.Stmt] = [count(k, literal(0), end, move(ref(k)))]
    if "memmove" in i.word and sides[0].kind.space is sides[1].kind.space:
        last = binary("-", binary("-", end, 1), ref(k))
        ahead = ir.Binary(ty.INT, ">", to, pointer_cast(source, to.type))
        loop = when(ahead, [count(k, literal(0), end, move(last))], loop)
    scope.out += loop


def _unit_of(sides: list[Address], length: int | None, bits: int) -> Type:
    """The largest type of which all `sides` are whole rows of `length` bytes."""
    most = length
    while most:
        paths = [side.path(most) for side in sides]
        if not (first := paths[0]) or (size := layout.size_of(first.type, bits)) > most:
            break
        is_row = all(p and p.type == first.type and _is_within(p, size, length) for p in paths)
        if is_row and not isinstance(first.type, ty.Array):
            return first.type
        most = size - 1
    return ty.UCHAR


def _is_within(path: Path, size: int, length: int | None) -> bool:
    """Whether `length` bytes from the end of `path` are all of its type, and of no padding."""
    has_padding = isinstance(path.type, Vector) and path.type.lanes == 3
    in_struct = any(isinstance(step, ty.Field) for step in path.steps)
    return not has_padding and (length == size or (not in_struct and (length or 1) % size == 0))


def atomic(scope: Scope, i: Instruction) -> Expr:
    """LLVM's own atomic instructions, which OpenCL's builtins match on 32 and 64 bits."""
    names = {"add", "sub", "xchg", "and", "or", "xor", "min", "max", "umin", "umax"}
    (name,) = ["cmpxchg"] if i.op == "cmpxchg" else names & i.flags or [None]
    if name is None or i.operands[1].type not in (ty.INT, ty.LONG):
        raise Inexpressible("an atomic instruction that is not on 32-bit or 64-bit integers")
    t = numbers.holder(i.operands[1].type, signed=name[0] != "u")
    pointer = Address(scope, i.operands[0]).pointer(t, const=False, volatile=True)
    values = [scope.atom(scope.typed(operand, t)) for operand in i.operands[1:]]
    family = "atomic" if numbers.width(t) == 32 else "atom"
    old = call(f"{family}_{name.removeprefix('u')}", t, pointer, *values)
    if i.op != "cmpxchg":
        return old
    seen = scope.atom(old)
    return vectors.pair(scope, i.type, seen, binary("==", seen, values[0]))
