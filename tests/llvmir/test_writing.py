"""The text of written modules: names, layouts, metadata and refusals."""

import re
import shutil
import subprocess

import pytest

import polycl
from polycl.frontend import parse
from polycl.ir.diagnostics import InputError
from polycl.ir.target import Dialect
from polycl.llvmir.modules import load
from polycl.llvmir.writing import write

CL2 = ("-cl-std=CL2.0",)
HANDLES = """
typedef struct { int a; float3 b; } S;
enum E { A };
__attribute__((overloadable)) S f(S s, enum E e, global const S *q, global const S *r) { return s; }
constant sampler_t nearest = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP;
kernel void k(global float *g, constant uchar4 *c, local uint *l,
              image2d_t i, write_only image3d_t o,
              global atomic_int *at, global const half *h, read_only pipe int p, global int *n,
              global const unsigned char (*rows)[6]) {
    float x; int e; float4 v = 0; event_t event;
    %s;
}
"""
NAMES = [
    ("get_global_id(0)", "_Z13get_global_idj", ()),
    ("fmax(v, v)", "_Z4fmaxDv4_fS_", ()),
    ("select(v, v, (int4)0)", "_Z6selectDv4_fS_Dv4_i", ()),
    ("vload4(0, g)", "_Z6vload4mPU3AS1Kf", ()),
    ("vload_half(0, h)", "_Z10vload_halfmPU3AS1KDh", ()),
    ("fract(v, &v)", "_Z5fractDv4_fPS_", ()),
    ("fract(v, &v)", "_Z5fractDv4_fPU3AS4S_", CL2),
    ("atomic_add(n, 1)", "_Z10atomic_addPU3AS1Vii", ()),
    ("prefetch(g, 1)", "_Z8prefetchPU3AS1Kfm", ()),
    ("convert_uchar4_sat_rte(v)", "_Z22convert_uchar4_sat_rteDv4_f", ()),
    ("read_imagef(i, nearest, v.xy)", "_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_f", ()),
    ("write_imagei(o, (int4)0, (int4)0)", "_Z12write_imagei14ocl_image3d_woDv4_iS0_", ()),
    (
        "async_work_group_copy((local float4 *)l, (global float4 *)g, 4, 0)",
        "_Z21async_work_group_copyPU3AS3Dv4_fPU3AS1KS_m9ocl_event",
        (),
    ),
    ("wait_group_events(1, &event)", "_Z17wait_group_eventsiPU3AS49ocl_event", CL2),
    (
        "atomic_compare_exchange_weak_explicit(at, &e, 1, memory_order_seq_cst,"
        " memory_order_relaxed, memory_scope_device)",
        "_Z37atomic_compare_exchange_weak_explicitPU3AS4VU7_AtomiciPU3AS4ii12memory_orderS4_"
        "12memory_scope",
        CL2,
    ),
    ("work_group_barrier(1, memory_scope_device)", "_Z18work_group_barrierj12memory_scope", CL2),
    ("read_pipe(p, &e)", "__read_pipe_2", CL2),
    ("to_global(&e)", "__to_global", CL2),
    ('printf("%v4hlf %c\\n", v, (char)e)', "printf", ()),
    ("S s; f(s, A, 0, 0)", "_Z1f1S1EPU3AS1KS_S2_", ()),
]


def written(source, options=(), **keywords):
    module = parse(source, filename="k.cl", options=options, **keywords).module
    return str(load(write(module, filename="k.cl", options=options), "k.ll"))


def calling(calls, options):
    source = HANDLES % "; ".join(f"{{ {call}; }}" for call in calls)
    return source if options else source.replace("atomic_int", "int").replace("read_only pipe", "")


def metadata(text):
    nodes = dict(re.findall(r"^(!\d+) = !\{(.*)\}", text, re.MULTILINE))
    head = re.search(r"define.* spir_kernel .*", text)[0]
    return {name: nodes[node] for name, node in re.findall(r"!(\w+) (!\d+)", head)}


@pytest.mark.parametrize(("call", "symbol", "options"), NAMES)
def test_names(call, symbol, options):
    assert re.search(rf"call spir_func .*@{symbol}\(", written(calling([call], options), options))


@pytest.mark.parametrize("options", [(), CL2])
def test_names_and_metadata_are_clangs(options):
    if not (clang := shutil.which("clang")):
        pytest.skip("there is no clang to compare with")
    source = calling([call for call, _, needs in NAMES if needs in ((), options)], options)
    command = [clang, "-xcl", "-w", "--target=spir64", "-cl-kernel-arg-info", "-cl-std=CL1.2"]
    command += [*options, "-O0", "-S", "-emit-llvm", "-o", "-", "-"]
    theirs = subprocess.run(
        command, input=source, capture_output=True, text=True, check=True
    ).stdout
    ours = written(source, options)
    assert set(re.findall(r"@(_Z\w+)", ours)) == set(re.findall(r"@(_Z\w+)", theirs))
    assert metadata(ours) == metadata(theirs)


def test_kernel_metadata():
    text = written("""
        typedef float real;
        struct P { char c; };
        kernel __attribute__((reqd_work_group_size(8, 2, 1), vec_type_hint(int4)))
        void k(global const real *restrict a, local volatile uint2 *b, struct P p, image2d_t i) {}
    """)
    vector = "uint __attribute__((ext_vector_type(2)))"
    assert metadata(text) == {
        "kernel_arg_addr_space": "i32 1, i32 3, i32 0, i32 1",
        "kernel_arg_access_qual": '!"none", !"none", !"none", !"read_only"',
        "kernel_arg_type": '!"real*", !"uint2*", !"struct P", !"image2d_t"',
        "kernel_arg_base_type": f'!"float*", !"{vector}*", !"struct P", !"image2d_t"',
        "kernel_arg_type_qual": '!"restrict const", !"volatile", !"", !""',
        "kernel_arg_name": '!"a", !"b", !"p", !"i"',
        "reqd_work_group_size": "i32 8, i32 2, i32 1",
        "vec_type_hint": "<4 x i32> poison, i32 1",
    }
    assert (
        "ptr addrspace(1) noalias %a, ptr addrspace(3) %b, ptr byval(%struct.P) align 1 %p" in text
    )


@pytest.mark.parametrize(
    ("record", "layout"),
    [
        ("struct T { char c; float3 v; bool b; }", "{ i8, <3 x float>, i8 }"),
        ("struct __attribute__((packed)) T { char c; int i; }", "<{ i8, i32 }>"),
        (
            "struct T { char c; short s __attribute__((aligned(8))); }",
            "{ i8, [7 x i8], i16, [6 x i8] }",
        ),
        ("union T { char c[9]; int i; }", "{ i32, [8 x i8] }"),
    ],
)
def test_layouts(record, layout):
    assert f".T = type {layout}\n" in written(f"void f(void) {{ {record} t; }}")


@pytest.mark.parametrize(
    ("body", "fused"),
    [
        ("x = a * b + x", 1),
        ("x -= a * b", 1),
        ("x = a * b - b * x", 1),
        ("x = -(a * b) + x", 1),
        ("x = (x++, a * b) + x", 1),
        ("x = as_float(a * b) + x", 1),
        ("x += sizeof a > 1 ? a * b : b", 1),
        ("x += a > 1 ? a * b : b", 0),
        ("float p = a * b; x += p", 0),
        ("x += 2.0f * 3.1f", 0),
        ("x = (double)(a * b) + x", 0),
        ("{\n#pragma OPENCL FP_CONTRACT OFF\nx += a * b; } x += b * b", 1),
    ],
)
def test_products_fuse_where_clang_fuses_them(body, fused):
    text = written(f"float f(float a, float b, float x) {{ {body}; return x; }}")
    assert text.count("call float @llvm.fmuladd") == fused and "contract" not in text


def test_options_relax_arithmetic():
    source = "float f(float a) { return a * a + a; }"
    assert "fadd fast float" in written(source, ["-cl-fast-relaxed-math"])
    assert "call nnan ninf float @llvm.fmuladd" in written(source, ["-cl-finite-math-only"])


def test_only_promoted_signed_scalars_cannot_overflow():
    text = written("void f(int i, uint u, char c, char4 v) { i * i; u * u; c++; v + v; i << i; }")
    assert re.findall(r"\w+ nsw \w+", text) == ["mul nsw i32"]


def test_barriers_are_convergent_and_pure_builtins_touch_no_memory():
    text = written("kernel void k(void) { barrier(get_local_id(0)); }")
    assert "convergent nounwind\ndeclare spir_func void @_Z7barrierj" in text
    assert "memory(none)\ndeclare spir_func i64 @_Z12get_local_idj" in text


@pytest.mark.parametrize(
    ("hint", "meaning"),
    [
        ("#pragma unroll", 'unroll.enable"'),
        ("#pragma unroll 4", 'unroll.count", i32 4'),
        ("#pragma nounroll", 'unroll.disable"'),
        ("__attribute__((opencl_unroll_hint(10)))", 'unroll.count", i32 10'),
        ("#pragma clang loop unroll(disable) vectorize(disable)", 'vectorize.width", i32 1'),
    ],
)
def test_loop_hints(hint, meaning):
    text = written(f"void f(int n) {{\n{hint}\nwhile (n) n--; }}")
    assert "br label %loop.head, !llvm.loop" in text and f'!{{!"llvm.loop.{meaning}}}' in text


def test_an_optimised_module_keeps_its_fast_branch():
    source = """kernel void k(global float *c, global const float *a, int n) {
        for (int j = 0; j < n; j++) c[get_global_id(0)] += a[j * n + get_global_id(0)]; }"""
    text = polycl.emit(source, "llvm", device="none", target="cpu", force=True).source
    assert text.count("spir_kernel") == 1 and "noinline" in text and "vectorize.width" in text
    assert re.search(r"load <8 x float>, ptr addrspace\(1\) \S+, align 4", text)


def test_32_bit_addresses():
    source = "kernel void k(global int *a) { a[get_global_id(0)] = vload2(0, a).x; }"
    text = written(source, dialect=Dialect(address_bits=32))
    assert 'triple = "spir"' in text and "@_Z6vload2jPU3AS1Ki(i32" in text and "i64 " not in text


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('__asm__("nop");', "k.cl:2:1: error: inline assembly cannot be written as LLVM IR"),
        ("a[0] = N;", "k.cl:2:.*'N', whose value is not known"),
        ("a[0] = __builtin_bswap32(a[1]);", "k.cl:2:.*the builtin '__builtin_bswap32'"),
        ("a[0] = a[1] ?: 2;", "k.cl:1:.*'k', which is kept as written"),
    ],
)
def test_refusals(body, message):
    with pytest.raises(InputError, match=message):
        written(f"kernel void k(global int *a) {{\n{body}\n}}", params=["N"])
