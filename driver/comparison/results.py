"""What a comparison gives."""

import hashlib
import statistics
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from polycl.comparison.timing import Timing
from polycl.ir.diagnostics import Diagnostic, Remark
from polycl.ir.target import Target
from polycl.runtime.device import Device
from polycl.runtime.launch import Build, Program


class Verdict(StrEnum):
    SAME = "same"
    MISMATCH = "mismatch"
    STRAY_WRITE = "stray write"
    CRASH = "crash"
    HANG = "hang"
    ERROR = "error"
    IDLE = "idle"
    UNSTABLE = "unstable"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class Mismatch:
    """`count` of the `total` values in `buffer` differ. The first is `place`, at `index`."""

    buffer: str
    index: int
    place: str
    expected: str
    found: str
    count: int
    total: int

    def __str__(self) -> str:
        return self.between("the reference", "this version")

    def between(self, a: str, b: str) -> str:
        """For people, who know the version that gave `expected` as `a`, and the other as `b`."""
        values = f"{self.expected} in {a}, but {self.found} in {b}"
        return f"{self.place} is {values} (differing values: {self.count:,} of {self.total:,})"


@dataclass(frozen=True, slots=True)
class SecondOpinion:
    """What A gave on another runtime's `device`. Of the `disputed` values, so many agree only with
    A's own, and so many only with B's.
    """

    device: str
    disputed: int
    with_a: int
    with_b: int

    def between(self, a: str, b: str) -> str:
        ran = f"{a} was also run on {self.device}"
        for label, count in ((a, self.with_a), (b, self.with_b)):
            if 2 * count > self.disputed:
                share = f"{count:,} of the {self.disputed:,} values that differ"
                return f"a second runtime sides with {label} on {share}: {ran}"
        return f"a second runtime sides with neither version: {ran}"


@dataclass(frozen=True, slots=True)
class Version:
    """One side of a comparison. `standalone` is its text with no need of the `includes`, or
    the bytes of a binary.
    """

    label: str
    path: str
    program: Program
    includes: tuple[str, ...]
    standalone: str | bytes

    @property
    def digest(self) -> str:
        code = self.standalone
        data = code if isinstance(code, bytes) else code.encode(errors="surrogateescape")
        return hashlib.sha256(data).hexdigest()

    @property
    def text(self) -> str:
        """What there is for people to read."""
        if isinstance(source := self.program.source, str):
            return source
        return f"A binary of {len(source):,} bytes\nSHA-256: {self.digest}"

    @property
    def portable(self) -> Program:
        """The same program, for another time and place."""
        options = tuple(word for word in self.program.options if not word.startswith("-I"))
        return Program(self.standalone, options)


@dataclass(frozen=True, slots=True, kw_only=True)
class LaunchResult:
    """One launch on one device; or a kernel, or a whole `file`, that did not get as far.

    `failures` say why it did not pass, and `notes` what else there is to know. Only a launch whose
    results are the same has a `timing`. `inputs` is a digest of the launch and its data.
    B `is_slower` if it takes clearly longer than A, which is no failure.

    With a baseline, a failure may be `known` from there, `rerun` times the baseline's B against
    this one's, and `slowdown` says if this one is slower.
    """

    file: str
    kernel: str = ""
    name: str | None = None
    device: Device
    reference_device: Device
    verdict: Verdict
    failures: tuple[str, ...] = ()
    mismatches: tuple[Mismatch, ...] = ()
    second_opinion: SecondOpinion | None = None
    notes: tuple[str, ...] = ()
    timing: Timing | None = None
    is_slower: bool = False
    versions: tuple[Version, ...] = ()
    builds: tuple[Build, ...] = ()
    inferred: bool = False
    inputs: str | None = None
    replay: str | None = None
    known: bool = False
    rerun: Timing | None = None
    slowdown: str | None = None

    @property
    def label(self) -> str:
        return f"{self.kernel} ({self.name})" if self.name else self.kernel or self.file

    @property
    def complaints(self) -> tuple[str, ...]:
        """Why this result fails the run, if it does."""
        return (*(() if self.known else self.failures), *filter(None, [self.slowdown]))


@dataclass(frozen=True, slots=True)
class Comparison:
    """`a` and `b` are the names that failures use for the two versions.

    `target` is the first device's. `resumed` results come from an earlier run that was interrupted.
    """

    a: str
    b: str
    target: Target
    results: tuple[LaunchResult, ...]
    remarks: tuple[Remark, ...]
    warnings: tuple[Diagnostic, ...]
    options: tuple[str, ...] = ()
    force: bool = False
    reassociate: bool = False
    complete: bool = True
    resumed: int = 0

    @property
    def passed(self) -> bool:
        return not self.objection and not any(result.complaints for result in self.results)

    @property
    def objection(self) -> str | None:
        """Why the run as a whole fails even if no launch does."""
        if not self.complete:
            return "the run was interrupted"
        if any(r.verdict is Verdict.SAME or r.complaints for r in self.results):
            return None
        return "nothing was compared: no launch wrote results that could be checked and agreed"

    @property
    def counts(self) -> dict[str, int]:
        """How many results have each verdict that occurs."""
        found = Counter(result.verdict for result in self.results)
        return {verdict.value: found[verdict] for verdict in Verdict if found[verdict]}

    @property
    def devices(self) -> tuple[Device, ...]:
        return tuple(dict.fromkeys(d for r in self.results for d in (r.device, r.reference_device)))

    @property
    def speedups(self) -> dict[Device, float]:
        """The geometric mean on each device where anything was timed."""
        found: dict[Device, list[float]] = {}
        for result in self.results:
            if result.timing:
                found.setdefault(result.device, []).append(result.timing.speedup)
        return {device: statistics.geometric_mean(values) for device, values in found.items()}
