"""The contents of buffers and images that come from NumPy's `.npy` files."""

from pathlib import Path

import numpy as np

from polycl.runtime.launch import Array
from polycl.runtime.launchfile.document import Key, Mistake
from polycl.runtime.launchfile.elements import Element, Struct
from polycl.runtime.launchfile.fills import padded


def loaded(key: Key, path: Path, element: Element | Struct, most_bytes: int) -> Array:
    """The file's values in C order, shaped as `fills` shapes them. Structs are taken as bytes."""
    stored = _open(key, path)
    if stored.nbytes > most_bytes:
        raise Mistake(key, f"holds {stored.nbytes:,} bytes, and the device allows {most_bytes:,}")
    flat = np.array(stored, stored.dtype.newbyteorder("="), order="C").reshape(-1)
    if isinstance(element, Struct):
        _require_whole(key, flat.nbytes, element.size, "bytes")
        return flat.view(np.uint8).reshape(-1, element.size)
    values = _converted(key, flat.view(flat.real.dtype), element)
    is_tight = element.lanes == 3 and stored.shape[-1:] == (3,)
    lanes = 3 if is_tight else element.stored_lanes
    _require_whole(key, values.size, element.rows * lanes, "values")
    return padded(values, element) if is_tight else values.reshape(-1, lanes)


def _open(key: Key, path: Path) -> Array:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise Mistake(key, f"cannot read {path}: {error.strerror}") from None
    except Exception as error:  # NumPy passes on whatever its parser makes of a damaged header.
        raise Mistake(key, f"{path} is not a .npy file of numbers: {error}") from None


def _converted(key: Key, values: Array, element: Element) -> Array:
    name, is_integer = element.scalar.name, element.scalar.is_integer
    if values.dtype.kind not in ("biu" if is_integer else "biuf"):
        raise Mistake(key, f"holds {values.dtype} values, but the argument's are {name}")
    with np.errstate(all="ignore"):
        converted: Array = values.astype(element.dtype, copy=False)
    lost = converted != values if is_integer else np.isinf(converted) & np.isfinite(values)
    if lost.any():
        raise Mistake(key, f"{values[lost.argmax()]} does not fit the type {name}")
    return converted


def _require_whole(key: Key, found: int, each: int, unit: str) -> None:
    if found == 0 or found % each:
        raise Mistake(
            key, f"holds {found:,} {unit}, which is no whole number of elements of {each}"
        )
