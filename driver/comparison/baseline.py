"""Judges results against those of an earlier run.

Times from another day say little on a shared machine. So where B's code has changed, the baseline's
own B is run again, alternating with the new one. Stored times count only where the driver has
changed, since the old one cannot be run again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from polycl.comparison.document import StoredDevice, StoredResult, StoredVersion, read_json
from polycl.comparison.results import LaunchResult, Verdict
from polycl.comparison.timing import CLOCK_TICK
from polycl.comparison.trial import SURE, Trial
from polycl.ir.diagnostics import Diagnostic, InputError, Severity
from polycl.runtime.device import Device
from polycl.runtime.launch import Program

_DRIFT = 1.35
"""How much the load of a machine is taken to change its times from one run to another."""


class Baseline:
    """B is slower if it takes `percent` longer. A lone file matches a lone file of any name."""

    def __init__(
        self, path: Path, percent: float, files: Sequence[str], devices: Sequence[Device]
    ) -> None:
        self._limit = 1 + percent / 100
        self._stored = stored = read_json(path)
        old_files = {result.file for result in stored.results}
        renamed = dict.fromkeys(old_files, files[0]) if len(files) == len(old_files) == 1 else {}
        used = {result.device: stored.devices[result.device] for result in stored.results}
        ids = {_stored_id(StoredDevice.of(d), used, len(devices)): d.id for d in devices}
        self._results = {
            (renamed.get(r.file, r.file), r.kernel, r.name, ids[r.device]): r
            for r in stored.results
            if r.device in ids
        }
        if not any(file in files for file, *_ in self._results):
            why = "the baseline has no result for these files on these devices"
            raise InputError.in_file(path, why)

    def brief(self, trial: Trial) -> Trial:
        """`trial`, with the old B to run beside the new, if that has changed."""
        launch = trial.launch
        old = self._results.get((trial.file, launch.kernel.name, launch.plan.name, trial.device.id))
        if old is None or old.timing is None:
            return trial
        earlier = self._program(old.versions[1])
        is_same = _code(earlier) == _code(launch.versions[1].portable)
        return trial if is_same else replace(trial, earlier=earlier, limit=self._limit)

    def judge(self, result: LaunchResult) -> LaunchResult:
        old = self._results.get(_key(result))
        if old is None:
            return replace(result, notes=(*result.notes, "the baseline has no such launch"))
        was_wrong = old.failures or old.verdict is Verdict.IDLE
        known = bool(result.failures and was_wrong) and old.verdict is result.verdict
        return replace(result, known=known, slowdown=self._slowdown(result, old))

    def missing(self, results: Sequence[LaunchResult]) -> Iterator[Diagnostic]:
        """A warning for each of the baseline's launches that was not run."""
        present = {_key(result) for result in results}
        for key, old in self._results.items():
            if key not in present and old.versions:
                launch = f"{old.file}: {old.kernel}" + f" ({old.name})" * bool(old.name)
                yield Diagnostic(Severity.WARNING, f"{launch} is in the baseline, but was not run")

    def _slowdown(self, new: LaunchResult, old: StoredResult) -> str | None:
        if new.timing is None or old.timing is None:
            return None
        label, devices = new.versions[1].label, self._stored.devices
        if new.rerun and new.rerun.interval_at(SURE)[1] * self._limit < 1:
            return f"{label} takes {1 / new.rerun.speedup:.2f} times as long as the baseline's"
        before, now = devices[old.device], StoredDevice.of(new.device)
        if before == now or old.inputs != new.inputs:
            return None
        has_same_yardstick = devices[old.reference_device] == StoredDevice.of(
            new.reference_device
        ) and _code(self._program(old.versions[0])) == _code(new.versions[0].portable)
        if has_same_yardstick and new.timing.interval[1] * self._limit < old.timing.interval[0]:
            return f"the speed-up fell from {old.timing.speedup:.2f}x to {new.timing.speedup:.2f}x"
        growth = min(new.timing.b) / max(min(old.timing.b), CLOCK_TICK)
        if not has_same_yardstick and growth > self._limit * _DRIFT:
            return f"{label} takes {growth:.2f} times as long as it did on the baseline's driver"
        return None

    def _program(self, version: StoredVersion) -> Program:
        return Program(self._stored.code[version.source], version.options)


def _key(result: LaunchResult) -> tuple[str, str, str | None, str]:
    return result.file, result.kernel, result.name, result.device.id


def _code(program: Program) -> Program:
    """Without the whole-line comments, in which polycl's output names its version and target."""
    if isinstance(program.source, bytes):
        return program
    lines = (line for line in program.source.splitlines() if not line.startswith("// "))
    return replace(program, source="\n".join(lines))


def _stored_id(device: StoredDevice, old: dict[str, StoredDevice], others: int) -> str | None:
    """The id of the same device in the baseline, or else of its predecessor."""
    for keys in (StoredDevice.model_fields, ("name", "platform"), ("platform",)):
        for number, stored in old.items():
            if all(getattr(stored, key) == getattr(device, key) for key in keys):
                return number
    return next(iter(old)) if len(old) == others == 1 else None
