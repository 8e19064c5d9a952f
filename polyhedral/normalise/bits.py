"""The bytes of scalars, as integer arithmetic. Devices are little-endian."""

from collections.abc import Sequence

from polycl.ir.build import binary, cast, chain, literal, promoted, type_of
from polycl.ir.nodes import Expr, Reinterpret
from polycl.ir.types import Scalar, integer


def unsigned(bits: int) -> Scalar:
    return integer(bits, signed=False)


def as_type(e: Expr, t: Scalar) -> Expr:
    """The bits of `e` as a `t`, which is as wide."""
    source = type_of(e)
    if source == t or (source.is_integer and t.is_integer):
        return cast(e, t)
    if t.is_integer:
        return cast(Reinterpret(unsigned(t.bits), e, loc=e.loc), t)
    return Reinterpret(t, cast(e, unsigned(t.bits)), loc=e.loc)


def _bits(e: Expr, width: int) -> Expr:
    """The bits of `e` in an unsigned type of at least `width` bits, which does not promote."""
    return cast(as_type(e, unsigned(type_of(e).bits)), unsigned(promoted(unsigned(width)).bits))


def joined(parts: Sequence[Expr], t: Scalar) -> Expr:
    """The `t` that equally wide `parts` make up, lowest first."""
    if len(parts) == 1:
        return as_type(parts[0], t)
    width = t.bits // len(parts)
    shifted = (_shifted("<<", _bits(p, t.bits), literal(at * width)) for at, p in enumerate(parts))
    return as_type(cast(chain("|", shifted), unsigned(t.bits)), t)


def extracted(word: Expr, shift: Expr, t: Scalar) -> Expr:
    """The `t` that starts `shift` bits into `word`."""
    if t.bits == type_of(word).bits:
        return as_type(word, t)
    bits = _shifted(">>", _bits(word, type_of(word).bits), shift)
    return as_type(cast(bits, unsigned(t.bits)), t)


def inserted(word: Expr, shift: Expr, part: Expr) -> Expr:
    """`word` with `part` in place of the bits that start `shift` bits into it."""
    t, width = type_of(word), type_of(part).bits
    if width == t.bits:
        return as_type(part, t)
    old = _bits(word, t.bits)
    mask = _shifted("<<", literal((1 << width) - 1, old.type), shift)
    kept = binary("&", old, binary("^", mask, literal(-1, old.type)))
    new = binary("|", kept, _shifted("<<", _bits(part, t.bits), shift))
    return as_type(cast(new, unsigned(t.bits)), t)


def _shifted(op: str, e: Expr, shift: Expr) -> Expr:
    return e if shift == literal(0) else binary(op, e, shift)
