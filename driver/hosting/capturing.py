"""`polycl capture`: a program's sources, options, launches and data, saved in a folder."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from polycl.comparison.saving import save_launches
from polycl.compiler.files import make_folder
from polycl.compiler.report import counted, printable
from polycl.execution.sandbox import Limits, Sandbox
from polycl.hosting.host_caches import TURNED_OFF
from polycl.hosting.process import run_hosted, warnings_of
from polycl.hosting.recording import Dropped, Recording
from polycl.hosting.replacing import write_index
from polycl.ir.diagnostics import Diagnostic, InputError
from polycl.runtime.launchfile.writing import Recorded


@dataclass(frozen=True, slots=True)
class Captured:
    """A saved source, and the kernel of each launch in the launch file beside it."""

    source: Path
    launches: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Capture:
    """The program's exit `status`, and what is in `folder`. As a string, it is the summary.

    If nothing was built, `note` says what may be why.
    """

    status: int
    folder: Path
    builds: int
    programs: tuple[Captured, ...]
    dropped: tuple[Dropped, ...]
    note: str | None = None
    warnings: tuple[Diagnostic, ...] = ()

    def __str__(self) -> str:
        if self.note:
            return "\n".join([f"polycl: {self.note}", *map(str, self.warnings)])
        launches = counted(sum(len(p.launches) for p in self.programs), "launch", "launches")
        programs, builds = counted(len(self.programs), "program"), counted(self.builds, "build")
        lines = [f"polycl: captured {launches} of {programs} in {self.folder}, from {builds}"]
        for program in self.programs:
            kernels = (f"{name} ({n})" for name, n in Counter(program.launches).items())
            lines.append(f"  {program.source.name}: {', '.join(kernels)}")
        for reason in dict.fromkeys(dropped.reason for dropped in self.dropped):
            names = dict.fromkeys(d.kernel for d in self.dropped if d.reason == reason)
            lines.append(f"  dropped launches of {', '.join(names)}: {reason}")
        return "\n".join([*map(printable, lines), *map(str, self.warnings)])


def capture(
    command: Sequence[str],
    output: str | os.PathLike[str],
    *,
    launches: int = 3,
    megabytes: int = 1024,
    limits: Limits | None = None,
) -> Capture:
    """Run `command`, and save in the folder `output` what its processes launch.

    The first `launches` distinct ones of each kernel are kept, while their data fits in `megabytes`
    (MiB). `limits` are for reading one source. Raises `InputError` if the folder is not empty or
    cannot be written, or the command cannot be started.
    """
    if launches < 1 or megabytes < 1:
        raise ValueError("a capture needs room for at least 1 launch and 1 MiB")
    folder = Path(output)
    _claim(folder)
    with Sandbox(limits) as sandbox, tempfile.TemporaryDirectory() as staging:
        recording = Recording(Path(staging), launches, megabytes << 20, sandbox)
        ended = run_hosted(command, recording, TURNED_OFF)
        kept, dropped = recording.close()
        programs = tuple(_save(Path(staging, name), own, folder) for name, own in kept.items())
    if kept:
        write_index(folder, {name: recording.sources[name] for name in kept})
    builds, warnings = len(recording.builds), tuple(warnings_of(ended.faults))
    note = None if builds or dropped else ended.note
    return Capture(ended.status, folder, builds, programs, dropped, note, warnings)


def _claim(folder: Path) -> None:
    """Check the folder now, so that a fault is reported before the program runs."""
    make_folder(folder)
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        raise InputError.at(None, f"cannot write in the folder {folder}")
    if any(folder.iterdir()):
        raise InputError.at(None, f"the folder {folder} is not empty")


def _save(staged: Path, launches: list[Recorded], folder: Path) -> Captured:
    """The program itself may have written in the folder meanwhile."""
    source, launch_file = folder / f"{staged.name}.cl", folder / f"{staged.name}.toml"
    for path in (launch_file, *(folder / p.name for p in staged.iterdir() if p.is_file())):
        if os.path.lexists(path):
            raise InputError.at(None, f"the capture would overwrite {path}")
    for path in staged.iterdir():
        if path.is_dir():
            shutil.copytree(path, folder / path.name, dirs_exist_ok=True)
        else:
            shutil.copyfile(path, folder / path.name)
    save_launches(launch_file, launches)
    return Captured(source, tuple(recorded.launch.kernel for recorded in launches))
