"""Types as the normal form spells them."""

from dataclasses import replace

from polycl.ir.types import (
    Array,
    Pointer,
    Qualified,
    Record,
    Type,
    Vector,
    bare,
    first_typedef,
    pointee_of,
    qualifiers,
    scalar_of,
)


def plain(t: Type, *, qualified: bool = False) -> Type:
    """`t` without typedefs, enumerations and, unless it is to stay `qualified`, outer qualifiers.

    The result means the same anywhere in the file. A struct without a tag keeps its first name.
    """
    core = bare(t)
    if isinstance(core, Array):
        inner = qualifiers(t)
        element = Qualified(core.element, inner.space, inner.const)
        return Array(plain(element, qualified=qualified), core.length)
    if isinstance(core, Pointer):
        result: Type = Pointer(plain(core.pointee, qualified=True))
    elif isinstance(core, Record):
        result = (first_typedef(t) or core) if core.tag is None else core
    else:
        result = scalar_of(core) or core
    return replace(qualifiers(t), type=result) if qualified else result


def leaf_of(t: Type) -> Type:
    """The scalar or struct that `t` is made of."""
    return leaf_of(pointee_of(t)) if isinstance(bare(t), Array | Vector) else plain(t)
