"""The child processes that run kernels, on any of this machine's devices."""

import os
import socket
from contextlib import AbstractContextManager
from functools import cache, cached_property

from polycl.execution.pool import Pool, resident
from polycl.runtime.device import Device
from polycl.runtime.discovery import devices
from polycl.runtime.errors import DeviceError
from polycl.runtime.runner import Runner


class Runners(Pool[Runner]):
    """`timeout` and `cold` are those of each `Runner`.

    It can be sent to another process. Devices may be numbered differently there, so a `remote` pool
    finds them by their descriptions.
    """

    def __init__(self, timeout: float, cold: bool, remote: bool = False) -> None:
        super().__init__()
        self._timeout, self._cold, self._remote = timeout, cold, remote

    def __reduce__(self) -> tuple[object, ...]:
        return resident, (Runners, self._timeout, self._cold, True)

    @cached_property
    def devices(self) -> tuple[Device, ...]:
        """Those of this machine, or none if a broken driver keeps them from being listed."""
        try:
            return devices()
        except DeviceError:
            return ()

    def runner(self, device: Device) -> AbstractContextManager[Runner]:
        own = _described_as(str(device)) if self._remote else device
        return self._borrowed(lambda: Runner(own, timeout=self._timeout, cold=self._cold), own.id)


@cache
def _described_as(description: str) -> Device:
    for device in devices():
        if str(device) == description:
            return device
    worker = f"process {os.getpid()} on {socket.gethostname()}"
    raise DeviceError(f"the worker, {worker}, has no device '{description}'")
