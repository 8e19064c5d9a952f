"""`run --replace`: the programs of a capture that the user has edited stand in for the originals.

A capture's index says which source each program was saved from, and what its files held then.
"""

import json
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from polycl.building.source import Source, reason_of
from polycl.cache.fingerprints import digest_of_file
from polycl.comparison.preparing import program_of
from polycl.comparison.saving import INCLUDES
from polycl.comparison.sides import is_ir, read_side
from polycl.compiler.files import LLVM_SUFFIXES, options_file, read_settings, write_text
from polycl.compiler.settings import Settings
from polycl.execution import jobs
from polycl.execution.sandbox import Sandbox
from polycl.hosting.profile import Route, SizeClass
from polycl.hosting.program import HostProgram
from polycl.ir.diagnostics import Diagnostic, InputError, Location, Severity
from polycl.runtime.errors import DeviceError
from polycl.runtime.launch import Program
from polycl.runtime.layer import LeftAlone
from polycl.runtime.layer.server import Call
from polycl.runtime.options import join_options
from polycl.runtime.query import options_for

_INDEX = ".origins.json"
_INDEX_VERSION = 1
_OTHER_FORMS = (*LLVM_SUFFIXES, ".spv", ".bin")


def write_index(folder: Path, sources: Mapping[str, Source]) -> None:
    programs = {
        name: {"source": source.identity, "files": _digests(folder, name)}
        for name, source in sources.items()
    }
    text = json.dumps({"version": _INDEX_VERSION, "programs": programs}, indent=2)
    write_text(folder / _INDEX, text + "\n")


def _digests(folder: Path, name: str) -> dict[str, str | None]:
    source = folder / f"{name}.cl"
    headers = sorted(filter(Path.is_file, (folder / INCLUDES / source.name).rglob("*")))
    paths = (source, options_file(source), *headers)
    return {str(path.relative_to(folder)): digest_of_file(path) for path in paths}


@dataclass(eq=False)
class _Replacement:
    """`path` replaces the captured `source`, whose options file holds for it too."""

    number: int
    path: Path
    source: Path
    has_new_headers: bool
    built: dict[HostProgram, Program] = field(default_factory=dict)
    failure: str | None = None
    is_met: bool = False


class Replacements:
    """Raises `InputError` if `folder` is no capture, or it is not clear what is to be replaced."""

    def __init__(self, folder: Path, sandbox: Sandbox) -> None:
        self._folder, self._sandbox = folder, sandbox
        self._lock = threading.Lock()
        self._by_source: dict[str, _Replacement] = {}
        self._by_size: dict[SizeClass, _Replacement] = {}
        programs = _read_index(folder)
        for number, (name, (identity, digests)) in enumerate(programs.items(), 1):
            source = folder / f"{name}.cl"
            found = [*filter(Path.exists, (folder / (name + suffix) for suffix in _OTHER_FORMS))]
            if len(found) > 1:
                raise InputError.at(None, f"both {found[0]} and {found[1]} would replace {source}")
            edited = {path for path, _ in _digests(folder, name).items() ^ digests.items()}
            if found or (edited and source.exists()):
                if sum(other == identity for other, _ in programs.values()) > 1:
                    why = "the program also builds it with other headers"
                    raise InputError.at(None, f"{source} cannot be replaced, since {why}")
                new_headers = not found and any(path.startswith(INCLUDES) for path in edited)
                path = (*found, source)[0]
                self._by_source[identity] = _Replacement(number, path, source, new_headers)
        if not self._by_source:
            raise InputError.at(None, f"no program in {folder} has been edited since the capture")

    def steer(self, route: Route, call: Call) -> bool:
        """Whether the launch's program is one that is to be replaced."""
        program = route.size.kernel.program
        if not (program and (found := self._by_source.get(program.source.identity))):
            return False
        found.is_met, self._by_size[route.size] = True, found
        try:
            with self._lock:  # Kernels share their program's variables, so it is built only once.
                if not found.failure:
                    built = self._built(found, program)
                    options = join_options(options_for(built.source, built.options))
                    call.load(found.number, built.source, options)
        except (InputError, DeviceError, LeftAlone) as error:
            found.failure = reason_of(error)
        call.route(route.slot, found.number)
        return True

    def note_on(self, size: SizeClass) -> str | None:
        if not (found := self._by_size.get(size)):
            return None
        return f"by {found.path}" if size.version.launches else f"{found.path} could not be used"

    def warnings(self) -> Iterator[Diagnostic]:
        for found in self._by_source.values():
            sizes = (size for size, own in self._by_size.items() if own is found)
            missed = ", ".join({size.kernel.name: 0 for size in sizes if size.original.launches})
            if found.failure:
                message = f"the original ran instead: {found.failure}"
            elif missed:
                message = f"the original ran instead for {missed}: are the parameters the same?"
            elif found.is_met:
                continue
            else:
                message = "not used: the command did not run this source with these options"
            yield Diagnostic(Severity.WARNING, f"{found.path}: {message}")

    def _built(self, found: _Replacement, program: HostProgram) -> Program:
        """LLVM IR runs as the OpenCL C that it decompiles to, as in `compare`. Edited headers are
        expanded here, since a runtime may look in the program's own folder first.
        """
        if program not in found.built:
            settings = Settings(level=0).for_file(found.source)
            job = read_side(found.path.absolute(), settings)
            if is_ir(job) or found.has_new_headers:
                settings = replace(settings, target=program.job.settings.target)
                job = replace(job, settings=settings, folder=self._folder.absolute())
                job = replace(job, source=jobs.run(job, self._sandbox).source)
            found.built[program] = program_of(job)
        return found.built[program]


def _read_index(folder: Path) -> dict[str, tuple[str, dict[str, str | None]]]:
    if not (path := folder / _INDEX).is_file():
        advice = "make one with `polycl capture`, and edit its files"
        raise InputError.at(None, f"{folder} is not a capture with an index, {_INDEX}: {advice}")
    try:
        index = json.loads(read_settings(path))
        if index["version"] != _INDEX_VERSION:
            raise ValueError
        return {
            name: (str(entry["source"]), {path: str(d) for path, d in entry["files"].items()})
            for name, entry in index["programs"].items()
        }
    except (ValueError, LookupError, TypeError, AttributeError):
        message = "the index is damaged, or of a later version of polycl"
        raise InputError.at(Location(str(path), 1, 1), message) from None
