"""Runs one random kernel beside its optimised self."""

import re
from collections import Counter

import numpy as np

import polycl
from fuzz.kernels import generate


def check(seed, target, run_kernel):
    """Assert equal results. Returns counts of what was transformed and how often it ran fast.

    Intel's compiler reorders floating-point sums by itself, so there all data is integer.
    """
    case = generate(seed, floats="Intel" not in target.device)
    result = polycl.optimize(case.source, target=target, force=True)
    (remark,) = result.remarks
    counts = Counter({"kernels": 1, remark.identifier: 1})
    if not remark.transformed:
        return counts
    watched, sites = re.subn(r"(?m)^( +)(pcl_k_fast\()", r"\1spare[0] = 1, \2", result.source)
    assert sites == 1
    for launch in case.launches:
        *expected, _ = run_kernel(case.source, "k", **launch)
        *found, ran_fast = run_kernel(watched, "k", **launch)
        for want, got in zip(expected, found, strict=True):
            np.testing.assert_array_equal(got, want, f"seed {seed}, fast path: {ran_fast[0]}")
        counts.update({"launches": 1, "fast launches": int(ran_fast[0])})
    return counts
