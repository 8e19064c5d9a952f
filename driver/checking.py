"""Decides whether two runs of a launch gave the same results."""

import numpy as np

from polycl.runtime.launch import Array, Outcome
from polycl.runtime.launchfile.arguments import Buffer, Case
from polycl.runtime.launchfile.schema import Tolerance

# A little more than fusing multiply-adds, or a vendor's reordering of a long sum, can change.
RELATIVE_TOLERANCE = {"float16": 2e-3, "float32": 2e-5, "float64": 1e-13}


def stray_write(case: Case, outcome: Outcome) -> str | None:
    for stray in outcome.stray_writes:
        buffer = case.buffers[stray.argument]
        index = stray.offset // buffer.initial[0].nbytes
        return f"wrote {buffer.name}[{index}], outside its {len(buffer.initial)} elements"
    return None


def wrote_anything(case: Case, outcome: Outcome) -> bool:
    return any(
        _changed(buffer, outcome.buffers[number]).any() for number, buffer in case.buffers.items()
    )


def differences(case: Case, reference: Outcome, candidate: Outcome) -> list[str]:
    """A sentence for each buffer that differs."""
    found = (
        difference(buffer, reference.buffers[number], candidate.buffers[number])
        for number, buffer in case.buffers.items()
    )
    return [sentence for sentence in found if sentence]


def difference(buffer: Buffer, reference: Array, candidate: Array) -> str | None:
    written = _changed(buffer, reference)
    want, got = reference[:, : buffer.lanes], candidate[:, : buffer.lanes]
    wrong = _bits(want) != _bits(got)
    if want.dtype.kind == "f" and wrong.any():
        wrong[wrong] = ~_agree(want[wrong], got[wrong], buffer.tolerance, want[written])
    if not wrong.any():
        return None
    index, lane = divmod(int(wrong.argmax()), buffer.lanes)
    place = f"{buffer.name}[{index}]" + (f".s{lane:x}" if buffer.lanes > 1 else "")
    return (
        f"{place} is {got[index, lane]!s}, not {want[index, lane]!s} "
        f"(differing values: {int(wrong.sum()):,} of {wrong.size:,})"
    )


def _agree(want: Array, got: Array, tolerance: Tolerance, written: Array) -> Array:
    """Which of these floats, whose bits differ, agree even so."""
    relative, absolute = tolerance.relative, tolerance.absolute
    if relative is None:
        relative = RELATIVE_TOLERANCE[want.dtype.name]
    if absolute is None:
        absolute = relative * _typical_magnitude(written)
    agree: Array = np.isnan(want) & np.isnan(got)
    if relative or absolute:
        with np.errstate(all="ignore"):
            agree |= np.isclose(got.astype(float), want.astype(float), relative, absolute)
    return agree


def _typical_magnitude(values: Array) -> float:
    """The median, so that a few sentinels such as FLT_MAX do not excuse every other error."""
    magnitudes = np.abs(values[np.isfinite(values) & (values != 0)].astype(float))
    return float(np.quantile(magnitudes, 0.5, method="lower")) if magnitudes.size else 0.0


def _changed(buffer: Buffer, final: Array) -> Array:
    changed: Array = _bits(buffer.initial) != _bits(final)
    return changed[:, : buffer.lanes]


def _bits(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")
