"""What is recovered from LLVM IR, and what is refused."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import polycl
from polycl.ir.types import FLOAT, INT, Pointer, Qualified, Space, Vector
from polycl.llvmir.reading.demangling import Symbol, demangled
from polycl.runtime.launch import Local, Value

SAMPLES = sorted(Path(__file__).parents[2].glob("samples/*.cl"))
RICH = """
typedef struct { char tag; float3 at; int counts[3]; } Body;
typedef float real;
__constant sampler_t edge = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
__constant short table[2][2] = {{1, -2}, {3}};
__kernel __attribute__((reqd_work_group_size(4, 1, 1)))
void k(__global const real *restrict in, __global Body *out, Body one, __local ushort *spare,
       __global uint4 *wide, __global half *halves) {
    __local float tile[2][4];
    int i = get_local_id(0);
    tile[1][i] = in[i] * table[i & 1][0];
    spare[i] = i * 40000;
    barrier(CLK_LOCAL_MEM_FENCE);
    Body own = one;
    own.at.y = tile[1][3 - i] + vload_half(i, halves);
    own.counts[i % 3] = spare[3 - i] + abs(own.tag);
    out[i] = own;
    switch (i) {
    case 1: wide[i] = wide[i] > 9u ? wide[i].wzyx : (uint4)(5); break;
    case 3: wide[i].y = as_uint(in[0]) >> 3;
    default: atomic_inc((__global uint *)wide + 16);
    }
}
__kernel void look(__read_only image2d_t picture, sampler_t given, __global float4 *seen) {
    *seen = read_imagef(picture, edge, (int2)(0)) + read_imagef(picture, given, (int2)(1));
}
"""


def decompiled(text, **more):
    return polycl.optimize(
        text, filename="k.ll", device="none", target="cpu", level=0, **more
    ).source


def function(body, parameters="float %a, float %b, float %c", result="float"):
    return decompiled(f"define {result} @f({parameters}) {{\n{body}\n}}")


def rich_arguments():
    one = np.arange(48, dtype=np.uint8)
    arrays = (np.float32([1.5, 2, 3, 4]), np.zeros(4 * 48, np.uint8))
    return [*arrays, Value(one.tobytes()), Local(8), np.arange(20, dtype="u4"), np.ones(4, "f2")]


def results(run_kernel, source):
    _, bodies, wide, _ = run_kernel(source, "k", [4], [4], rich_arguments())
    meaningful = bodies.reshape(4, 48)[:, [0, *range(16, 28), *range(32, 44)]]
    return meaningful.tolist(), wide.tolist()


@pytest.mark.parametrize("passes", ["O0", "O3"])
def test_signatures_and_results_survive_llvm(target, run_kernel, passes):
    source = polycl.optimize(RICH, target=target, level=0, llvm_passes=passes).source
    words = " ".join(source.split())
    for part in (
        "reqd_work_group_size(4, 1, 1)",
        "k(__global const real *restrict in, __global Body *out, Body one, __local ushort *spare,",
        "look(__read_only image2d_t picture, sampler_t given, __global float4 *seen)",
        "__local float tile[2][4];",
        "barrier(CLK_LOCAL_MEM_FENCE);",
        "CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST",
    ):
        assert part in words
    assert results(run_kernel, source) == results(run_kernel, RICH)


@pytest.mark.parametrize(
    ("triple", "level"), [("spir64", "-O0"), ("spir64", "-O3"), ("spir", "-O2")]
)
def test_clangs_output(target, run_kernel, triple, level):
    if not (clang := shutil.which("clang")):
        pytest.skip("clang is not installed")
    command = [clang, "-xcl", "-cl-std=CL1.2", "-target", triple, level, "-g", "-c", "-emit-llvm"]
    done = subprocess.run(
        [*command, "-o-", "-"], input=RICH.encode(), capture_output=True, check=True
    )
    source = polycl.optimize(done.stdout, target=target, level=0).source
    assert results(run_kernel, source) == results(run_kernel, RICH)


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_loops_come_back_in_a_form_that_can_be_scheduled(path):
    report = polycl.explain(path.read_text(), device="none", target="cpu", llvm_passes="O1")
    (kernel,) = report.kernels
    assert any(step.startswith("vectorise") for step in kernel.schedule)
    assert max(len(statement.loops) for statement in kernel.statements) > len(kernel.work_items)


def test_a_product_meets_a_sum_only_where_llvm_allows_fusing():
    apart = function("%p = fmul float %a, %b\n%s = fadd float %p, %c\nret float %s")
    assert "float p = a * b;\n    return p + c;" in apart
    fused = (
        "%p = fmul float %a, %a\n%s = call float @llvm.fmuladd.f32(float %a, float %b, float %p)"
    )
    assert "float p = a * a;\n    return p + a * b;" in function(f"{fused}\nret float %s")
    free = "%p = fmul contract float %a, %b\n%s = fadd contract float %p, %c\nret float %s"
    assert "return a * b + c;" in function(free)


@pytest.mark.parametrize(
    ("flag", "expected"), [("nsw", "return a + b;"), ("", "return (int)((uint)a + (uint)b);")]
)
def test_a_sum_is_signed_only_if_it_cannot_overflow(flag, expected):
    assert expected in function(f"%s = add {flag} i32 %a, %b\nret i32 %s", "i32 %a, i32 %b", "i32")


@pytest.mark.parametrize(("first", "end", "trips"), [(0, 5, 5), (3, 3, 1), (7, -2, 1)])
def test_a_loop_that_tests_last_still_runs_once(run_kernel, first, end, trips):
    source = decompiled("""
    define spir_kernel void @k(ptr addrspace(1) %out, i32 %first, i32 %end) {
    start: br label %loop
    loop:
      %i = phi i32 [%first, %start], [%next, %loop]
      %old = load i32, ptr addrspace(1) %out
      %new = add nsw i32 %old, 1
      store i32 %new, ptr addrspace(1) %out
      %next = add nsw i32 %i, 1
      %more = icmp slt i32 %next, %end
      br i1 %more, label %loop, label %done
    done: ret void
    }""")
    assert "for (" in source
    arguments = [np.zeros(1, np.int32), np.int32(first), np.int32(end)]
    assert run_kernel(source, "k", [1], args=arguments)[0] == trips


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("%x = sitofp i128 1 to float", "'f' uses 'sitofp' on integers of more than 64 bits"),
        ('%x = call float asm "nop", "=r"()', "'f' uses inline assembly"),
        ("%x = call float @f(float %a, float %a, float %a)", "'f' uses recursion"),
        ("%x = extractelement <200 x float> zeroinitializer, i32 1", "a vector of 200 components"),
        ("%x = call float @llvm.arithmetic.fence.f32(float %a)", "llvm.arithmetic.fence"),
        ("%x = fadd float %a, %nothing", "k.ll:2:21: error: use of undefined value"),
    ],
)
def test_refusals_name_their_cause(body, complaint):
    with pytest.raises(polycl.InputError, match=re.escape(complaint)):
        function(f"{body}\nret float %x")


def test_ir_for_a_processor_is_refused():
    with pytest.raises(polycl.InputError, match="is for x86_64-unknown-linux-gnu: make it with"):
        decompiled('target triple = "x86_64-unknown-linux-gnu"')


def test_substitutions_in_symbols():
    floats, pointer = Vector(FLOAT, 4), Pointer(Qualified(Vector(INT, 4), Space.LOCAL))
    assert demangled("_Z6remquoDv4_fS_PU3AS3Dv4_i", 3) == Symbol(
        "remquo", (floats, floats, pointer)
    )


def test_debug_information_as_older_clangs_spell_it():
    text = """
    target triple = "spir64"
    define spir_kernel void @k(ptr addrspace(1) %a) {
      store i32 7, ptr addrspace(1) %a
      ret void
    }
    !types = !{!0}
    !0 = !DISubroutineType(cc: DW_CC_LLVM_OpenCLKernel, types: !{null})
    """
    result = polycl.optimize(text, filename="k.ll", device="none", target="cpu", level=0)
    assert "= 7;" in result.source


@pytest.mark.parametrize(
    ("attributes", "subject", "is_kept"),
    [
        ("", "[9 x i32]", False),
        ("noinline", "i32", True),
        ("noinline optnone", "i32", False),
        ("noinline optnone", "[9 x i32]", True),
    ],
)
def test_noinline_is_kept_where_it_was_meant_or_matters(attributes, subject, is_kept):
    text = f"""define void @f() nounwind {attributes} {{
        %slot = alloca {subject}
        store volatile i32 1, ptr %slot
        ret void }}"""
    assert ("__attribute__((noinline))" in decompiled(text)) == is_kept


def test_optimised_code_keeps_what_the_runtimes_need(target, run_kernel):
    source = """__kernel void k(__global const int *a, __global int *restrict c, int n) {
        int x = get_global_id(0), y = get_global_id(1), sum = 0;
        for (int j = 0; j < n; j++) sum += a[y * n + j] * a[j * n + x];
        c[y * n + x] = sum;
    }"""
    text = polycl.emit(source, format="llvm", target=target).source
    back = polycl.optimize(text, filename="k.ll", target=target, level=0).source
    assert back.count("vectorize(disable)") >= back.count("for (") > 0
    a = np.arange(64 * 64, dtype=np.int32).reshape(64, 64) % 7
    _, found = run_kernel(back, "k", (64, 64), (64, 16), [a, np.zeros_like(a), np.int32(64)])
    np.testing.assert_array_equal(found.reshape(a.shape), a @ a)


@pytest.mark.parametrize(
    "body",
    [
        "a[0] = *(volatile __global int *)(a + 1);",
        "((volatile __global int *)a)[n] = 1;",
        "volatile int own = n; a[0] = own;",
        "__global int *volatile p = a; p[0] = 1;",
        "__local int t[4]; volatile __local int *p = t; p[n] = 1; a[0] = p[1] + t[2];",
        "a[0] = *(volatile __global float *)a;",
        "*(volatile __global int4 *)a = (int4)(n);",
        "typedef struct { int v[2]; } S; *(volatile __global S *)a = ((__global S *)a)[n];",
    ],
)
def test_volatile_accesses_stay_volatile(body):
    def lowered(source):
        return polycl.emit(source, "llvm", device="none", target="cpu", level=0).source

    def accesses(text):
        return len(re.findall(r"(?:load|store) volatile|llvm\.mem.*i1 1", text))

    text = lowered(f"__kernel void k(__global int *a, int n) {{ {body} }}")
    assert accesses(lowered(decompiled(text))) >= accesses(text) > 0
