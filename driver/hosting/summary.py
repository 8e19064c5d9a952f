"""What `polycl run` gives: a profile of the program's kernels."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from enum import StrEnum

from polycl import __version__
from polycl.compiler.report import counted, printable
from polycl.ir.diagnostics import Diagnostic

JSON_VERSION = 1
_SHOWN = 8


class Outcome(StrEnum):
    """A kernel has the first of these that any of its size classes has."""

    OPTIMISED = "optimised"
    REPLACED = "replaced"
    NEXT_RUN = "next-run"
    PENDING = "pending"
    LEFT_ALONE = "left-alone"
    COLD = "cold"


@dataclass(frozen=True, slots=True)
class SizeProfile:
    """A size class's launches in this run, of which `optimised_launches` ran another version.

    `speedup` is the trial's, and `seconds_before` what the original alone would then have taken.
    """

    sizes: str
    outcome: Outcome
    reason: str
    launches: int
    optimised_launches: int
    seconds: float
    seconds_before: float
    speedup: float | None


@dataclass(frozen=True, slots=True)
class KernelProfile:
    """The totals of `sizes`, which come hottest first. `share` is of all kernels' time before.

    `program` tells kernels of the same name apart.
    """

    name: str
    program: str | None
    device: str
    outcome: Outcome
    reason: str
    launches: int
    optimised_launches: int
    seconds: float
    seconds_before: float
    share: float
    sizes: tuple[SizeProfile, ...]


@dataclass(frozen=True, slots=True)
class Run:
    """The program's exit `status`, and the `kernels` that it launched, hottest first.

    If there are none, `note` says what may be why. As a string, it is the summary.
    """

    status: int
    kernels: tuple[KernelProfile, ...]
    note: str | None = None
    warnings: tuple[Diagnostic, ...] = ()

    def as_json(self) -> str:
        """The report that `docs/programs.md` describes."""
        report = {"version": JSON_VERSION, "polycl": __version__, **asdict(self)}
        return json.dumps(report, indent=2) + "\n"

    def __str__(self) -> str:
        lines = self._profile() if self.kernels else [f"polycl: {self.note}"]
        return "\n".join([*map(printable, lines), *map(str, self.warnings)])

    def _profile(self) -> Iterator[str]:
        kernels = self.kernels
        optimised = sum(kernel.outcome is Outcome.OPTIMISED for kernel in kernels)
        replaced = sum(kernel.outcome is Outcome.REPLACED for kernel in kernels)
        now, before = sum(k.seconds for k in kernels), sum(k.seconds_before for k in kernels)
        yield (
            f"polycl: {optimised} of {counted(len(kernels), 'kernel')} ran optimised"
            + f", and {replaced} replaced" * bool(replaced)
            + f"; kernels took {_time(now)}"
            + f" instead of {_time(before)}" * bool(optimised)
        )
        yield from (f"  device: {name}" for name in dict.fromkeys(k.device for k in kernels))
        rows = [("kernel", "launches", "share", "before", "after", "")]
        for k in kernels[:_SHOWN]:
            figures = f"{k.launches:,}", f"{k.share:.0%}", _time(k.seconds_before), _time(k.seconds)
            rows.append((k.name, *figures, f"{k.outcome.replace('-', ' ')}: {k.reason}"))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for name, *numbers, remark in rows:
            padded = map(str.rjust, numbers, widths[1:])
            yield "  ".join(["", name.ljust(widths[0]), *padded, remark]).rstrip()
        if rest := kernels[_SHOWN:]:
            share = sum(kernel.share for kernel in rest)
            yield f"  {len(rest)} more, with {share:.0%} of the time; --json lists them all"


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.{int(seconds < 0.1)}f} ms"
