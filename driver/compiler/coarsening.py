"""Coarsening as users ask for it, and the launches that it leads to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from polycl.compiler.files import SIGNATURE

STEP = "coarsen"
_MOST_COPIES, _WIDEST_STRIDE = 64, 65536
_TUNED_STRIDES = (1, 8, 32)
_HEADER_LINE = re.compile(
    r"(?m)^// launch: (\S+): divide the global and local sizes of dimension ([012]) by ([1-9]\d?); "
    r"they must be multiples of ([1-9]\d{0,6})(; give a local size)?\r?$"
)


@dataclass(frozen=True, slots=True)
class Coarsening:
    """One new work-item does `factor` old ones, `stride` apart along `dimension`.

    As a string, it is the step of a schedule.
    """

    factor: int
    dimension: int = 0
    stride: int = 1

    def __post_init__(self) -> None:
        for name, low, high in (
            ("factor", 2, _MOST_COPIES),
            ("dimension", 0, 2),
            ("stride", 1, _WIDEST_STRIDE),
        ):
            if not (isinstance(value := getattr(self, name), int) and low <= value <= high):
                raise ValueError(f"a coarsening's {name} is from {low} to {high}, not {value!r}")

    def __str__(self) -> str:
        return f"{STEP} {self.factor} {self.dimension} {self.stride}"

    @classmethod
    def parse(cls, step: str) -> Coarsening:
        if not re.fullmatch(rf"\s*{STEP}(\s+[0-9]+){{1,3}}\s*", step):
            raise ValueError(f"expected '{STEP} FACTOR [DIMENSION [STRIDE]]', not '{step}'")
        return cls(*map(int, step.split()[1:]))

    @classmethod
    def variants(
        cls, factor: int, dimension: int | None = None, stride: int | None = None
    ) -> tuple[Coarsening, ...]:
        """Those worth measuring, where the dimension or the stride is left open."""
        dimensions = range(3) if dimension is None else (dimension,)
        strides = _TUNED_STRIDES if stride is None else (stride,)
        return tuple(cls(factor, d, s) for s in strides for d in dimensions)


@dataclass(frozen=True, slots=True)
class NewLaunch:
    """How to launch a kernel of the output. With a `factor` of 1, just as before.

    The old sizes along `dimension` must be multiples of `multiple`, and are divided by `factor`.
    """

    factor: int = 1
    dimension: int = 0
    multiple: int = 1
    needs_local_size: bool = False

    def sizes(
        self, global_size: Sequence[int], local_size: Sequence[int] | None = None
    ) -> tuple[tuple[int, ...], tuple[int, ...] | None]:
        """The new global and local sizes for the old ones. Raises `ValueError`."""
        if local_size is None and self.needs_local_size:
            raise ValueError("the kernel uses its work-groups, so it needs a local size")
        new = self._divided("global", global_size)
        return new, None if local_size is None else self._divided("local", local_size)

    def _divided(self, kind: str, sizes: Sequence[int]) -> tuple[int, ...]:
        at = self.dimension
        if (size := sizes[at] if at < len(sizes) else 1) % self.multiple:
            raise ValueError(
                f"the {kind} size of dimension {at} is {size}, not a multiple of {self.multiple}"
            )
        return tuple(n // self.factor if d == at else n for d, n in enumerate(sizes))

    def __str__(self) -> str:
        if self.factor == 1:
            return "as before"
        return (
            f"divide the global and local sizes of dimension {self.dimension} by {self.factor}; "
            f"they must be multiples of {self.multiple}"
        ) + "; give a local size" * self.needs_local_size


def header_line(kernel: str, launch: NewLaunch) -> str:
    return f"launch: {kernel}: {launch}"


def in_header(source: str | bytes) -> Iterator[tuple[str, NewLaunch]]:
    """The changes that polycl's output declares, by kernel, in the order in which they apply."""
    if isinstance(source, str) and SIGNATURE in source:
        lines = _HEADER_LINE.findall(source, source.rindex(SIGNATURE))
        for kernel, dimension, factor, multiple, local in lines:
            yield kernel, NewLaunch(int(factor), int(dimension), int(multiple), bool(local))
