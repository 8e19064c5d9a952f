"""What a device means to the compiler."""

from polycl.ir.target import Dialect, Machine, Target
from polycl.runtime.device import Device
from polycl.runtime.macros import predefined_macros


def target_of(device: Device) -> Target:
    machine = Machine(device.kind, device.vector_bytes, device.compute_units)
    return Target(dialect_of(device, predefined_macros(device)), machine, str(device))


def dialect_of(device: Device, predefined: dict[str, str]) -> Dialect:
    macros = dict(predefined)
    device_version = int(macros.pop("__OPENCL_VERSION__"))
    # `__OPENCL_C_VERSION__` came with OpenCL 1.2. Before that, a device had just one language.
    language_version = int(macros.pop("__OPENCL_C_VERSION__", device_version))
    extensions = tuple(name for name in macros if name.startswith(("cl_", "cles_")))
    return Dialect(
        device_version=device_version,
        language_version=language_version,
        address_bits=device.address_bits,
        extensions=extensions,
        features=tuple(name for name in device.features if name.startswith("__opencl_c_")),
        macros=tuple((name, value) for name, value in macros.items() if name not in extensions),
    )
