"""Kernels are optimised where the device's own compiler leaves something to gain."""

import pytest

from differential import data, ints
from polycl.ir.target import Machine

KERNEL = """struct s {{ short p, q; }};
struct wide {{ float p, q, r, s, t, u, v, w; }};
__kernel void k(__global {element} *a, __global {element} *b, int n) {{
    {index} x = get_global_id(0);
    {body}
}}"""
TESTED = "if (x < n) a[x] += 2 * b[x];"


@pytest.mark.parametrize(
    ("element", "index", "body", "on_pocl", "on_intel"),
    [
        ("float", "int", TESTED, True, True),
        ("double", "uint", "if (x >= n) return; a[x] = b[x];", True, True),
        ("float", "int", "a[x] = b[max(x - 1, 0)] + b[min(x + 1, n - 1)];", True, True),
        ("float", "size_t", TESTED, True, False),
        ("float", "int", "a[x] += 2 * b[x];", False, True),
        ("float", "size_t", "a[x] += 2 * b[x];", False, False),
        ("struct s", "int", "if (x < n) a[x] = b[x];", True, True),
        ("struct wide", "int", "if (x < n) a[x] = b[x];", False, False),
        ("float4", "int", TESTED, False, False),
        ("int", "int", "if (x == 0) a[0] = 1;", True, False),
        ("int", "int", "for (int d = 0; d < n; d++) atomic_inc(&a[b[x + d]]);", False, False),
        ("float", "int", "int g = get_group_id(0); if (a[g] > 0) b[g] = 1 / a[g];", False, False),
        ("int", "int", "int d = 2; while (d < x && x % d) d++; a[x] = d;", False, False),
    ],
)
def test_what_pays(explained, element, index, body, on_pocl, on_intel):
    source = KERNEL.format(element=element, index=index, body=body)
    machines = (Machine(vector_bytes=32, vectorises=vectorises) for vectorises in (False, True))
    remarks = [explained(source, machine=machine).remark for machine in machines]
    assert [remark.transformed for remark in remarks] == [on_pocl, on_intel]
    assert {remark.identifier for remark in remarks} <= {"optimised", "no-gain"}


@pytest.mark.parametrize("length", [5, 8191, 8192, 20011])
def test_rows_longer_than_a_tile(pair_of, run_kernel, length):
    pair = pair_of(KERNEL.format(element="int", index="int", body=TESTED), force=False)
    args = [data("i", 20480), data("i", 20481), *ints(length)]
    assert pair.agree(run_kernel, (20480,), (64,), args)


def test_explain_gives_the_estimate_that_decided(explained):
    gaining, losing = (
        explained(KERNEL.format(element="float", index="size_t", body=body))
        for body in ("for (int d = 0; d < n; d++) a[x] += b[x + d];", "a[x] = b[x];")
    )
    assert gaining.estimate.gain > 2 > 1.1 > losing.estimate.gain
    assert f"{losing.estimate.gain:.2f}" in losing.remark.message


@pytest.mark.parametrize(("added", "on_intel"), [("1", False), ("get_local_id(0)", True)])
def test_intels_compiler_swaps_dimensions_unless_groups_matter(explained, added, on_intel):
    source = f"""__kernel void k(__global float *a, __global const float *b, int n) {{
        int at = get_global_id(0) * n + get_global_id(1);
        if (get_global_id(1) < n) a[at] = b[at] + {added};
    }}"""
    machines = (Machine(vector_bytes=32, vectorises=vectorises) for vectorises in (False, True))
    assert [explained(source, machine=m).remark.transformed for m in machines] == [True, on_intel]


def test_both_sides_weigh_a_branch_around_barriers_alike(explained):
    work = "for (int d = 0; d < n; d++) a[x] += b[x * d]; barrier(CLK_LOCAL_MEM_FENCE);"
    source = KERNEL.format(element="float", index="int", body=f"if (x * x == n) {{ {work} }}")
    assert explained(source).estimate.gain > 1
