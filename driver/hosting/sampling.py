"""The host for `tune -- CMD`, which profiles a program and keeps its hot launches."""

import threading

from polycl.compiler.settings import Settings
from polycl.execution.sandbox import Sandbox
from polycl.hosting.profile import Profile, SizeClass
from polycl.runtime.layer import LeftAlone
from polycl.runtime.layer.server import Call
from polycl.runtime.layer.snapshots import Layout, Snapshot

LEAST_SHARE = 0.02
"""Of all kernels' time, for tuning to be worth a part of the budget."""


class Sampling(Profile):
    """What is hot is known only at the end, so every first launch is copied. When `most_bytes` are
    used up, the copies of cold classes make room. `obstacles` say why others have no copy.
    """

    def __init__(self, choices: Settings, sandbox: Sandbox, most_bytes: int) -> None:
        super().__init__(choices)
        self.snapshots: dict[SizeClass, Snapshot] = {}
        self.obstacles: dict[SizeClass, str] = {}
        self._sandbox, self._most_bytes = sandbox, most_bytes
        self._bytes: dict[SizeClass, int] = {}
        self._copying = threading.Lock()

    def launching(self, call: Call) -> None:
        if not (route := self.route_of(call)):
            return
        size, kernel = route.size, route.size.kernel
        call.route(route.slot)
        route.slot.ask_after(None)
        if kernel.obstacle or not kernel.program or size in self.snapshots:
            return
        try:
            layout = Layout(call, kernel.program.parameters(kernel.name, self._sandbox))
            with self._copying:
                self._make_room(size, layout.size)
                self.snapshots[size], self._bytes[size] = layout.take(), layout.size
        except LeftAlone as obstacle:
            self.obstacles[size] = str(obstacle)
            _ask_later(size)

    def _make_room(self, size: SizeClass, needed: int) -> None:
        total = sum(other.original.seconds for other in self.sizes)
        bar = max(size.original.seconds, LEAST_SHARE * total)
        colder = sorted(
            (other for other in self._bytes if other.original.seconds < bar),
            key=lambda other: -other.original.seconds,
        )
        full = f"its launch had no room within {self._most_bytes >> 20} MiB; --size sets the limit"
        staying = sum(n for held, n in self._bytes.items() if held not in colder)
        if needed + staying > self._most_bytes:
            raise LeftAlone(full)
        while needed + sum(self._bytes.values()) > self._most_bytes:
            del self.snapshots[coldest := colder.pop()], self._bytes[coldest]
            self.obstacles[coldest] = full
            _ask_later(coldest)


def _ask_later(size: SizeClass) -> None:
    for route in size.routes:
        route.slot.ask_after(route.slot.original.launches)
