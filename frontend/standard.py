"""The types and constants that the OpenCL C specification predeclares, as a header for clang.

clang itself declares nearly all builtin functions. Constants are printed by name, so a value here
that the specification leaves to the vendor has only to be distinct and of the right type.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from polycl.frontend.vendors import vendor_declarations
from polycl.ir.constants import EVENT_CONSTANTS, FORMATS, IMAGE_CONSTANTS, real_constants
from polycl.ir.types import SCALARS, VECTOR_LANES, Vector

ELEMENTS = tuple(name for name in SCALARS if name != "bool")
VECTORS = {f"{name}{n}": Vector(SCALARS[name], n) for name in ELEMENTS for n in VECTOR_LANES}
POINTER_SIZED = {
    "size_t": "__SIZE_TYPE__",
    "ptrdiff_t": "__PTRDIFF_TYPE__",
    "intptr_t": "__INTPTR_TYPE__",
    "uintptr_t": "__UINTPTR_TYPE__",
}

# Integers that are the same with every vendor.
FIXED = {
    "CHAR_BIT": "8",
    "CHAR_MAX": "127",
    "CHAR_MIN": "-127 - 1",
    "SCHAR_MAX": "127",
    "SCHAR_MIN": "-127 - 1",
    "UCHAR_MAX": "255",
    "SHRT_MAX": "32767",
    "SHRT_MIN": "-32767 - 1",
    "USHRT_MAX": "65535",
    "INT_MAX": "2147483647",
    "INT_MIN": "-2147483647 - 1",
    "UINT_MAX": "0xffffffff",
    "LONG_MAX": "0x7fffffffffffffffL",
    "LONG_MIN": "-0x7fffffffffffffffL - 1",
    "ULONG_MAX": "0xffffffffffffffffUL",
    **{f"CL_VERSION_{v // 100}_{v // 10 % 10}": str(v) for v in (100, 110, 120, 200, 300)},
}
# By the prefix of a floating-point type's constants: its width, and the suffix of its literals.
_REALS = {"FLT": (32, "f"), "DBL": (64, ""), "HALF": (16, "h")}
_VENDOR_DEFINED = {
    "MAXFLOAT": "0x1.fffffep127f",
    "HUGE_VALF": "__builtin_huge_valf()",
    "HUGE_VAL": "__builtin_huge_val()",
    "INFINITY": "__builtin_inff()",
    "NAN": "__builtin_astype(0x7fffffff, float)",
    "FP_ILOGB0": "-2147483647 - 1",
    "FP_ILOGBNAN": "2147483647",
    "NULL": "(void *)0",
    "CLK_LOCAL_MEM_FENCE": "1",
    "CLK_GLOBAL_MEM_FENCE": "2",
    **{name: str(value) for name, value in IMAGE_CONSTANTS.items()},
}
_ENQUEUE_ERRORS = """ENQUEUE_FAILURE INVALID_QUEUE INVALID_NDRANGE INVALID_EVENT_WAIT_LIST
    DEVICE_QUEUE_FULL INVALID_ARG_SIZE EVENT_ALLOCATION_FAILURE OUT_OF_RESOURCES"""
_SINCE_2_0 = {
    "CLK_IMAGE_MEM_FENCE": "4",
    **{f"CLK_{name}": str(-n) for n, name in enumerate(_ENQUEUE_ERRORS.split(), 1)},
    **{name: str(value) for name, value in EVENT_CONSTANTS.items()},
    "CLK_NULL_EVENT": "__builtin_astype(__SIZE_MAX__, clk_event_t)",
    "CLK_NULL_RESERVE_ID": "__builtin_astype(__SIZE_MAX__, reserve_id_t)",
    "ATOMIC_FLAG_INIT": "0",
    "MAX_WORK_DIM": "3",
}
_MEMORY_MODEL = """
typedef enum memory_order {
    memory_order_relaxed, memory_order_acquire = 2, memory_order_release, memory_order_acq_rel,
    memory_order_seq_cst
} memory_order;
typedef enum memory_scope {
    memory_scope_work_item, memory_scope_work_group, memory_scope_device,
    memory_scope_all_svm_devices, memory_scope_all_devices = 3, memory_scope_sub_group
} memory_scope;
"""
_TYPES_SINCE_2_0 = """
typedef int kernel_enqueue_flags_t;
typedef int clk_profiling_info;
typedef struct { uint dimensions; size_t offset[3], global_size[3], local_size[3]; } ndrange_t;
#define ATOMIC_VAR_INIT(value) (value)
"""
_KERNEL_EXEC = (
    "(size, type) __kernel __attribute__((work_group_size_hint(size, 1, 1), vec_type_hint(type)))"
)


@dataclass(frozen=True, slots=True)
class Header:
    """`constants` maps the offsets of the first tokens of each constant's body to its name.

    `fixed` are the constants whose value is an integer that no vendor may change.
    """

    text: bytes
    constants: dict[int, str]
    fixed: frozenset[str]


@cache
def standard_header(version: int, extensions: tuple[str, ...]) -> Header:
    formats = ["FLT"]
    formats += [p for p, e in (("DBL", "cl_khr_fp64"), ("HALF", "cl_khr_fp16")) if e in extensions]
    fixed = FIXED | dict(pair for prefix in formats for pair in _characteristics(prefix))
    bodies = fixed | _VENDOR_DEFINED | dict(pair for prefix in formats for pair in _reals(prefix))
    if version >= 200:
        bodies |= _SINCE_2_0
    text = "#pragma clang system_header\n"
    constants: dict[int, str] = {}
    for name, body in bodies.items():
        text += f"#define {name} "
        # After a vector type, one pair of parentheses becomes part of the vector literal.
        constants |= dict.fromkeys(range(len(text), len(text) + 3), name)
        text += f"(({body}))\n"
    text += "\n".join(_declarations(version, extensions)) + "\n"
    return Header(text.encode(), constants, frozenset(fixed))


def _characteristics(prefix: str) -> Iterator[tuple[str, str]]:
    bits, top = FORMATS[_REALS[prefix][0]]
    decimal = math.log10(2)
    values = {
        "RADIX": 2,
        "MANT_DIG": bits,
        "DIG": math.floor((bits - 1) * decimal),
        "MAX_EXP": top,
        "MIN_EXP": 3 - top,
        "MAX_10_EXP": math.floor(top * decimal),
        "MIN_10_EXP": math.ceil((2 - top) * decimal),
    }
    return ((f"{prefix}_{name}", str(value)) for name, value in values.items())


def _reals(prefix: str) -> Iterator[tuple[str, str]]:
    width, suffix = _REALS[prefix]
    return ((name, value.hex() + suffix) for name, value in real_constants(width).items())


def _declarations(version: int, extensions: tuple[str, ...]) -> Iterator[str]:
    elements = [e for e in ELEMENTS if e != "double" or "cl_khr_fp64" in extensions]
    yield from (f"typedef unsigned {name[1:]} {name};" for name in elements if name[0] == "u")
    yield from (f"typedef {target} {name};" for name, target in POINTER_SIZED.items())
    for name in elements:
        for lanes in VECTOR_LANES:
            yield f"typedef {name} {name}{lanes} __attribute__((ext_vector_type({lanes})));"
    for name in (*ELEMENTS, *VECTORS, *POINTER_SIZED):
        yield f"#define as_{name}(bits) __builtin_astype((bits), {name})"
    yield f"#define kernel_exec{_KERNEL_EXEC}\n#define __kernel_exec{_KERNEL_EXEC}"
    yield "typedef uint cl_mem_fence_flags;"
    if version >= 120:
        yield "int printf(__constant const char *, ...);"
    if version >= 200 or any("subgroup" in name for name in extensions):
        yield _MEMORY_MODEL
    if version >= 200:
        yield _TYPES_SINCE_2_0
    yield from vendor_declarations(extensions)
