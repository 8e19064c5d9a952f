"""Groups of two dimensions, whose rows are often no longer than a vector."""

import pytest

from differential import data, fast_path, ints
from polycl.ir.target import Machine

KERNEL = """__kernel void k(__global int *a, __global const int *b, int n) {{
    int x = get_local_id(0), y = get_local_id(1);
    int at = get_global_id(1) * get_global_size(0) + get_global_id(0);
    {body}
}}"""
SYNC = "barrier(CLK_LOCAL_MEM_FENCE);"
STEPS = "vectorise x 16 P1; vectorise x 16 P2"


def agree_in_all_shapes(pair, run_kernel):
    for width, height in [(16, 4), (8, 8), (27, 3), (1, 5), (35, 1)]:
        size = 4 * width * height
        for n in (0, 5, 20):
            args = [data("i", size), data("i", size + 400), *ints(n)]
            assert pair.agree(run_kernel, (2 * width, 2 * height), (width, height), args)


@pytest.mark.parametrize(
    ("value", "is_uniform"), [("b[y] * 40", True), ("b[y + x / 4] * 40", False)]
)
def test_what_a_row_shares_stays_uniform_across_a_barrier(pair_of, run_kernel, value, is_uniform):
    body = f"int row = {value}; a[at] += row; {SYNC} if (x >= 2) a[at] += b[row + x];"
    pair = pair_of(KERNEL.format(body=body), steps=STEPS)
    assert ("int row = pcl_row_of" in fast_path(pair).partition("under a mask")[2]) == is_uniform
    agree_in_all_shapes(pair, run_kernel)


def test_a_flag_crosses_a_barrier_as_a_vector(pair_of, run_kernel):
    body = f"bool on = a[at] > n; a[at] = 0; {SYNC} if (on) a[at] = b[at]; on = !on; a[at] += on;"
    pair = pair_of(KERNEL.format(body=body), steps=STEPS)
    assert "char pcl_on_of" in fast_path(pair)
    agree_in_all_shapes(pair, run_kernel)


def test_the_rows_of_a_light_phase_share_a_remainder(pair_of, run_kernel):
    body = f"a[at] += b[at]; {SYNC} if (x < n) a[at] *= b[x + y];"
    pair = pair_of(KERNEL.format(body=body), steps=STEPS)
    assert "for (long y" in fast_path(pair).partition("under a mask")[2]
    agree_in_all_shapes(pair, run_kernel)


def test_rows_of_half_a_vector_still_run_as_vectors(pair_of, run_kernel):
    body = f"for (int j = 0; j < n; j++) a[at] += b[at + j]; {SYNC} a[at]++;"
    pair = pair_of(KERNEL.format(body=body), steps=STEPS)
    assert "a vector of 8" in fast_path(pair)
    agree_in_all_shapes(pair, run_kernel)


@pytest.mark.parametrize("test", ["x < n", "x > n", "b[at] > 3"])
def test_idle_lanes_may_be_clamped(pair_of, run_kernel, test):
    body = f"a[at]++; {SYNC} if ({test}) a[at] += b[clamp(x - 3, 0, n) + 30 * y];"
    agree_in_all_shapes(pair_of(KERNEL.format(body=body), steps=STEPS), run_kernel)


def test_a_groups_ids_are_not_recovered_by_division(explained):
    source = """__kernel void k(__global int *a, __global const int *b, int n) {
        int x = get_group_id(0) * get_local_size(0) + get_local_id(0);
        for (int j = 0; j < n; j++) a[x] += b[x + j] * get_local_id(0) + get_group_id(0);
    }"""
    found = explained(source, machine=Machine(vectorises=False))
    assert {step.split()[-1][:2] for step in found.schedule} == {"P1"}
