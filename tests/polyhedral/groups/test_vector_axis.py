"""Vectors lie along a dimension in which groups can be wide."""

import pytest

from differential import data

KERNEL = """
__kernel void k(__global const int *in, __global int *out) {{
    __local int column[32];
    int x = get_global_id(0), y = get_global_id(1), row = get_local_id(1);
    int across = get_local_id(0);
    {test} column[row] = in[y * 16 + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[y * 16 + x] = column[31 - row] * 3 + in[y * 16 + x];
}}"""


@pytest.mark.parametrize(
    ("test", "width", "loop"), [("", 1, "row"), ("if (across == 0)", 16, "across")]
)
def test_groups_that_would_race_along_x_are_taken_as_columns(
    pair_of, run_kernel, test, width, loop
):
    pair = pair_of(KERNEL.format(test=test))
    assert f"vectorise {loop} " in pair.optimised
    assert pair.agree(run_kernel, [16, 64], [width, 32], [data("i", 1024), data("i", 1024)])
