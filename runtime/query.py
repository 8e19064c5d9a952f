"""Questions that the child puts to OpenCL.

The parent imports this module only to name its functions, so pyopencl is imported inside them.
"""

from __future__ import annotations

import os
import re
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from polycl.binary.bitcode import is_bitcode
from polycl.binary.formats import SPIRV
from polycl.runtime import pocl_wheel
from polycl.runtime.device import Address, Device, Drivers
from polycl.runtime.errors import BuildError, DeviceError
from polycl.runtime.options import spelled
from polycl.runtime.text import source_of

if TYPE_CHECKING:
    import pyopencl as cl

_SPIR_OPTIONS = ("-x", "spir", "-spir-std=1.2")  # cl_khr_spir asks for them.
_FLOAT_BYTES = 4


def list_devices(drivers: Drivers) -> list[Device]:
    """Every device that the loader shows. `drivers` are what this process was started with."""
    import pyopencl as cl

    default, found = None, []
    with suppress(cl.Error, RuntimeError):  # There is no device, or PYOPENCL_CTX names none.
        default = cl.choose_devices(interactive=False)[0]
    with suppress(cl.LogicError):  # Having no platform is an error in OpenCL.
        for p, platform in enumerate(cl.get_platforms()):
            for d, device in enumerate(platform.get_devices()):
                found.append(describe(device, Address(p, d, drivers), device == default))
    return found


def describe(device: cl.Device, address: Address, is_default: bool) -> Device:
    import pyopencl as cl

    features: list[str] = []
    with suppress(cl.LogicError, AttributeError):  # Only OpenCL 3.0 has the query.
        features = [feature.name for feature in device.opencl_c_features]
    is_cpu, is_gpu = device.type & cl.device_type.CPU, device.type & cl.device_type.GPU
    return Device(
        id=f"{address.platform}:{address.device}",
        name=device.name.strip(),
        kind="cpu" if is_cpu else "gpu" if is_gpu else "accelerator",
        platform=device.platform.name.strip(),
        platform_version=device.platform.version.strip(),
        version=device.version.strip(),
        driver_version=device.driver_version.strip(),
        compute_units=device.max_compute_units,
        vector_bytes=device.native_vector_width_float * _FLOAT_BYTES,
        address_bits=device.address_bits,
        max_buffer_bytes=device.max_mem_alloc_size,
        local_bytes=device.local_mem_size,
        extensions=tuple(sorted(set(device.extensions.split()))),
        features=tuple(sorted(set(features))),
        is_default=is_default,
        address=address,
        emulates_local=device.local_mem_type != cl.device_local_mem_type.LOCAL,
    )


@cache
def open_context(address: Address) -> cl.Context:
    import pyopencl as cl

    try:
        device = cl.get_platforms()[address.platform].get_devices()[address.device]
        pocl_wheel.repair(device)
        return cl.Context([device])
    except (cl.Error, IndexError) as error:
        raise DeviceError(f"cannot open the device: {error}") from None


def build(address: Address, source: str | bytes, options: tuple[str, ...]) -> cl.Program:
    """Bytes are a binary, or SPIR-V."""
    import pyopencl as cl

    context = open_context(address)
    if isinstance(source, str):
        program = cl.Program(context, source_of(source))
    else:
        program = _loaded(context, source)
    try:
        with warnings.catch_warnings(action="ignore"):
            program.build([_spelled(option) for option in options_for(source, options)])
    except UnicodeEncodeError:
        raise BuildError("did not build: pyopencl takes only options that are UTF-8") from None
    except cl.Error as error:
        log = re.sub(r"(?s)^.*?\nBuild on [^\n]*\n+|\s*\(options: .*$", "", str(error))
        raise BuildError(f"did not build:\n{log}") from None
    return program


def options_for(source: str | bytes, options: tuple[str, ...]) -> tuple[str, ...]:
    return options + _SPIR_OPTIONS * (isinstance(source, bytes) and is_bitcode(source))


def _loaded(context: cl.Context, binary: bytes) -> cl.Program:
    import pyopencl as cl

    try:
        if binary.startswith(SPIRV.magic):
            return cl.Program(context, binary)
        return cl.Program(context, context.devices, [binary])
    except cl.Error as error:
        raise BuildError(f"is not a binary that this device loads: {error}") from None


def binary_of(address: Address, source: str | bytes, options: tuple[str, ...]) -> bytes:
    pocl_wheel.require_linker(open_context(address).devices[0])
    return bytes(build(address, source, options).binaries[0])


@cache
def _spelled(option: str) -> str:
    """PoCL mangles a quoted include path, and pyopencl takes only UTF-8, so such a folder goes by a
    descriptor that stays open.
    """
    flag, value = option[:2], option[2:]
    if flag == "-I" and re.search('[\\s"\udc80-\udcff]', value) and Path(value).is_dir():
        return f"-I/dev/fd/{os.open(value, os.O_RDONLY)}"
    return spelled(option)


def kernel_names(address: Address, source: str, options: tuple[str, ...]) -> list[str]:
    return [kernel.function_name for kernel in build(address, source, options).all_kernels()]
