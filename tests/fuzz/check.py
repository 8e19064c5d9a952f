"""Runs one random kernel beside its optimised self."""

from collections import Counter
from dataclasses import replace

from fuzz.kernels import generate
from twins import Twins


def case_for(seed, target):
    """Intel's compiler reorders floating-point sums by itself, so there all data is integer."""
    return generate(seed, floats="Intel" not in (target.device or ""))


def check(seed, target, run_kernel):
    """Assert equal results. Returns counts of what was transformed and how often it ran fast."""
    case = case_for(seed, target)
    machine = replace(target.machine, vector_bytes=case.vector_bytes)
    twins = Twins.of(case.source, replace(target, machine=machine))
    counts = Counter({"kernels": 1, twins.remark.identifier: 1})
    for launch in case.launches if twins.remark.transformed else ():
        counts.update({"launches": 1, "fast launches": int(twins.agree(run_kernel, **launch))})
    return counts
