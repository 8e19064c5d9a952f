"""What earlier batches wrote into a folder, and whether it still holds."""

import hashlib
import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from importlib import metadata, util
from pathlib import Path

from pydantic import TypeAdapter

from polycl.files import write_text
from polycl.ir.diagnostics import InputError
from polycl.results import FileResult
from polycl.settings import Settings
from polycl.tree import Entry

FILENAME = ".polycl-records.json"

_PACKAGES = ("polycl", "polycl.ir", "polycl.frontend", "polycl.polyhedral", "polycl.cbackend")
_LIBRARIES = ("islpy", "libclang")
# Which files this asks after is not known, so a source that uses it is always compiled.
_PROBE = "__has_include"


@dataclass(frozen=True, slots=True)
class _Record:
    """`settings` and `output` are digests. So are the `inputs`, or None where there was no file."""

    settings: str
    inputs: dict[str, str | None]
    output: str | None
    result: FileResult


class Records:
    """The records of one output folder, for one run. Losing them only costs time."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._path = folder / FILENAME
        self._settings = settings
        self._settings_digest = _digest_of_settings(replace(settings, schedules=()))
        self._started = time.time_ns()
        self._inputs: dict[str, str | None] = {}
        self._asks_for_files: set[str] = set()
        self._records: dict[str, _Record] = {}
        self._changed = False
        with suppress(OSError, ValueError):
            stored = json.loads(self._path.read_bytes())
            self._records = TypeAdapter(dict[str, _Record]).validate_python(stored)

    def __contains__(self, entry: Entry) -> bool:
        """Whether a batch has ever written the entry's output."""
        return entry.name.as_posix() in self._records

    def current(self, entry: Entry) -> FileResult | None:
        """The earlier result, if compiling again would give the very file that is there."""
        record = self._records.get(entry.name.as_posix())
        if (
            record is None
            or record.settings != self._settings_of(record.result)
            or record.result.source != str(entry.source)
            or any(self._input(path) != digest for path, digest in record.inputs.items())
            or _digest(_contents(entry.output)) != record.output
        ):
            return None
        return replace(record.result, output=str(entry.output), up_to_date=True)

    def add(self, entry: Entry, result: FileResult, includes: tuple[str, ...]) -> None:
        """Record a new output, unless its inputs might give another one next time."""
        read = [str(entry.source), *includes]
        inputs = {path: self._input(path) for path in (*read, *self._rivals(entry, includes))}
        texts = (*self._settings.options, *(text for _, text in self._settings.preludes))
        if any(_PROBE in text for text in texts) or not self._asks_for_files.isdisjoint(read):
            return
        if all(self._is_settled(path) for path, digest in inputs.items() if digest or path in read):
            output = _digest(_contents(entry.output))
            record = _Record(self._settings_of(result), inputs, output, result)
            self._records[entry.name.as_posix()] = record
            self._changed = True

    def close(self) -> None:
        if self._changed:
            records = {name: asdict(self._records[name]) for name in sorted(self._records)}
            with suppress(InputError):
                write_text(self._path, json.dumps(records))

    def _settings_of(self, result: FileResult) -> str:
        """Only the schedules of a file's own kernels bear on it."""
        schedules = ascii(self._settings.schedules_of(result.kernels))
        return hashlib.sha256((self._settings_digest + schedules).encode()).hexdigest()

    def _rivals(self, entry: Entry, includes: tuple[str, ...]) -> list[str]:
        """Where else a header of the same name could appear, and then be found first."""
        includers = (str(entry.source), *includes, *(name for name, _ in self._settings.preludes))
        folders = {Path(), *(Path(path).parent for path in includers)}
        folders |= {Path(w[2:].strip('"')) for w in self._settings.options if w.startswith("-I")}
        spellings = {
            path.relative_to(folder)
            for path in map(Path, includes)
            for folder in folders
            if path.is_relative_to(folder)
        }
        return sorted({str(folder / name) for folder in folders for name in spellings})

    def _input(self, path: str) -> str | None:
        if path not in self._inputs:
            contents = _contents(Path(path))
            self._inputs[path] = _digest(contents)
            if contents and _PROBE.encode() in contents:
                self._asks_for_files.add(path)
        return self._inputs[path]

    def _is_settled(self, path: str) -> bool:
        """A file that changed during the run may not be what the compiler read."""
        return os.path.isfile(path) and Path(path).stat().st_ctime_ns <= self._started


def _contents(path: Path) -> bytes | None:
    with suppress(OSError):
        if path.is_file():
            return path.read_bytes()
    return None


def _digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def _digest_of_settings(settings: Settings) -> str:
    """polycl's own code stands for its version, which a checkout changes less often."""
    digest = hashlib.sha256(ascii((settings, [*map(metadata.version, _LIBRARIES)])).encode())
    specs = filter(None, map(util.find_spec, _PACKAGES))
    folders = [Path(folder) for spec in specs for folder in spec.submodule_search_locations or ()]
    for path in sorted({path for folder in folders for path in folder.rglob("*.py")}):
        digest.update(path.read_bytes())
    return digest.hexdigest()
