"""Buffers with one row for each statement that writes them, and how results are compared."""

from dataclasses import dataclass

import numpy as np

from fuzz.contents import DTYPES


@dataclass(frozen=True)
class Tolerance:
    """How far each of two results may be from the true one. `what` is for messages."""

    what: str
    ulps: float = 0
    relative: float = 0
    absolute: float = 0
    signed_zeros: bool = False

    def exceeded(self, want, got):
        same = (want == got) | (np.isnan(want) & np.isnan(got))
        if self.ulps or self.relative or self.absolute:
            facts = np.finfo(want.dtype)
            with np.errstate(all="ignore"):
                a, b = (np.clip(x, -facts.max, facts.max) for x in (want, got))
                size = np.minimum(np.maximum(abs(a), abs(b)), np.nextafter(facts.max, 0))
                allowed = self.ulps * np.spacing(size) + self.relative * size + self.absolute
                same |= abs(a - b) <= 2 * allowed
        if self.signed_zeros:
            same &= (want != 0) | (got != 0) | (np.signbit(want) == np.signbit(got))
        return ~same


def loose(what):
    """For results of about 1, whose accuracy is 11 bits or is left to the runtime."""
    return Tolerance(what, relative=2**-10, absolute=2**-10)


def differences(want, got, tolerances=()):
    """Where two buffers differ. Padding does not count."""
    if tolerances:
        return np.array([t.exceeded(*rows) for t, *rows in zip(tolerances, want, got, strict=True)])
    if names := want.dtype.names:
        fields = (differences(want[name], got[name]).reshape(len(want), -1) for name in names)
        return np.hstack(list(fields)).any(axis=1)
    return Tolerance("").exceeded(want, got)


class ExactOutput:
    """For integers that must keep all their bits."""

    def __init__(self, kernel):
        self._kernel, self._rows = kernel, 0

    def mix(self, value):
        place = f"exact[{self._rows} * items + item]"
        self._kernel.say(f"{place} = {place} * 31 + (ulong)({value});")
        self._rows += 1

    @property
    def parameters(self):
        return "__global ulong *exact" * bool(self._rows)

    def arguments(self, setting):
        return [np.zeros((self._rows, setting.items), np.uint64)] * bool(self._rows)


class NearOutput:
    """For results that may differ a little, and so must never be read."""

    def __init__(self, kernel):
        self._kernel, self.tolerances = kernel, []

    def store(self, value, tolerance):
        self._kernel.say(f"near[{len(self.tolerances)} * items + item] = {value};")
        self.tolerances.append(tolerance)

    @property
    def parameters(self):
        return f"__global {self._kernel.real} *near" * bool(self.tolerances)

    def arguments(self, setting):
        rows = len(self.tolerances)
        return [np.full((rows, setting.items), 7, DTYPES[self._kernel.real])] * bool(rows)
