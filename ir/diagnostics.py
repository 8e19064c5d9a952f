"""What polycl has to say about a source file, and where."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True, slots=True)
class Location:
    """A position in a source file. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Severity(StrEnum):
    NOTE = "note"
    WARNING = "warning"
    ERROR = "error"


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """A fault, or a likely fault, in the input."""

    severity: Severity
    message: str
    location: Location | None = None
    source_line: str | None = None

    def __str__(self) -> str:
        head = f"{self.location or 'polycl'}: {self.severity}: {self.message}"
        if self.location is None or self.source_line is None:
            return head
        before = self.source_line[: self.location.column - 1]
        indent = "".join(c if c == "\t" else " " for c in before)
        return f"{head}\n{self.source_line}\n{indent}^"


class InputError(Exception):
    """The input is rejected. `diagnostics` says why."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    @classmethod
    def at(cls, location: Location | None, message: str) -> "InputError":
        return cls(Diagnostic(Severity.ERROR, message, location))

    @classmethod
    def in_file(cls, file: object, message: str) -> "InputError":
        """About the whole of `file`, which is a name or a path."""
        return cls.at(Location(str(file), 1, 1), message)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


@dataclass(frozen=True, slots=True)
class Remark:
    """What was done to a kernel, or why nothing was.

    `identifier` is stable and meant for programs; `message` is one sentence for people. `kernel`
    is None where the remark is about the whole file.
    """

    identifier: str
    message: str
    kernel: str | None = None
    location: Location | None = None
    transformed: bool = False

    def __str__(self) -> str:
        subject = f"{self.kernel}: " if self.kernel else ""
        return f"{self.location or 'polycl'}: remark: {subject}{self.message} [{self.identifier}]"
