"""What the PoCL 3.0 wheel needs: a linker, and help on processors newer than its LLVM 14.

LLVM calls a processor that it does not know "generic". PoCL stores that name in its device and
passes it to clang, which rejects it, so every build fails. This PoCL has no setting for the name,
so `repair` overwrites the stored pointer, in this process's memory only.
"""

from __future__ import annotations

import ctypes
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from polycl.runtime.errors import DeviceError

if TYPE_CHECKING:
    import pyopencl as cl

# The file's name holds a hash of its contents, so it identifies the one build whose layout we know.
_LIBRARY = b"libpocl-21062cec.so"
# Where `pocl_init_default_device_infos` stores what `pocl_get_llvm_cpu_name` returns.
_CPU_NAME_OFFSET = 0x280

# Each processor that LLVM 14 knows, with the flags that it needs beyond the one before. These are
# the levels of the x86-64 ABI, which imply no instruction that is particular to one vendor.
_PROCESSORS = {
    b"x86-64": "",
    b"x86-64-v2": "cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3",
    b"x86-64-v3": "avx avx2 bmi1 bmi2 f16c fma abm movbe xsave",
    b"x86-64-v4": "avx512f avx512bw avx512cd avx512dq avx512vl",
}


class _SymbolInfo(ctypes.Structure):
    """`Dl_info` of <dlfcn.h>."""

    _fields_ = (
        ("file", ctypes.c_char_p),
        ("base", ctypes.c_void_p),
        ("symbol", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
    )


def repair(device: cl.Device) -> None:
    """Name the processor of `device`, if it is the wheel's and has no name."""
    if not _is_the_wheels(device):
        return
    cpu_name = ctypes.c_char_p.from_address(device.int_ptr + _CPU_NAME_OFFSET)
    if cpu_name.value == b"generic":
        strdup = ctypes.CDLL(None).strdup  # The string becomes PoCL's, which may free it.
        strdup.restype = ctypes.c_void_p
        cpu_name.value = strdup(best_processor(_host_flags()))


def require_linker(device: cl.Device) -> None:
    """The wheel links each kernel with the system's `ld`, and aborts if there is none."""
    if _is_the_wheels(device) and not shutil.which("ld"):
        raise DeviceError("the PoCL wheel needs the system's linker to run kernels: install gcc")


def best_processor(flags: set[str]) -> bytes:
    """The most capable processor whose instructions are all among Linux's feature `flags`."""
    best = b""
    for name, needed in _PROCESSORS.items():
        if not flags.issuperset(needed.split()):
            break
        best = name
    return best


def _is_the_wheels(device: cl.Device) -> bool:
    """Every installable driver's objects begin with a pointer to its table of functions."""
    if device.platform.name != "Portable Computing Language":
        return False
    table, info = ctypes.c_void_p.from_address(device.int_ptr), _SymbolInfo()
    found = ctypes.CDLL(None).dladdr(table, ctypes.byref(info))
    return bool(found and info.file.endswith(b"/" + _LIBRARY))


def _host_flags() -> set[str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return set(next(line for line in lines if line.startswith("flags")).split())
