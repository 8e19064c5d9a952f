"""A comparison as JSON, and what a later one reads back. `docs/comparing.md` gives the format."""

import json
from base64 import b64encode
from dataclasses import asdict
from functools import partial
from pathlib import Path

from pydantic import Base64Bytes, BaseModel, ValidationError

from polycl import __version__
from polycl.comparison.results import Comparison, LaunchResult, Verdict
from polycl.comparison.timing import Timing
from polycl.ir.diagnostics import InputError
from polycl.runtime.device import Device

VERSION = 1
FORMAT = "polycl comparison"


def as_json(comparison: Comparison) -> str:
    code = {v.digest: v.standalone for result in comparison.results for v in result.versions}
    report = {
        "format": FORMAT,
        "version": VERSION,
        "polycl": __version__,
        "passed": comparison.passed,
        "complete": comparison.complete,
        "counts": comparison.counts,
        "options": comparison.options,
        "force": comparison.force,
        "reassociate": comparison.reassociate,
        "devices": {device.id: _device(device) for device in comparison.devices},
        "warnings": [asdict(warning) for warning in comparison.warnings],
        "remarks": [asdict(remark) for remark in comparison.remarks],
        "results": [_result(result) for result in comparison.results],
        "sources": {key: text for key, text in code.items() if isinstance(text, str)},
        "binaries": {k: b64encode(v).decode() for k, v in code.items() if isinstance(v, bytes)},
    }
    return json.dumps(report, indent=1) + "\n"


def _device(device: Device) -> dict[str, object]:
    keys = ("kind", "platform_version", "version", *StoredDevice.model_fields)
    return {key: getattr(device, key) for key in keys}


def _result(result: LaunchResult) -> dict[str, object]:
    plain = ("file", "kernel", "name", "verdict", "failures", "notes", "inferred", "inputs")
    return {
        **{
            key: getattr(result, key)
            for key in (*plain, "replay", "known", "slowdown", "is_slower")
        },
        "device": result.device.id,
        "reference_device": result.reference_device.id,
        "mismatches": [asdict(mismatch) for mismatch in result.mismatches],
        "second_opinion": asdict(result.second_opinion) if result.second_opinion else None,
        "versions": [
            {"label": v.label, "path": v.path, "source": v.digest, "options": v.portable.options}
            for v in result.versions
        ],
        "builds": [asdict(build) for build in result.builds],
        "timing": _timing(result.timing),
        "rerun": _timing(result.rerun),
    }


def _timing(timing: Timing | None) -> dict[str, object] | None:
    if timing is None:
        return None
    return {"speedup": timing.speedup, "interval": timing.interval, **asdict(timing)}


class StoredDevice(BaseModel, frozen=True):
    name: str
    platform: str
    driver_version: str
    compute_units: int

    @classmethod
    def of(cls, device: Device) -> "StoredDevice":
        return cls.model_validate(device, from_attributes=True)


class StoredVersion(BaseModel, frozen=True):
    source: str
    options: tuple[str, ...]


class StoredResult(BaseModel, frozen=True):
    file: str
    kernel: str
    name: str | None
    device: str
    reference_device: str
    verdict: Verdict
    failures: list[str]
    inputs: str | None
    versions: list[StoredVersion]
    timing: Timing | None


class Stored(BaseModel, frozen=True):
    devices: dict[str, StoredDevice]
    results: list[StoredResult]
    sources: dict[str, str]
    binaries: dict[str, Base64Bytes] = {}

    @property
    def code(self) -> dict[str, str | bytes]:
        return {**self.sources, **self.binaries}


def read_json(path: Path) -> Stored:
    refusal = partial(InputError.in_file, path)
    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise refusal(f"cannot read the file: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise refusal(f"this is not JSON: {error}") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise refusal("this is not what 'polycl compare --json' writes")
    if data.get("version") != VERSION:
        raise refusal(f"this polycl reads results of version {VERSION}; upgrade it")
    try:
        stored = Stored.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise refusal(f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}") from None
    for number, result in enumerate(stored.results):
        if not _is_whole(result, stored):
            raise refusal(
                f"results.{number}: a device, a source or a time that it needs is missing"
            )
    return stored


def _is_whole(result: StoredResult, stored: Stored) -> bool:
    timing = result.timing
    return (
        {result.device, result.reference_device} <= stored.devices.keys()
        and all(version.source in stored.code for version in result.versions)
        and (timing is None or (len(result.versions) == 2 and len(timing.a) == len(timing.b) > 0))
    )
