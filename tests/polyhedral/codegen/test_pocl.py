"""Generated code steers clear of faults in PoCL."""

from dataclasses import replace

import numpy as np
import pytest

from differential import DifferentialPair, data, fast_path, ints
from polycl.frontend import parse
from polycl.ir.nodes import Call, Expr
from polycl.ir.rewrite import walk
from polycl.ir.target import Dialect, Machine, Target
from polycl.ir.types import Vector, bare

pytestmark = pytest.mark.runtime

HISTORY = """
__kernel void k(__global const float *in, __global float *out, float16 weights, int n) {
    __local float newest[1024];
    int l = get_local_id(0), x = get_global_id(0);
    float history[16];
    for (int t = 0; t < 16; t++) history[t] = t;
    for (int t = 0; t < n; t++) {
        newest[l] = sqrt((double)history[(int)in[x + t]]) + weights.s3;
        barrier(CLK_LOCAL_MEM_FENCE);
        history[t] += newest[get_local_size(0) - 1 - l];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[x] = history[n - 1] + history[2];
}"""


@pytest.mark.parametrize("vector_bytes", [32, 64])
def test_buffers_are_not_copied_for_each_work_item_beside_wide_vectors(
    target, run_kernel, vector_bytes
):
    wide = replace(target, machine=replace(target.machine, vector_bytes=vector_bytes))
    weights = np.void(np.arange(16, dtype=np.float32).tobytes())
    args = [data("f", 2100), data("f", 2048), weights, *ints(9)]
    pair = DifferentialPair.of(HISTORY, wide)
    assert pair.agree(run_kernel, [2048], [1024], args, plain=["-cl-opt-disable"])


@pytest.mark.parametrize(
    ("macros", "bits"), [((), 128), (("__AVX__",), 256), (("__AVX__", "__AVX512F__"), 512)]
)
def test_no_builtin_gets_a_vector_that_is_wider_than_the_compilers_registers(macros, bits):
    """The wheel links builtins for AVX-512 into code for AVX2 on some processors."""
    source = """__kernel void k(__global float *a, __global double *b, __global half *c) {
        int x = get_global_id(0);
        a[x] = exp(a[x]) + erf(a[x]) + fma(a[x], vload_half(x, c), 1) + convert_long_sat(a[x]);
        b[x] = sqrt(b[x]) + acos(b[x]) + isnan(b[x]) + (long)a[x];
        vstore_half(a[x], x, c);
    }"""
    fast = DifferentialPair.of(source, Target(machine=Machine(vector_bytes=64))).optimised
    names = ("POCL_DEVICE_ADDRESS_BITS", "__linux__", "__x86_64__", *macros)
    parsed = parse(fast, dialect=Dialect(macros=tuple((name, "64") for name in names)))
    calls = [n for n in walk(parsed.module) if isinstance(n, Call) and n.builtin]
    parts = [e for c in calls if not c.callee.startswith("__builtin_") for e in (c, *c.args)]
    vectors = [t for e in parts if isinstance(e, Expr) and isinstance(t := bare(e.type), Vector)]
    assert not parsed.remarks
    assert max(t.lanes * t.element.bits for t in vectors) == bits


@pytest.mark.parametrize(
    "merged",
    [
        "as_float((as_uint(v) & 0x80000000) | as_uint(fabs(w * w - 99)))",
        "as_float((as_uint(w) & 31) | (as_uint(v) & ~31u))",
        "as_float((as_uint(v) >> 5 << 5) + as_uint(w * 3) % 32)",
        "as_float((uint)((as_uint(v) & 0x7fffffff) | (get_global_id(0) << 29 & 0x80000000)))",
        "copysign(v, w - 4)",
    ],
)
def test_bit_fields_are_merged_under_a_mask(pair_of, run_kernel, merged):
    pair = pair_of(f"""__kernel void k(__global float *a, __global const float *b, int n) {{
        int x = get_global_id(0);
        float v = a[x] - 3.5f;
        for (int j = 0; j < n; j++) {{
            float w = b[x + j];
            if (w > 2 && w < 7) v = {merged};
            v += 3;
        }}
        a[x] = v;
    }}""")
    assert "noBits()" in fast_path(pair)
    args = [data("f", 256), data("f", 300), *ints(3)]
    assert pair.agree(run_kernel, (256,), None, args, plain=["-cl-opt-disable"])


@pytest.mark.parametrize("item", ["x", "get_global_id(0)"])
def test_bit_fields_are_merged_into_a_word_that_is_merged_itself(pair_of, run_kernel, item):
    pair = pair_of(f"""__kernel void k(__global uint *a, __global const uint *b) {{
        int x = get_global_id(0);
        uint word = (b[x & 63] + (a[x] & 5)) * 2654435761u;
        if (a[x] > 2) word = ({item} * 40503u & 0x3f0u) + (word & ~0x3f0u);
        a[x] = word;
    }}""")
    args = [data("u", 256), data("u", 64)]
    assert pair.agree(run_kernel, (256,), None, args, plain=["-cl-opt-disable"])


def test_a_pair_of_floats_is_rounded(pair_of, run_kernel):
    source = """__kernel void k(__global ulong *a, __global const float *b, int n) {
        int x = get_global_id(0);
        for (int j = 0; j < n; j++) a[x] -= convert_int_sat_rte(b[2 * x + j]) & 3;
    }"""
    pair = pair_of(source, steps="vectorise x 2 S0")
    assert "convert_int2_sat_rte" not in pair.optimised
    args = [np.arange(64, dtype=np.uint64), np.linspace(-9, 9, 140, dtype=np.float32), *ints(3)]
    assert pair.agree(run_kernel, (64,), None, args)
