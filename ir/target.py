"""What is known of the device that the output is for."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["cpu", "gpu"]
"""What a schedule is for."""
DeviceKind: TypeAlias = Literal["cpu", "gpu", "accelerator"]

CPU_MACRO = "POLYCL_CPU"
"""Whoever defines it vouches for a compiler that is not among `CPU_COMPILERS`."""

# The compilers that are known to run code for a CPU right. Each is told by all of its macros,
# where `!` marks one that must be missing.
CPU_COMPILERS = {
    # Its other devices have no operating system.
    "PoCL's CPU devices": ("POCL_DEVICE_ADDRESS_BITS", "__linux__"),
    "Intel's CPU runtime": ("cl_intel_vec_len_hint",),
    # It has no macro of its own, but claims two vendors' extensions, and does not optimise.
    "Oclgrind": ("cl_amd_media_ops", "cl_intel_subgroups", "__NO_INLINE__", "_OPENCL_H_"),
    # Every runtime states its version.
    "clang for a CPU": ("__linux__", "!__OPENCL_VERSION__"),
}


def runs_cpu_code(macros: Collection[str]) -> bool:
    """Whether a compiler that predefines `macros` is among `CPU_COMPILERS`."""
    return any(
        all((sign.lstrip("!") in macros) != sign.startswith("!") for sign in signs)
        for signs in CPU_COMPILERS.values()
    )


@dataclass(frozen=True, slots=True)
class Dialect:
    """The language that a device's compiler accepts. The defaults are the baseline.

    Versions are written as in `__OPENCL_VERSION__`: 120 is 1.2. `language_version` applies where no
    `-cl-std` is given. `features` are the optional `__opencl_c_*` features of OpenCL C 3.0.
    `macros` are the other (name, value) pairs that the compiler predefines.
    """

    device_version: int = 120
    language_version: int = 120
    address_bits: int = 64
    extensions: tuple[str, ...] = (
        "cl_khr_3d_image_writes",
        "cl_khr_byte_addressable_store",
        "cl_khr_fp16",
        "cl_khr_fp64",
        "cl_khr_global_int32_base_atomics",
        "cl_khr_global_int32_extended_atomics",
        "cl_khr_int64_base_atomics",
        "cl_khr_int64_extended_atomics",
        "cl_khr_local_int32_base_atomics",
        "cl_khr_local_int32_extended_atomics",
    )
    features: tuple[str, ...] = ()
    macros: tuple[tuple[str, str], ...] = (("__IMAGE_SUPPORT__", "1"),)


@dataclass(frozen=True, slots=True)
class Machine:
    """What the scheduler needs to know of the hardware. The defaults suit a 256-bit CPU.

    `cache_bytes` is what one core can count on. `vectorises` says that the device's compiler runs
    work-items as vectors even through loops, masks and barriers, which leaves less to gain.
    `local_bytes` is a group's `__local` memory, unless that is global memory. Nothing is scheduled
    for a device that is not `known`: an accelerator, or a CPU whose compiler is not among
    `CPU_COMPILERS`.
    """

    kind: DeviceKind = "cpu"
    vector_bytes: int = 32
    compute_units: int = 8
    cache_bytes: int = 512 * 1024
    vectorises: bool = True
    local_bytes: int = 32 * 1024
    known: bool = True

    @property
    def takes_cpu_code(self) -> bool:
        return self.kind == "cpu" and self.known


@dataclass(frozen=True, slots=True)
class Target:
    """A device, by its language and its hardware. `device` is None for the baseline.

    If it is a GPU that `is_at_hand`, its compiler is asked which launches the output allows.
    """

    dialect: Dialect = Dialect()
    machine: Machine = Machine()
    device: str | None = None
    is_at_hand: bool = False

    def __str__(self) -> str:
        return f"{self.machine.kind} ({self.device or 'no device'})"
