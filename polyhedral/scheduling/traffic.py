"""How the work-items of a group use an access: whether together, and how often for one element."""

from collections.abc import Sequence
from enum import StrEnum

from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.symbols import NotAffine, Symbols

_NEAR = 4
"""Neighbours that are at most this many scalars apart read one vector or struct each."""


class Coalescing(StrEnum):
    UNIFORM = "uniform"
    COALESCED = "coalesced"
    STRIDED = "strided"
    UNKNOWN = "unknown"


def coalescing(index: Poly | None, loop: LoopId, symbols: Symbols) -> Coalescing:
    """What neighbours along `loop` touch. A clamp at a border does not count against it."""
    if index is None:
        return Coalescing.UNKNOWN
    if not index.involves([loop]):
        return Coalescing.UNIFORM
    try:
        parts = symbols.delinearise(index)
    except NotAffine:
        return Coalescing.UNKNOWN
    if any(stride.constant is None and part.involves([loop]) for stride, part in parts.items()):
        return Coalescing.STRIDED
    return Coalescing.COALESCED if max(_strides(index, [loop])) <= _NEAR else Coalescing.STRIDED


def _strides(index: Poly, loops: Sequence[LoopId]) -> list[int]:
    return [abs(factor) for _, factor in index.part(loops).terms]


def repeats(index: Poly | None, loops: Sequence[LoopId]) -> list[LoopId]:
    """The `loops` in which `index` is invariant."""
    return [] if index is None else [name for name in loops if not index.involves([name])]


def windows(
    index: Poly | None, ids: Sequence[LoopId], own: Sequence[LoopId], symbols: Symbols
) -> list[LoopId]:
    """The `own` loops that slide over what neighbouring work-items read too, as a filter's do."""
    try:
        parts = symbols.delinearise(index or Poly()).values()
    except NotAffine:
        return []

    def is_unit(part: Poly, names: Sequence[LoopId]) -> bool:
        return any(stride <= _NEAR for stride in _strides(part, names))

    return [n for n in own if any(is_unit(part, ids) and is_unit(part, [n]) for part in parts)]
