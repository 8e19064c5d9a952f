"""The conversation with the layer, which opens one connection for each topic.

Both ends are on one machine. A number is 64 bits, and bytes follow their length. After the fields
of `BUILT` and `LAUNCHING`, the server gives orders until `END`; the layer answers each.
"""

import socket
import struct
from array import array
from enum import IntEnum

from polycl.runtime.layer import LeftAlone
from polycl.runtime.text import text_of

PROTOCOL = 1
Topic = IntEnum("Topic", "HELLO BUILT SAVED LOADED LAUNCHING COPIED", start=0)
Order = IntEnum("Order", "END ASK NAME_DRIVER COPY HAS_VERSION LOAD ROUTE ENQUEUE", start=0)
Subject = IntEnum("Subject", "PLATFORM DEVICE PROGRAM MEMORY IMAGE SAMPLER", start=0)

_NUMBER = struct.Struct("Q")


class Wire:
    """Raises `ConnectionError` once the host has gone."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection, self._stream = connection, connection.makefile("rb")

    def close(self) -> None:
        self._stream.close()
        self.connection.close()

    def number(self) -> int:
        return int(_NUMBER.unpack(self._read(_NUMBER.size))[0])

    def data(self) -> bytes:
        return self._read(self.number())

    def text(self) -> str:
        return text_of(self.data())

    def words(self) -> tuple[int, ...]:
        """Sizes or handles."""
        return tuple(array("L", self.data()))

    def send(self, *fields: int | bytes) -> None:
        parts = (
            _NUMBER.pack(field) if isinstance(field, int) else _NUMBER.pack(len(field)) + field
            for field in fields
        )
        self.connection.sendall(b"".join(parts), socket.MSG_NOSIGNAL)

    def ask(self, subject: Subject, handle: int, name: int) -> bytes:
        """The answer of `clGetDeviceInfo` or one of its kin, in the host's process."""
        self.send(Order.ASK, subject, handle, name)
        status, value = self.number(), self.data()
        if status:
            raise LeftAlone(f"the runtime failed a query with error -{status}")
        return value

    def ask_number(self, subject: Subject, handle: int, name: int) -> int:
        value = self.ask(subject, handle, name)
        return array("I" if len(value) == 4 else "Q", value)[0]

    def ask_text(self, subject: Subject, handle: int, name: int) -> str:
        return text_of(self.ask(subject, handle, name).rstrip(b"\0"))

    def driver_of(self, device: int) -> str | None:
        """The path of the library that implements `device`."""
        self.send(Order.NAME_DRIVER, device)
        return self.text() or None

    def _read(self, size: int) -> bytes:
        if len(data := self._stream.read(size)) < size:
            raise ConnectionResetError
        return data
