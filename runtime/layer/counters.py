"""The memory in which the layer counts and times launches, so that they need no conversation."""

import mmap
import os
import time
from dataclasses import dataclass
from itertools import count

SLOTS = 1 << 16
NEVER = (1 << 64) - 1

# The words of `struct counters` in layer.h.
_ASK_AT, _RUNNING_SINCE, _FAILURES, _ORIGINAL, _VERSION, _WORDS = 0, 1, 2, 3, 6, 9


@dataclass(frozen=True, slots=True)
class Tally:
    """`seconds` are by the device's clock, and are estimated from samples for short launches."""

    launches: int = 0
    seconds: float = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.launches + other.launches, self.seconds + other.seconds)


class Slot:
    """The counters of one route: one kernel's launches of one size class, in one host's program."""

    def __init__(self, number: int, words: memoryview) -> None:
        self.number, self._words = number, words
        self.ask_after(None)

    def ask_after(self, launches: int | None) -> None:
        """Have the layer consult the server after so many more launches, or never."""
        words = self._words
        so_far = words[_ORIGINAL] + words[_VERSION]
        words[_ASK_AT] = NEVER if launches is None else so_far + launches

    @property
    def original(self) -> Tally:
        return self._tally(_ORIGINAL)

    @property
    def version(self) -> Tally:
        return self._tally(_VERSION)

    @property
    def failures(self) -> int:
        """How often the version could not be launched, although the original could."""
        return self._words[_FAILURES]

    @property
    def unfinished_seconds(self) -> float:
        """How long the first launch has been running, if it still is."""
        since, is_finished = self._words[_RUNNING_SINCE], self._words[_ORIGINAL + 1]
        return (time.monotonic_ns() - since) / 1e9 if since and not is_finished else 0

    def _tally(self, at: int) -> Tally:
        launches, covered, nanoseconds = self._words[at : at + 3]
        return Tally(launches, nanoseconds / 1e9 * launches / max(covered, 1))


class Counters:
    """The layer maps `descriptor`. Only the pages that are used take up memory."""

    def __init__(self) -> None:
        self.descriptor, size = os.memfd_create("polycl"), SLOTS * _WORDS * 8
        os.ftruncate(self.descriptor, size)
        self._words = memoryview(mmap.mmap(self.descriptor, size)).cast("Q")
        self._numbers = count(1)  # 0 stands for no slot.

    def close(self) -> None:
        """The slots can still be read."""
        os.close(self.descriptor)

    def new_slot(self) -> Slot | None:
        if (number := next(self._numbers)) >= SLOTS:
            return None
        return Slot(number, self._words[number * _WORDS : (number + 1) * _WORDS])
