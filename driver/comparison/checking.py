"""Decides whether a run gave the reference's results, allowing for how much those vary."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from polycl.comparison.conditioning import perturbed, with_huge_as
from polycl.comparison.results import Mismatch
from polycl.runtime.errors import RunError
from polycl.runtime.launch import Array, Outcome
from polycl.runtime.launchfile.arguments import Buffer, Case
from polycl.runtime.launchfile.elements import Element, Member, Struct
from polycl.runtime.launchfile.pixels import is_rounded

# A little more than the error from fusing multiply-adds, or from reordering a long reduction.
RELATIVE_TOLERANCE = {"float16": 2e-3, "float32": 2e-5, "float64": 1e-13}
RETRIES = 6
"""How many more runs the reference gets to show that it varies, before a mismatch stands."""
INFINITE = "wrote only infinities"
_ORDINARY = 2.0**16
"""Among extreme results, larger magnitudes do not count towards the absolute tolerance."""
_ROUNDING = 1e-2
"""Two runs whose floats differ by less than this, relatively, differ only in their rounding."""
_JUMP = 0.1
"""A result that the last bits of the inputs move by more than this, relatively, is not compared."""
_NOISE_FACTOR = 4
_FEW, _FEW_FRACTION = 4, 0.01
"""Up to so many erratic values are left out one by one. More suggest that any may be erratic."""


def stray_write(case: Case, outcome: Outcome) -> str | None:
    for stray in outcome.stray_writes:
        buffer = case.buffers[stray.argument]
        index = stray.offset // buffer.initial[0].nbytes
        return f"wrote {buffer.name}[{index}], outside its {len(buffer.initial)} elements"
    return None


class Reference:
    """What a launch should give. Further runs of the reference show how much that varies."""

    def __init__(self, case: Case, outcome: Outcome) -> None:
        self._case, self._retries = case, self._further_runs()
        self._parts = [
            (number, _Part(buffer, member, outcome.buffers[number]))
            for number, buffer in case.buffers.items()
            for member in (buffer.element.members if isinstance(buffer.element, Struct) else [None])
        ]

    def observe(self, outcome: Outcome) -> None:
        for number, part in self._parts:
            part.observe(outcome.buffers[number])

    def mismatches(self, outcome: Outcome) -> tuple[Mismatch, ...]:
        found = (part.mismatch(outcome.buffers[number]) for number, part in self._parts)
        return tuple(filter(None, found))

    def judge(self, outcome: Outcome, run: Callable[[Case], Outcome]) -> tuple[Mismatch, ...]:
        """The mismatches that remain after `run` repeats the reference to see if it varies."""
        while (found := self.mismatches(outcome)) and (retry := next(self._retries, None)):
            retry(run)
        return found

    def _further_runs(self) -> Iterator[Callable[[Callable[[Case], Outcome]], None]]:
        case = self._case
        yield from [lambda run: self.observe(run(case))] * RETRIES
        if bits := max(buffer.tolerance.uncertain_bits or 0 for buffer in case.buffers.values()):
            for seed in range(RETRIES):
                yield partial(self._probe, perturbed(case, bits, seed), overflows=False)
            for magnitude in (np.inf, 1):
                yield partial(self._probe, with_huge_as(case, magnitude), overflows=True)

    def _probe(self, case: Case, run: Callable[[Case], Outcome], *, overflows: bool) -> None:
        with suppress(RunError):  # The launch is known to be valid only on its own data.
            finals = run(case).buffers
            for number, part in (pair for pair in self._parts if pair[1].is_uncertain):
                if overflows:
                    part.observe_overflow(finals[number])
                else:
                    part.observe_perturbed(case.buffers[number].initial, finals[number])

    def votes(self, other: Outcome, witness: Outcome) -> tuple[int, int, int]:
        """How many values of `other` are mismatches, and in how many of those `witness` agrees
        with the reference alone, and with `other` alone.
        """
        each = (part.votes(other.buffers[n], witness.buffers[n]) for n, part in self._parts)
        disputed, ours, theirs = map(sum, zip(*each, strict=True))
        return disputed, ours, theirs

    @property
    def why_vacuous(self) -> str | None:
        """Why the results prove nothing, if none is finite. Any two kernels may give NaN."""
        written = [part.values_written for _, part in self._parts]
        if any(np.isfinite(values).any() for values in written):
            return None
        has_infinities = any(np.isinf(values).any() for values in written)
        if any(np.isnan(values).any() for values in written):
            return "wrote only NaN" + " and infinities" * has_infinities
        return INFINITE if has_infinities else "changed no buffer"

    @property
    def shows_anything(self) -> bool:
        """Whether some of what was written is finite, and repeatable enough to be compared."""
        return any(part.is_comparable for _, part in self._parts)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(filter(None, (part.note for _, part in self._parts)))


class _Part:
    """A buffer's values of one type: all of them, or one `member` of its structs."""

    def __init__(self, buffer: Buffer, member: Member | None, final: Array) -> None:
        self._buffer, self._member = buffer, member
        self._want = self._values(final)
        self._is_float = self._want.dtype.kind == "f"
        self._noise = 0.0
        self._erratic: Array = np.zeros((1, 1), bool)
        self._only_moves = True
        self.is_uncertain = bool(buffer.tolerance.uncertain_bits)
        # What runs on slightly different inputs have shown of each value.
        self._sensitivity: Array = np.zeros((1, 1))
        self._unsettled: Array = np.zeros((1, 1), bool)
        self._overflows: list[Array] = []

    @cached_property
    def written(self) -> Array:
        changed: Array = _bits(self._values(self._buffer.initial)) != _bits(self._want)
        return changed

    @property
    def values_written(self) -> Array:
        values: Array = self._want[self.written]
        return values

    def observe(self, final: Array) -> None:
        want, got = self._want, self._values(final)
        differs = _bits(want) != _bits(got)
        if self._is_float and differs.any():
            with np.errstate(all="ignore"):
                a, b = want[differs].astype(float), got[differs].astype(float)
                rounded = np.isclose(b, a, _ROUNDING, _ROUNDING * self._typical, equal_nan=True)
                gaps = np.abs(a - b)[rounded]
            self._noise = max(self._noise, gaps[np.isfinite(gaps)].max(initial=0))
            differs[differs] = ~rounded
        if differs.any():
            self._erratic = self._erratic | differs
            self._only_moves &= not self._wrong(np.sort(want, 0), np.sort(got, 0), 0).any()

    def observe_perturbed(self, initial: Array, final: Array) -> None:
        """A value that changes a little gets that much tolerance. One that jumps is left out."""
        want, got = self._want, self._values(final)
        is_result = self.written | (_bits(got) != _bits(self._values(initial)))
        jumps = is_result & (_bits(want) != _bits(got))
        if self._is_float:
            with np.errstate(all="ignore"):
                a, b = want.astype(float), got.astype(float)
                near = np.isclose(b, a, _JUMP, _ROUNDING * self._typical, equal_nan=True)
                self._sensitivity = np.fmax(
                    self._sensitivity, np.where(jumps & near, np.abs(a - b), 0)
                )
            jumps &= ~near
        self._unsettled = self._unsettled | jumps

    def observe_overflow(self, final: Array) -> None:
        """A product overflows unless it is fused with a sum, and then `inf - inf` may give NaN."""
        if self._is_float:
            self._overflows.append(self._values(final))

    def votes(self, final: Array, witnessed: Array) -> tuple[int, int, int]:
        _, got, wrong = self._compared(final)
        _, third, against = self._compared(witnessed)
        theirs = ~self._wrong(got, third, self._slack)
        counts = (wrong, wrong & ~against & ~theirs, wrong & against & theirs)
        disputed, for_us, for_them = (int(count.sum()) for count in counts)
        return disputed, for_us, for_them

    def _compared(self, final: Array) -> tuple[Array, Array, Array]:
        """The reference's values, the corresponding ones of `final`, and which are wrong."""
        want, got = self._want, self._values(final)
        if self._is_shuffled:
            want, got = np.sort(want, 0), np.sort(got, 0)
            return want, got, self._wrong(want, got, 0)
        wrong = self._wrong(want, got, self._slack) & ~(self._erratic | self._unsettled)
        for other in self._overflows:
            is_alike = (other == got) | (np.isnan(other) & np.isnan(got))
            wrong &= np.isfinite(want) | np.isfinite(got) | ~is_alike
        return want, got, wrong & (not self._is_too_erratic)

    @property
    def _slack(self) -> Array:
        return self._noise + self._sensitivity

    def mismatch(self, final: Array) -> Mismatch | None:
        want, got, wrong = self._compared(final)
        if not wrong.any():
            return None
        row, lane = divmod(int(wrong.argmax()), want.shape[1])
        index, place = self._place(row, lane)
        values, counts = (str(want[row, lane]), str(got[row, lane])), (int(wrong.sum()), wrong.size)
        return Mismatch(self._buffer.name, index, place, *values, *counts)

    @property
    def is_comparable(self) -> bool:
        repeatable = self.written & np.isfinite(self._want) & ~(self._erratic | self._unsettled)
        return self._is_shuffled or (not self._is_too_erratic and bool(repeatable.any()))

    @property
    def note(self) -> str | None:
        name = ".".join([self._buffer.name, *([self._member.name] if self._member else [])])
        if self._is_shuffled:
            return f"'{name}' comes in another order from run to run, so it is compared sorted"
        if self._is_too_erratic:
            return f"'{name}' varies from run to run, so it is not compared"
        if count := int(self._erratic.sum()):
            return f"{count:,} of the values in '{name}' vary from run to run, and are left out"
        if self._noise:
            allowed = f"{_NOISE_FACTOR} times that is allowed"
            return f"'{name}' varies by up to {self._noise:.2g} from run to run, and {allowed}"
        if count := int(self._unsettled.sum()):
            return f"{count:,} of the values in '{name}' hinge on rounding, and are left out"
        written = self.values_written
        if 2 * (count := int((~np.isfinite(written)).sum())) > written.size > count:
            return f"{count:,} of the {written.size:,} values written to '{name}' are not finite"
        if count and count == written.size:
            return f"no value written to '{name}' is finite"
        return None

    @property
    def _is_shuffled(self) -> bool:
        return self._only_moves and bool(self._erratic.any())

    @property
    def _is_too_erratic(self) -> bool:
        if self._only_moves:
            return False
        return bool(self._erratic.sum() > max(_FEW, _FEW_FRACTION * self.written.sum()))

    @cached_property
    def _typical(self) -> float:
        """The median, so that a few sentinels such as FLT_MAX do not excuse every other error."""
        magnitudes = np.abs(self.values_written.astype(float))
        limit = _ORDINARY if self.is_uncertain else np.inf
        magnitudes = magnitudes[(magnitudes > 0) & (magnitudes < limit)]
        return float(np.quantile(magnitudes, 0.5, method="lower")) if magnitudes.size else 0.0

    def _wrong(self, want: Array, got: Array, noise: Array | float) -> Array:
        wrong: Array = _bits(want) != _bits(got)
        if wrong.any():
            wrong[wrong] = ~self._agree(
                want[wrong], got[wrong], np.broadcast_to(noise, wrong.shape)[wrong]
            )
        return wrong

    def _agree(self, want: Array, got: Array, noise: Array) -> Array:
        """Which of these values, whose bits differ, agree even so."""
        tolerance, image = self._buffer.tolerance, self._buffer.image
        relative, absolute = tolerance.relative, tolerance.absolute
        agree: Array = np.isnan(want) & np.isnan(got)
        if self._is_float:
            relative = RELATIVE_TOLERANCE[want.dtype.name] if relative is None else relative
            absolute = relative * self._typical if absolute is None else absolute
        else:
            relative, absolute = 0, bool(image and is_rounded(image.channel) and relative != 0)
        with np.errstate(all="ignore"):
            a, b = want.astype(float), got.astype(float)
            allowed = relative * np.abs(a) + absolute + _NOISE_FACTOR * noise
            is_exact = (noise == 0) & (not (relative or absolute))
            agree |= ~is_exact & np.isfinite(a) & np.isfinite(b) & (np.abs(a - b) <= allowed)
        return agree

    def _values(self, contents: Array) -> Array:
        """A scalar or a vector to a row, without padding."""
        if self._member:
            return self._member.read(contents)
        assert isinstance(self._buffer.element, Element)
        return contents[:, : self._buffer.element.lanes]

    def _place(self, row: int, lane: int) -> tuple[int, str]:
        """The index of the element, and how the kernel would spell the value."""
        name, member, image = self._buffer.name, self._member, self._buffer.image
        index, inner = divmod(row, member.element.rows if member else 1)
        place = f"{name}[{index}]"
        if self._is_shuffled:
            place = f"sorted({name})[{index}]"
        elif image:
            at = reversed(np.unravel_index(index, image.shape[::-1]))
            place = f"{name}({', '.join(map(str, at))})"
        if member:
            place += f".{member.name}" + f"[{inner}]" * (member.element.rows > 1)
        return index, place + f".s{lane:x}" * (self._want.shape[1] > 1)


def _bits(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")
