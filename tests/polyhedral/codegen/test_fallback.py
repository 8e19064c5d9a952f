"""The fallback serves any launch, and has vectors only where a launch is likely to use them."""

import re

import pytest

from differential import data, ints

COUNTING = {
    "tiles": "atomic_add(&out[get_global_id(0)], n);",
    "rows": "atomic_add(&out[get_global_id(1)], n);",
    "groups": "atomic_add(&out[get_group_id(0) + get_local_id(0)], n);",
    "barriers": """
        __local int tally[20];
        int l = get_local_id(0), own = n * l;
        tally[l] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&tally[19 - l], own);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&out[get_global_id(0)], tally[l] + own);""",
}


@pytest.mark.parametrize("body", COUNTING.values(), ids=COUNTING)
@pytest.mark.parametrize(("whole", "group"), [((6, 1), (3, 1)), ((1, 4), (1, 2)), ((6, 4), (3, 2))])
def test_idle_dimensions_repeat_the_work(pair_of, run_kernel, body, whole, group):
    pair = pair_of(f"__kernel void k(__global int *out, int n) {{ {body} }}")
    assert not pair.agree(run_kernel, [40, *whole], [20, *group], [data("i", 40), *ints(3)])


@pytest.mark.parametrize(
    ("parameter", "body", "has_vectors"),
    [
        ("int n", "if (x < n) out[x] = in[x] * 3;", False),
        ("int n", "if (x < n) out[x] = in[x + 1];", False),
        ("uint n", "if (x < n) out[x] = in[x] * 3;", True),
        ("int n", "for (int row = 0; row < n; row++) out[x] += in[row * 64 + x];", True),
    ],
)
def test_vectors_are_kept_where_arguments_can_fail_the_guard(pair_of, parameter, body, has_vectors):
    pair = pair_of(f"""
    __kernel void k(__global const int *in, __global int *out, {parameter}) {{
        int x = get_global_id(0);
        {body}
    }}""")
    fallback = re.search(r"_fallbackWork\(.*?\n}", pair.optimised, re.DOTALL)[0]
    assert bool(re.search(r"int(4|8|16)\b", fallback)) == has_vectors
