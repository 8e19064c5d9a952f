"""Stores to `__local` memory leave a test on data, where the work-item has read those elements."""

import pytest

from differential import data, fast_path, ints

SOURCE = """__kernel void k(__global int *a, int n) {{
    __local int t[128];
    int l = get_local_id(0), p = 2 * l - (l & (n - 1)), q = p + n;
    t[l] = a[l];
    t[l + 64] = a[l + 64];
    barrier(CLK_LOCAL_MEM_FENCE);
    {}
    barrier(CLK_LOCAL_MEM_FENCE);
    a[l] = t[l];
    a[l + 64] = t[l + 64];
}}"""


@pytest.mark.parametrize(
    ("work", "is_blended"),
    [
        ("int u = t[p], v = t[q]; if (u > v) { t[p] = v; t[q] = u; }", True),
        ("if (t[p] > t[q]) { int u = t[p]; t[p] = t[q]; t[q] = u; }", True),
        ("int u = t[p]; if (u > 3) { u++; t[p] = u; }", True),
        ("int u = t[p]; t[p] = 9; if (u > 3) t[p] = 1;", False),
        ("int u = t[p]; u += n; if (u > 5) t[p] = 1;", False),
        ("if (t[p] > t[q]) { t[p] = 1; t[q] = t[p]; }", False),
        ("if (t[p] > 2) { if (n > 1) t[p] = 1; }", False),
        ("if (t[p] > 2) t[q] = 1;", False),
        ("int u = t[p]; if (l < n * n && u > 2 && (l & 1)) t[p] = 1;", False),
    ],
)
def test_only_stores_to_what_was_just_read_are_blended(pair_of, run_kernel, work, is_blended):
    pair = pair_of(SOURCE.format(work), steps="vectorise l 16 P2")
    assert ("pcl_new" in fast_path(pair)) == is_blended
    for n in (1, 4, 32):
        assert pair.agree(run_kernel, (64,), (64,), [data("i", 128), *ints(n)])


def test_a_bound_ahead_of_a_test_on_data_ends_the_loop(pair_of, run_kernel):
    pair = pair_of(SOURCE.format("if (l < n && t[l + n] > t[l]) t[l] = t[l + n];"))
    assert "l_end" in fast_path(pair)
    for n in (0, 5, 64):
        assert pair.agree(run_kernel, (64,), (64,), [data("i", 128), *ints(n)])
