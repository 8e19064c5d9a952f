"""Chooses which setting to try next: hill climbing from the cost model's schedule."""

from __future__ import annotations

import random
from collections.abc import Iterator
from itertools import combinations, zip_longest
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from polycl.polyhedral.search_space import Knobs, Setting


class Search:
    """Changes one knob of the best setting at a time, and when that is exhausted, two.

    The knob that last helped goes first. Knobs that have not helped wait for the others.
    """

    def __init__(self) -> None:
        self._best: Setting = {}
        self._knobs: Knobs = {}
        self._seen: list[Setting] = []
        self._misses: dict[str, int] = {}

    def next(self) -> Setting | None:
        for change in self._changes():
            if (setting := {**self._best, **change}) not in self._seen:
                self._seen.append(setting)
                for knob in change:
                    self._misses[knob] = self._misses.get(knob, 0) + 1
                return setting
        return None

    def move_to(self, setting: Setting, knobs: Knobs) -> None:
        for knob, value in setting.items():
            if self._best.get(knob) != value:
                self._misses[knob] = 0
        self._best, self._knobs = setting, knobs

    def _changes(self) -> Iterator[Setting]:
        yield {}
        knobs = sorted(self._knobs, key=lambda knob: self._misses.get(knob, 0) // 2)
        yield from ({knob: value} for knob in knobs for value in self._knobs[knob][:2])
        ranks = zip_longest(*([(k, v) for v in self._knobs[k][2:]] for k in knobs))
        yield from (dict([move]) for rank in ranks for move in rank if move)
        moves = [(knob, value) for knob, values in self._knobs.items() for value in values[:3]]
        pairs = [dict(pair) for pair in combinations(moves, 2)]
        random.Random(0).shuffle(pairs)
        yield from pairs
