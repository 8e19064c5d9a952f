"""Each construct comes out as it should read."""

import re

import numpy as np
import pytest

from polycl.frontend import parse
from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.dump import dump
from polycl.ir.target import Dialect

CL2 = ["-cl-std=CL2.0"]
PREAMBLE = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct { int x; union { int i; float f; }; } S;
void f(int a, int b, bool t, float4 v, __global int *p, S *s, half h, __global half *ph) {
"""


def squeeze(text):
    return " ".join(text.split())


def body(source):
    return parse(PREAMBLE + source + "}").module.items[-1].body.stmts


UNCHANGED_STATEMENTS = [
    "a = -(-a) - -b + +(+a);",
    "a = a - (b - 1) - a / (b / 2);",
    "a = (a, b) ? (a = 1) : b;",
    "a = (a && b) || (a & (b == 1));",
    "a = 0x10u + 017 + '\\377' + 1ul + 1LL;",
    "v = (float4)(v.hi, 0x1.8p1f, 1.f);",
    "v.s30 = v.even.yx;",
    "v.x = ((float4)(1, 2, 3, 4)).w + v[2];",
    "v = v > 0 ? v : 1;",
    "v = (float4)((a, b));",
    "v = (float4)(FLT_MAX) + NAN + M_PI_F;",
    "a = as_int(v.x) + as_uchar4(a).s2 + convert_int_sat_rte(v.y);",
    "a = sizeof(size_t) + sizeof(v) + vec_step(float3) + __alignof__(S);",
    "s->i = s[1].x + ((S){.x = 1, .f = 2}).i;",
    "h = h * 2.0h + vload_half(0, ph);",
    "vstore_half4_rtz(v, 0, ph);",
    "atomic_add(p, 1);",
    "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
    'printf("%d \\"x\\"\\n", a);',
    "a = ({ int c = b; c * 2; });",
    "if (a) { b = 1; } else if (b) { b = 2; } else { b = 3; }",
    "for (int i = 0, *q = NULL; i < a; i++) { continue; }",
    "for (; a;) { break; }",
    "for (a = 0, b = 1;; a++) {}",
    "do { a--; } while (a);",
    "switch (a) { case 1: case 2 ... 4: b = 1; break; default:; }",
    "again: if (a--) { goto again; }",
    "int grid[2][sizeof(size_t)] = {{1}, [1] = {2, 3}};",
    "struct { int n; } first, second;",
    "int tile[4] __attribute__((aligned(16)));",
    "#pragma unroll\nwhile (a) { a--; }",
    "#pragma unroll 4\nwhile (a) { a--; }",
    "#pragma nounroll\nwhile (a) { a--; }",
    "__attribute__((opencl_unroll_hint(2))) while (a) { a--; }",
    "{\n#pragma OPENCL FP_CONTRACT OFF\nv = v * v + v; }",
    '__asm__ volatile ("add %0, (%1)" : "=r" (a) : "r" (b + 1) : "memory");',
]


@pytest.mark.parametrize("statement", UNCHANGED_STATEMENTS)
def test_statement_is_unchanged(regenerate, statement):
    assert squeeze(statement) in squeeze(regenerate(f"{PREAMBLE}{statement}\n}}"))


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("a = ((a) + ((b) * (2)));", "a = a + b * 2;"),
        ("if (a) if (b) a = 1; else a = 2;", "if (a) { if (b) { a = 1; } else { a = 2; } }"),
        ("if (a = b) ;", "if ((a = b)) {}"),
        ("a = 1[p];", "a = p[1];"),
        ("v = (float4)INFINITY;", "v = (float4)(INFINITY);"),
        ("int4 m = t;", "int4 m = -t;"),
        ("int4 m = (int4)(t);", "int4 m = (int4)(t);"),
        ("__typeof__(a) c = a;", "int c = a;"),
        ("a = sizeof(struct Q { int n; });", "struct Q { int n; }; a = sizeof(struct Q);"),
        ("a = 1\\\n2;", "a = 12;"),
    ],
)
def test_statement_is_respelled(regenerate, statement, expected):
    assert expected in squeeze(regenerate(f"{PREAMBLE}{statement}\n}}"))


UNCHANGED_DECLARATIONS = [
    "struct Node; typedef struct Node Link; struct Node { Link *next; };",
    "typedef enum Mode { LOW = -1, HIGH, BOTH = LOW | HIGH } Mode;",
    "typedef struct __attribute__((packed)) { char c; int i __attribute__((aligned(2))); } P;",
    "struct Pair { struct { int x; } a, b; };",
    "#pragma pack(push, 2)\nstruct P { char c; long l; };\n#pragma pack(pop)",
    "typedef __global float *row; typedef float quad[4]; void f(row r, quad *q);",
    "typedef float wide __attribute__((vector_size(16)));",
    '__constant char *__constant names[2] = {"a", "b"};',
    "extern __constant int table[]; __constant int table[2] = {1, 2};",
    "void f(__global const unsigned char (*rows)[6], __local volatile int *restrict n);",
    "static inline __attribute__((always_inline)) signed char f(void) { return 1; }",
    "__attribute__((overloadable)) int f(int x); __attribute__((overloadable)) int f(float x);",
    "__kernel __attribute__((reqd_work_group_size(8, 1, 1))) void k(void) {}",
    "__kernel __attribute__((vec_type_hint(uint4))) void k(void) {}",
    """__constant sampler_t near = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    __kernel void k(__read_only image2d_t in, __write_only image3d_t out) {
        write_imagef(out, (int4)(0), read_imagef(in, near, (int2)(0, 1))); }""",
    """__kernel void k(__global int *p) { __local int tile[4];
        event_t done = async_work_group_copy(tile, p, 4, 0); wait_group_events(1, &done); }""",
]
UNCHANGED_IN_2_0 = [
    "static __global atomic_int count; __global int total = 3;",
    "void f(int *any, __private int *own) { *to_global(any) = *own; }",
    "int f(atomic_int *p) { return atomic_load_explicit(p, memory_order_relaxed); }",
    """typedef struct { int a; } Packet;
    __kernel void k(__read_only pipe float4 in, __write_only pipe Packet out) {
        Packet p = {work_group_reduce_add(1)}; write_pipe(out, &p); }""",
    "__kernel void k(__read_write image2d_t image) { clk_event_t e = CLK_NULL_EVENT; }",
]


@pytest.mark.parametrize(
    ("source", "options"),
    [(s, []) for s in UNCHANGED_DECLARATIONS] + [(s, CL2) for s in UNCHANGED_IN_2_0],
)
def test_declaration_is_unchanged(regenerate, source, options):
    assert squeeze(regenerate(source, options=options)) == squeeze(source)


@pytest.mark.parametrize("version", ["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0"])
def test_every_language_version(regenerate, version):
    source = "__kernel void k(__global float *p) { vstore4(vload4(0, p), 1, p); }"
    assert squeeze(regenerate(source, options=[f"-cl-std={version}"])) == source


def test_sub_group_extensions(regenerate):
    dialect = Dialect(extensions=("cl_khr_subgroups", "cl_intel_subgroups"))
    source = "int f(int x) { sub_group_barrier(0); return intel_sub_group_shuffle_xor(x, 1); }"
    assert squeeze(regenerate(source, dialect=dialect)) == source


def test_amd_extensions(regenerate):
    source = "uint2 f(uint2 x) { return amd_bitalign(x, x, x); }"
    assert squeeze(regenerate(source, dialect=Dialect(extensions=("cl_amd_media_ops",)))) == source


def test_array_parameters_are_pointers(regenerate):
    output = regenerate("typedef int row[4]; int f(const row r, __global int g[][2]) { r++; }")
    assert "int f(const int *r, __global int (*g)[2])" in output


def test_every_conversion_is_a_cast():
    (statement,) = body("v = v * (char)a + p[get_global_id(0)];")
    assert dump(statement.expr.value) == (
        "(+ (* v:float4 (implicit (implicit (cast a:int):char):float):float4):float4"
        " (implicit (implicit (index p:ptr<global int> (get_global_id (implicit 0:int):uint)"
        ":size_t):int):float):float4):float4"
    )


def test_compound_assignment_knows_its_arithmetic():
    assert body("a *= 0.5f;")[0].expr.computed_in == ty.FLOAT


def test_only_portable_constants_have_values():
    first, second = body("a = INT_MIN; a = CLK_LOCAL_MEM_FENCE;")
    assert first.expr.value == ir.Constant(ty.INT, "INT_MIN", -(2**31))
    assert second.expr.value == ir.Constant(ty.INT, "CLK_LOCAL_MEM_FENCE", None)


@pytest.mark.parametrize(
    ("accessor", "lanes"), [("wzyx", (3, 2, 1, 0)), ("hi", (2, 3)), ("odd", (1, 3)), ("S2", (2,))]
)
def test_swizzle_components(accessor, lanes):
    assert body(f"v.{accessor};")[0].expr.components == lanes


def test_pragmas_keep_their_places(regenerate, tmp_path):
    (tmp_path / "middle.h").write_text("#pragma OPENCL FP_CONTRACT ON\nvoid b(void);")
    source = """
    #define STRICT _Pragma("OPENCL FP_CONTRACT OFF")
    #if 0
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    #endif
    /* #pragma OPENCL FP_CONTRACT DEFAULT */
    void a(void) { STRICT return; }
    #include "middle.h"
    #  pragma   OPENCL FP_CONTRACT \\
        OFF
    """
    assert squeeze(regenerate(source, options=[f"-I{tmp_path}"])) == (
        "void a(void) { #pragma OPENCL FP_CONTRACT OFF return; } "
        "#pragma OPENCL FP_CONTRACT ON void b(void); #pragma OPENCL FP_CONTRACT OFF"
    )


def test_licence_is_kept_and_other_comments_are_not(regenerate):
    licence = "/* Copyright \udca9 someone\n * MIT */"
    assert regenerate(licence.replace("\n", "\r\n") + "\r\nvoid f(void);").startswith(licence)
    assert regenerate("// MIT\n// X\n\n// f\nvoid f(void);") == "// MIT\n// X\n\nvoid f(void);\n"
    assert regenerate("// scratch\nvoid f(void);") == "void f(void);\n"


BLOCKS = """
#define N 4
int twice(int x) { return 2 * x; }
__kernel void parent(__global int *p) {
#ifdef N
    enqueue_kernel(get_default_queue(), 0, ndrange_1D(N), ^{ p[0] = twice(1); });
#else
    never
#endif
}
#undef N
__kernel void later(__global int *p) { int N = 1; p[0] = N; }
"""


def test_blocks_are_kept_as_written(regenerate):
    parsed = parse(BLOCKS, options=CL2)
    kept = parsed.module.items[1]
    assert (kept.names, kept.kernels) == (("parent",), ("parent",))
    assert "twice" in kept.mentions
    assert [(r.identifier, r.kernel) for r in parsed.remarks] == [("kept-as-written", "parent")]
    output = regenerate(BLOCKS, options=CL2)
    assert re.search(r"#define N 4\n.*ndrange_1D\(N\).*#undef N\n.*int N = 1", output, re.DOTALL)
    assert "never" not in output


@pytest.mark.parametrize(
    "source",
    [
        "int f(a, b) int a; float b; { return a + b; }",
        "typedef int F(int);\nF f;",
        "int f(int a) { return _Generic(a, int: 1, default: 2); }",
        "__constant int f[4] = {[0 ... 3] = 1};",
        "__attribute__((noinline)) int f(int a) { return a ?: 1; }",
    ],
)
def test_rare_constructs_are_kept_as_written(regenerate, source):
    assert parse(source).module.items[-1].names == ("f",)
    assert squeeze(regenerate(source)) == squeeze(source)


def test_text_and_ir_work_together(regenerate, run_kernel):
    source = """
    #define DEFINE(name, fallback) int name(int x) { return x ?: fallback; } int name##2(void) \\
        { return SCALE; }
    DEFINE(or_seven, 7)
    __kernel void k(__global int *p) { p[0] = or_seven(p[0]) * or_seven2(); }
    """
    output = regenerate(source, options=["-DSCALE=3"])
    assert run_kernel(output, "k", [1], args=[np.zeros(1, np.int32)])[0][0] == 21
