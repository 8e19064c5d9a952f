"""Where a program's time goes: by kernel, and within a kernel by the size class of its launches."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from polycl.cache.fingerprints import digest_of_settings
from polycl.compiler.settings import Settings
from polycl.hosting import ledger
from polycl.hosting.builds import UNSEEN, Builds, HostBuild
from polycl.hosting.devices import HostDevice
from polycl.hosting.ledger import KernelRecord, Record, SizeRecord
from polycl.hosting.program import HostProgram
from polycl.runtime.layer.counters import Slot, Tally
from polycl.runtime.layer.server import Call, Process


@dataclass(eq=False)
class Route:
    """One size class of a kernel, in one program object of the host."""

    size: SizeClass
    process: Process
    slot: Slot


@dataclass(eq=False)
class SizeClass:
    """`record` is what earlier runs have left, and holds the latest verdict."""

    kernel: HostKernel
    name: str
    record: SizeRecord
    routes: list[Route] = field(default_factory=list)

    @property
    def original(self) -> Tally:
        return sum((route.slot.original for route in self.routes), Tally())

    @property
    def version(self) -> Tally:
        return sum((route.slot.version for route in self.routes), Tally())

    @property
    def seconds(self) -> float:
        """The original's time over all runs, with a first launch that has yet to end."""
        slots = (route.slot for route in self.routes)
        return self.record.seconds + sum(s.original.seconds + s.unfinished_seconds for s in slots)


@dataclass(eq=False)
class HostKernel:
    """Without a `program`, `obstacle` says why. It is also set if the user has not chosen it."""

    name: str
    device: HostDevice
    program: HostProgram | None
    obstacle: str | None
    record: KernelRecord
    sizes: dict[str, SizeClass] = field(default_factory=dict)

    @property
    def earlier_seconds(self) -> float:
        return sum(size.seconds for size in self.record.sizes.values())

    @property
    def seconds(self) -> float:
        """The original's time over all runs."""
        now = (size.seconds - size.record.seconds for size in list(self.sizes.values()))
        return self.earlier_seconds + sum(now)


def size_class_of(call: Call) -> str:
    """Such as "512-1023 x 1 in groups of 64 x 1". The layer tells classes apart in the same way."""
    lows = (1 << (size.bit_length() - 1) for size in call.global_size)
    name = " x ".join("1" if low == 1 else f"{low}-{2 * low - 1}" for low in lows)
    group = " x ".join(map(str, call.local_size or ()))
    return f"{name} in groups of {group}" if group else name


class Profile(Builds):
    """Gives each route a slot to be counted in. `choices` are the user's."""

    def __init__(self, choices: Settings) -> None:
        super().__init__()
        self.choices = choices
        self._lock = threading.Lock()
        self._programs: dict[object, HostProgram] = {}
        self._records: dict[HostProgram, Record] = {}
        self._kernels: dict[object, HostKernel] = {}
        self._routes: dict[int, Route] = {}

    @property
    def kernels(self) -> list[HostKernel]:
        return list(self._kernels.values())

    @property
    def sizes(self) -> Iterator[SizeClass]:
        return (size for kernel in self.kernels for size in list(kernel.sizes.values()))

    def warm_up(self) -> None:
        """Do now what the first launch would have to wait for."""
        with self._lock:
            digest_of_settings(self.choices)

    def route_of(self, call: Call) -> Route | None:
        """None once the slots have run out."""
        if call.slot:
            return self._routes[call.slot]
        if not (slot := call.server.counters.new_slot()):
            return None
        build = self.builds.get(call.build, UNSEEN)
        device = self.device_of(call.wire, call.device, build.process)
        with self._lock:
            kernel, name = self._kernel(call, build, device), size_class_of(call)
            if name not in kernel.sizes:
                record = kernel.record.sizes.setdefault(name, SizeRecord())
                kernel.sizes[name] = SizeClass(kernel, name, record)
            self._routes[slot.number] = route = Route(kernel.sizes[name], build.process, slot)
            route.size.routes.append(route)
        return route

    def save(self) -> None:
        """Add this run to the ledger."""
        added = {(s.kernel.program, s.kernel.name, s.name): s.original.seconds for s in self.sizes}
        ledger.save(self._records, added)

    def _kernel(self, call: Call, build: HostBuild, device: HostDevice) -> HostKernel:
        name, program, obstacle = call.kernel, None, build.obstacle or None
        if build.devices and call.device not in build.devices:
            obstacle = "its program's last build was for another device"
        elif not obstacle:
            program = self._program(build, device)
            obstacle = None if self.choices.wants(name) else "it was not chosen"
        if (key := (program, obstacle, device, name)) not in self._kernels:
            record = self._records[program].kernel(name, program) if program else KernelRecord()
            self._kernels[key] = HostKernel(name, device, program, obstacle, record)
        return self._kernels[key]

    def _program(self, build: HostBuild, device: HostDevice) -> HostProgram:
        """Builds share one, as long as they are sure to have read the same headers."""
        assert build.source
        known = self._programs.get(key := (build.source, device))
        is_earlier = known and "include" in build.source.text and build.started < known.started
        if not known or is_earlier or not known.is_current:
            known = HostProgram(build.source, device, build.started, self.choices)
            self._programs[key], self._records[known] = known, ledger.load(known)
        return known
