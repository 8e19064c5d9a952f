"""Takes the layer's calls, from any number of processes and threads, and hands them to a host."""

import os
import socket
import struct
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError, Future
from contextlib import closing, suppress
from dataclasses import dataclass
from enum import IntEnum
from itertools import count
from typing import Protocol, Self

from polycl.runtime.layer import LeftAlone
from polycl.runtime.layer.counters import SLOTS, Counters, Slot
from polycl.runtime.layer.wire import PROTOCOL, Order, Topic, Wire
from polycl.runtime.text import bytes_of

Origin = IntEnum("Origin", "SOURCE BINARY IL LINKING", start=0)
Passing = IntEnum("Passing", "UNSET BY_VALUE WITHOUT_VALUE SHARED_MEMORY", start=0)

_LAST_CALLS_SECONDS = 5


@dataclass(frozen=True, eq=False)
class Process:
    """A process that has loaded the layer, together with those that it then forks."""

    environment: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Built:
    """A build that began at `started`, in nanoseconds since the epoch. No `devices` mean all.

    `binary` is what `Host.loaded` gave for the program.
    """

    wire: Wire
    process: Process
    program: int
    origin: Origin
    binary: int
    started: int
    options: str
    folder: str
    devices: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Given:
    """An argument, as the host set it."""

    passing: Passing
    size: int
    value: bytes


@dataclass(frozen=True, slots=True)
class Region:
    """Bytes of a buffer or, with a `shape`, a whole image."""

    memory: int
    start: int
    size: int
    is_readable: bool
    shape: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Call:
    """A launch that the host is about to enqueue. It does so when the host's method returns.

    `build` is what `Host.built` gave, and `slot` the number that `route` gave; 0 stands for none.
    The kernel `is_opaque` if the host may have given it more than its `arguments`. The queue
    `may_be_held` by a user event that is yet to be set.
    """

    wire: Wire
    server: "Server"
    build: int
    slot: int
    device: int
    kernel: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    offset: tuple[int, ...] | None
    is_opaque: bool
    may_be_held: bool
    arguments: tuple[Given, ...]

    def route(self, slot: Slot | None, version: int = 0) -> None:
        """Count launches of this size class in `slot`, and run them with a loaded `version`."""
        self.wire.send(Order.ROUTE, slot.number if slot else 0, version)

    def load(self, version: int, code: str | bytes, options: str) -> None:
        """Have the host build source or a binary under the number `version`, if it has not.

        A number of over 32 bits is a hash of the code, which any later program may then reuse.
        """
        self.wire.send(Order.HAS_VERSION, version)
        if not self.wire.number():
            data = code if isinstance(code, bytes) else bytes_of(code)
            self.wire.send(Order.LOAD, version, isinstance(code, bytes), data, bytes_of(options))
            status, log = self.wire.number(), self.wire.text()
            if status:
                errors = (line for line in log.splitlines() if "error" in line)
                raise LeftAlone(f"it did not build: {next(errors, f'error -{status}')}")

    def copy(self, region: Region) -> "Future[bytes]":
        """What `region` holds before the launch or, once that is enqueued, after it."""
        ticket, future = self.server.expect_copy()
        shape = (*region.shape, 1, 1)[:3] if region.shape else (0, 0, 0)
        place = (region.memory, region.start, region.size, *shape)
        self.wire.send(Order.COPY, ticket, region.is_readable, *place)
        if status := self.wire.number():
            raise LeftAlone(f"the runtime failed to copy an argument, with error -{status}")
        return future

    def enqueue(self) -> None:
        """Enqueue the launch now. It must have a route."""
        self.wire.send(Order.ENQUEUE)
        if status := self.wire.number():
            raise LeftAlone(f"the runtime refused it with error -{status}")


class Host(Protocol):
    """If a method raises, the program goes on as it would without polycl."""

    def built(self, built: Built) -> int:
        """A number for the build."""

    def saved(self, build: int, binaries: list[bytes]) -> None:
        """The program has asked for the binaries of a `build`."""

    def loaded(self, binaries: list[bytes]) -> int:
        """A number for the binaries from which a program was just created."""

    def launching(self, call: Call) -> None:
        """Called for a route's first launch, and then as its slot asks."""


class Server:
    """Serves until it is closed. `faults` are the errors that were not the program's doing."""

    def __init__(self, host: Host) -> None:
        self.name = f"polycl-{os.urandom(12).hex()}"
        self.counters = Counters()
        self.processes: dict[int, Process] = {}
        self.faults: list[Exception] = []
        self._host, self._numbers = host, count(1)
        self._copies: dict[int, Future[bytes]] = {}
        self._conversations: set[threading.Thread] = set()
        # An abstract socket leaves no file behind, however polycl ends.
        self._socket = socket.create_server(f"\0{self.name}", family=socket.AF_UNIX, backlog=4096)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Copies that were sent just before the program ended still arrive."""
        self._socket.shutdown(socket.SHUT_RD)
        self._listener.join()
        for thread in list(self._conversations):
            thread.join(_LAST_CALLS_SECONDS)
        self._socket.close()
        self.counters.close()
        for ticket in list(self._copies):
            self._deliver(ticket, b"", "the program ended before the launch did")

    def expect_copy(self) -> tuple[int, "Future[bytes]"]:
        ticket = next(self._numbers)
        return ticket, self._copies.setdefault(ticket, Future())

    def _listen(self) -> None:
        with suppress(OSError):  # After a shutdown, once no connection is waiting.
            while True:
                connection, _ = self._socket.accept()
                thread = threading.Thread(target=self._converse, args=[connection], daemon=True)
                self._conversations.add(thread)
                thread.start()

    def _converse(self, connection: socket.socket) -> None:
        try:
            with closing(Wire(connection)) as wire:
                if _user_of(connection) == os.geteuid():
                    self._answer(Topic(wire.number()), wire)
        except (ConnectionError, CancelledError):
            pass
        except Exception as fault:
            self.faults.append(fault)
        finally:
            self._conversations.discard(threading.current_thread())

    def _answer(self, topic: Topic, wire: Wire) -> None:
        number, text = wire.number, wire.text
        match topic:
            case Topic.HELLO:
                self._greet(wire)
            case Topic.BUILT:
                program = self.processes[number()], number(), Origin(number()), number()
                built = Built(wire, *program, number(), text(), text(), wire.words())
                wire.send(Order.END, self._host.built(built))
            case Topic.SAVED:
                self._host.saved(number(), [wire.data() for _ in range(number())])
                wire.send(0)
            case Topic.LOADED:
                number()
                wire.send(self._host.loaded([wire.data() for _ in range(number())]))
            case Topic.LAUNCHING:
                kernel = number(), number(), number(), text()
                sizes = wire.words(), wire.words() or None, wire.words() or None
                state = bool(number()), bool(number())
                self._host.launching(Call(wire, self, *kernel, *sizes, *state, (*_given(wire),)))
                wire.send(Order.END)
            case Topic.COPIED:
                self._deliver(number(), wire.data(), "a command that it waited for failed")

    def _greet(self, wire: Wire) -> None:
        if wire.number() != PROTOCOL:
            raise RuntimeError("the layer is of another version of polycl: install it again")
        variables = (variable.partition("=") for variable in iter(wire.text, ""))
        process = Process({name: value for name, _, value in variables if name})
        self.processes[number := next(self._numbers)] = process
        socket.send_fds(wire.connection, [b"\0"], [self.counters.descriptor], socket.MSG_NOSIGNAL)
        wire.send(SLOTS, number)

    def _deliver(self, ticket: int, data: bytes, why_empty: str) -> None:
        if future := self._copies.pop(ticket, None):
            if data:
                future.set_result(data)
            else:
                future.set_exception(LeftAlone(why_empty))


def _given(wire: Wire) -> Iterator[Given]:
    for _ in range(wire.number()):
        yield Given(Passing(wire.number()), wire.number(), wire.data())


def _user_of(connection: socket.socket) -> int:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int(struct.unpack("iII", credentials)[1])
