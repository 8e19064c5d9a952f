"""With a GPU at hand, finds the kernels that would fail a launch which their originals allow."""

from collections.abc import Collection
from functools import cache

from polycl.compiler.settings import Settings
from polycl.runtime.device import Device
from polycl.runtime.discovery import QUERY_SECONDS, devices
from polycl.runtime.errors import DeviceError, RunError
from polycl.runtime.limits import Limits, limits_of
from polycl.runtime.worker import Worker


class Fitting:
    """`original` is self-contained source. A child builds it and each candidate."""

    def __init__(self, settings: Settings, original: str) -> None:
        self._device, self._options = _device_of(settings.target.device), settings.options
        self._originals = self._limits(original)

    def misfits(self, source: str, kernels: Collection[str]) -> dict[str, str]:
        """What is wrong with those of the `kernels` in `source` that do not fit."""
        if not (self._device and self._originals):
            return {}
        if not (found := self._limits(source)):
            return dict.fromkeys(kernels, "its compiler rejects the schedule")
        room, faults = self._device.local_bytes, {}
        for name in kernels:
            old, new = self._originals[name], found[name]
            if new.largest_group < old.largest_group:
                sizes = f"{old.largest_group:,} to {new.largest_group:,}"
                faults[name] = f"the largest work-group would fall from {sizes}"
            elif new.local_bytes > max(room, old.local_bytes):
                faults[name] = f"it would need {new.local_bytes:,} bytes of __local memory"
        return faults

    def _limits(self, source: str) -> dict[str, Limits]:
        if not (device := self._device):
            return {}
        try:
            with Worker(device.address.drivers.environment) as worker:
                job = (device.address, source, self._options)
                return worker.call(limits_of, *job, timeout=QUERY_SECONDS)
        except (DeviceError, RunError):
            return {}


@cache
def _device_of(description: str | None) -> Device | None:
    """None for a target that was found on another machine."""
    return next((device for device in devices() if str(device) == description), None)
