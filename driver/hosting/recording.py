"""The host for `capture`, which keeps what a program builds and launches."""

import re
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from polycl.building.source import Source, reason_of
from polycl.comparison.saving import save_source
from polycl.compiler.settings import Settings
from polycl.execution.sandbox import Sandbox
from polycl.hosting.builds import UNSEEN, Builds
from polycl.hosting.devices import opened
from polycl.hosting.reading import read_signatures
from polycl.ir.diagnostics import InputError
from polycl.ir.nodes import Var
from polycl.runtime.errors import DeviceError
from polycl.runtime.launchfile.writing import Recorded
from polycl.runtime.layer import LeftAlone
from polycl.runtime.layer.counters import Slot
from polycl.runtime.layer.server import Built, Call
from polycl.runtime.layer.snapshots import Layout, Outline, Snapshot
from polycl.runtime.layer.wire import Subject

_PROGRAM_DEVICES = 0x1163
_LONGEST_NAME = 64
_REPEATS = 1000
"""After so many launches in a row that bring nothing new, ever fewer are looked at."""


@dataclass(frozen=True, slots=True)
class Dropped:
    """Launches of `kernel` that are not in the capture. `program` is None if that is not either."""

    program: str | None
    kernel: str
    reason: str


@dataclass(slots=True)
class _Kept:
    """Launches with the same outline are the same, whatever their memory holds."""

    program: str
    outline: Outline
    size: int
    snapshot: Snapshot | None = None
    is_idle: bool = False


class _Enough(LeftAlone):
    """No further launch of the kernel is wanted."""


class Recording(Builds):
    """Each source is saved at once, below `staging` and its name, as its headers may not last."""

    def __init__(self, staging: Path, launches: int, size: int, sandbox: Sandbox) -> None:
        super().__init__()
        self.sources: dict[str, Source] = {}
        self._staging, self._most_launches, self._most_bytes = staging, launches, size
        self._sandbox = sandbox
        self._lock, self._reading = threading.Lock(), threading.Lock()
        self._names: dict[object, str] = {}
        self._programs: dict[int, str] = {}
        self._kernels: dict[str, dict[str, tuple[Var, ...]]] = {}
        self._slots: dict[int, Slot] = {}
        self._repeats: Counter[int] = Counter()
        self._kept: list[_Kept] = []
        self._dropped: dict[Dropped, None] = {}

    def built(self, built: Built) -> int:
        build = self.builds[number := super().built(built)]
        if build.source:
            try:
                with self._reading:
                    self._programs[number] = self._save(build.source, built)
            except (InputError, DeviceError, LeftAlone, OSError) as error:
                obstacle = f"its program cannot be read: {reason_of(error)}"
                self.builds[number] = replace(build, source=None, obstacle=obstacle)
        return number

    def launching(self, call: Call) -> None:
        """A launch is normally sent before the program goes on, so that a crash loses nothing."""
        program = self._programs.get(call.build)
        if not (slot := self._slots.get(call.slot) or call.server.counters.new_slot()):
            return self._drop(program, call.kernel, "the program has too many kinds of launch")
        self._slots[slot.number] = slot
        call.route(slot)
        slot.ask_after(0)
        try:
            if program is None:
                raise _Enough(self.builds.get(call.build, UNSEEN).obstacle)
            self._record(program, call)
            self._repeats[slot.number] = 0
        except LeftAlone as reason:
            self._drop(program, call.kernel, str(reason))
            self._repeats[slot.number] += 1
            skipped = max(0, self._repeats[slot.number] - _REPEATS)
            slot.ask_after(None if isinstance(reason, _Enough) else skipped)

    def close(self) -> tuple[dict[str, list[Recorded]], tuple[Dropped, ...]]:
        """The launches by their program's name, numbered for each kernel, and those dropped."""
        launches: dict[str, list[Recorded]] = {}
        for kept in list(self._kept):
            program, kernel = kept.program, kept.outline.kernel
            try:
                if kept.snapshot is None:
                    raise LeftAlone("the program ended before the launch did")
                launch, parameters = kept.snapshot.launch(), self._kernels[program][kernel]
            except LeftAlone as reason:
                self._drop(program, kernel, str(reason))
                continue
            own = launches.setdefault(program, [])
            number = 1 + sum(other.launch.kernel == kernel for other in own)
            own.append(Recorded(launch, parameters, str(number), kept.is_idle))
        return launches, tuple(self._dropped)

    def _record(self, program: str, call: Call) -> None:
        if call.kernel not in self._kernels[program]:
            raise _Enough("polycl cannot read the kernel's parameters")
        layout = Layout(call, self._kernels[program][call.kernel])
        kept = self._reserve(_Kept(program, layout.outline, layout.size))
        try:
            kept.snapshot = before = layout.take()
            is_timely = before.arrives_soon()
            call.enqueue()
            if is_timely and (after := layout.take()).arrives_soon():
                kept.is_idle = before.contents() == after.contents()
        except LeftAlone:
            with self._lock:
                self._kept = [other for other in self._kept if other is not kept]
            raise

    def _reserve(self, new: _Kept) -> _Kept:
        with self._lock:
            outlines = [kept.outline for kept in self._kept if kept.program == new.program]
            if sum(o.kernel == new.outline.kernel for o in outlines) >= self._most_launches:
                raise _Enough(f"beyond the first {self._most_launches}; --launches sets the limit")
            if new.outline in outlines:
                raise LeftAlone("the same sizes and scalars as a recorded launch")
            if new.size + sum(kept.size for kept in self._kept) > self._most_bytes:
                limit = self._most_bytes >> 20
                raise LeftAlone(f"no room within {limit} MiB; --size sets the limit")
            self._kept.append(new)
        return new

    def _drop(self, program: str | None, kernel: str, reason: str) -> None:
        self._dropped[Dropped(program, kernel, reason)] = None

    def _save(self, source: Source, built: Built) -> str:
        """Builds are one program if their texts are, headers included."""
        wire = built.wire
        handle = (*built.devices, wire.ask_number(Subject.PROGRAM, built.program, _PROGRAM_DEVICES))
        job = source.job(Settings(), opened(self.device_of(wire, handle[0], built.process)))
        signatures = read_signatures(job, self._sandbox)
        headers = tuple((source.folder / path).read_bytes() for path in signatures.includes)
        identity = source.text, job.settings.options, headers
        if identity not in self._names:
            taken = {name.lower() for name in self._kernels}
            name = next(n for n in _names(signatures.kernels) if n.lower() not in taken)
            path, options = self._staging / name / f"{name}.cl", job.settings.options
            save_source(path, source.text, options, signatures.includes, source.folder)
            self._names[identity], self._kernels[name] = name, signatures.kernels
            self.sources[name] = source
        return self._names[identity]


def _names(kernels: dict[str, tuple[Var, ...]]) -> Iterator[str]:
    stem = re.sub(r"\W", "_", next(iter(kernels), "program"), flags=re.ASCII)[:_LONGEST_NAME]
    yield stem
    yield from (f"{stem}-{number}" for number in count(2))
