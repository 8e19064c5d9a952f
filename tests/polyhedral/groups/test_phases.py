"""Kernels that run box by box give the original's results, on the fast path and off it."""

from dataclasses import replace

import numpy as np
import pytest

from differential import DifferentialPair, data, fast_path, ints

KERNEL = """__kernel void k(__global int *a, __global const int *b, int n) {{
    __local int t[64], bins[8];
    int x = get_global_id(0), l = get_local_id(0), size = get_local_size(0);
    t[l] = b[x];
    barrier(CLK_LOCAL_MEM_FENCE);
    {body}
}}"""
SYNC = "barrier(CLK_LOCAL_MEM_FENCE);"
REDUCTION = f"""for (int s = 32; s; s /= 2) {{
    if (l < s && l + s < size) t[l] += t[l + s]; {SYNC} }}
    if (l == 0) a[get_group_id(0)] = t[0];"""


def sums(b, size):
    return b.reshape(-1, size).sum(axis=1).repeat(size)


def first_only(values, size):
    return np.concatenate([values[::size], np.zeros(len(values) - len(values) // size, int)])


CASES = {
    "tree reduction": (REDUCTION, lambda b, size: first_only(sums(b, size), size)),
    "scan": (
        f"""for (int s = 1; s < size; s *= 2) {{
            int before = l >= s ? t[l - s] : 0; {SYNC} t[l] += before; {SYNC} }}
        a[x] = t[l];""",
        lambda b, size: b.reshape(-1, size).cumsum(axis=1).ravel(),
    ),
    "sum in memory": ("for (int j = 0; j < size; j++) a[x] += t[j];", sums),
    "local atomics": (
        f"""if (l == 0) bins[3] = 0; {SYNC} atomic_add(&bins[n], t[l]); {SYNC} a[x] = bins[3];""",
        sums,
    ),
    "strided loop": (
        "for (int j = l; j < n * size; j += size) a[x] += t[j % size];",
        lambda b, size: 3 * b,
    ),
    "loops that each work-item counts for itself": (
        f"""for (int i = l; i < n * size; i += size)
            for (int j = l; j - l < 2; j++) {{ {SYNC} int own = t[l]; {SYNC} t[l] = own + 1; }}
        a[x] = t[l];""",
        lambda b, size: b + 6,
    ),
    "a bound in memory under a test of the id": (
        f"""if (x * x >= 0) {{
            int rounds = b[0] + 2;
            for (int i = 0; i < rounds; i++) {{ {SYNC} a[x] += 12 / rounds; }} }}""",
        lambda b, size: np.full(len(b), 12 // (b[0] + 2) * (b[0] + 2)),
    ),
}


@pytest.mark.runtime
@pytest.mark.parametrize("name", CASES)
def test_what_groups_do_together(pair_of, run_kernel, name):
    """Some runtimes miscompile such originals, so the results are worked out apart."""
    body, expect = CASES[name]
    pair = pair_of(KERNEL.format(body=body))
    assert pair.remark.transformed
    assert "barrier(" not in pair.optimised.partition("#else\n__kernel")[0]
    for size in (64, 21, 1):
        b = data("i", 3 * size)
        a, _ = run_kernel(pair.optimised, "k", (3 * size,), (size,), [0 * b, b, *ints(3)])
        np.testing.assert_array_equal(a, expect(b, size))


def test_a_test_of_the_local_id_becomes_a_bound(pair_of):
    fast = fast_path(pair_of(KERNEL.format(body=REDUCTION)))
    assert "l_end" in fast
    assert "l == 0" not in fast


@pytest.mark.parametrize("groups", [(3, 50), (17, 1), (130, 3)])
def test_each_group_of_a_grid_runs_once_where_leaders_take_rows(target, run_kernel, groups):
    source = """__kernel void k(__global int *a) {
        __local int t[2][4];
        int x = get_local_id(0), y = get_local_id(1);
        t[y][x] = get_group_id(0) * 3 + get_group_id(1) + x;
        barrier(CLK_LOCAL_MEM_FENCE);
        a[get_global_id(1) * get_global_size(0) + get_global_id(0)] += t[1 - y][3 - x];
    }"""
    like_intel = replace(target, machine=replace(target.machine, vectorises=True))
    pair, size = DifferentialPair.of(source, like_intel), (4 * groups[0], 2 * groups[1])
    assert "k_rows(" in pair.optimised
    assert pair.agree(run_kernel, size, (4, 2), [data("i", size[0] * size[1])])
