"""What constant folding needs: C's operators on numbers, and OpenCL C's named constants."""

import math
import operator
import struct
from collections.abc import Callable
from typing import Any


def operate(op: str, a: Any, b: Any, bits: int = 64) -> Any:
    """`a op b` on two integers or two floats of `bits` bits, before it is wrapped or rounded.

    As in OpenCL C, a shift takes its count modulo `bits`. An integer divisor must not be 0.
    """
    return _OPERATORS[op](a, b % bits if op in ("<<", ">>") else b)


def _quotient(a: float, b: float) -> float:
    if isinstance(a, int):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    if b or math.isnan(a):
        return a / b if b else a
    return math.copysign(math.inf, a) * math.copysign(1, b) if a else math.nan


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
}


def string_spelling(data: bytes) -> str:
    """`data` as a string literal of C, with no trigraph in it."""
    plain = (chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in data)
    return '"' + "".join(plain).replace("\\012", "\\n") + '"'


# Named constants. Where vendors may differ, these are the values of SPIR.

FORMATS = {16: (11, 16), 32: (24, 128), 64: (53, 1024)}
"""For each width of float: the bits of its significand, and its greatest exponent."""

_MATHEMATICAL = {
    "E": math.e,
    "LOG2E": 1 / math.log(2),
    "LOG10E": math.log10(math.e),
    "LN2": math.log(2),
    "LN10": math.log(10),
    "PI": math.pi,
    "PI_2": math.pi / 2,
    "PI_4": math.pi / 4,
    "1_PI": 1 / math.pi,
    "2_PI": 2 / math.pi,
    "2_SQRTPI": 2 / math.sqrt(math.pi),
    "SQRT2": math.sqrt(2),
    "SQRT1_2": math.sqrt(0.5),
}


def real_constants(width: int) -> dict[str, float]:
    prefix, tag = {16: ("HALF", "_H"), 32: ("FLT", "_F"), 64: ("DBL", "")}[width]
    bits, top = FORMATS[width]
    return {
        f"{prefix}_MAX": math.ldexp(1 - 2.0**-bits, top),
        f"{prefix}_MIN": 2.0 ** (2 - top),
        f"{prefix}_EPSILON": 2.0 ** (1 - bits),
        **{f"M_{name}{tag}": value for name, value in _MATHEMATICAL.items()},
    }


def _run(first: int, prefix: str, names: str, step: int = 1) -> dict[str, int]:
    """Values from `first` on, `step` apart. A dash skips one."""
    return {prefix + n: first + at * step for at, n in enumerate(names.split()) if n != "-"}


IMAGE_CONSTANTS = {
    **_run(0, "CLK_ADDRESS_", "NONE CLAMP_TO_EDGE CLAMP REPEAT MIRRORED_REPEAT", 2),
    **_run(0, "CLK_NORMALIZED_COORDS_", "FALSE TRUE"),
    **_run(0x10, "CLK_FILTER_", "NEAREST LINEAR", 0x10),
    **_run(0x10B0, "CLK_", "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH"),
    **_run(0x10BE, "CLK_", "DEPTH_STENCIL sRGB sRGBx sRGBA sBGRA ABGR"),
    **_run(0x10D0, "CLK_", "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565"),
    **_run(0x10D5, "CLK_", "UNORM_SHORT_555 UNORM_INT_101010 SIGNED_INT8 SIGNED_INT16"),
    **_run(0x10D9, "CLK_", "SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32"),
    **_run(0x10DD, "CLK_", "HALF_FLOAT FLOAT UNORM_INT24 UNORM_INT_101010_2"),
}
EVENT_CONSTANTS = {
    **_run(0, "CLK_ENQUEUE_FLAGS_", "NO_WAIT WAIT_KERNEL WAIT_WORK_GROUP"),
    **_run(0, "CL_", "COMPLETE RUNNING SUBMITTED QUEUED"),
    "CLK_SUCCESS": 0,
    "CLK_NULL_QUEUE": 0,
    "CLK_PROFILING_COMMAND_EXEC_TIME": 1,
}
CONSTANTS: dict[str, int | float] = {
    **IMAGE_CONSTANTS,
    **EVENT_CONSTANTS,
    **{name: value for width in FORMATS for name, value in real_constants(width).items()},
    **_run(1, "CLK_", "LOCAL_MEM_FENCE GLOBAL_MEM_FENCE - IMAGE_MEM_FENCE"),
    **_run(0, "memory_order_", "relaxed - acquire release acq_rel seq_cst"),
    **_run(0, "memory_scope_", "work_item work_group device all_svm_devices sub_group"),
    **_run(-161, "CLK_", "DEVICE_QUEUE_FULL INVALID_NDRANGE"),
    **_run(-102, "CLK_", "INVALID_QUEUE ENQUEUE_FAILURE EVENT_ALLOCATION_FAILURE"),
    **dict.fromkeys(("HUGE_VALF", "HUGE_VAL", "INFINITY"), math.inf),
    **dict.fromkeys(("NULL", "ATOMIC_FLAG_INIT"), 0),
    "MAXFLOAT": math.ldexp(1 - 2.0**-24, 128),
    "NAN": struct.unpack(">d", bytes.fromhex("7FFFFFFFE0000000"))[0],
    "FP_ILOGB0": -(2**31),
    "FP_ILOGBNAN": 2**31 - 1,
    "CLK_OUT_OF_RESOURCES": -5,
    "CLK_INVALID_ARG_SIZE": -51,
    "CLK_INVALID_EVENT_WAIT_LIST": -57,
    "MAX_WORK_DIM": 3,
    "memory_scope_all_devices": 3,
}
