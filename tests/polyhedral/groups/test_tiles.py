"""With the empty schedule, a kernel without barriers runs tile by tile, as vectors under masks."""

import pytest

from differential import data, ints

KERNEL = """__kernel void k(__global {t} *a, __global const {t} *b, __global const int *at,
        int n) {{
    int x = get_global_id(0), y = get_global_id(1), i = y * 45 + x;
    {body}
}}"""
WIDE = "((__global {t}{n} *)a)[{to}] = ((__global const {t}{n} *)b)[{source}] + ({t})x;"
BODIES = {
    "masked row": ("float", "if (at[i] & 1) a[i] = b[i + 1];"),
    "masked bytes": ("uchar", "if (at[i] & 1) a[i] += b[i];"),
    "idle lanes point nowhere": ("int", "if (at[i] > 2) a[i] = b[at[i] > 2 ? at[i] : 1 << 28];"),
    "idle lanes would divide by 0": ("int", "if (at[i]) a[i] = b[i] / at[i];"),
    "reflected border": ("float", "a[i] = b[x < n ? n - x : x - n];"),
    "search": ("int", "int j; for (j = 0; j < 40; j++) if (b[j] == at[i]) break; a[i] = j;"),
    "invariant in a loop that may not run": (
        "int",
        "int s = 0; for (int j = 0; j < at[i]; j++) s += b[at[i] ? i : 1 << 28] * j; a[i] = s;",
    ),
    "pairs": ("float", WIDE.format(t="float", n=2, to="i ^ 1", source="at[i]")),
    "quads": ("float", WIDE.format(t="float", n=4, to="i ^ 3", source="at[i] * 5")),
    "quads in a row": ("int", WIDE.format(t="int", n=4, to="i", source="i")),
    "masked quads": ("uchar", "if (at[i] & 2) " + WIDE.format(t="uchar", n=4, to="i", source="i")),
    "a subscript that changes between fields": (
        "int",
        "int j = at[i], p = b[2 * j]; j = at[j]; int q = b[2 * j + 1]; a[i] = p * 9 + q;",
    ),
}


@pytest.mark.runtime
@pytest.mark.parametrize("name", BODIES)
def test_accesses_keep_their_results(pair_of, run_kernel, name):
    t, body = BODIES[name]
    pair = pair_of(KERNEL.format(t=t, body=body), schedules={"k": []})
    kind = {"float": "f", "int": "i", "uchar": "b"}[t]
    args = [data(kind, 720), data(kind, 721), data("i", 180), *ints(11)]
    assert pair.agree(run_kernel, (45, 4), None, args)


def test_a_dimension_that_repeats_the_work_takes_the_fallback(pair_of, run_kernel):
    source = "__kernel void k(__global int *a) { atomic_inc(&a[get_global_id(0)]); }"
    pair = pair_of(source, schedules={"k": []})
    assert pair.agree(run_kernel, (20,), None, [data("i", 20)])
    assert not pair.agree(run_kernel, (20, 3), None, [data("i", 20)])
