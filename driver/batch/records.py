"""What earlier batches wrote into a folder, and whether it still holds."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from polycl.batch.tree import Entry
from polycl.cache.fingerprints import Digests, Inputs, digest_of_file, digest_of_settings
from polycl.compiler.files import options_file, write_text
from polycl.compiler.results import FileResult, Linkage
from polycl.compiler.settings import Settings
from polycl.ir.diagnostics import InputError

FILENAME = ".polycl-records.json"


@dataclass(frozen=True, slots=True)
class _Record:
    """`settings` and `output` are digests. `exported` is that field of the file's settings."""

    settings: str
    inputs: Digests
    output: str | None
    result: FileResult
    linkage: Linkage | None = None
    exported: tuple[tuple[str, str], ...] = ()


class Records:
    """The records of one output folder, for one run. Losing them only costs time."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._path = folder / FILENAME
        self._settings = settings
        self._settings_digest = digest_of_settings(replace(settings, schedules=()))
        self._inputs = Inputs()
        self._records: dict[str, _Record] = {}
        self._changed = False
        with suppress(OSError, ValueError):
            stored = json.loads(self._path.read_bytes())
            self._records = TypeAdapter(dict[str, _Record]).validate_python(stored)

    def __contains__(self, entry: Entry) -> bool:
        """Whether a batch has ever written the entry's output."""
        return entry.name.as_posix() in self._records

    def linkage(self, entry: Entry) -> Linkage | None:
        """The earlier one, if it was needed then and still holds."""
        record = self._of_same_inputs(entry)
        return record.linkage if record else None

    def current(self, entry: Entry, exported: tuple[tuple[str, str], ...]) -> FileResult | None:
        """The earlier result, if compiling again would give the very file that is there."""
        record = self._of_same_inputs(entry)
        if not record or (record.exported, record.output) != (
            exported,
            digest_of_file(entry.output),
        ):
            return None
        return replace(record.result, output=str(entry.output), up_to_date=True)

    def add(
        self,
        entry: Entry,
        result: FileResult,
        includes: tuple[str, ...],
        settings: Settings,
        linkage: Linkage | None,
    ) -> None:
        """Record a new output, unless its inputs might give another one next time.

        `settings` are the file's own.
        """
        source, sidecar = str(entry.source), str(options_file(entry.source))
        inputs = self._inputs.of(source, includes, settings, others=[source, sidecar])
        if inputs is not None:
            output = digest_of_file(entry.output)
            record = _Record(
                self._settings_of(result), inputs, output, result, linkage, settings.exported
            )
            self._records[entry.name.as_posix()] = record
            self._changed = True

    def close(self) -> None:
        if self._changed:
            records = {name: asdict(self._records[name]) for name in sorted(self._records)}
            with suppress(InputError):
                write_text(self._path, json.dumps(records))

    def _of_same_inputs(self, entry: Entry) -> _Record | None:
        record = self._records.get(entry.name.as_posix())
        if (
            record is None
            or record.settings != self._settings_of(record.result)
            or record.result.source != str(entry.source)
            or not self._inputs.are_current(record.inputs)
        ):
            return None
        return record

    def _settings_of(self, result: FileResult) -> str:
        """Only the schedules of a file's own kernels bear on it."""
        schedules = [s for s in self._settings.schedules if s.kernel in result.kernels]
        return digest_of_settings((self._settings_digest, schedules))
