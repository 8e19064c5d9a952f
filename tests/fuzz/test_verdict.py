"""The fuzzer blames polycl for its own faults, and for no others."""

from types import SimpleNamespace

import numpy as np
import pytest

from fuzz.outputs import Tolerance
from fuzz.plan import Plan
from fuzz.verdict import Fault, Trial
from polycl.runtime.errors import BuildError, CrashError, HangError

CRASH, UNBUILT = CrashError("crashed"), BuildError("did not build")


def buffers(result):
    if isinstance(result, Exception):
        raise result
    return [np.array([result])]


def judged(output, unoptimised, optimised, elsewhere):
    def run(source, launch, options, device, specialised):
        return buffers(elsewhere if device else unoptimised if options else optimised)

    bench = SimpleNamespace(run=run, second=SimpleNamespace(platform="another"))
    case = SimpleNamespace(source="", plan=Plan(), tolerances=[])
    return Trial(bench, case, {}).judge(lambda: buffers(output))


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        ((1, 1, CRASH, CRASH), "agreed"),
        ((1, 2, 1, 1), "reference was wrong"),
        ((1, CRASH, 2, 1), "reference was wrong"),
        ((3, 1, 2, 1), "original is wrong too"),
        ((1, CRASH, CRASH, CRASH), "original cannot run"),
        ((UNBUILT, UNBUILT, UNBUILT, 1), "original cannot run"),
    ],
)
def test_the_runtimes_faults_are_counted_apart(results, verdict):
    assert judged(*results) == verdict


@pytest.mark.parametrize(
    "results",
    [
        (2, 1, 1, 1),
        (2, 1, 1, CRASH),
        (3, 2, 1, 1),
        (CRASH, CRASH, CRASH, 1),
        (HangError("did not finish"), 1, 1, 1),
        (UNBUILT, 1, 1, 1),
    ],
)
def test_the_outputs_faults_fail(results):
    with pytest.raises(Fault):
        judged(*results)


def test_a_tolerance_allows_rounding_but_no_other_kind_of_value():
    big = np.finfo(np.float32).max
    near = [(1, 1 + 2**-21), (np.nan, np.nan), (np.inf, big), (0, 1e-45)]
    far = [(1, 1 + 2**-19), (np.nan, 1), (1, np.nan), (np.inf, 1), (np.inf, -np.inf), (0, -0.0)]
    exceeded = Tolerance("sin", 4, signed_zeros=True).exceeded(*np.float32(near + far).T)
    assert exceeded.tolist() == [False] * len(near) + [True] * len(far)
