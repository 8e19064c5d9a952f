"""A device that a user's program has open, and the way to the same one in a child of ours."""

from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Self

from polycl.runtime.device import Device, Drivers
from polycl.runtime.errors import DeviceError
from polycl.runtime.layer.server import Process
from polycl.runtime.layer.wire import Subject, Wire

# OpenCL's names for queries. pyopencl has them, but takes too long to load for every run.
_COMPUTE_UNITS, _DEVICE_NAME, _DRIVER_VERSION, _PLATFORM = 0x1002, 0x102B, 0x102D, 0x1031
_PLATFORM_VERSION, _PLATFORM_NAME = 0x0901, 0x0902

_CHANGING_BUILDS = ("POCL_", "CL_CONFIG_", "AMD_OCL_", "IGC_", "RUSTICL_")
"""How the variables start through which runtimes take further options and targets."""
_NOT_FOR_OUR_PYTHON = ("PYTHON", "PYOPENCL_", "LD_PRELOAD", "OPENCL_LAYERS")


@dataclass(frozen=True, slots=True)
class HostDevice:
    """`description` is as a `Device` prints. With `details`, it decides what a build gives."""

    description: str
    details: tuple[object, ...]
    drivers: Drivers = field(compare=False, repr=False)

    @classmethod
    def of(cls, wire: Wire, handle: int, process: Process) -> Self:
        number = partial(wire.ask_number, Subject.DEVICE, handle)
        text = partial(wire.ask_text, Subject.DEVICE, handle)
        of_platform = partial(wire.ask_text, Subject.PLATFORM, number(_PLATFORM))
        names = text(_DEVICE_NAME), of_platform(_PLATFORM_NAME), text(_DRIVER_VERSION)
        variables = sorted(process.environment.items())
        settings = [pair for pair in variables if pair[0].startswith(_CHANGING_BUILDS)]
        passed_on = [pair for pair in variables if not pair[0].startswith(_NOT_FOR_OUR_PYTHON)]
        return cls(
            "{}, {} {}".format(*map(str.strip, names)),
            (of_platform(_PLATFORM_VERSION), number(_COMPUTE_UNITS), *settings),
            Drivers(wire.driver_of(handle), (*passed_on, ("PYOPENCL_BUILD_OPTIONS", ""))),
        )


@cache
def opened(device: HostDevice) -> Device:
    """Raises `DeviceError`."""
    from polycl.runtime.discovery import visible

    for found in visible(device.drivers):
        if str(found) == device.description:
            return replace(found, is_default=False)
    raise DeviceError(f"polycl's own process cannot open the device {device.description}")
