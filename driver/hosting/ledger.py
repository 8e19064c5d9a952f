"""What runs of a program leave for later ones: each kernel's time, and the trials' verdicts."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from polycl.hosting.program import HostProgram
from polycl.runtime.user_cache import ByteStore, Store

_BINARIES = ByteStore("versions", most_bytes=1 << 30)
_RECORDS = Store("ledger", most_bytes=16 << 20)


class Binaries:
    """The built versions, by key. One that has been seen stays at hand for the whole run."""

    def __init__(self) -> None:
        self._held: dict[str, bytes | None] = {}

    def keep(self, data: bytes) -> str:
        _BINARIES.save(key := hashlib.sha256(data).hexdigest(), data)
        self._held[key] = data
        return key

    def get(self, key: str) -> bytes | None:
        if key not in self._held:
            self._held[key] = _BINARIES.load(key)
        return self._held[key]


@dataclass(frozen=True, slots=True)
class Verdict:
    """The outcome of a trial. A version was adopted if there is a `binary`.

    It is `exact` if it gives the original's bits. A verdict that is not `settled` may be chance,
    and holds only until the original has run for `until` seconds in all.
    """

    reason: str
    binary: str | None = None
    speedup: float | None = None
    exact: bool = False
    settled: bool = True
    until: float = 0


@dataclass(slots=True)
class SizeRecord:
    seconds: float = 0
    verdict: Verdict | None = None


@dataclass(slots=True)
class KernelRecord:
    """`refusal` holds for every size. `tuned` is the winner that the trials took into account."""

    sizes: dict[str, SizeRecord] = field(default_factory=dict)
    refusal: str | None = None
    tuned: Sequence[str] | None = None

    def heed(self, tuned: Sequence[str] | None) -> None:
        if tuned != self.tuned:
            self.forget_verdicts()
            self.tuned = tuned

    def forget_verdicts(self) -> None:
        self.refusal = None
        for size in self.sizes.values():
            size.verdict = None


@dataclass(slots=True)
class Record:
    """The verdicts hold while the `includes` have the fingerprint `headers`."""

    kernels: dict[str, KernelRecord] = field(default_factory=dict)
    includes: Sequence[str] = ()
    headers: str | None = None

    def kernel(self, name: str, program: HostProgram) -> KernelRecord:
        record = self.kernels.setdefault(name, KernelRecord())
        record.heed(program.winners.get(name))
        return record


def load(program: HostProgram) -> Record:
    """Also tells `program` of its headers, if they are still the same."""
    record = _stored(program)
    if record.headers and record.headers == program.fingerprint(record.includes):
        program.includes, program.headers = record.includes, record.headers
    else:
        for kernel in record.kernels.values():
            kernel.forget_verdicts()
    return record


def save(
    records: Mapping[HostProgram, Record],
    added: Mapping[tuple[HostProgram | None, str, str], float],
) -> None:
    """`added` are this run's seconds, by program, kernel and size class.

    What other runs have saved meanwhile is kept.
    """
    merged: dict[str, Record] = {}
    for program, ours in records.items():
        theirs = merged.get(program.key) or merged.setdefault(program.key, _stored(program))
        if program.headers and program.headers != theirs.headers:
            theirs.includes, theirs.headers = program.includes, program.headers
            for kernel in theirs.kernels.values():
                kernel.forget_verdicts()
        for name, own in ours.kernels.items():
            kernel = theirs.kernel(name, program)
            kernel.refusal = own.refusal or kernel.refusal
            for size, found in own.sizes.items():
                total = kernel.sizes.setdefault(size, SizeRecord())
                total.seconds += added.get((program, name, size), 0)
                total.verdict = (program.headers and found.verdict) or total.verdict
    if merged:
        _RECORDS.save_all({key: asdict(record) for key, record in merged.items()})


def _stored(program: HostProgram) -> Record:
    data = _RECORDS.load(program.key) or asdict(Record())
    kernels = {name: _kernel(**fields) for name, fields in data["kernels"].items()}
    return Record(kernels, data["includes"], data["headers"])


def _kernel(sizes: dict[str, Any], **rest: Any) -> KernelRecord:
    revived = {
        name: SizeRecord(size["seconds"], size["verdict"] and Verdict(**size["verdict"]))
        for name, size in sizes.items()
    }
    return KernelRecord(revived, **rest)
