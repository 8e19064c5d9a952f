"""Loads and stores at addresses, as subscripts of arrays of scalars.

Memory that is not the work-item's own is reached through *views*: pointers to the same bytes under
another element type. Where an offset may not be a multiple of that type's size, it is a `ByteView`.
"""

from dataclasses import replace

from polycl.ir.build import assign, element, ref
from polycl.ir.diagnostics import Location
from polycl.ir.layout import align_of, size_of
from polycl.ir.nodes import Call, Declare, Evaluate, Expr, Ref, Stmt, Swizzle, Var, VectorLit
from polycl.ir.types import (
    HALF,
    VOID,
    Pointer,
    Qualified,
    Scalar,
    Space,
    Type,
    Vector,
    bare,
    pointee_of,
    qualifiers,
)
from polycl.polyhedral.normalise.addresses import Address
from polycl.polyhedral.normalise.form import ByteView, is_array, temporary
from polycl.polyhedral.normalise.kernel import Kernel
from polycl.polyhedral.normalise.plain import plain
from polycl.polyhedral.normalise.private import PrivateObject
from polycl.polyhedral.normalise.records import member_at
from polycl.polyhedral.refusal import Reason, Refusal


class NullAccess(Exception):
    """A statement goes through the null pointer, so no valid launch runs it."""


class ArgumentWritten(Exception):
    """A statement changes a struct that the kernel takes by value."""

    def __init__(self, argument: Var) -> None:
        self.argument = argument


class Memory:
    """`views` gives, for each view, the pointer or the object that it is a view of."""

    def __init__(self, kernel: Kernel, objects: list[Var]) -> None:
        self._kernel, self._address_bits = kernel, kernel.launch.size_type.bits
        self.private = {var: PrivateObject(var, self._address_bits) for var in objects}
        self.views: dict[Var, Var] = {}
        self._made: dict[tuple[Var, Scalar, bool], Var] = {}

    def load(self, address: Address, t: Type, at: Location | None) -> Expr:
        """The scalar or the vector at `address`."""
        if isinstance(t, Vector):
            lanes = (address.plus(lane, size_of(t.element)) for lane in range(t.lanes))
            return VectorLit(t, tuple(self.load(lane, t.element, at) for lane in lanes), loc=at)
        if not isinstance(t, Scalar):
            raise Refusal(Reason.UNSUPPORTED, "memory that holds no numbers", at)
        base, offset = address.base, address.offset
        if base in self.private:
            return replace(self.private[base].load(address, t), loc=at)
        if base in self._kernel.source.params and not offset.terms:
            whole = Ref(plain(base.type), base, loc=at)
            if member := member_at(whole, offset.constant, t, self._address_bits):
                return member
        return self._shared_element(address, t, at)

    def store(self, lanes: list[Address], value: Expr, at: Location | None) -> list[Stmt]:
        """Put a scalar, or each component of a vector, at its address."""
        t = bare(value.type)
        if not isinstance(t, Scalar | Vector):
            raise Refusal(Reason.UNSUPPORTED, "memory that holds no numbers", at)
        scalar = t.element if isinstance(t, Vector) else t
        places = [place for lane in lanes if (place := self.place(lane, scalar, at))]
        if len(places) == len(lanes):
            return [
                assign(VectorLit(t, tuple(places), loc=at) if t != scalar else places[0], value)
            ]
        assert lanes[0].base
        private = self.private[lanes[0].base]
        if t == scalar:
            return private.store(lanes[0], value)
        done, parts = _components(value)
        lanes = [lane.pinned(done) for lane in lanes]
        return done + [s for pair in zip(lanes, parts, strict=True) for s in private.store(*pair)]

    def place(self, address: Address, t: Scalar, at: Location | None) -> Expr | None:
        """The lvalue of the `t` at `address`, unless it is only some bits of an element."""
        base = address.base
        if base in self.private:
            found = self.private[base].element(address, t)
            return found and replace(found, loc=at)
        if base in self._kernel.source.params and not is_array(base):
            raise ArgumentWritten(base)
        return self._shared_element(address, t, at)

    def load_halves(self, first: Address, t: Type, at: Location | None) -> Expr:
        if isinstance(t, Vector):
            parts = (self.load_halves(first.plus(2 * n), t.element, at) for n in range(t.lanes))
            return VectorLit(t, tuple(parts), loc=at)
        return Call(t, "vload_half", self._half(first, at), loc=at)

    def store_halves(
        self, name: str, first: Address, value: Expr, at: Location | None
    ) -> list[Stmt]:
        """`name` is that of the builtin for one value."""
        done, parts = _components(value)
        first = first.pinned(done)
        for n, part in enumerate(parts):
            call = Call(VOID, name, (part, *self._half(first.plus(2 * n), at)), loc=at)
            done.append(Evaluate(call, loc=at))
        return done

    def _half(self, address: Address, at: Location | None) -> tuple[Expr, Expr]:
        """The last arguments of `vload_half` and `vstore_half`."""
        base = address.base
        if base and not isinstance(bare(base.type), Pointer):
            raise Refusal(Reason.UNSUPPORTED, "an array of half values", at)
        if address.offset.divisor % 2:
            raise Refusal(Reason.UNSUPPORTED, "half values at an offset in bytes", at)
        return address.offset.counted_in(2), ref(self._view(address, HALF, at))

    def _shared_element(self, address: Address, t: Scalar, at: Location | None) -> Expr:
        view = self._view(address, t, at)
        index = address.offset.counted_in(1 if isinstance(view, ByteView) else size_of(t))
        return replace(element(view, index), type=t, loc=at)

    def _view(self, address: Address, t: Scalar, at: Location | None) -> Var:
        base, in_bytes = address.base, address.offset.divisor % size_of(t) != 0
        if base is None:
            raise NullAccess
        inner = pointee_of(base.type) if is_array(base) else base.type
        if self._kernel.reach.packs:
            is_buffer = base in self._kernel.source.params and is_array(base)
            if in_bytes or not (is_buffer or align_of(inner) >= size_of(t)):
                raise Refusal(Reason.UNSUPPORTED, "packed data that may be unaligned", at)
        if is_array(base) and plain(inner) == t and not (in_bytes or qualifiers(inner).volatile):
            return base
        if (base, t, in_bytes) not in self._made:
            kind = qualifiers(inner if isinstance(bare(base.type), Pointer) else base.type)
            pointer = Pointer(Qualified(t, kind.space or Space.PRIVATE, kind.const))
            view = (ByteView if in_bytes else Var)(temporary(base.name, t).name, pointer)
            self._made[base, t, in_bytes], self.views[view] = view, base
        return self._made[base, t, in_bytes]


def _components(value: Expr) -> tuple[list[Stmt], list[Expr]]:
    """Statements that save `value`, and its components."""
    held, t = temporary("stored", value.type), bare(value.type)
    parts: list[Expr] = [ref(held)]
    if isinstance(t, Vector):
        parts = [Swizzle(t.element, ref(held), (lane,)) for lane in range(t.lanes)]
    return [Declare(held), assign(held, value)], parts
