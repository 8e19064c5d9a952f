"""What the optimised code takes for granted about a launch. The guard tests all of it."""

from dataclasses import dataclass
from typing import TypeAlias

import islpy as isl

from polycl.ir.diagnostics import Location
from polycl.ir.nodes import Var
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.poly import Poly, extreme
from polycl.polyhedral.model.symbols import Derived, NotAffine, Symbols


@dataclass(frozen=True, eq=False)
class Excluded:
    """The parameters have none of these values."""

    values: isl.Set
    claim: str
    location: Location | None = None


@dataclass(frozen=True)
class Footprint:
    """A run of an array's elements, from `first` to `last`."""

    array: Var
    first: Poly
    last: Poly


@dataclass(frozen=True)
class Apart:
    """No byte is in both footprints."""

    one: Footprint
    other: Footprint


Assumption: TypeAlias = Excluded | Apart


def never(
    symbols: Symbols, instances: isl.Set, claim: str, location: Location | None = None
) -> list[Assumption]:
    """The assumption that there are no such `instances`; none where there cannot be any.

    One that speaks of a derived parameter is always kept, since only the guard's test of that
    parameter holds it to its range.
    """
    values = sets.eliminate(instances, symbols.iterators)
    names = sets.names_in(values)
    is_derived = any(isinstance(symbols.parameters[name], Derived) for name in names)
    is_certain = not is_derived and (values & symbols.ranges(names)).is_empty()
    return [] if is_certain else [Excluded(values, claim, location)]


def rules_out(symbols: Symbols, assumptions: list[Assumption], instances: isl.Set) -> bool:
    """Whether `assumptions` fail in every launch that has any of `instances`."""
    excluded = [a.values for a in assumptions if isinstance(a, Excluded)]
    if not excluded:
        return False
    launches = sets.eliminate(instances, symbols.iterators)
    for values in excluded:
        launches = (launches & symbols.ranges(sets.names_in(values))) - values
    return launches.is_empty()


def extent(symbols: Symbols, value: Poly, domain: isl.Set) -> tuple[Poly, Poly, list[Assumption]]:
    """Affine bounds on `value` over `domain`, and what they take for granted.

    Each subscript is bounded by itself, and a stride that is a product is taken not to be negative.
    """
    first, last, needs = Poly(), Poly(), []
    for stride, subscript in symbols.delinearise(value).items():
        found = sets.bounds(domain, symbols.linear(subscript), symbols.iterators)
        if found is None:
            raise NotAffine
        ends = [symbols.derived(end, "*", stride) for end in found]
        if len(stride.terms) > 1:
            ends = [symbols.derived(extreme("min", ends)), symbols.derived(extreme("max", ends))]
        else:
            backwards = sets.compare(symbols.linear(stride), "<", 0)
            needs += never(symbols, backwards, f"the stride {stride} is not negative")
        first, last = first + ends[0], last + ends[1]
    return first, last, needs


def within(
    symbols: Symbols, value: Poly, limits: tuple[int, int], domain: isl.Set, at: Location | None
) -> list[Assumption]:
    """The assumptions under which `value` keeps within `limits` throughout `domain`."""
    needs: list[Assumption] = []
    try:
        first = last = symbols.linear(value)
    except NotAffine:
        first, last, needs = extent(symbols, value, domain)
        domain = sets.everything()
    outside = sets.compare(first, "<", limits[0]) | sets.compare(last, ">", limits[1])
    return needs + never(symbols, domain & outside, f"{value} does not wrap", at)
