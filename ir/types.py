"""The types of OpenCL C.

Typedefs (`Named`) and qualifiers (`Qualified`) are layers around a type, so that output keeps the
user's spelling. `bare` removes the outer layers; ask questions of its result.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from polycl.ir.nodes import Expr


class Space(StrEnum):
    PRIVATE = "__private"
    GLOBAL = "__global"
    CONSTANT = "__constant"
    LOCAL = "__local"
    GENERIC = "__generic"


class Family(Enum):
    BOOL = auto()
    SIGNED = auto()
    UNSIGNED = auto()
    FLOAT = auto()


@dataclass(frozen=True, slots=True)
class Attribute:
    """One entry of `__attribute__((...))`. `arguments` is its text after macro expansion."""

    name: str
    arguments: str | None = None


@dataclass(frozen=True, slots=True)
class Void:
    pass


@dataclass(frozen=True, slots=True)
class Scalar:
    name: str
    family: Family
    bits: int

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def is_integer(self) -> bool:
        return self.family is not Family.FLOAT

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value of an integer type."""
        if self.family is Family.SIGNED:
            return -(1 << self.bits - 1), (1 << self.bits - 1) - 1
        return 0, 1 if self.family is Family.BOOL else (1 << self.bits) - 1

    def wrap(self, value: int) -> int:
        """`value` converted to this integer type."""
        if self.family is Family.BOOL:
            return int(value != 0)
        low = self.limits[0]
        return (value - low) % (1 << self.bits) + low


@dataclass(frozen=True, slots=True)
class Vector:
    element: Scalar
    lanes: int


@dataclass(frozen=True, slots=True)
class Pointer:
    """The address space that it points into qualifies `pointee`."""

    pointee: Type


@dataclass(frozen=True, slots=True)
class Array:
    """`length` is None for `T a[]`. `spelled` is the length as written, where that matters."""

    element: Type
    length: int | None
    spelled: Expr | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Field:
    """A member of a struct or union. An anonymous struct or union member has an empty name."""

    name: str
    type: Type
    attributes: tuple[Attribute, ...] = ()


@dataclass(eq=False, slots=True)
class Record:
    """A struct or union, equal only to itself.

    Records may refer to themselves, so whoever makes one sets `fields` once, afterwards. It stays
    None for a record that is never defined. `pack` is the `#pragma pack` in force.
    """

    tag: str | None
    is_union: bool = False
    fields: tuple[Field, ...] | None = field(default=None, repr=False)
    attributes: tuple[Attribute, ...] = ()
    pack: int | None = None


@dataclass(frozen=True, slots=True)
class Enumerator:
    name: str
    value: int
    spelled: Expr | None = field(default=None, compare=False)


@dataclass(frozen=True, eq=False, slots=True)
class Enumeration:
    tag: str | None
    enumerators: tuple[Enumerator, ...]
    underlying: Scalar
    attributes: tuple[Attribute, ...] = ()


@dataclass(frozen=True, slots=True)
class Opaque:
    """A handle: `image2d_t`, `sampler_t`, `event_t` and the like. Images have an `access`."""

    name: str
    access: str | None = None


@dataclass(frozen=True, slots=True)
class Atomic:
    value: Type


@dataclass(frozen=True, slots=True)
class Pipe:
    element: Type
    access: str | None = None


@dataclass(frozen=True, slots=True)
class Named:
    """A typedef: the user's, or one of the language's such as `size_t`."""

    name: str
    target: Type
    attributes: tuple[Attribute, ...] = ()


@dataclass(frozen=True, slots=True)
class Qualified:
    type: Type
    space: Space | None = None
    const: bool = False
    volatile: bool = False
    restrict: bool = False


Type: TypeAlias = (
    Void
    | Scalar
    | Vector
    | Pointer
    | Array
    | Record
    | Enumeration
    | Opaque
    | Atomic
    | Pipe
    | Named
    | Qualified
)

VOID = Void()
BOOL = Scalar("bool", Family.BOOL, 8)
CHAR = Scalar("char", Family.SIGNED, 8)
UCHAR = Scalar("uchar", Family.UNSIGNED, 8)
SHORT = Scalar("short", Family.SIGNED, 16)
USHORT = Scalar("ushort", Family.UNSIGNED, 16)
INT = Scalar("int", Family.SIGNED, 32)
UINT = Scalar("uint", Family.UNSIGNED, 32)
LONG = Scalar("long", Family.SIGNED, 64)
ULONG = Scalar("ulong", Family.UNSIGNED, 64)
HALF = Scalar("half", Family.FLOAT, 16)
FLOAT = Scalar("float", Family.FLOAT, 32)
DOUBLE = Scalar("double", Family.FLOAT, 64)

SCALARS = {
    t.name: t
    for t in (BOOL, CHAR, UCHAR, SHORT, USHORT, INT, UINT, LONG, ULONG, HALF, FLOAT, DOUBLE)
}
VECTOR_LANES = (2, 3, 4, 8, 16)
NUMBERS = SCALARS | {f"{t.name}{n}": Vector(t, n) for t in SCALARS.values() for n in VECTOR_LANES}
"""Scalars and vectors, by name."""
SPACES = (Space.PRIVATE, Space.GLOBAL, Space.CONSTANT, Space.LOCAL, Space.GENERIC)
"""In the order of the numbers that SPIR gives them."""


def integer(bits: int, *, signed: bool) -> Scalar:
    name = {8: "char", 16: "short", 32: "int", 64: "long"}[bits]
    return SCALARS[name if signed else "u" + name]


def size_t(address_bits: int) -> Named:
    return Named("size_t", integer(address_bits, signed=False))


def bare(t: Type) -> Type:
    """`t` without its outer typedefs and qualifiers."""
    while True:
        if isinstance(t, Named):
            t = t.target
        elif isinstance(t, Qualified):
            t = t.type
        else:
            return t


def qualifiers(t: Type) -> Qualified:
    """`bare(t)` under all the qualifiers that apply to it. An array has those of its elements."""
    core, space, const, volatile, restrict = bare(t), None, False, False, False
    while isinstance(t, (Named, Qualified, Array)):
        if isinstance(t, Qualified):
            space = space or t.space
            const |= t.const
            volatile |= t.volatile
            restrict |= t.restrict
            t = t.type
        else:
            t = t.target if isinstance(t, Named) else t.element
    return Qualified(core, space, const, volatile, restrict)


def first_typedef(t: Type) -> Named | None:
    """The innermost typedef of `t`, by which a struct or an enum without a tag is known."""
    found = None
    while isinstance(t, (Named, Qualified)):
        found, t = (t, t.target) if isinstance(t, Named) else (found, t.type)
    return found


def scalar_of(t: Type) -> Scalar | None:
    """The arithmetic type that `t` is, if it is a scalar or an enumeration."""
    t = bare(t)
    if isinstance(t, Enumeration):
        return t.underlying
    return t if isinstance(t, Scalar) else None


def element_of(t: Type) -> Scalar | None:
    """The arithmetic type of `t` or, for a vector, of its components."""
    t = bare(t)
    return t.element if isinstance(t, Vector) else scalar_of(t)


def lanes_of(t: Type) -> int:
    """1 for anything but a vector."""
    t = bare(t)
    return t.lanes if isinstance(t, Vector) else 1


def is_integral(t: Type) -> bool:
    """Whether `t` is an integer, or a vector of them."""
    return (element := element_of(t)) is not None and element.is_integer


def is_alike(a: Type | None, b: Type | None) -> bool:
    """Whether two types differ in no more than their sign."""
    match a, b:
        case Vector(x, m), Vector(y, n):
            return m == n and is_alike(x, y)
        case Scalar() as x, Scalar() as y:
            return (x.bits, x.is_integer) == (y.bits, y.is_integer)
    return a is not None and a == b


def pointee_of(t: Type) -> Type:
    """What subscripting a pointer, an array or a vector of type `t` gives."""
    match bare(t):
        case Pointer(inner) | Array(inner) | Vector(inner):
            return inner
    raise TypeError(f"not a pointer, an array or a vector: {t}")


def member_type(t: Type, index: int) -> Type:
    """The type of a record's field number `index`, or of an element of anything else."""
    core = bare(t)
    return (core.fields or ())[index].type if isinstance(core, Record) else pointee_of(t)
