"""Reads the header of a counted loop as a range of one ascending iterator."""

from dataclasses import dataclass, replace

import islpy as isl

from polycl.ir.build import conjuncts, type_of
from polycl.ir.nodes import Assign, Binary, Expr, For
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.reader import Reader
from polycl.polyhedral.model.symbols import LIMIT, NotAffine
from polycl.polyhedral.normalise.form import counter_of


@dataclass(frozen=True)
class Range:
    """`own` constrains the iterator. What `reader` needs must hold throughout `tested`.

    That is every iteration for which the loop's condition is evaluated, even the one that ends it.
    """

    first: Poly
    own: isl.Set
    tested: isl.Set
    reader: Reader


def read_range(loop: For, name: str, reader: Reader, origin: Poly | None) -> Range:
    """The range of `name`, which is the counter less `origin`, or else counts iterations from 0.

    Adds the counter to `reader.known`. Raises `NotAffine` unless the step never changes and the
    condition, once false, stays false.
    """
    assert loop.condition and isinstance(loop.step, Assign)
    (counter, init), iterator, outer = counter_of(loop), Poly.of(name), reader.domain
    first = reader.exact(init)
    reader.known[counter] = iterator
    needs = len(reader.needs)
    step = reader.modular(loop.step.value) - iterator
    is_invariant = step and not reader.symbols.varies(step)
    is_exact = not any(reader.symbols.varies(need.value) for need in reader.needs[needs:])
    if not (is_invariant and is_exact and (origin is None or step.constant == 1)):
        raise NotAffine
    start = Poly() if origin is None else reader.linear(first - origin)
    reader.known[counter] = value = first + iterator * step if origin is None else origin + iterator
    started = sets.compare(iterator, ">=", start)
    reader.domain = outer & started
    tests = (_test(test, name, reader) for test in conjuncts(loop.condition))
    own = (started & sets.intersection(tests)).coalesce()

    iterations = outer & own
    stays_false = (sets.shift(iterations, name, -1) & started).is_subset(iterations)
    if not stays_false or sets.bounds(iterations, iterator, [name]) is None:
        raise NotAffine
    t = type_of(counter)
    reader.require(value, (max(t.limits[0], -LIMIT - 1), min(t.limits[1], LIMIT)), loop.loc)
    reader.require(iterator, (-LIMIT - 1, LIMIT), loop.loc)
    tested = (outer & sets.compare(iterator, "==", start)) | sets.shift(iterations, name, 1)
    return Range(first, own, tested.coalesce(), reader)


def _test(test: Expr, name: str, reader: Reader) -> isl.Set:
    """`i != n` is `i < n` if `i` goes up by one and starts no higher than `n`."""
    if isinstance(test, Binary) and test.op == "!=":
        gap = reader.exact(test.left) - reader.exact(test.right)
        if (coefficient := gap.factor(name)) in (1, -1):
            reader.require(gap * coefficient, (-4 * LIMIT, 0), test.loc)
            test = replace(test, op="<" if coefficient == 1 else ">")
    return reader.condition(test)
