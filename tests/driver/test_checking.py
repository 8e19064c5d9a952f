import numpy as np
import pytest

from polycl.checking import difference
from polycl.runtime.launchfile.arguments import Buffer
from polycl.runtime.launchfile.schema import Tolerance

NAN, INF = np.nan, np.inf


def check(want, got, dtype="f4", lanes=1, initial=0, **tolerance):
    want, got = (np.array(values, dtype).reshape(len(values), -1) for values in (want, got))
    buffer = Buffer("c", np.full_like(want, initial), lanes, Tolerance(**tolerance))
    return difference(buffer, want, got)


@pytest.mark.parametrize(
    ("want", "got", "settings", "same"),
    [
        ([1], [1.00001], {}, True),
        ([1], [1.0001], {}, False),
        ([1], [1.00001], {"dtype": "f8"}, False),
        ([1], [1.001], {"dtype": "f2"}, True),
        ([1], [1.01], {"dtype": "f2"}, False),
        ([1 << 60], [(1 << 60) + 1], {"dtype": "i8", "relative": 1}, False),
        ([NAN, INF, -INF], [-NAN, INF, -INF], {}, True),
        ([NAN], [1], {}, False),
        ([1], [NAN], {}, False),
        ([INF], [3e38], {}, False),
        ([3e38], [INF], {}, False),
        ([INF], [-INF], {}, False),
        ([10, 10, 1e-6], [10, 10, 1e-5], {}, True),
        ([10, 10, 1e-6], [10, 10, 1e-5], {"absolute": 0}, False),
        ([3e38, 1], [3e38, 2], {}, False),
        ([1, 1, 1e-9], [1, 1, 2e-9], {"initial": 1}, False),
        ([1], [1.05], {"relative": 0.1}, True),
        ([0.0], [-0.0], {}, True),
        ([0.0], [-0.0], {"relative": 0}, False),
        ([NAN], [-NAN], {"relative": 0}, True),
        ([[1, 2, 3, 4]], [[1, 2, 3, 5]], {"lanes": 3}, True),
    ],
)
def test_agreement(want, got, settings, same):
    assert (check(want, got, **settings) is None) == same


def test_the_first_mismatch_is_named():
    message = check([[1, 2], [3, 0.1], [5, 6]], [[1, 2], [3, 0.2], [0, 6]], lanes=2)
    assert message == "c[1].s1 is 0.2, not 0.1 (differing values: 2 of 6)"
