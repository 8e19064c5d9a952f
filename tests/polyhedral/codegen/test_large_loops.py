"""Only loops with very many accesses are fenced off from Intel's loop optimiser."""

import pytest

from differential import data


@pytest.mark.parametrize(("rows", "is_fenced"), [(10, False), (80, True)])
@pytest.mark.parametrize("opening", ["", "barrier(CLK_GLOBAL_MEM_FENCE);"])
def test_a_large_loop_is_fenced(pair_of, run_kernel, opening, rows, is_fenced):
    updates = "".join(f"out[x + {64 * row}] += in[x + {row}];" for row in range(rows))
    pair = pair_of(f"""
    __kernel void k(__global const int *in, __global int *out) {{
        size_t x = get_global_id(0);
        {opening} {updates}
    }}""")
    assert ("pcl_fence" in pair.optimised) == is_fenced
    assert pair.agree(run_kernel, [64], [32], [data("i", 64 + rows), data("i", 64 * rows)])
