"""Saves a launch that failed, with both versions, in a folder that repeats it."""

import re
import shlex
from pathlib import Path

from polycl.cache.fingerprints import digest_of_settings
from polycl.comparison.reports import findings
from polycl.comparison.results import LaunchResult, Version
from polycl.comparison.saving import save_launches, save_source
from polycl.comparison.trial import Trial
from polycl.compiler.files import write_text
from polycl.compiler.report import printable
from polycl.runtime.launchfile.writing import Recorded


def save_replay(root: Path, trial: Trial, result: LaunchResult) -> Path:
    """The folder is named after its contents, so it never replaces another."""
    case, versions = trial.case(), trial.launch.versions
    identity = digest_of_settings((versions, result.inputs, trial.device, trial.reference_device))
    stem = re.sub(r"\W+", "-", f"{Path(trial.file).stem} {result.label}", flags=re.ASCII)
    folder = root / f"{stem[:80].strip('-')}-{identity[:8]}"
    a, b = (_save(folder / stem, version) for stem, version in zip("ab", versions, strict=True))
    recorded = Recorded(
        case.launch,
        trial.launch.kernel.params,
        result.name,
        elements={number: buffer.element for number, buffer in case.buffers.items()},
        tolerances={number: buffer.tolerance for number, buffer in case.buffers.items()},
    )
    save_launches(folder / "a.toml", [recorded])
    write_text(folder / "README.txt", _instructions(result, a, b))
    return folder


def _save(stem: Path, version: Version) -> str:
    """Gives the file's name."""
    source, options = version.program.source, version.program.options
    path = stem.with_suffix(".cl" if isinstance(source, str) else ".bin")
    save_source(path, source, options, version.includes, Path.cwd())
    return path.name


def _instructions(result: LaunchResult, first: str, second: str) -> str:
    command = ["polycl", "compare", first, second, "--device", result.device.id]
    if result.reference_device != result.device:
        command += ["--reference-device", result.reference_device.id]
    (a, b), on = result.versions, (result.reference_device, result.device)
    lines = [
        f"{first}: {a.label}, from {a.path}, on {on[0]}",
        f"{second}: {b.label}, from {b.path}, on {on[1]}",
        *(f"{result.label}: {failure}" for failure in findings(result)),
        "",
        "To repeat it, in this folder:",
        f"    {shlex.join(command)}",
    ]
    return "".join(f"{printable(line)}\n" for line in lines)
