"""Keeps track of what each of a program's builds was made from."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from polycl.building.source import Source
from polycl.hosting import host_caches
from polycl.hosting.devices import HostDevice
from polycl.runtime.layer import LeftAlone
from polycl.runtime.layer.server import Built, Origin, Process
from polycl.runtime.layer.wire import Subject, Wire

_PROGRAM_SOURCE = 0x1164
_WITHOUT_SOURCE = {
    Origin.BINARY: host_caches.UNKNOWN_BINARY,
    Origin.IL: "its program is SPIR-V",
    Origin.LINKING: "its program is compiled and linked in separate steps",
}


@dataclass(frozen=True, slots=True)
class HostBuild:
    """Without a `source`, `obstacle` says why. No `devices` mean all of the context's.

    The runtime read the source and its headers after `started`, in nanoseconds since the epoch.
    """

    process: Process
    source: Source | None = None
    obstacle: str = ""
    started: int = 0
    devices: tuple[int, ...] = ()


UNSEEN = HostBuild(Process({}), obstacle="it was created before its program's build had returned")


class Builds:
    """The part of a `Host` that all commands share."""

    def __init__(self) -> None:
        self.builds: dict[int, HostBuild] = {}
        self._numbers = count(1)
        self._loaded: dict[int, tuple[Source, int]] = {}
        self._sources: dict[Source, Source] = {}
        self._devices: dict[tuple[Process, int], HostDevice] = {}

    def built(self, built: Built) -> int:
        try:
            source, started = self._source_of(built)
            source = self._sources.setdefault(source, source)  # Some hosts build again and again.
            build = HostBuild(built.process, source, started=started, devices=built.devices)
        except LeftAlone as obstacle:
            build = HostBuild(built.process, obstacle=str(obstacle))
        self.builds[number := next(self._numbers)] = build
        return number

    def saved(self, build: int, binaries: list[bytes]) -> None:
        if source := self.builds[build].source:
            host_caches.remember(binaries, source, self.builds[build].started)

    def loaded(self, binaries: list[bytes]) -> int:
        if not (found := host_caches.recall(binaries)):
            return 0
        self._loaded[number := next(self._numbers)] = found
        return number

    def device_of(self, wire: Wire, handle: int, process: Process) -> HostDevice:
        if (process, handle) not in self._devices:
            self._devices[process, handle] = HostDevice.of(wire, handle, process)
        return self._devices[process, handle]

    def _source_of(self, built: Built) -> tuple[Source, int]:
        if built.binary:
            return self._loaded[built.binary]
        if built.origin is not Origin.SOURCE:
            raise LeftAlone(_WITHOUT_SOURCE[built.origin])
        text = built.wire.ask_text(Subject.PROGRAM, built.program, _PROGRAM_SOURCE)
        if not text:
            raise LeftAlone("the runtime does not give its program's source back")
        source = Source(text, built.options, Path(built.folder))
        return host_caches.as_written(source), built.started
