"""Gathers accesses that differ only by constants, so that isl is asked about each kind once."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import gcd

from polycl.inference.footprints.symbols import constant_term
from polycl.inference.footprints.trace import Access
from polycl.inference.footprints.trial import Span
from polycl.polyhedral.model.poly import Poly


@dataclass(frozen=True)
class Bundle:
    """Accesses like `first`, to the positions `base` plus any of `spans`, counted in `unit`s.

    `rank` is the place of `first` among all accesses to the array.
    """

    first: Access
    rank: int
    unit: int
    base: Poly
    spans: tuple[Span, ...]


def bundled(accesses: Iterable[Access]) -> list[list[Bundle]]:
    """The bundles of each array."""
    arrays: dict[object, list[Access]] = {}
    for access in accesses:
        arrays.setdefault(access.array, []).append(access)
    return [_of_one_array(each) for each in arrays.values()]


def _of_one_array(accesses: list[Access]) -> list[Bundle]:
    unit = gcd(*(n for access in accesses for n in (access.width, access.start.content)))
    bundles: dict[object, Bundle] = {}
    for rank, access in enumerate(accesses):
        start = access.start // unit
        base = start - (at := constant_term(start))
        key = base, access.mode, access.when, access.epoch
        bundle = bundles.get(key) or Bundle(access, rank, unit, base, ())
        spans = joined((*bundle.spans, (at, at + access.width // unit - 1)))
        bundles[key] = replace(bundle, spans=spans)
    return list(bundles.values())


def joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    """The same integers, in order and in as few spans as can be."""
    done: list[Span] = []
    for low, high in sorted(spans):
        if done and low <= done[-1][1] + 1:
            done[-1] = done[-1][0], max(done[-1][1], high)
        else:
            done.append((low, high))
    return tuple(done)
