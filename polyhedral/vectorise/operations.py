"""Operations on whole vectors, spelled so that every clang-based CPU compiler makes them fast."""

from dataclasses import replace

from polycl.ir.build import binary, call, cast, element, literal
from polycl.ir.builtins import CONVERT_VECTOR
from polycl.ir.nodes import (
    AddressOf,
    Cast,
    DeclareType,
    Deref,
    Expr,
    Reinterpret,
    Swizzle,
    Var,
    VectorLit,
)
from polycl.ir.types import (
    BOOL,
    CHAR,
    Attribute,
    Named,
    Pointer,
    Qualified,
    Scalar,
    Space,
    Type,
    Vector,
    bare,
    integer,
    pointee_of,
    qualifiers,
    scalar_of,
)


def vector_of(t: Type, lanes: int) -> Vector:
    """There are no vectors of `bool`, so those are vectors of `char`s that are 0 or 1."""
    scalar = scalar_of(t)
    assert scalar is not None
    return Vector(CHAR if scalar == BOOL else scalar, lanes)


def shape(e: Expr) -> Vector:
    t = bare(e.type)
    assert isinstance(t, Vector)
    return t


def splat(e: Expr, lanes: int) -> Expr:
    t = vector_of(e.type, lanes)
    return Cast(t, cast(e, t.element))


def ramp(t: Scalar, lanes: int, step: int) -> Expr:
    """(0, step, 2 * step, ...)."""
    return VectorLit(Vector(t, lanes), tuple(literal(lane * step, t) for lane in range(lanes)))


def pick(e: Expr, lanes: list[int]) -> Expr:
    t = shape(e).element
    return Swizzle(t if len(lanes) == 1 else Vector(t, len(lanes)), e, tuple(lanes))


def convert(e: Expr, t: Scalar) -> Expr:
    source = shape(e)
    goal = Vector(t, source.lanes)
    if source.element == t:
        return e
    if source.element.is_integer and t.is_integer and source.element.bits == t.bits:
        return Reinterpret(goal, e)
    return call(CONVERT_VECTOR, goal, e)


def nonzero(divisor: Expr) -> Expr:
    """`divisor` with 1 for 0. OpenCL lets a quotient by 0 be discarded; compilers forget that."""
    return binary("-", divisor, convert(binary("==", divisor, 0), shape(divisor).element))


def resize(mask: Expr, bits: int) -> Expr:
    return convert(mask, integer(bits, signed=True))


def reduce_mask(mask: Expr, *, every: bool) -> Expr:
    """Whether every lane of `mask` is set, or any. `mask` may be evaluated twice."""
    packed, lanes = resize(mask, 8), shape(mask).lanes
    if lanes > 8:
        halves = (pick(packed, list(range(start, start + 8))) for start in (0, 8))
        packed, lanes = binary("&" if every else "|", *halves), 8
    bits = Reinterpret(integer(8 * lanes, signed=True), packed)
    return binary("==", bits, -1) if every else binary("!=", bits, 0)


class UnalignedVectors:
    """Vector types that may lie anywhere in an array of scalars.

    A cast to such a type is one instruction everywhere, whereas some runtimes leave `vload` a call.
    """

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._types: dict[str, Named] = {}

    def typedefs(self) -> list[DeclareType]:
        return [DeclareType(named) for named in self._types.values()]

    def aliasing(self, pointer: Var) -> Var:
        """`pointer`, allowed to alias anything, like the pointer to vectors that it replaces."""
        kind = qualifiers(pointee_of(pointer.type))
        if not isinstance(t := kind.type, Scalar):
            return pointer
        named = self._types.setdefault(
            t.name, Named(self._prefix + t.name, t, (Attribute("may_alias"),))
        )
        return replace(pointer, type=Pointer(replace(kind, type=named)))

    @staticmethod
    def address(array: Var, index: Expr) -> Expr:
        first, kind = element(array, index), qualifiers(pointee_of(array.type))
        space = kind.space or qualifiers(array.type).space or Space.PRIVATE
        return AddressOf(Pointer(Qualified(first.type, space, kind.const)), first)

    def at(self, array: Var, index: Expr, lanes: int) -> Expr:
        """The lvalue of `lanes` elements of `array`, from `index` on."""
        return self.at_pointer(self.address(array, index), lanes)

    def at_pointer(self, address: Expr, lanes: int) -> Expr:
        t = vector_of(pointee_of(address.type), lanes)
        return self._through(address, t, f"{t.element.name}{lanes}", t.element.bits // 8)

    def words_at(self, address: Expr, t: Vector) -> Expr:
        """The lvalue of the bytes from `address` on, as a `t` of wider elements."""
        return self._through(address, t, f"unaligned_{t.element.name}{t.lanes}", 1)

    def _through(self, address: Expr, t: Vector, name: str, alignment: int) -> Expr:
        kind = qualifiers(pointee_of(address.type))
        attributes = (Attribute("aligned", str(alignment)), Attribute("may_alias"))
        named = self._types.setdefault(name, Named(self._prefix + name, t, attributes))
        return Deref(t, Cast(Pointer(Qualified(named, kind.space, kind.const)), address))
