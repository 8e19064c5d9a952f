"""Runs one random kernel beside its optimised self."""

from collections import Counter
from dataclasses import replace

from fuzz.kernels import generate
from twins import Twins


def is_intel(target):
    """Intel's compiler reorders floating-point sums, and miscompiles a few of the originals.

    So there all data is integer, and the reference is built without optimisation.
    """
    return "Intel" in (target.device or "")


def case_for(seed, target):
    return generate(seed, floats=not is_intel(target))


def check(seed, target, run_kernel):
    """Assert equal results. Returns counts of what was transformed and how often it ran fast."""
    case = case_for(seed, target)
    machine = replace(target.machine, vector_bytes=case.vector_bytes)
    twins = Twins.of(case.source, replace(target, machine=machine))
    counts = Counter({"kernels": 1, twins.remark.identifier: 1})
    for launch in case.launches if twins.remark.transformed else ():
        ran_fast = twins.agree(run_kernel, plain=["-cl-opt-disable"] * is_intel(target), **launch)
        counts.update({"launches": 1, "fast launches": int(ran_fast)})
    return counts
