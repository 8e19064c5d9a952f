"""The values of literals and of the language's constants, which the IR keeps as spelled."""

import math
import re
import struct
from fractions import Fraction

# By width: significand bits, greatest exponent.
_FORMATS = {16: (11, 16), 32: (24, 128), 64: (53, 1024)}
_ESCAPES = dict(zip(b"abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|u(\w{4})|U(\w{8})|(.))", re.DOTALL)
_MATHEMATICAL = {
    "E": math.e,
    "LOG2E": 1.4426950408889634,
    "LOG10E": 0.4342944819032518,
    "LN2": 0.6931471805599453,
    "LN10": 2.302585092994046,
    "PI": math.pi,
    "PI_2": math.pi / 2,
    "PI_4": math.pi / 4,
    "1_PI": 0.3183098861837907,
    "2_PI": 0.6366197723675814,
    "2_SQRTPI": 1.1283791670955126,
    "SQRT2": math.sqrt(2),
    "SQRT1_2": math.sqrt(0.5),
}
# The first value of a run, a prefix, and the names in order. A dash skips a value.
_RUNS = (
    (0, "CLK_ADDRESS_", "NONE - CLAMP_TO_EDGE - CLAMP - REPEAT - MIRRORED_REPEAT"),
    (0, "CLK_NORMALIZED_COORDS_", "FALSE TRUE"),
    (1, "CLK_", "LOCAL_MEM_FENCE GLOBAL_MEM_FENCE - IMAGE_MEM_FENCE"),
    (0, "CLK_ENQUEUE_FLAGS_", "NO_WAIT WAIT_KERNEL WAIT_WORK_GROUP"),
    (0, "CL_", "COMPLETE RUNNING SUBMITTED QUEUED"),
    (0, "memory_order_", "relaxed - acquire release acq_rel seq_cst"),
    (0, "memory_scope_", "work_item work_group device all_svm_devices sub_group"),
    (-161, "CLK_", "DEVICE_QUEUE_FULL INVALID_NDRANGE"),
    (-102, "CLK_", "INVALID_QUEUE ENQUEUE_FAILURE EVENT_ALLOCATION_FAILURE"),
    (0x10B0, "CLK_", "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH"),
    (0x10BE, "CLK_", "DEPTH_STENCIL sRGB sRGBx sRGBA sBGRA ABGR"),
    (0x10D0, "CLK_", "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565"),
    (0x10D5, "CLK_", "UNORM_SHORT_555 UNORM_INT_101010 SIGNED_INT8 SIGNED_INT16 SIGNED_INT32"),
    (0x10DA, "CLK_", "UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT UNORM_INT24"),
)
CONSTANTS: dict[str, int | float] = {
    **{p + name: n for first, p, names in _RUNS for n, name in enumerate(names.split(), first)},
    **{
        f"M_{name}{tag}": value for name, value in _MATHEMATICAL.items() for tag in ("", "_F", "_H")
    },
    **{
        f"{prefix}_{name}": value
        for prefix, (bits, top) in zip(("HALF", "FLT", "DBL"), _FORMATS.values(), strict=True)
        for name, value in (
            ("MAX", math.ldexp(1 - 2.0**-bits, top)),
            ("MIN", 2.0 ** (2 - top)),
            ("EPSILON", 2.0 ** (1 - bits)),
        )
    },
    **dict.fromkeys(("HUGE_VALF", "HUGE_VAL", "INFINITY"), math.inf),
    **dict.fromkeys(("NULL", "CLK_SUCCESS", "CLK_NULL_QUEUE", "ATOMIC_FLAG_INIT"), 0),
    "MAXFLOAT": math.ldexp(1 - 2.0**-24, 128),
    "NAN": struct.unpack(">d", bytes.fromhex("7FFFFFFFE0000000"))[0],
    "FP_ILOGB0": -(2**31),
    "FP_ILOGBNAN": 2**31 - 1,
    "CLK_FILTER_NEAREST": 0x10,
    "CLK_FILTER_LINEAR": 0x20,
    "CLK_UNORM_INT_101010_2": 0x10E0,
    "CLK_OUT_OF_RESOURCES": -5,
    "CLK_INVALID_ARG_SIZE": -51,
    "CLK_INVALID_EVENT_WAIT_LIST": -57,
    "CLK_PROFILING_COMMAND_EXEC_TIME": 1,
    "MAX_WORK_DIM": 3,
    "memory_scope_all_devices": 3,
}


def rounded(value: Fraction | float, width: int) -> float:
    """The nearest number of `width` bits, rounding only once."""
    if isinstance(value, float) and (not value or not math.isfinite(value)):
        return value
    bits, top = _FORMATS[width]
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
    spare = 53 - _FORMATS[width][0]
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
