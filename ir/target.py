"""What is known of the device that the output is for."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["cpu", "gpu"]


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
    `local_bytes` is a group's `__local` memory.
    """

    kind: Kind = "cpu"
    vector_bytes: int = 32
    compute_units: int = 8
    cache_bytes: int = 512 * 1024
    vectorises: bool = True
    local_bytes: int = 32 * 1024


@dataclass(frozen=True, slots=True)
class Target:
    """A device, by its language and its hardware. `device` is None for the baseline."""

    dialect: Dialect = Dialect()
    machine: Machine = Machine()
    device: str | None = None

    def __str__(self) -> str:
        return f"{self.machine.kind} ({self.device or 'no device'})"
