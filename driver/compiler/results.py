"""What compiling gives, for one source and for a batch of files."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Literal, TypeAlias

from polycl import __version__
from polycl.compiler.coarsening import NewLaunch
from polycl.ir.diagnostics import Diagnostic, Remark
from polycl.ir.target import Target

JSON_VERSION = 1
OPTIMISER_FAILED = "optimiser-failed"

Format: TypeAlias = Literal["opencl", "ir", "llvm", "bitcode", "spir", "spirv", "ptx", "amdgcn"]
GPU_FORMATS = ("ptx", "amdgcn")


@dataclass(frozen=True, slots=True)
class Result:
    """The new `source`, and `remarks` that say what was done to each kernel, or why nothing was.

    `kernels` are those that the source defines, `params` the symbolic macros that it uses, and
    `includes` the files that were read from disk. `bitcode` is `source` again, in that format.
    `launches` say how to launch each kernel, which only coarsening changes. `object` is the SPIR-V
    of `source`, or AMDGPU assembly again as a relocatable ELF file.
    """

    source: str
    remarks: tuple[Remark, ...]
    warnings: tuple[Diagnostic, ...]
    target: Target
    kernels: tuple[str, ...] = ()
    params: tuple[str, ...] = ()
    includes: tuple[str, ...] = ()
    bitcode: bytes | None = None
    launches: dict[str, NewLaunch] = field(default_factory=dict, hash=False)
    object: bytes | None = None

    @property
    def fault(self) -> Remark | None:
        """Why the optimiser gave up. Another try may end otherwise, so no cache keeps this."""
        return next((r for r in self.remarks if r.identifier == OPTIMISER_FAILED), None)


@dataclass(frozen=True, slots=True)
class Linkage:
    """The files that a source includes, and the functions that it defines or only declares."""

    includes: tuple[str, ...] = ()
    defined: tuple[str, ...] = ()
    declared: tuple[str, ...] = ()

    @classmethod
    def of(cls, *fields: Iterable[str]) -> "Linkage":
        return cls(*(tuple(sorted(names)) for names in fields))


class Status(StrEnum):
    OPTIMISED = "optimised"
    UNCHANGED = "unchanged"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class FileResult:
    """One file of a batch. If it is `up_to_date`, an earlier run wrote `output` and all of this.

    `launches` has only the kernels whose launch has changed.
    """

    source: str
    output: str
    kernels: tuple[str, ...] = ()
    params: tuple[str, ...] = ()
    remarks: tuple[Remark, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()
    errors: tuple[Diagnostic, ...] = ()
    up_to_date: bool = False
    launches: dict[str, NewLaunch] = field(default_factory=dict, hash=False)

    @classmethod
    def of(cls, source: str, output: str, result: Result) -> "FileResult":
        found = (result.kernels, result.params, result.remarks, result.warnings)
        changed = {name: launch for name, launch in result.launches.items() if launch.factor > 1}
        return cls(source, output, *found, launches=changed)

    @property
    def status(self) -> Status:
        """A file counts as optimised if any of its kernels is."""
        if self.errors:
            return Status.FAILED
        return Status.OPTIMISED if any(r.transformed for r in self.remarks) else Status.UNCHANGED


@dataclass(frozen=True, slots=True)
class Batch:
    """`files` are in the order of their paths. `warnings` are about the batch as a whole."""

    target: Target
    options: tuple[str, ...]
    level: int
    files: tuple[FileResult, ...]
    warnings: tuple[Diagnostic, ...] = ()

    @property
    def passed(self) -> bool:
        return not any(file.errors for file in self.files)

    @property
    def counts(self) -> dict[str, int]:
        """How many files have each status, and how many of all those were up to date."""
        statuses = Counter(file.status for file in self.files)
        up_to_date = sum(file.up_to_date for file in self.files)
        return {status.value: statuses[status] for status in Status} | {"up_to_date": up_to_date}

    def as_json(self) -> str:
        """The report that `docs/batches.md` describes."""
        report = {
            "version": JSON_VERSION,
            "polycl": __version__,
            "target": {"kind": self.target.machine.kind, "device": self.target.device},
            "options": self.options,
            "level": self.level,
            "counts": self.counts,
            "warnings": [asdict(warning) for warning in self.warnings],
            "files": [{"status": file.status, **asdict(file)} for file in self.files],
        }
        return json.dumps(report, indent=2) + "\n"
