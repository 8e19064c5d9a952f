"""Floating-point constants that -cl-single-precision-constant cannot change."""

import re
import struct
from fractions import Fraction
from math import isfinite

from polycl.ir.build import cast
from polycl.ir.nodes import Expr, FloatLit, IntLit, Node, Reinterpret
from polycl.ir.types import DOUBLE, FLOAT, UINT, ULONG, Scalar


def real(value: float | Fraction, t: Scalar) -> Expr:
    """The float or double nearest to `value`. A double that is no float is spelled by its bits."""
    (single,) = struct.unpack("f", struct.pack("f", value))
    if isfinite(single) and (t == FLOAT or single == value):
        return cast(FloatLit(FLOAT, re.sub(r"\.?0*p", "p", single.hex()) + "f"), t)
    code, word, suffix = (">f", UINT, "u") if t == FLOAT else (">d", ULONG, "UL")
    bits = int.from_bytes(struct.pack(code, value))
    return Reinterpret(t, IntLit(word, bits, f"{bits:#x}{suffix}"))


def keep_double(node: Node) -> Node:
    """A rule for `rewrite`, on code whose literals are decimal."""
    if isinstance(node, FloatLit) and node.type == DOUBLE:
        return real(float(node.spelling), DOUBLE)
    return node
