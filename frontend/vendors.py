"""Prototypes for the functions of vendors' extensions that clang does not declare."""

from collections.abc import Iterator
from itertools import product

from polycl.ir.types import VECTOR_LANES

_WIDTHS = ("", *map(str, VECTOR_LANES))
_OPTIONAL_ELEMENTS = {"half": "cl_khr_fp16", "double": "cl_khr_fp64"}

# Extension: element of its block transfers, suffixes of their names, elements that it shuffles.
_INTEL_SUBGROUPS = {
    "cl_intel_subgroups": ("uint", ("", "_ui"), ("int", "uint", "float")),
    "cl_intel_subgroups_char": ("uchar", ("_uc",), ("char", "uchar")),
    "cl_intel_subgroups_short": ("ushort", ("_us",), ("short", "ushort")),
    "cl_intel_subgroups_long": ("ulong", ("_ul",), ("long", "ulong")),
}
_COLLECTIVES = ("reduce", "scan_exclusive", "scan_inclusive")

# `#` stands for each vector width in turn.
_AMD_MEDIA = {
    "cl_amd_media_ops": (
        "uint amd_pack(float4)",
        "uint amd_sad4(uint4, uint4, uint)",
        *(f"float# amd_unpack{byte}(uint#)" for byte in range(4)),
        *(
            f"uint# amd_{name}(uint#, uint#, uint#)"
            for name in ("bitalign", "bytealign", "lerp", "sad", "sadhi")
        ),
    ),
    "cl_amd_media_ops2": (
        "uint# amd_bfm(uint#, uint#)",
        "int# amd_bfe(int#, uint#, uint#)",
        *(f"uint# amd_{name}(uint#, uint#, uint#)" for name in ("bfe", "msad", "sadd", "sadw")),
        *(f"ulong# amd_{name}(ulong#, uint#, ulong#)" for name in ("qsad", "mqsad")),
        *(
            f"{t}# amd_{name}3({t}#, {t}#, {t}#)"
            for name, t in product(("min", "median", "max"), ("int", "uint", "float"))
        ),
    ),
}


def vendor_declarations(extensions: tuple[str, ...]) -> Iterator[str]:
    prototypes: list[str] = []
    for extension in extensions:
        patterns = _AMD_MEDIA.get(extension, ())
        prototypes += dict.fromkeys(p.replace("#", width) for p in patterns for width in _WIDTHS)
        if extension in _INTEL_SUBGROUPS:
            prototypes += [*_shuffles(extension, extensions), *_block_transfers(extension)]
    if prototypes:
        yield "#pragma OPENCL EXTENSION cl_khr_fp16 : enable"
        yield from (f"__attribute__((overloadable)) {prototype};" for prototype in prototypes)
        yield "#pragma OPENCL EXTENSION cl_khr_fp16 : disable"


def _shuffles(extension: str, extensions: tuple[str, ...]) -> Iterator[str]:
    elements = _INTEL_SUBGROUPS[extension][2]
    kinds = [element + width for element in elements for width in _WIDTHS]
    if extension == "cl_intel_subgroups":
        kinds += ["long", "ulong", *(t for t, e in _OPTIONAL_ELEMENTS.items() if e in extensions)]
    else:
        yield from (f"{t} intel_sub_group_broadcast({t}, uint)" for t in kinds)
        for t, collective, op in product(elements, _COLLECTIVES, ("add", "min", "max")):
            yield f"{t} intel_sub_group_{collective}_{op}({t})"
    for t in kinds:
        yield from (f"{t} intel_sub_group_shuffle{way}({t}, uint)" for way in ("", "_xor"))
        yield from (f"{t} intel_sub_group_shuffle{way}({t}, {t}, uint)" for way in ("_up", "_down"))


def _block_transfers(extension: str) -> Iterator[str]:
    element, suffixes, _ = _INTEL_SUBGROUPS[extension]
    for suffix, width in product(suffixes, ("", "2", "4", "8", "16")):
        t, tail = element + width, suffix + width
        for space in ("__global", "__local"):
            yield f"{t} intel_sub_group_block_read{tail}(const {space} {element} *)"
            yield f"void intel_sub_group_block_write{tail}({space} {element} *, {t})"
        yield f"{t} intel_sub_group_block_read{tail}(__read_only image2d_t, int2)"
        yield f"void intel_sub_group_block_write{tail}(__write_only image2d_t, int2, {t})"
