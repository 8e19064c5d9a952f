"""The initial contents of buffers, and the values of scalars."""

import math
import zlib
from typing import Any

import numpy as np

from polycl.runtime.launch import Array
from polycl.runtime.launchfile.document import Key, Mistake
from polycl.runtime.launchfile.elements import Element
from polycl.runtime.launchfile.expressions import Sizes
from polycl.runtime.launchfile.schema import Entry, Expression, Extremes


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
        seed = seed if entry.seed is None else entry.seed
        bits = _random_bits(name, seed, components)
        uniform = _uniform_integers if element.scalar.is_integer else _uniform_floats
        values = uniform(bits, (*key, "range"), entry.range, element, sizes)
        if entry.extremes:
            bits = _random_bits(f"{name} extremes", seed, 3 * components).reshape(3, -1)
            _scatter((*key, "extremes"), entry.extremes, values, bits)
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


def _scatter(key: Key, extremes: Extremes, values: Array, bits: Array) -> None:
    """Each extreme replaces an ordinary value and takes its sign. `bits` has three random rows."""
    if math.fsum(share for _, share in extremes) > 1:
        raise Mistake(key, "the shares add up to more than 1")
    places = np.argsort(bits[0], kind="stable")
    for kind, share in extremes:
        chosen, places = np.split(places, [int(share * values.size)])
        magnitudes = _magnitudes(kind, np.finfo(values.dtype), *bits[1:, chosen])
        values[chosen] = np.copysign(magnitudes, values[chosen])


def _magnitudes(kind: str, form: "np.finfo[Any]", scales: Array, digits: Array) -> Array | float:
    """Exponents lean towards the moderate ones, where builtins change their methods."""
    lean = (scales >> np.uint64(52)) / 2.0**12
    mantissas = 1 + (digits >> np.uint64(64 - form.nmant)) / 2.0**form.nmant
    exponents = 4 + (lean * lean * lean * (form.maxexp - 5)).astype(int)
    match kind:
        case "huge":
            exponents += 1
        case "tiny":
            exponents = -exponents
        case "denormal":
            exponents = form.minexp - 2 - (lean * (form.nmant - 1)).astype(int)
        case _:
            return {"zero": 0, "infinite": math.inf, "nan": math.nan}[kind]
    return np.asarray(np.ldexp(mantissas, exponents))
