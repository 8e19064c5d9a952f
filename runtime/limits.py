"""Which launches a device's compiler has left possible for each kernel."""

import re
from dataclasses import dataclass
from typing import Any

from polycl.runtime.device import Address
from polycl.runtime.query import build

_WARP, _BANKS, _REGISTERS_IN_A_BANK, _GRANULE = 32, 4, 512, 8


@dataclass(frozen=True, slots=True)
class Limits:
    largest_group: int
    local_bytes: int


def limits_of(address: Address, source: str, options: tuple[str, ...]) -> dict[str, Limits]:
    """For a child. NVIDIA's driver may report less than it launches, so its log counts instead."""
    import pyopencl as cl

    device = cl.get_platforms()[address.platform].get_devices()[address.device]
    is_nvidias = "cl_nv_compiler_options" in device.extensions
    program: Any = build(address, source, options + ("-cl-nv-verbose",) * is_nvidias)
    registers = registers_in(program.get_build_info(device, cl.program_build_info.LOG))
    found, ask = {}, cl.kernel_work_group_info
    for kernel in program.all_kernels():
        group = kernel.get_work_group_info(ask.WORK_GROUP_SIZE, device)
        if used := registers.get(kernel.function_name):
            x, y, z = kernel.get_work_group_info(ask.COMPILE_WORK_GROUP_SIZE, device)
            group = min(x * y * z or device.max_work_group_size, group_for(used))
        local_bytes = kernel.get_work_group_info(ask.LOCAL_MEM_SIZE, device)
        found[kernel.function_name] = Limits(group, local_bytes)
    return found


def registers_in(log: str) -> dict[str, int]:
    """By kernel, from what `ptxas -v` prints."""
    pattern = r"(?s)Compiling entry function '(\w+)'.*?Used (\d+) registers"
    return {name: int(count) for name, count in re.findall(pattern, log)}


def group_for(registers: int) -> int:
    """The most work-items that NVIDIA's register file has room for."""
    return _WARP * _BANKS * (_REGISTERS_IN_A_BANK // (registers + -registers % _GRANULE))
