"""Ratios of times that hold on a noisy machine.

The contestants alternate, so both halves of a round meet much the same load. All figures are of
the rounds' ratios, never of the times themselves.
"""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, cycle, permutations

CLOCK_TICK = 1e-9
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 400
_USUAL_ROUNDS = 8
# Student's t at 95%, by the number of rounds, for those too few to rank.
_STUDENT = {2: 12.71, 3: 4.30, 4: 3.18, 5: 2.78}


@dataclass(frozen=True, slots=True)
class Timing:
    """The seconds that A and B took in each round."""

    a: tuple[float, ...]
    b: tuple[float, ...]

    @property
    def speedup(self) -> float:
        """The median of A's time over B's."""
        return statistics.median(self._ratios)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of `speedup`."""
        return self.interval_at(0.95)

    def interval_at(self, confidence: float) -> tuple[float, float]:
        """Two of the ratios, chosen by rank, which assumes nothing about the noise.

        Under six rounds no rank will do, and their logarithms are taken to be normal.
        """
        ratios, rounds = self._ratios, len(self.a)
        if rounds == 1:
            return ratios[0], ratios[0]
        if rounds in _STUDENT:
            error = statistics.stdev(map(math.log, ratios)) / math.sqrt(rounds)
            margin = math.exp(_STUDENT[rounds] * error)
            return self.speedup / margin, self.speedup * margin
        tails = accumulate(math.comb(rounds, k) / 2**rounds for k in range(rounds))
        outside = max(0, sum(2 * tail <= 1 - confidence for tail in tails) - 1)
        return ratios[outside], ratios[-1 - outside]

    def is_slower(self, percent: float) -> bool:
        """Whether B surely takes longer than A, and probably by more than `percent`."""
        return self.speedup * (1 + percent / 100) < 1 and self.interval[1] < 1

    @property
    def is_precise(self) -> bool:
        low, high = self.interval
        return high < 1.04 * low

    @property
    def _ratios(self) -> list[float]:
        rounds = zip(self.a, self.b, strict=True)
        return sorted(max(a, CLOCK_TICK) / max(b, CLOCK_TICK) for a, b in rounds)


def race(
    a: Callable[[], float],
    b: Callable[[], float],
    seconds: float,
    is_enough: Callable[[Timing], bool] = lambda timing: timing.is_precise,
) -> Timing:
    """Run both alternately until the result `is_enough`, or for about `seconds` on the clock.

    Slow contestants get twice as long, so that there may be enough rounds to rank.
    """
    times: Sequence[list[float]] = ([], [])
    start = time.monotonic()
    for rounds, order in enumerate(cycle(permutations(zip((a, b), times, strict=True))), 1):
        for contestant, own in order:
            own.append(contestant())
        timing, elapsed = Timing(*map(tuple, times)), time.monotonic() - start
        if rounds < _USUAL_ROUNDS:
            if rounds >= _FEWEST_ROUNDS and elapsed > 2 * seconds:
                break
        elif rounds >= _MOST_ROUNDS or elapsed > seconds or (rounds % 4 == 0 and is_enough(timing)):
            break
    return timing
