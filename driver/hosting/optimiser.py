"""The host that answers a build with an optimised source. A hit loads none of the compiler."""

import os
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from polycl.cache.fingerprints import PROBE, Inputs, digest_of_settings
from polycl.compiler.options import Choices
from polycl.compiler.schedules import refuse_coarsening
from polycl.compiler.settings import Settings
from polycl.hosting.request import FILENAME, Request, reason_of
from polycl.ir.diagnostics import Location, Remark
from polycl.ir.target import Target
from polycl.runtime.guest.wire import Probe
from polycl.runtime.user_cache import Store

if TYPE_CHECKING:
    from polycl.compiler.results import Result
    from polycl.execution.jobs import Job

_CACHE = Store("builds", most_bytes=256 << 20)


@dataclass(frozen=True, slots=True)
class Build:
    """What became of one call of `Program.build`.

    `source` was built in place of the user's. Where it is None the user's own was, either because
    no kernel was transformed or for the reason in `fallback`.
    """

    device: str | None = None
    kernels: tuple[str, ...] = ()
    remarks: tuple[Remark, ...] = ()
    source: str | None = None
    fallback: str | None = None
    cached: bool = False

    @property
    def optimised(self) -> tuple[str, ...]:
        """The kernels that run transformed."""
        transformed = {remark.kernel for remark in self.remarks if remark.transformed}
        return tuple(kernel for kernel in self.kernels if kernel in transformed and self.source)


def choices_of(given: Choices) -> Settings:
    """The settings that the user decides. The program decides the rest."""
    settings = Settings.of(target=Target(), **given)
    refuse_coarsening(settings.schedules, "which the program would not know")
    return settings


class Optimiser:
    """Its public methods are what `guest/substitute.py` asks, from any number of threads."""

    def __init__(self, choices: Settings, compile: Callable[["Job"], "Result"]) -> None:
        self.builds: dict[int, Build] = {}
        self._choices, self._compile = choices, compile
        self._digest = digest_of_settings(choices)
        # Builds on which the optimiser gave up. Waiting for that once is enough for one program.
        self._given_up: dict[str, Build] = {}
        self._lock = threading.Lock()
        self._locks: dict[str, threading.Lock] = {}
        self._processors = threading.Semaphore(os.cpu_count() or 1)

    def optimise(self, sent: dict[str, Any], probe: Probe) -> tuple[int, str | None]:
        """A ticket, and the source to build if it is not the user's."""
        request = Request.of(sent)
        try:
            build = self._answer(request, probe)
        except Exception as error:
            build = Build(fallback=reason_of(error))
        return self._note(replace(build, device=str(request.device))), build.source

    def rejected(self, ticket: int, reason: str) -> None:
        fallback = f"the optimised source did not build: {reason}"
        self.builds[ticket] = replace(self.builds[ticket], source=None, fallback=fallback)

    def left_alone(self, reason: str) -> None:
        self._note(Build(fallback=reason))

    def _note(self, build: Build) -> int:
        with self._lock:
            self.builds[ticket := len(self.builds)] = build
        return ticket

    def _answer(self, request: Request, probe: Probe) -> Build:
        """The working directory matters only to a source that includes files."""
        subject = (self._digest, request.source, request.options, request.device)
        anywhere = digest_of_settings(subject)
        here = digest_of_settings((anywhere, request.folder))
        with self._locks.setdefault(anywhere, threading.Lock()):
            inputs = Inputs()
            for entry in filter(None, map(_CACHE.load, (anywhere, here))):
                if inputs.are_current(entry["inputs"]):
                    return _revived(**entry["build"])
            if here in self._given_up:
                return self._given_up[here]
            job = request.job(self._choices, probe)
            with self._processors:
                result = self._compile(job)
            build = _checked(result, request, probe)
            if result.fault:
                return self._given_up.setdefault(here, build)
            digests = inputs.of(FILENAME, result.includes, job.settings, folder=request.folder)
            if digests is not None and not build.fallback and PROBE not in request.source:
                entry = {"inputs": digests, "build": asdict(build)}
                _CACHE.save(here if digests else anywhere, entry)
            return build


def _checked(result: "Result", request: Request, probe: Probe) -> Build:
    """The original is built once before it is replaced, so that the user still sees any error that
    only the device's compiler finds.
    """
    build = Build(kernels=result.kernels, remarks=result.remarks)
    if not any(remark.transformed for remark in result.remarks):
        return build
    if probe(request.source, [request.options]) is None:
        return replace(build, fallback="the device's compiler rejects the source")
    return replace(build, source=result.source)


def _revived(kernels: list[str], remarks: list[Any], source: str | None, **_: object) -> Build:
    placed = (r | {"location": r["location"] and Location(**r["location"])} for r in remarks)
    return Build(None, tuple(kernels), tuple(Remark(**r) for r in placed), source, cached=True)
