"""The initial contents of buffers, and the values of scalars."""

import math
import zlib

import numpy as np

from polycl.runtime.launch import Array
from polycl.runtime.launchfile.document import Key, Mistake
from polycl.runtime.launchfile.elements import Element
from polycl.runtime.launchfile.expressions import Sizes
from polycl.runtime.launchfile.schema import Entry, Expression


def listed(key: Key, expressions: list[Expression], element: Element, sizes: Sizes) -> Array:
    """The values of `expressions`, each of which must fit a component of `element`."""
    scalar = element.scalar
    if scalar.is_integer:
        values = [sizes.integer(key, e) for e in expressions]
        low, high = scalar.limits
        misfit = [value for value in values if not low <= value <= high]
        if not misfit:
            return np.array(values, element.dtype)
        raise Mistake(key, f"{misfit[0]} does not fit the type {scalar.name}")
    try:
        with np.errstate(over="raise"):
            return np.array([sizes.number(key, e) for e in expressions], element.dtype)
    except ArithmeticError:
        raise Mistake(key, f"a value does not fit the type {scalar.name}") from None


def filled(
    key: Key, name: str, entry: Entry, element: Element, count: int, sizes: Sizes, seed: int
) -> Array:
    """`count` elements as `entry` says, one scalar or vector to a row. `name` varies the seed."""
    components = count * element.rows * element.lanes
    if entry.fill == "random":
        bits = _random_bits(name, seed if entry.seed is None else entry.seed, components)
        uniform = _uniform_integers if element.scalar.is_integer else _uniform_floats
        values = uniform(bits, (*key, "range"), entry.range, element, sizes)
    elif entry.fill == "index":
        with np.errstate(over="ignore"):
            values = np.arange(components).astype(element.dtype)
    else:
        pattern = listed((*key, "fill"), entry.fill, element, sizes)
        if pattern.size > components:
            raise Mistake((*key, "fill"), f"has {pattern.size} values, but {components} fit")
        values = np.tile(pattern, -(-components // pattern.size))[:components]
    return padded(values, element)


def padded(components: Array, element: Element) -> Array:
    rows = components.reshape(-1, element.lanes)
    return np.pad(rows, [(0, 0), (0, element.stored_lanes - element.lanes)])


def _random_bits(name: str, seed: int, count: int) -> Array:
    """NumPy promises to keep a bit generator's raw stream, but not its distributions."""
    return np.random.PCG64([seed, zlib.crc32(name.encode())]).random_raw(count)


def _uniform_integers(
    bits: Array, key: Key, bounds: list[Expression] | None, element: Element, sizes: Sizes
) -> Array:
    least, greatest = element.scalar.limits
    low, high = (sizes.integer(key, e) for e in bounds or [0, min(100, greatest + 1)])
    if not least <= low < high <= greatest + 1:
        raise Mistake(key, f"[{low}, {high}) is empty, or not within {element.scalar.name}")
    if high - low < 1 << 64:
        bits = bits % np.uint64(high - low)
    return (bits + np.uint64(low % (1 << 64))).astype(element.dtype)


def _uniform_floats(
    bits: Array, key: Key, bounds: list[Expression] | None, element: Element, sizes: Sizes
) -> Array:
    ends = listed(key, bounds or [-1, 1], element, sizes)
    low, high = map(float, ends)
    if not (low < high and math.isfinite(high - low)):
        raise Mistake(key, f"[{low}, {high}) is empty or unbounded")
    values = (low + (high - low) * ((bits >> np.uint64(11)) / 2.0**53)).astype(element.dtype)
    below_high: Array = np.minimum(values, np.nextafter(ends[1], ends[0]))
    return below_high
