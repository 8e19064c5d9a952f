"""What a program has asked a runtime to build."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from polycl.compiler.options import Choices
from polycl.compiler.schedules import refuse_coarsening
from polycl.compiler.settings import Settings
from polycl.ir.diagnostics import InputError
from polycl.ir.target import Target
from polycl.runtime.device import Device
from polycl.runtime.options import split_options

if TYPE_CHECKING:
    from polycl.execution.jobs import Job
    from polycl.runtime.macros import Probe

FILENAME = "<source>"


@dataclass(frozen=True, slots=True)
class Source:
    """`options` are the very string that the device's compiler gets. It runs in `folder`."""

    text: str
    options: str
    folder: Path

    @property
    def identity(self) -> str:
        """The same wherever the program is installed or run, and in every release of polycl."""
        try:
            words = [word for word in split_options(self.options) if not word.startswith("-I")]
        except InputError:
            words = [self.options]
        return hashlib.sha256(ascii((self.text, words)).encode()).hexdigest()

    def job(self, settings: Settings, device: Device, probe: "Probe | None" = None) -> "Job":
        """`settings` hold the user's choices. Raises `InputError` or `DeviceError`."""
        from polycl.execution.jobs import Job
        from polycl.runtime.target import target_of

        words = split_options(self.options)
        settings = replace(settings, target=target_of(device, words, probe), options=words)
        return Job(FILENAME, settings, self.text.removeprefix("\ufeff"), folder=self.folder)


def choices_of(given: Choices) -> Settings:
    """The settings that the user decides. The program decides the rest."""
    settings = Settings.of(target=Target(), **given)
    refuse_coarsening(settings.schedules, "which the program would not know")
    return settings


def reason_of(error: Exception) -> str:
    """Why something could not be done with a source, in one line."""
    if isinstance(error, InputError):
        errors = (d for d in error.diagnostics if d.severity == "error")
        first = next(errors, error.diagnostics[0])
        return f"{first.location}: {first.message}" if first.location else first.message
    return " ".join(str(error).splitlines()[:2]) or type(error).__name__
