"""Every reason for leaving a kernel alone is given, with its line."""

import pytest

from polycl.polyhedral.refusal import Reason

KERNEL = """{before}
__kernel void k(__global int *a, __global int *b, int n) {{ int x = get_global_id(0);
    {body}
}}"""
BUSY = "for (int d = 0; d < n; d++)"
OFF = "float f(float v) {\n#pragma OPENCL FP_CONTRACT OFF\nreturn v + 1; }".replace("\n", " \n")

CASES = [
    (Reason.BARRIER, "", "if (x < n) barrier(CLK_LOCAL_MEM_FENCE); a[x] = 1;"),
    (Reason.COMMUNICATION, "", "a[x] = 1; mem_fence(CLK_GLOBAL_MEM_FENCE);"),
    (Reason.COMMUNICATION, "", "__local int t[4]; async_work_group_copy(t, a, 4, 0);"),
    (Reason.ATOMIC_RESULT, "", "a[atomic_inc(b)] = x;"),
    (Reason.ATOMIC_RESULT, "", "a[x] = ({ atomic_inc(b); });"),
    (Reason.UNSUPPORTED, "", "a[x] = __alignof__(float4);"),
    (
        Reason.UNSUPPORTED,
        "typedef int v5 __attribute__((ext_vector_type(5)));",
        "a[x] = ((__global v5 *)b)[x].x;",
    ),
    (Reason.VOLATILE, "", "a[x] = *(volatile __global int *)b;"),
    (Reason.UNKNOWN_FUNCTION, "int f(int);", "a[x] = f(x);"),
    (Reason.UNSUPPORTED, "", "if (x) goto end; a[x] = 1; end:;"),
    (Reason.UNSUPPORTED, "", '__asm__ volatile(""); a[x] = 1;'),
    (Reason.POINTER, "", "__global int *p = a; if (x & 1) p = b; p[x] = 1;"),
    (Reason.NO_GAIN, "", "a[x] = b[x] + 1;"),
    (Reason.NO_GAIN, "", f"{BUSY} atomic_inc(&a[b[x + d]]);"),
]


@pytest.mark.parametrize(("reason", "before", "body"), CASES)
def test_refusal_names_its_line(explained, reason, before, body):
    found = explained(KERNEL.format(before=before, body=body))
    assert (found.remark.identifier, found.remark.location.line) == (reason.identifier, 3)
    assert not found.remark.transformed
    assert found.declined[0].advice == reason.advice


@pytest.mark.parametrize(
    ("reason", "before", "body"),
    [
        (Reason.RECURSION, "int f(int v) { return v ? f(v - 1) : 0; }", "a[x] = f(x);"),
        (Reason.MIXED_CONTRACTION, OFF, "a[x] = f(x * 0.5f + 1);"),
        (Reason.UNSUPPORTED, "typedef struct { const int v; } s;", "s it = {x}; a[x] = it.v;"),
        (Reason.UNSUPPORTED, "#pragma clang fp contract(off)", "a[x] = 1;"),
        (Reason.NO_WORK_ITEMS, "", "a[0] = n;"),
        (Reason.NO_EFFECT, "", "int unused = a[x];"),
        (Reason.TOO_LARGE, "", "a[x] += 1;" * 2001),
        (Reason.TOO_LARGE, "", f"a[x] += {' + '.join(['b[x]'] * 20)};" * 80),
        (Reason.PRIVATE_MEMORY, "", f"int t[40000]; {BUSY} t[d] = d; a[x] = t[b[x]];"),
    ],
)
def test_refusal_of_a_whole_kernel(explained, reason, before, body):
    found = explained(KERNEL.format(before=before, body=body), force=True)
    assert found.remark.identifier == reason.identifier


@pytest.mark.parametrize(
    "source",
    [
        "__kernel void k(__global const int *a) { ((__global int *)a)[get_global_id(0)] = 1; }",
        """__kernel void k(__global int *);
        __kernel void caller(__global int *a) { k(a); }
        __kernel void k(__global int *a) { __constant int w = 2; a[get_global_id(0)] = w; }""",
    ],
)
def test_what_generated_code_could_not_declare(explained, source):
    assert explained(source, force=True).remark.identifier == "unsupported"


def test_kernels_that_are_not_wanted(explained):
    source = KERNEL.format(before="", body=f"{BUSY} a[x] += b[d];")
    assert explained(source).remark.transformed
    assert explained(source, wanted=lambda _: False).remark.identifier == "not-chosen"
