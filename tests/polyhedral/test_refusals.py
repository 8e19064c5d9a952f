"""Every reason for leaving a kernel alone is given, with its line."""

import pytest

from polycl.ir.target import Machine
from polycl.polyhedral.refusal import Reason

KERNEL = """{before}
__kernel void k(__global int *a, __global int *b, int n) {{ int x = get_global_id(0);
    {body}
}}"""
BUSY = "for (int d = 0; d < n; d++)"
MEET = "barrier(CLK_LOCAL_MEM_FENCE);"
SHARED = "volatile __local int s[64]; int l = get_local_id(0);"
LOCK = "__local int s;"
PACKED = "typedef struct __attribute__((packed)) { char tag; int v; } odd;"
LOOSE = "typedef int __attribute__((aligned(1))) loose;"
OFF = "float f(float v) {\n#pragma OPENCL FP_CONTRACT OFF\nreturn v + 1; }".replace("\n", " \n")
DOUBLING = "void f0(__global int *p) { *p += 1; }" + "".join(
    f"void f{n + 1}(__global int *p) {{ f{n}(p); f{n}(p); }}" for n in range(12)
)

CASES = [
    (Reason.BARRIER, "", f"if (x < n) {MEET} else {MEET} a[x] = 1;"),
    (Reason.COMMUNICATION, "", "a[x] = 1; mem_fence(CLK_GLOBAL_MEM_FENCE);"),
    (Reason.COMMUNICATION, "", "__local int t[4]; async_work_group_copy(t, a, 4, 0);"),
    (Reason.ATOMIC_RESULT, "", "a[atomic_inc(b)] = x;"),
    (Reason.ATOMIC_RESULT, "", "a[x] = ({ atomic_inc(b); });"),
    (Reason.ATOMIC_RESULT, "", f"{LOCK} while (atomic_cmpxchg(&s, 0, 1)); a[x] = 1;"),
    (Reason.ATOMIC_RESULT, "", f"{LOCK} {BUSY} if (atomic_or(&s, 0) == x) break; a[x] = 1;"),
    (Reason.ATOMIC_RESULT, "", f"{LOCK} while (!a[x]) a[x] = atomic_or(&s, 0);"),
    (Reason.ATOMIC_RESULT, "", f"{LOCK} int t[2] = {{0}}; while (!t[n]) t[n] = atomic_or(&s, 0);"),
    (Reason.UNSUPPORTED, "", "a[x] = __alignof__(float4);"),
    (
        Reason.UNSUPPORTED,
        "typedef int v5 __attribute__((ext_vector_type(5)));",
        "a[x] = ((__global v5 *)b)[x].x;",
    ),
    (Reason.VOLATILE, "", "a[x] = *(volatile __global int *)b;"),
    (Reason.UNKNOWN_FUNCTION, "int f(int);", "a[x] = f(x);"),
    (Reason.UNSUPPORTED, "", "again: a[x] += 1; if (a[x] < n) goto again;"),
    (Reason.UNSUPPORTED, "", "if (x) goto inside; if (n) { inside: a[x] = 1; }"),
    (Reason.UNSUPPORTED, "", "switch (x) { case 0: { break; case 1: a[x] = 1; } }"),
    (Reason.UNSUPPORTED, PACKED, "a[x] = ((__global odd *)b)[x].v;"),
    (Reason.UNSUPPORTED, LOOSE, "a[x] = *(__global loose *)((__global char *)b + x);"),
    (Reason.UNSUPPORTED, "", "a[x] = vload_half(0, (__global half *)((__global char *)b + n));"),
    (Reason.VOLATILE, "", f"{SHARED} s[l] = x; a[x] = s[l + 1];"),
    (Reason.VOLATILE, "", f"{SHARED} s[b[x]] = x; a[x] = s[b[x]];"),
    (Reason.VOLATILE, "", f"{SHARED} s[l] = x; a[x + get_global_id(1) * n] = s[l];"),
    (Reason.VOLATILE, "", f"{SHARED} if (l) a[x] = s[l - 1]; else s[l] = x;"),
    (Reason.VOLATILE, "", f"{SHARED} {BUSY} s[l] += s[l + d]; a[x] = 1;"),
    (Reason.VOLATILE, "", f"{SHARED} while (s[0] != l); a[x] = 1; s[0] = l + 1;"),
    (Reason.VOLATILE, "", f"{SHARED} int t; do t = s[0]; while (t != l); s[0] = l + 1;"),
    (
        Reason.COMMUNICATION,
        "",
        "__local int s[9]; s[x] = n; mem_fence(CLK_LOCAL_MEM_FENCE); a[x] = s[x + 1];",
    ),
    (Reason.UNSUPPORTED, "", '__asm__ volatile(""); a[x] = 1;'),
    (Reason.POINTER, "", "*(__global int *)((size_t)a + 4 * x) = 1;"),
    (Reason.POINTER, "", "a[x] = a + x < b;"),
    (Reason.POINTER, "", "a[x] = ((__global char *)0)[((__global long *)b)[x]];"),
    (Reason.POINTER, "", "union { __global int *p; long v; } u = {a}; u.v += 4; u.p[x] = 1;"),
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
        (Reason.UNSUPPORTED, "#pragma clang fp contract(fast)", "a[x] = 1;"),
        (Reason.NO_WORK_ITEMS, "", "a[0] = n;"),
        (Reason.NO_EFFECT, "", "int unused = a[x];"),
        (Reason.TOO_LARGE, DOUBLING, "f12(a + x);"),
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


@pytest.mark.parametrize(
    ("reason", "before", "body"),
    [
        (Reason.MIXED_CONTRACTION, OFF, "a[x] = f(x * 0.5f + 1);"),
        (Reason.VOLATILE, "", "volatile float t = x + 0.5f; a[x] = t - x;"),
        (Reason.UNSUPPORTED, "#pragma clang fp contract(off)", "a[x] = 1;"),
    ],
)
def test_what_needs_strict_arithmetic(explained, reason, before, body):
    source = KERNEL.format(before=before, body=body)
    assert explained(source, force=True).remark.transformed
    for relaxed in ({"reassociate": True}, {"machine": Machine("gpu")}):
        assert explained(source, force=True, **relaxed).remark.identifier == reason.identifier


@pytest.mark.parametrize("body", ["a[get_global_id(0)] += 1;", f"{BUSY} atomic_inc(&a[b[x + d]]);"])
def test_kernels_with_nothing_to_gain(explained, body):
    assert explained(KERNEL.format(before="", body=body)).remark.identifier == "no-gain"


def test_kernels_that_are_not_wanted(explained):
    source = KERNEL.format(before="", body=f"{BUSY} a[x] += b[d];")
    assert explained(source).remark.transformed
    assert explained(source, wanted=lambda _: False).remark.identifier == "not-chosen"


def test_only_the_outermost_irregular_loop_is_blamed(explained):
    body = "for (int d = 0; d < b[x]; d++)\n for (int e = 0; e < n; e++) a[x] += b[d + e];"
    source = KERNEL.format(before="", body=body)
    (blamed,) = (d for d in explained(source, force=True).declined if d.identifier == "not-affine")
    assert "d < b[x]" in source.splitlines()[blamed.location.line - 1]
