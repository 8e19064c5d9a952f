"""A build that a program is about to do, or has done."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from polycl.compiler.settings import Settings
from polycl.ir.diagnostics import InputError
from polycl.runtime.device import Device
from polycl.runtime.guest.wire import Probe
from polycl.runtime.options import split_options

if TYPE_CHECKING:
    from polycl.execution.jobs import Job

FILENAME = "<source>"


@dataclass(frozen=True, slots=True)
class Request:
    """`options` are the very string that the device's compiler gets. It runs in `folder`."""

    source: str
    options: str
    folder: Path
    device: Device

    @classmethod
    def of(cls, sent: dict[str, Any]) -> "Request":
        device = Device.of_host(sent["device"])
        return cls(sent["source"], sent["options"], Path(sent["folder"]), device)

    def job(self, settings: Settings, probe: Probe) -> "Job":
        """`settings` hold the user's choices. Raises `InputError` or `DeviceError`."""
        from polycl.execution.jobs import Job
        from polycl.runtime.target import target_of

        words = split_options(self.options)
        settings = replace(settings, target=target_of(self.device, words, probe), options=words)
        return Job(FILENAME, settings, self.source.removeprefix("\ufeff"), folder=self.folder)


def reason_of(error: Exception) -> str:
    """Why a request could not be met, in one line."""
    if isinstance(error, InputError):
        errors = (d for d in error.diagnostics if d.severity == "error")
        first = next(errors, error.diagnostics[0])
        return f"{first.location}: {first.message}" if first.location else first.message
    return str(error).partition("\n")[0] or type(error).__name__
