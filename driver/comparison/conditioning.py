"""Slightly different inputs, which show how far rounding alone may move each result."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polycl.runtime.launch import Array, Image
from polycl.runtime.launchfile.arguments import Buffer, Case
from polycl.runtime.launchfile.elements import Struct

_CERTAIN_BITS = 8


def perturbed(case: Case, bits: int, seed: int) -> Case:
    """With the last `bits` of each float drawn afresh.

    Zeros, powers of two, infinities and NaNs stay, and no value crosses a power of two. So data
    stay within a range such as [0.25, 1), on which the launch's safety may rest.
    """
    generator = np.random.default_rng(seed)

    def change(values: Array) -> Array:
        raw, fraction = values.view(f"u{values.itemsize}"), np.finfo(values.dtype).nmant
        flips = generator.integers(1 << min(bits, fraction - _CERTAIN_BITS), size=raw.shape)
        stays = np.isnan(values) | (raw % (1 << fraction) == 0)
        return np.where(stays, raw, raw ^ flips.astype(raw.dtype)).view(values.dtype)

    return _changed(case, change)


def with_huge_as(case: Case, magnitude: float) -> Case:
    """With `magnitude` for each float so large that a product of four may overflow."""

    def change(values: Array) -> Array:
        is_huge = np.isfinite(values) & (np.abs(values) > np.finfo(values.dtype).max ** 0.25)
        return np.where(is_huge, np.copysign(magnitude, values), values).astype(values.dtype)

    return _changed(case, change)


def _changed(case: Case, change: Callable[[Array], Array]) -> Case:
    arguments, buffers = list(case.launch.arguments), {}
    for number, buffer in case.buffers.items():
        contents, old = _contents(buffer, change), arguments[number]
        arguments[number] = replace(old, pixels=contents) if isinstance(old, Image) else contents
        buffers[number] = replace(buffer, initial=contents)
    return Case(replace(case.launch, arguments=tuple(arguments)), buffers)


def _contents(buffer: Buffer, change: Callable[[Array], Array]) -> Array:
    if not isinstance(buffer.element, Struct):
        return buffer.initial if buffer.element.scalar.is_integer else change(buffer.initial)
    records = buffer.initial.copy()
    for member in buffer.element.members:
        if not member.element.scalar.is_integer:
            member.write(records, change(member.read(records)))
    return records
