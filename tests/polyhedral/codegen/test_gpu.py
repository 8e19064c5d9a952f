"""GPU schedules run on the CPU runtime for their results, and under Oclgrind for their manners."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import polycl
from differential import DifferentialPair, data, ints
from oclgrind import needs_oclgrind, watch
from polycl.compiler.fitting import Fitting
from polycl.ir.target import Machine, Target
from polycl.runtime.launch import Alias
from polycl.runtime.target import target_of

GPU = Machine("gpu", compute_units=1)
SAMPLES = Path(__file__).parents[3] / "samples"


def sample(name):
    return (SAMPLES / f"{name}.cl").read_text().replace(f"void {name}(", "void k(")


def floats(*counts):
    return [data("f", count) for count in counts]


TRANSPOSE = """
__kernel void k(__global const float *in, __global float *out, int w, int h) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < w && y < h) out[x * h + y] = in[y * w + x];
}"""
ROWS_FIRST = """
__kernel void k(__global const float *in, __global float *out, int w, int h) {
    int y = get_global_id(0), x = get_global_id(1);
    if (x < w && y < h) out[y * w + x] = 2 * in[y * w + x];
}"""
TRIANGLE = """
__kernel void k(__global const float *a, __global const float *b, __global float *c, int n) {
    int j = get_global_id(0), i = get_global_id(1);
    if (i >= n || j > i) return;
    for (int p = j; p <= i; p++) c[i * n + j] += a[i * n + p] * b[p * n + j];
}"""
# A source, a global size with ragged edges, and buffers with no slack.
CASES = {
    "matmul": (sample("matmul"), [96, 24], [*floats(21 * 19, 19 * 70, 21 * 70), *ints(21, 70, 19)]),
    "distances": (sample("distances"), [96, 24], [*floats(24 * 19, 96 * 19, 2304), *ints(96, 19)]),
    "erode": (sample("erode"), [96, 24], [*floats(70 * 21, 70 * 21), *ints(70, 21, 3)]),
    "moments": (sample("moments"), [192], [*floats(9 * 150, 150, 150), *ints(9, 150)]),
    "potential": (sample("potential"), [192], [*floats(150 * 4, 192 * 4, 192), *ints(150)]),
    "transpose": (TRANSPOSE, [96, 24], [*floats(70 * 21, 70 * 21), *ints(70, 21)]),
    "rows first": (ROWS_FIRST, [32, 72], [*floats(70 * 21, 70 * 21), *ints(70, 21)]),
    "triangle": (TRIANGLE, [32, 24], [*floats(441, 441, 441), *ints(21)]),
}


@pytest.fixture
def gpu(target):
    return lambda source, **more: DifferentialPair.of(source, replace(target, machine=GPU), **more)


@pytest.mark.runtime
@pytest.mark.parametrize("name", CASES)
def test_an_odd_local_size_gives_the_same_results(name, gpu, run_kernel):
    source, size, args = CASES[name]
    pair = gpu(source, force=name == "triangle")
    assert pair.agree(run_kernel, size, [16, 3] if len(size) > 1 else [48], args)


@pytest.mark.runtime
@pytest.mark.parametrize(("local", "fast"), [([1, 2], False), ([32, 24], True)])
def test_groups_that_are_too_small_or_larger_than_a_tile(gpu, run_kernel, local, fast):
    source, size, args = CASES["transpose"]
    assert gpu(source).agree(run_kernel, size, local, args) == fast


@pytest.mark.runtime
def test_idle_work_items_of_a_ragged_tile_store_nothing(gpu, run_kernel):
    source = """__kernel void k(__global const float *a, __global const float *x, __global float *y,
                    int h, int w) {
        int i = get_global_id(0);
        if (i < h) for (int j = 0; j < w; j++) y[i] += a[i * w + j] * x[j];
    }"""
    assert gpu(source).agree(run_kernel, [128], [64], [*floats(70 * 40, 40, 128), *ints(70, 40)])


@pytest.mark.runtime
@pytest.mark.parametrize(("height", "fast"), [(3, False), (48, True)])
def test_groups_one_work_item_wide_run_nothing_twice(gpu, run_kernel, height, fast):
    source = """__kernel void k(__global const float *a, __global float *c, int n) {
        int x = get_global_id(0), y = get_global_id(1);
        if (x >= n || y >= n) return;
        c[y * n + x] += 1;
        for (int p = 0; p < n; p++) c[y * n + x] += a[y * n + p] * a[p * n + x];
    }"""
    args = [*floats(441, 441), *ints(21)]
    assert gpu(source).agree(run_kernel, [21, 48], [1, height], args) == fast


def test_an_offset_stays_fast_and_an_overlap_does_not(gpu, run_kernel):
    source, _, args = CASES["matmul"]
    pair = gpu(source)
    assert pair.agree(run_kernel, [64, 16], [16, 4], args, offset=[9, 2])
    column = [data("f", 64), data("f", 64), Alias(0), *ints(8, 1, 1)]
    assert not pair.agree(run_kernel, [64, 16], [16, 4], column, offset=[0, 1])


def test_a_window_that_outgrows_its_tile_takes_the_original(gpu, run_kernel):
    source, size, (a, b, *_) = CASES["erode"]
    ran = [gpu(source).agree(run_kernel, size, [32, 8], [a, b, *ints(70, 21, r)]) for r in (8, 9)]
    assert ran == [True, False]


@needs_oclgrind
@pytest.mark.parametrize("name", CASES)
def test_no_races_stray_accesses_or_divergent_barriers(name, tmp_path):
    source, size, args = CASES[name]
    launch = {"global_size": size, "local_size": [16, 8] if len(size) > 1 else [64], "args": args}
    before = watch(source, [launch], tmp_path)
    after = watch(DifferentialPair.of(source, Target(machine=GPU)).optimised, [launch], tmp_path)
    assert (before[0], after[0]) == ("", "")
    if name in ("matmul", "distances", "erode", "potential"):
        assert before[1] >= 8 * after[1] > 0


def test_points_never_overrun_into_a_division_by_zero(gpu, run_kernel):
    source = """__kernel void k(__global int *a, __global int *b, __global int *c, int n) {
        int x = get_global_id(0), y = get_global_id(1);
        if (x < n && y < n) for (int p = 0; p < n; p++) c[y * n + x] += a[y * n + p] / b[p * n + x];
    }"""
    args = [data("i", 441), abs(data("i", 441)) + 1, data("i", 441), *ints(21)]
    assert gpu(source).agree(run_kernel, [32, 24], [16, 4], args)
    assert explained(source).kernels[0].schedule[0] == "spread x 16 2"


def explained(source, machine=GPU, **more):
    return polycl.explain(source, target=Target(machine=machine), **more)


def test_neighbours_are_moved_to_neighbouring_addresses():
    report = explained(ROWS_FIRST)
    assert report.kernels[0].schedule[0].startswith("spread x ")
    assert "reads  in[y][x]  (strides w, 1; strided; no reuse)" in str(report)
    assert "b[k][j]  (strides n, 1; coalesced; reused along i)" in str(explained(sample("matmul")))


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (TRANSPOSE.replace("x * h + y", "y * w + x"), "no-gain"),
        (sample("matmul").replace("int inner", "__local int *taken, int inner"), "hand-tiled"),
        (TRANSPOSE.replace("if (x", "barrier(CLK_GLOBAL_MEM_FENCE); if (x"), "hand-tiled"),
    ],
)
def test_what_is_left_alone(source, reason):
    assert explained(source).kernels[0].remark.identifier == reason


@pytest.mark.parametrize("room", [2048, 8192, 32768])
def test_tiles_fit_the_devices_local_memory(room):
    target = Target(machine=replace(GPU, local_bytes=room))
    source = polycl.optimize(sample("matmul"), target=target, force=True).source
    used = 4 * sum(map(int, re.findall(r"__local float \w+\[(\d+)\]", source)))
    assert used < room and bool(used) == (room > 2048)


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        (["spread j 16 8", "spread i 16 8"], "too many registers"),
        (["tile k 512 S1", "stage b k S1"], "too much __local memory"),
        (["vectorise j 4 S1"], "it is not for a GPU"),
        (["tile k 8 S1", "stage b k S1", "tile k 4 S1"], "only another stage can follow"),
        (["stage c k S1"], "S1 has no such read of 'c'"),
        (["interchange j S1"], "the work-item loops stay as they are"),
    ],
)
def test_steps_that_do_not_fit_are_refused(steps, complaint):
    with pytest.raises(polycl.InputError, match=complaint):
        explained(sample("matmul"), schedules={"k": steps})


def test_what_a_work_item_writes_is_never_staged():
    source = """__kernel void k(__global float *a, int n) {
        for (int c = 1; c < n; c++) a[get_global_id(0) * n + c] += a[get_global_id(0) * n + c - 1];
    }"""
    with pytest.raises(polycl.InputError, match="would change the order of the read of 'a'"):
        explained(source, schedules={"k": ["tile c 8 S0", "stage a c S0"]})


def test_a_known_group_size_makes_room_for_more_points(gpu, run_kernel):
    source = sample("matmul").replace(
        "void k", "__attribute__((reqd_work_group_size(32, 8, 1))) void k"
    )
    pair = gpu(
        source, steps="spread j 16 8; spread i 16 8; tile k 8 S1; stage a k S1; stage b k S1"
    )
    assert pair.agree(run_kernel, [96, 24], [32, 8], CASES["matmul"][2])


def test_the_automatic_schedule_can_be_given_back():
    source, target = sample("matmul"), Target(machine=GPU)
    own = polycl.optimize(source, target=target, schedules=explained(source).schedules)
    assert own.source == polycl.optimize(source, target=target).source


SELECTED = """
__kernel void k(__global const int *wanted, __global const float *a, __global const float *b,
        __global float *c, int n) {{
    int j = get_global_id(0), i = get_global_id(1);
    if (i >= n || j >= n) return;
    if (wanted[{at}] > 3) {{
        float sum = i;
        for (int p = 0; p < n; p++) sum += a[i * n + p] * b[p * n + j];
        c[i * n + j] = sum;
    }} {otherwise}
}}"""


@pytest.mark.parametrize(
    ("at", "otherwise"), [*zip("ij01", ["", "else c[i * n + j] = -i;"] * 2, strict=True)]
)
def test_a_product_under_a_condition_on_data_is_staged(gpu, run_kernel, at, otherwise):
    pair = gpu(SELECTED.format(at=at, otherwise=otherwise))
    assert "a_tile" in pair.optimised and "b_tile" in pair.optimised
    wanted = data("i", 70)
    wanted[:2] = 0, 7
    assert pair.agree(run_kernel, [80, 72], [16, 4], [wanted, *floats(*[4900] * 3), *ints(70)])


@pytest.mark.runtime
@pytest.mark.parametrize("at", ["i * n", "0"])
def test_a_condition_is_tested_before_either_outcome_changes_its_data(gpu, run_kernel, at):
    """With one column, or one element, nothing races."""
    pair = gpu(f"""__kernel void k(__global float *c, __global const float *a,
            __global const float *b, int m, int n, int depth) {{
        int j = get_global_id(0), i = get_global_id(1);
        if (i >= m || j >= n) return;
        if (c[{at}] > 3) {{
            float sum = 0;
            for (int p = 0; p < depth; p++) sum += a[i * depth + p] * b[p * n + j];
            c[i * n + j] = -sum;
        }} else c[i * n + j] = 7;
    }}""")
    c = data("f", 32)
    c[0] = 5
    args = [c, *floats(32 * 9, 9), *ints(1 if at == "0" else 32, 1, 9)]
    pair.agree(run_kernel, [32, 32], [16, 16], args)


@needs_oclgrind
def test_rows_that_are_not_selected_are_not_read(tmp_path):
    """`a` ends with the last row that is wanted."""
    wanted = (data("i", 40) * (np.arange(40) < 25)).astype(np.int32)
    args = [wanted, *floats(25 * 40, 1600, 1600), *ints(40)]
    pair = DifferentialPair.of(SELECTED.format(at="i", otherwise=""), Target(machine=GPU))
    launch = {"global_size": [48, 40], "local_size": [16, 4], "args": args}
    assert watch(pair.optimised, [launch], tmp_path)[0] == ""


def test_a_bound_near_the_end_of_int_takes_the_original(gpu, run_kernel):
    source = TRANSPOSE.replace("x < w &&", "x < w && x < most &&").replace("h)", "h, int most)", 1)
    _, size, args = CASES["transpose"]
    ran = [gpu(source).agree(run_kernel, size, [32, 8], [*args, *ints(n)]) for n in (50, 2**31 - 1)]
    assert ran == [True, False]


def test_nothing_is_staged_where_local_memory_is_global_memory(device):
    emulating = replace(device, kind="gpu", emulates_local=True)
    target = replace(target_of(emulating), is_at_hand=False)
    assert "__local" not in polycl.optimize(sample("matmul"), target=target, force=True).source


@pytest.mark.parametrize(("fits", "schedule"), [(4, "spread j 16 2"), (0, None)])
def test_a_schedule_steps_down_until_the_device_allows_every_group(
    target, monkeypatch, fits, schedule
):
    """The device builds each candidate, but is said to have room for only so many points."""
    limits = Fitting._limits

    def lowered(self, source):
        points = len({*re.findall(r"pcl_sum_\w+", source)}) + ("pcl_k_fast" in source) / 2
        (own,) = limits(self, source).values()
        return {"k": replace(own, largest_group=128) if points > fits + fits / 8 else own}

    monkeypatch.setattr(Fitting, "_limits", lowered)
    result = polycl.optimize(sample("matmul"), target=replace(target, machine=GPU, is_at_hand=True))
    if schedule:
        assert schedule in result.source
    else:
        assert result.remarks[0].identifier == "misfit" and "to 128" in result.remarks[0].message
