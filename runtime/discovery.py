"""Listing devices, and choosing one.

The user's own platforms come first, numbered as pyopencl numbers them. Intel's runtime from PyPI
registers a path that does not exist, so a second child is told where it is. That way it changes
neither those numbers nor the default.
"""

import re
from dataclasses import replace

from polycl.runtime.device import Device, Drivers
from polycl.runtime.errors import DeviceError, NoDeviceError, RunError
from polycl.runtime.query import list_devices
from polycl.runtime.worker import Worker

QUERY_SECONDS = 120


def devices() -> tuple[Device, ...]:
    """Every device. At most one `is_default`."""
    own = visible(Drivers())
    return (*own, *_from_intel_wheel(own))


def choose(wanted: str | None = None) -> Device:
    """The device that `wanted` names by its id or by part of its description; else the default.

    The default is pyopencl's, or where pyopencl finds none, the one that it would find if Intel's
    wheel were registered.
    """
    own = visible(Drivers())
    if wanted is None and (default := _default(own)):
        return default
    found = [*own, *_from_intel_wheel(own)]
    if not found:
        raise NoDeviceError("no OpenCL device was found")
    if chosen := _default(found) if wanted is None else match(found, wanted):
        return chosen
    subject = "pyopencl's choice (PYOPENCL_CTX)" if wanted is None else repr(wanted)
    listing = "".join(f"\n  {device.id}  {device}" for device in found)
    raise DeviceError(f"no device matches {subject}; the devices are:{listing}")


def match(found: list[Device], wanted: str) -> Device | None:
    """Platforms go before device names: "intel" is Intel's runtime, not PoCL on an Intel CPU."""
    if re.fullmatch(r"\d+(:\d+)?", wanted):
        return next((d for d in found if d.id in (wanted, f"{wanted}:0")), None)
    platforms = [(f"{d.platform} {d.platform_version}", d) for d in found]
    names = [(f"{d.name} {d.kind}", d) for d in found]
    return next((d for text, d in platforms + names if wanted.lower() in text.lower()), None)


def intel_wheel_library() -> str | None:
    from importlib.metadata import distributions  # Slow to import, and often not needed.

    files = (file for wheel in distributions(name="intel-opencl-rt") for file in wheel.files or ())
    return next((str(file.locate()) for file in files if file.name == "libintelocl.so"), None)


def _default(found: list[Device]) -> Device | None:
    return next((device for device in found if device.is_default), None)


def visible(drivers: Drivers) -> list[Device]:
    try:
        with Worker(drivers.environment) as worker:
            return worker.call(list_devices, drivers, timeout=QUERY_SECONDS)
    except RunError as error:
        raise DeviceError(f"listing the OpenCL devices {error}") from None


def _from_intel_wheel(own: list[Device]) -> list[Device]:
    """The wheel's devices, unless they are among `own`, numbered to follow those."""
    library = intel_wheel_library()
    if library is None:
        return []
    known = {str(device) for device in own}
    number = 1 + max((device.address.platform for device in own), default=-1)
    return [
        replace(
            device,
            id=f"{number}:{device.address.device}",
            is_default=device.is_default and not _default(own),
        )
        for device in visible(Drivers(library))
        if str(device) not in known
    ]
