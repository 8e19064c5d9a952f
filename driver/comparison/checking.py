"""Decides whether a run gave the reference's results, as far as that agrees with itself."""

from functools import cached_property

import numpy as np

from polycl.comparison.results import Mismatch
from polycl.runtime.launch import Array, Outcome
from polycl.runtime.launchfile.arguments import Buffer, Case
from polycl.runtime.launchfile.elements import Element, Member, Struct
from polycl.runtime.launchfile.pixels import is_rounded

# A little more than fusing multiply-adds, or a vendor's reordering of a long sum, can change.
RELATIVE_TOLERANCE = {"float16": 2e-3, "float32": 2e-5, "float64": 1e-13}
_ROUNDING = 1e-2
"""Two runs whose floats differ by less than this, relatively, differ only in their rounding."""
_NOISE_FACTOR = 4
_FEW, _FEW_SHARE = 4, 0.01
"""Up to so many erratic values are left out one by one. More suggest that any may be erratic."""


def stray_write(case: Case, outcome: Outcome) -> str | None:
    for stray in outcome.stray_writes:
        buffer = case.buffers[stray.argument]
        index = stray.offset // buffer.initial[0].nbytes
        return f"wrote {buffer.name}[{index}], outside its {len(buffer.initial)} elements"
    return None


class Reference:
    """What a launch should give. Each further run that it is shown widens that."""

    def __init__(self, case: Case, outcome: Outcome) -> None:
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

    @property
    def wrote_anything(self) -> bool:
        return any(part.written.any() for _, part in self._parts)

    @property
    def shows_anything(self) -> bool:
        """Whether some of what was written is steady enough to be compared."""
        return any(part.is_telling for _, part in self._parts)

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

    @cached_property
    def written(self) -> Array:
        changed: Array = _bits(self._values(self._buffer.initial)) != _bits(self._want)
        return changed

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

    def mismatch(self, final: Array) -> Mismatch | None:
        want, got = self._want, self._values(final)
        if self._is_shuffled:
            want, got = np.sort(want, 0), np.sort(got, 0)
            wrong = self._wrong(want, got, 0)
        else:
            wrong = self._wrong(want, got, self._noise) & ~self._erratic
        if self._is_hopeless or not wrong.any():
            return None
        row, lane = divmod(int(wrong.argmax()), want.shape[1])
        index, place = self._place(row, lane)
        values, counts = (str(want[row, lane]), str(got[row, lane])), (int(wrong.sum()), wrong.size)
        return Mismatch(self._buffer.name, index, place, *values, *counts)

    @property
    def is_telling(self) -> bool:
        steady = self.written & ~self._erratic
        return self._is_shuffled or (not self._is_hopeless and bool(steady.any()))

    @property
    def note(self) -> str | None:
        name = ".".join([self._buffer.name, *([self._member.name] if self._member else [])])
        if self._is_shuffled:
            return f"'{name}' comes in another order from run to run, so it is compared sorted"
        if self._is_hopeless:
            return f"'{name}' varies from run to run, so it is not compared"
        if count := int(self._erratic.sum()):
            return f"{count:,} of the values in '{name}' vary from run to run, and are left out"
        if self._noise:
            allowed = f"{_NOISE_FACTOR} times that is allowed"
            return f"'{name}' varies by up to {self._noise:.2g} from run to run, and {allowed}"
        return None

    @property
    def _is_shuffled(self) -> bool:
        return self._only_moves and bool(self._erratic.any())

    @property
    def _is_hopeless(self) -> bool:
        if self._only_moves:
            return False
        return bool(self._erratic.sum() > max(_FEW, _FEW_SHARE * self.written.sum()))

    @cached_property
    def _typical(self) -> float:
        """The median, so that a few sentinels such as FLT_MAX do not excuse every other error."""
        values = self._want[self.written]
        magnitudes = np.abs(values[np.isfinite(values) & (values != 0)].astype(float))
        return float(np.quantile(magnitudes, 0.5, method="lower")) if magnitudes.size else 0.0

    def _wrong(self, want: Array, got: Array, noise: float) -> Array:
        wrong: Array = _bits(want) != _bits(got)
        if wrong.any():
            wrong[wrong] = ~self._agree(want[wrong], got[wrong], noise)
        return wrong

    def _agree(self, want: Array, got: Array, noise: float) -> Array:
        """Which of these values, whose bits differ, agree even so."""
        tolerance, image = self._buffer.tolerance, self._buffer.image
        relative, absolute = tolerance.relative, tolerance.absolute
        agree: Array = np.isnan(want) & np.isnan(got)
        if self._is_float:
            relative = RELATIVE_TOLERANCE[want.dtype.name] if relative is None else relative
            absolute = relative * self._typical if absolute is None else absolute
            absolute += _NOISE_FACTOR * noise
        else:
            relative, absolute = 0, bool(image and is_rounded(image.channel) and relative != 0)
        if relative or absolute:
            with np.errstate(all="ignore"):
                agree |= np.isclose(got.astype(float), want.astype(float), relative, absolute)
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
