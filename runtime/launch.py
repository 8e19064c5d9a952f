"""One run of a kernel as plain data: what goes in, and what comes out."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True, slots=True)
class Local:
    """Local memory, of `size` bytes."""

    size: int


@dataclass(frozen=True, slots=True)
class Alias:
    """The buffer of argument number `of` again or, with `offset` or `size` in bytes, part of it."""

    of: int
    offset: int = 0
    size: int | None = None


@dataclass(frozen=True, slots=True)
class Value:
    """The bytes of an argument that is passed by value, such as a vector or a struct."""

    data: bytes


# An array is a buffer's initial contents, a NumPy scalar is passed by value, and None is NULL.
Argument: TypeAlias = Array | np.generic | Value | Local | Alias | None


@dataclass(frozen=True, slots=True)
class Launch:
    kernel: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    offset: tuple[int, ...] | None
    arguments: tuple[Argument, ...]


@dataclass(frozen=True, slots=True)
class Program:
    source: str
    options: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class StrayWrite:
    """A changed byte outside a buffer. `offset` counts from the buffer's start."""

    argument: int
    offset: int


@dataclass(frozen=True, slots=True)
class Outcome:
    """`buffers` holds the final contents of each array argument, by the argument's number."""

    buffers: dict[int, Array]
    stray_writes: tuple[StrayWrite, ...]
    seconds: float
