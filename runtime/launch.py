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


@dataclass(frozen=True, slots=True)
class Image:
    """`pixels` are the initial contents, row after row. `shape` has the width first.

    `order` is a name of `pyopencl.channel_order`, `channel` one of `channel_type` in lower case,
    and `kind` the parameter's type.
    """

    pixels: Array
    shape: tuple[int, ...]
    order: str = "RGBA"
    channel: str = "float"
    kind: str = "image2d_t"


@dataclass(frozen=True, slots=True)
class Sampler:
    """The names are those of pyopencl's `addressing_mode` and `filter_mode`, in lower case."""

    addressing: str = "clamp_to_edge"
    filter: str = "nearest"
    normalized: bool = False


# An array is a buffer's initial contents, a NumPy scalar is passed by value, and None is NULL.
Argument: TypeAlias = Array | np.generic | Value | Local | Alias | Image | Sampler | None


@dataclass(frozen=True, slots=True)
class Launch:
    kernel: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    offset: tuple[int, ...] | None
    arguments: tuple[Argument, ...]


@dataclass(frozen=True, slots=True)
class Program:
    """`source` is OpenCL C or, as bytes, a binary that the device loads."""

    source: str | bytes
    options: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class StrayWrite:
    """A changed byte outside a buffer. `offset` counts from the buffer's start."""

    argument: int
    offset: int


@dataclass(frozen=True, slots=True)
class Build:
    """What it took to get a kernel running, and what a host learns when it asks about it."""

    seconds: float
    max_work_group: int
    preferred_multiple: int


@dataclass(frozen=True, slots=True)
class Outcome:
    """`buffers` holds the final contents of each array and image, by the argument's number."""

    buffers: dict[int, Array]
    stray_writes: tuple[StrayWrite, ...]
    seconds: float
    build: Build
