"""What tuning gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from polycl.compiler.schedules import UNCHANGED
from polycl.ir.diagnostics import Diagnostic
from polycl.ir.target import Target


class Winner(StrEnum):
    ORIGINAL = "original"
    UNTUNED = "untuned"
    TUNED = "tuned"


@dataclass(frozen=True, slots=True)
class TunedKernel:
    """`speedup` is the winner's over the original, and `gain` over the untuned schedule.

    `tried` counts the candidates that ran. `rejected` says why some of them failed. A kernel that
    was not measured has a `note` on why. `share` is its part of a program's time in kernels.
    """

    name: str
    winner: Winner
    steps: tuple[str, ...] = ()
    speedup: float | None = None
    gain: float | None = None
    tried: int = 0
    rejected: tuple[str, ...] = ()
    note: str | None = None
    share: float | None = None

    @property
    def entry(self) -> Sequence[str] | None:
        """What a schedule file holds for the winner, or None if the optimiser finds it unaided."""
        if self.winner is Winner.ORIGINAL:
            return UNCHANGED
        return list(self.steps) if self.steps or self.winner is Winner.TUNED else None


@dataclass(frozen=True, slots=True)
class TunedFile:
    """`source` is the OpenCL C that `opt` makes of the file `path` with the `schedule` file."""

    path: str
    kernels: tuple[TunedKernel, ...] = ()
    source: str = ""
    schedule: str = ""
    written: tuple[str, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()
    errors: tuple[Diagnostic, ...] = ()
    params: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Tuning:
    """`warnings` are about names that match in no file."""

    target: Target
    files: tuple[TunedFile, ...]
    warnings: tuple[Diagnostic, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether every file could be read, and any kernel measured."""
        is_measured = any(kernel.speedup for file in self.files for kernel in file.kernels)
        return is_measured and not any(file.errors for file in self.files)


@dataclass(frozen=True, slots=True)
class ProgramTuning:
    """The program's exit `status`, and its hot `kernels`. If it launched none, `note` says why."""

    status: int
    kernels: tuple[TunedKernel, ...]
    note: str | None = None
    warnings: tuple[Diagnostic, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether the program succeeded, and any kernel could be measured."""
        return not self.status and any(kernel.speedup for kernel in self.kernels)
