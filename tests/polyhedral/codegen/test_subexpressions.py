"""Naming what is computed twice must not change it."""

import pytest

from differential import data

pytestmark = pytest.mark.runtime


@pytest.mark.parametrize("place", ["a[x]", "a[order[x]]", "bytes[x]", "a[max(x, 0)]"])
def test_a_load_under_a_mask_sees_the_store_before_it(pair_of, run_kernel, place):
    source = f"""__kernel void k(__global int *a, __global uchar *bytes, __global int *order,
            __global int *b) {{
        int x = get_global_id(0);
        if (b[x] > 2) {{ {place} += x; b[x] = {place}; {place} *= 3; {place} += b[x]; }}
    }}"""
    args = [data("i", 96), data("b", 96), data("i", 96).argsort().astype("i"), data("i", 96)]
    assert pair_of(source).agree(run_kernel, (96,), None, args)
