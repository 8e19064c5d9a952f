import numpy as np
import pytest

from polycl import Timing
from polycl.comparison.timing import race


def test_the_speedup_is_the_median_of_the_rounds_ratios():
    assert Timing(a=(8, 30, 9), b=(2, 10, 9)).speedup == 3


def test_the_interval_goes_by_rank():
    assert Timing(tuple(range(1, 21)), (1,) * 20).interval == (6, 15)


@pytest.mark.parametrize("rounds", [3, 5, 8, 40])
def test_the_interval_holds_the_true_ratio_as_often_as_it_claims(rounds):
    random = np.random.default_rng(rounds)
    hits = 0
    for _ in range(400):
        load = random.uniform(1, 3, rounds)
        a, b = load * random.lognormal(0, 0.2, (2, rounds)) * [[2], [1]]
        low, high = Timing(tuple(a), tuple(b)).interval
        hits += low <= 2 <= high
    assert hits >= 0.9 * 400


def test_neither_contestant_always_goes_first():
    order = []
    timing = race(lambda: order.append("a") or 2.0, lambda: order.append("b") or 1.0, 1000)
    assert "".join(order) == "abba" * 4
    assert timing.interval == (2, 2)
