"""The host that keeps what a program builds and launches."""

import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from polycl.compiler.settings import Settings
from polycl.execution.sandbox import Sandbox
from polycl.hosting.replays import save_source
from polycl.hosting.request import Request, reason_of
from polycl.hosting.signatures import read_signatures
from polycl.ir.nodes import Var
from polycl.runtime.guest.wire import Probe
from polycl.runtime.launch import Alias, Argument, Image, Launch, Local, Sampler, Value
from polycl.runtime.launchfile.pixels import CHANNELS, ORDERS
from polycl.runtime.launchfile.writing import Recorded

_Plain: TypeAlias = tuple[tuple[Any, ...], ...]
_LONGEST_NAME = 64


@dataclass(frozen=True, slots=True)
class Dropped:
    """Launches of `kernel` that are not in the capture. `program` is None if that is not either."""

    program: str | None
    kernel: str
    reason: str


@dataclass(frozen=True, slots=True)
class _Slot:
    """Room for a launch. Those with the same fields are the same, whatever their buffers hold."""

    program: str
    kernel: str
    ranges: _Plain
    arguments: _Plain
    size: int


class Recording:
    """The methods from `program` to `drop` are what `guest/recorder.py` asks, from any thread.

    Each source is saved at once, below `staging` and its name, since its headers may not last.
    """

    def __init__(self, staging: Path, launches: int, size: int, sandbox: Sandbox) -> None:
        self.builds = 0
        self._staging, self._most_launches, self._most_bytes = staging, launches, size
        self._sandbox = sandbox
        self._lock, self._reading = threading.Lock(), threading.Lock()
        self._names: dict[object, str] = {}
        self._kernels: dict[str, dict[str, tuple[Var, ...]]] = {}
        self._numbers = count()
        self._slots: dict[int, _Slot] = {}
        self._filled: dict[int, Recorded] = {}
        self._dropped: dict[Dropped, None] = {}

    def program(self, sent: dict[str, Any], probe: Probe) -> tuple[str | None, str]:
        """The program's name, or else why it is not recorded."""
        with self._reading:
            self.builds += 1
            try:
                return self._save(Request.of(sent), probe), ""
            except Exception as error:
                return None, f"its program cannot be read: {reason_of(error)}"

    def reserve(self, *fields: Any) -> tuple[int | None, bool]:
        """The number of a slot, if the launch is wanted, and whether others of the kernel are."""
        slot = _Slot(*fields)
        with self._lock:
            if refusal := self._refusal(slot):
                self.drop(slot.program, slot.kernel, refusal[0])
                return None, refusal[1]
            self._slots[number := next(self._numbers)] = slot
        return number, True

    def fill(self, number: int, contents: dict[int, bytes], idle: bool) -> None:
        slot = self._slots[number]
        arguments = (_argument(plain, contents.get(at)) for at, plain in enumerate(slot.arguments))
        global_size, local_size, offset = slot.ranges
        launch = Launch(slot.kernel, global_size, local_size, offset, tuple(arguments))
        self._filled[number] = Recorded(launch, self._kernels[slot.program][slot.kernel], idle=idle)

    def release(self, number: int, reason: str) -> None:
        with self._lock:
            slot = self._slots.pop(number)
        self.drop(slot.program, slot.kernel, reason)

    def drop(self, program: str | None, kernel: str, reason: str) -> None:
        self._dropped[Dropped(program, kernel, reason)] = None

    def close(self) -> tuple[dict[str, list[Recorded]], tuple[Dropped, ...]]:
        """The launches by their program's name, numbered for each kernel, and those dropped."""
        launches: dict[str, list[Recorded]] = {}
        for number, slot in list(self._slots.items()):
            if recorded := self._filled.get(number):
                own = launches.setdefault(slot.program, [])
                earlier = sum(other.launch.kernel == slot.kernel for other in own)
                own.append(replace(recorded, name=str(earlier + 1)))
            else:
                self.drop(slot.program, slot.kernel, "the program ended before the launch did")
        return launches, tuple(self._dropped)

    def _save(self, request: Request, probe: Probe) -> str:
        """Builds are one program if their texts are, headers included."""
        job = request.job(Settings(), probe)
        signatures = self._sandbox.call(read_signatures, job)
        headers = tuple((request.folder / path).read_bytes() for path in signatures.includes)
        identity = request.source, job.settings.options, headers
        if identity not in self._names:
            taken = {name.lower() for name in self._kernels}
            name = next(n for n in _names(signatures.kernels) if n.lower() not in taken)
            path, options = self._staging / name / f"{name}.cl", job.settings.options
            save_source(path, request.source, options, signatures.includes, request.folder)
            self._names[identity], self._kernels[name] = name, signatures.kernels
        return self._names[identity]

    def _refusal(self, slot: _Slot) -> tuple[str, bool] | None:
        slots = self._slots.values()
        siblings = [s for s in slots if (s.program, s.kernel) == (slot.program, slot.kernel)]
        if slot.kernel not in self._kernels[slot.program]:
            return "polycl cannot read the kernel's parameters", False
        if slot in siblings:
            return "the same sizes and scalars as a recorded launch", True
        if len(siblings) >= self._most_launches:
            return f"beyond the first {self._most_launches}; --launches sets the limit", False
        if slot.size + sum(other.size for other in slots) > self._most_bytes:
            return f"no room within {self._most_bytes >> 20} MiB; --size sets the limit", True
        for kind, *details in slot.arguments:
            if kind == "image" and not (details[1] in ORDERS and details[2] in CHANNELS):
                return f"launch files have no images of {details[1]} {details[2]}", True
        return None


def _names(kernels: dict[str, tuple[Var, ...]]) -> Iterator[str]:
    stem = re.sub(r"\W", "_", next(iter(kernels), "program"), flags=re.ASCII)[:_LONGEST_NAME]
    yield stem
    yield from (f"{stem}-{number}" for number in count(2))


def _argument(plain: tuple[Any, ...], contents: bytes | None) -> Argument:
    match plain:
        case "buffer", _:
            return np.frombuffer(contents or b"", np.uint8)
        case "image", *details:
            return Image(np.frombuffer(contents or b"", np.uint8), *details)
        case "alias", *details:
            return Alias(*details)
        case "local", size:
            return Local(size)
        case "sampler", addressing, filter, normalized:
            return Sampler(addressing.lower(), filter.lower(), normalized)
        case "value", data:
            return Value(data)
    return None
