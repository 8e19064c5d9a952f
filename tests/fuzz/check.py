"""Runs one random kernel beside its optimised self."""

from collections import Counter
from dataclasses import replace

import numpy as np

import polycl
from fuzz.kernels import generate
from polycl.ir.target import Machine
from twins import Twins


def is_intel(target):
    """Intel's compiler reorders floating-point sums, and miscompiles a few of the originals.

    So there all data is integer, and the reference is built without optimisation.
    """
    return "Intel" in (target.device or "")


def reference_options(case, target):
    """PoCL's optimiser miscompiles a few of the originals that have barriers."""
    return ["-cl-opt-disable"] * (is_intel(target) or "barrier" in case.source)


def for_gpu(target):
    return replace(target, machine=Machine(kind="gpu"))


def case_for(seed, target, *, coarsen=False):
    wide = target.machine.kind == "gpu"
    return generate(seed, floats=not is_intel(target), wide=wide, coarsen=coarsen)


def check(seed, target, run_kernel):
    """Assert equal results. Returns counts of what was transformed and how often it ran fast."""
    case = case_for(seed, target)
    machine = replace(target.machine, vector_bytes=case.vector_bytes)
    twins = Twins.of(case.source, replace(target, machine=machine))
    counts = Counter({"kernels": 1, twins.remark.identifier: 1})
    for launch in case.launches if twins.remark.transformed else ():
        ran_fast = twins.agree(run_kernel, plain=reference_options(case, target), **launch)
        counts.update({"launches": 1, "fast launches": int(ran_fast)})
    return counts


def coarsened(case, target):
    """The result of coarsening `case`, and its launches as that wants them."""
    result = polycl.optimize(case.source, target=target, coarsen=case.coarsening)
    launches = []
    for old in case.launches:
        size, local = result.launches["k"].sizes(old["global_size"], old["local_size"])
        launches.append(old | {"global_size": size, "local_size": local})
    if not result.launches["k"].needs_local_size:
        launches[-1]["local_size"] = None
    return result, launches


def check_coarsened(seed, target, run_kernel):
    """As `check`, with a random coarsening."""
    case = case_for(seed, target, coarsen=True)
    result, launches = coarsened(case, target)
    (remark,) = result.remarks
    counts = Counter({"kernels": 1, remark.identifier: 1})
    for old, new in zip(case.launches, launches, strict=True) if remark.transformed else ():
        expected = run_kernel(case.source, "k", options=reference_options(case, target), **old)
        for want, got in zip(expected, run_kernel(result.source, "k", **new), strict=True):
            np.testing.assert_array_equal(got, want, str(case.coarsening))
        counts["launches"] += 1
    return counts
