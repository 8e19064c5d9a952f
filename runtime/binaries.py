"""Asks a device for the binary of a program."""

from polycl.runtime import query
from polycl.runtime.device import Device
from polycl.runtime.discovery import QUERY_SECONDS
from polycl.runtime.launch import Program
from polycl.runtime.worker import Worker


def binary_of(device: Device, program: Program) -> bytes:
    """What a host would save after building `program`. Raises `RunError`."""
    address, source, options = device.address, program.source, program.options
    with Worker(address.drivers.environment) as worker:
        return worker.call(query.binary_of, address, source, options, timeout=QUERY_SECONDS)
