"""Vectors of the source stay in the order of memory, and are shuffled only where they must be."""

import pytest

from differential import data, ints

FILTER = """__kernel void k(__global {t} *out, __global const {stored} *in, __global float *w,
        int n) {{
    int x = get_global_id(0);
    {t} sum = {first};
    for (int tap = 0; tap < n; tap++) {{ {t} p = convert_{t}(in[x + tap]); {step}; }}
    out[x] = {last};
}}"""
PLAIN = {
    "t": "float4",
    "stored": "float4",
    "first": "0",
    "step": "sum += w[tap] * p",
    "last": "sum",
}


@pytest.mark.parametrize("schedules", [{}, {"k": []}], ids=["scheduled", "in boxes"])
@pytest.mark.parametrize(
    ("changes", "shuffles"),
    [
        ({}, False),
        ({"stored": "uchar4", "step": "sum = max(sum, p)"}, False),
        ({"t": "int2", "stored": "short2", "step": "sum ^= p << tap"}, False),
        ({"first": "(float4)(1, 2, n, 4)"}, True),
        ({"step": "sum += w[x + tap] * p"}, True),
        ({"last": "(float4)(sum.zyx, sum.w + sum.x)"}, True),
        ({"step": "sum = sum.yzwx + p"}, True),
        ({"step": "sum += p; if (w[x] > 3) sum.y = 0"}, True),
        ({"step": "sum += p * p.w"}, True),
    ],
)
def test_shuffles_are_made_only_where_components_differ(
    pair_of, run_kernel, changes, shuffles, schedules
):
    pair = pair_of(FILTER.format(**PLAIN | changes), schedules=schedules)
    fast = pair.optimised[pair.optimised.index("k_fastWork(") : pair.optimised.index("k_fallback")]
    assert (".s0" in fast) == shuffles
    kind = {"uchar4": "b", "short2": "i"}.get(changes.get("stored"), "f")
    out = data("i" if "t" in changes else "f", 4 * 75)
    assert pair.agree(run_kernel, (75,), None, [out, data(kind, 4 * 80), data("f", 80), *ints(5)])
