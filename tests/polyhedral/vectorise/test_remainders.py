"""The iterations that fill no vector."""

import pytest

from differential import data, ints

pytestmark = pytest.mark.runtime

ROWS = """__kernel void k(__global float *a, __global float *y, __global int *count, int n) {{
    int i = get_global_id(0);
    float sum = 0;
    for (int j = 0; j < n; j++) {{ sum += a[i * n + j]; a[i * n + j] += 1; }}
    y[i] += sum;
    {more}
}}"""


@pytest.mark.parametrize("more", ["", "atomic_inc(count);"])
def test_spare_lanes_repeat_a_row_unless_that_would_show(pair_of, run_kernel, more):
    pair = pair_of(ROWS.format(more=more))
    assert more or "repeat the last" in pair.optimised
    for rows in (5, 17, 31):
        args = [data("f", rows * 37), data("f", rows), data("i", 1), *ints(37)]
        assert pair.agree(run_kernel, (rows,), None, args)
