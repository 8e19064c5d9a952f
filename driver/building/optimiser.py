"""Optimises a whole source as it is built, with a cache. A hit loads none of the compiler."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from polycl.building.source import FILENAME, Source
from polycl.building.winners import winners_of
from polycl.cache.fingerprints import PROBE, Inputs, digest_of_settings
from polycl.compiler.schedules import gather
from polycl.compiler.settings import Settings
from polycl.execution.sandbox import Limits
from polycl.ir.diagnostics import InputError, Location, Remark
from polycl.runtime.device import Device
from polycl.runtime.user_cache import Store

if TYPE_CHECKING:
    from polycl.compiler.results import Result
    from polycl.execution.jobs import Job
    from polycl.runtime.macros import Probe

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


def optimised(
    source: Source, device: Device, probe: Probe, choices: Settings, limits: Limits | None
) -> Build:
    """The working directory matters only to a source that includes files."""
    winners = winners_of(source, str(device))
    anywhere = digest_of_settings((choices, source.text, source.options, device, winners))
    here, inputs = digest_of_settings((anywhere, source.folder)), Inputs()
    for entry in filter(None, map(_CACHE.load, (anywhere, here))):
        if inputs.are_current(entry["inputs"]):
            return _revived(**entry["build"])
    job = source.job(choices, device, probe)
    result = _compiled(job, winners, limits)
    build = _checked(result, source, probe)
    digests = inputs.of(FILENAME, result.includes, job.settings, folder=source.folder)
    if digests is not None and not (result.fault or build.fallback or PROBE in source.text):
        _CACHE.save(here if digests else anywhere, {"inputs": digests, "build": asdict(build)})
    return build


def _compiled(job: Job, winners: dict[str, Any], limits: Limits | None) -> Result:
    """The user's own schedules come before the `winners`, which are dropped if any fails."""
    from polycl.execution.jobs import run_alone

    own = job.settings.schedules
    if tuned := {k: steps for k, steps in winners.items() if all(s.kernel != k for s in own)}:
        with suppress(InputError):
            settings = replace(job.settings, schedules=(*own, *gather(tuned)))
            return run_alone(replace(job, settings=settings), limits)
    return run_alone(job, limits)


def _checked(result: Result, source: Source, probe: Probe) -> Build:
    """The original is built once before it is replaced, so that the user still sees any error that
    only the device's compiler finds.
    """
    build = Build(kernels=result.kernels, remarks=result.remarks)
    if not any(remark.transformed for remark in result.remarks):
        return build
    if probe(source.text, [source.options]) is None:
        return replace(build, fallback="the device's compiler rejects the source")
    return replace(build, source=result.source)


def _revived(kernels: list[str], remarks: list[Any], source: str | None, **_: object) -> Build:
    placed = (r | {"location": r["location"] and Location(**r["location"])} for r in remarks)
    return Build(None, tuple(kernels), tuple(Remark(**r) for r in placed), source, cached=True)
