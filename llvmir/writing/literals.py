"""The values of literals, which the IR keeps as spelled."""

import math
import re
import struct
from fractions import Fraction

from polycl.ir.constants import FORMATS

_ESCAPES = dict(zip(b"abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|u(\w{4})|U(\w{8})|(.))", re.DOTALL)


def rounded(value: Fraction | float, width: int) -> float:
    """The nearest number of `width` bits, rounding only once."""
    if isinstance(value, float) and (not value or not math.isfinite(value)):
        return value
    bits, top = FORMATS[width]
    size = abs(Fraction(value))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, 2 - top) + 1 - bits)
    size = round(size / unit) * unit
    magnitude = float(size) if size < 2**top else math.inf
    return -magnitude if value < 0 else magnitude


def real(spelling: str, width: int) -> float:
    text = re.sub(r"(f16|[fhl])$", "", spelling.lower()) if "x" not in spelling.lower() else ""
    if text:
        estimate = float(text)
        return rounded(Fraction(text) if 0 < abs(estimate) < math.inf else estimate, width)
    digits, _, exponent = spelling.lower().partition("p")
    whole, _, part = digits.partition(".")
    power = int(re.sub(r"(f16|[fhl])$", "", exponent)) - 4 * len(part)
    return rounded(int(whole + part, 16) * Fraction(2) ** max(-9999, min(power, 9999)), width)


def real_text(value: float, width: int) -> str:
    """LLVM spells all widths as doubles, whose spare bits must be 0 in a NaN too."""
    spare = 53 - FORMATS[width][0]
    return f"0x{int.from_bytes(struct.pack('>d', value)) >> spare << spare:016X}"


def string(spelling: str) -> bytes:
    """The bytes of a string literal, without its terminator."""
    pieces = re.findall(rb'"((?:\\.|[^"\\])*)"', spelling.encode(errors="surrogateescape"))
    return b"".join(_ESCAPE.sub(_unescaped, piece) for piece in pieces)


def _unescaped(escape: re.Match[bytes]) -> bytes:
    octal, hexadecimal, short, long, other = escape.groups()
    if short or long:
        return chr(int(short or long, 16)).encode()
    if other:
        return bytes([_ESCAPES.get(other[0], other[0])])
    return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) & 0xFF])
