from collections import Counter
from dataclasses import asdict
from pathlib import Path

import pytest

from differential import DifferentialPair, data, ints
from fuzz.bench import Bench
from fuzz.check import check, for_gpu, optimised, prepare
from fuzz.kernels import generate
from fuzz.plan import Plan
from oclgrind import complaints, needs_oclgrind
from polycl.ir.target import Target

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.fixture(scope="module")
def bench(device):
    with Bench(device) as bench:
        yield bench


def counts_of(seeds, bench, **choices):
    counts = Counter()
    for seed in seeds:
        print("seed", seed)
        counts += check(*prepare(seed, bench, **choices), bench)
    return counts


def test_plain_kernels_keep_their_results_and_mostly_run_fast(bench):
    counts = counts_of(range(8), bench, **asdict(Plan()))
    assert counts["optimised"] >= 6
    assert counts["fast launches"] >= counts["watched launches"] / 2


@pytest.mark.runtime
def test_kernels_of_every_kind_keep_their_results(bench):
    counts = counts_of(range(28, 34), bench)
    assert counts["optimised"] >= 3
    assert counts["agreed"] >= 9


def test_random_kernels_keep_their_results_under_gpu_schedules(bench):
    assert counts_of(range(2), bench, gpu=True, **asdict(Plan()))["fast launches"]


def test_random_kernels_keep_their_results_when_coarsened(bench):
    assert counts_of(range(2), bench, coarsen=True, **asdict(Plan()))["coarsened"] == 2


def smallest(launches):
    return [min(launches, key=lambda launch: launch["args"][2].size)]


@needs_oclgrind
def test_oclgrind_notices_a_stray_read(tmp_path):
    source = "__kernel void k(__global int *a) { a[0] = a[4]; }"
    launch = {"global_size": [1], "args": [data("i", 4)]}
    assert "Invalid read" in complaints(source, [launch], tmp_path)


@needs_oclgrind
@pytest.mark.parametrize(
    ("seed", "features"),
    list(enumerate([()] * 6 + [("carried",), ("counters",), ("maths",), ("structs",)], 100)),
)
def test_random_kernels_have_no_races_or_stray_accesses(seed, features, tmp_path):
    case = generate(seed, Plan(features))
    source = DifferentialPair.of(case.source, Target()).optimised
    assert complaints(source, smallest(case.launches), tmp_path) == ""


@needs_oclgrind
@pytest.mark.parametrize("seed", range(100, 102))
def test_gpu_schedules_have_no_races_or_stray_accesses(seed, tmp_path):
    case = generate(seed, wide=True)
    source = DifferentialPair.of(case.source, for_gpu(Target())).optimised
    assert complaints(source, smallest(case.launches), tmp_path) == ""


@needs_oclgrind
@pytest.mark.parametrize("seed", [100, 108, 115])
def test_coarsened_kernels_have_no_races_or_divergent_barriers(seed, tmp_path):
    result, launches = optimised(generate(seed, coarsen=True), Target())
    assert result.launches["k"].factor > 1
    assert complaints(result.source, smallest(launches), tmp_path) == ""


EXACT_BUFFERS = {
    "matmul": (
        [40, 8],
        [data("f", 7 * 11), data("f", 11 * 37), data("f", 7 * 37), *ints(7, 37, 11)],
    ),
    "distances": ([21, 7], [data("f", 7 * 19), data("f", 21 * 19), data("f", 147), *ints(21, 19)]),
    "moments": ([48], [data("f", 9 * 45), data("f", 45), data("f", 45), *ints(9, 45)]),
    "erode": ([48, 4], [data("f", 45 * 3), data("f", 45 * 3), *ints(45, 3, 2)]),
    "potential": ([21], [data("f", 5 * 4), data("f", 21 * 4), data("f", 21), *ints(5)]),
}


@needs_oclgrind
@pytest.mark.parametrize("name", EXACT_BUFFERS)
def test_samples_stay_inside_buffers_with_no_slack(name, tmp_path):
    source = (SAMPLES / f"{name}.cl").read_text().replace(f"void {name}(", "void k(")
    pair, (size, args) = DifferentialPair.of(source, Target()), EXACT_BUFFERS[name]
    assert pair.remark.transformed
    assert complaints(pair.optimised, [{"global_size": size, "args": args}], tmp_path) == ""
