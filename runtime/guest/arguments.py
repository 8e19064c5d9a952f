"""Remembers the arguments of each kernel, which OpenCL does not give back."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import pyopencl as cl

from .builds import LeftAlone

# A kind and its details. A memory object is kept as its handle, so that it lives no longer.
Argument = tuple[Any, ...]

_FIELD = "_polycl_arguments"
_UNKNOWN = ("unsupported", "an argument was set in a way that polycl does not know")

# Each of pyopencl's setters, with what its own arguments mean: (index, value) or (index, value,
# format) for each of the kernel's.
_SETTERS: dict[str, Callable[..., Iterable[tuple[Any, ...]]]] = {
    "set_arg": lambda index, value: [(index, value)],
    "_set_arg_buf": lambda index, value: [(index, value)],
    "_set_arg_svm": lambda index, value: [(index, value)],
    "_set_arg_null": lambda index: [(index, None)],
    "_set_arg_multi": lambda flat: [flat[n : n + 2] for n in range(0, len(flat), 2)],
    "_set_arg_buf_multi": lambda flat: [flat[n : n + 2] for n in range(0, len(flat), 2)],
    "_set_arg_buf_pack_multi": lambda flat: [
        (flat[n], flat[n + 2], flat[n + 1]) for n in range(0, len(flat), 3)
    ],
}


def watch() -> None:
    for name, meaning in _SETTERS.items():
        if hasattr(cl.Kernel, name):
            setattr(cl.Kernel, name, _remembering(getattr(cl.Kernel, name), meaning))
    if hasattr(cl.Kernel, "clone"):
        cl.Kernel.clone = _inheriting(cl.Kernel.clone)  # type: ignore[method-assign]


def arguments_of(kernel: cl.Kernel) -> list[Argument]:
    known = vars(kernel).get(_FIELD, {})
    arguments = [known.get(index, _UNKNOWN) for index in range(kernel.num_args)]
    for kind, *details in arguments:
        if kind == "unsupported":
            raise LeftAlone(*details)
    return arguments


def name_of(constants: Any, value: int) -> str:
    return str(constants.to_string(value))


def _remembering(setter: Any, meaning: Callable[..., Iterable[tuple[Any, ...]]]) -> Any:
    @wraps(setter)
    def set_and_remember(kernel: cl.Kernel, *given: Any) -> None:
        setter(kernel, *given)
        known = vars(kernel).setdefault(_FIELD, {})
        try:
            known.update((index, _argument(*value)) for index, *value in meaning(*given))
        except Exception:
            known.clear()

    return set_and_remember


def _inheriting(clone: Any) -> Any:
    @wraps(clone)
    def clone_with_arguments(kernel: cl.Kernel) -> Any:
        copy = clone(kernel)
        vars(copy)[_FIELD] = dict(vars(kernel).get(_FIELD, {}))
        return copy

    return clone_with_arguments


def _argument(value: Any, format: bytes | None = None) -> Argument:
    if format:
        return "value", struct.pack(format, value)
    if value is None:
        return ("null",)
    if isinstance(value, getattr(cl, "Pipe", ())):
        return "unsupported", "an argument is a pipe"
    if isinstance(value, cl.MemoryObjectHolder):
        return "memory", value.int_ptr
    if isinstance(value, cl.LocalMemory):
        return "local", value.size
    if isinstance(value, cl.Sampler):
        addressing = name_of(cl.addressing_mode, value.addressing_mode)
        filter = name_of(cl.filter_mode, value.filter_mode)
        return "sampler", addressing, filter, bool(value.normalized_coords)
    if isinstance(value, getattr(cl, "SVMPointer", ())):
        return "unsupported", "an argument is shared virtual memory"
    try:
        return "value", memoryview(value).tobytes()
    except TypeError:
        return "unsupported", f"an argument is a {type(value).__name__}"
