"""Lends out runners, so that tasks share children without sharing one at a time."""

import os
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Self

from polycl.runtime.device import Device
from polycl.runtime.discovery import devices
from polycl.runtime.errors import DeviceError
from polycl.runtime.runner import Runner


class Bench:
    """`timeout` and `cold` are the runners'.

    Like a `Sandbox`, it can be sent to another process, where it stands for that process's own
    children. Devices may be numbered differently there, so they go by their descriptions.
    """

    def __init__(self, timeout: float, cold: bool) -> None:
        self._timeout, self._cold, self._is_visiting = timeout, cold, False
        self._lock = threading.Lock()
        self._idle: dict[str, list[Runner]] = {}
        self._busy: set[Runner] = set()
        self._closed = False

    def __reduce__(self) -> tuple[Callable[[float, bool], "Bench"], tuple[float, bool]]:
        return _resident_bench, (self._timeout, self._cold)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Runs in progress end at once, and later ones raise `CancelledError`."""
        with self._lock:
            self._closed = True
            for runner in self._busy:
                runner.kill()
            for runners in self._idle.values():
                while runners:
                    runners.pop().close()

    @cached_property
    def devices(self) -> tuple[Device, ...]:
        """Those of this machine, or none if a broken driver keeps them from being listed."""
        try:
            return devices()
        except DeviceError:
            return ()

    @contextmanager
    def runner(self, device: Device) -> Iterator[Runner]:
        own = _twin_of(str(device)) if self._is_visiting else device
        with self._lock:
            if self._closed:
                raise CancelledError
            idle = self._idle.setdefault(own.id, [])
            runner = idle.pop() if idle else Runner(own, timeout=self._timeout, cold=self._cold)
            self._busy.add(runner)
        try:
            yield runner
        finally:
            with self._lock:
                self._busy.remove(runner)
                if self._closed:
                    runner.close()
                else:
                    idle.append(runner)


@cache
def _resident_bench(timeout: float, cold: bool) -> Bench:
    bench = Bench(timeout, cold)
    bench._is_visiting = True
    return bench


@cache
def _twin_of(description: str) -> Device:
    for device in devices():
        if str(device) == description:
            return device
    worker = f"process {os.getpid()} on {socket.gethostname()}"
    raise DeviceError(f"the worker, {worker}, has no device '{description}'")
