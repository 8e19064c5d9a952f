"""Generated code steers clear of faults in Intel's compiler."""

from functools import partial

import numpy as np
import pytest

from differential import DifferentialPair, data, ints, run_on
from polycl.ir.target import Machine, Target
from polycl.runtime.discovery import choose, intel_wheel_library
from polycl.runtime.runner import Runner

pytestmark = pytest.mark.skipif(not intel_wheel_library(), reason="needs the extra 'intel'")

RESTARTED_SUM = """
__kernel void k(__global const uint *a, __global uint *out, int n, int r) {
    int x = get_global_id(0);
    uint sum = 0;
    for (int i = n - 1; i >= 0; i--) {
        sum = a[i];
        for (int j = 0; j < r; j++) sum += a[x * 96 + i];
    }
    out[x] = sum;
}"""


@pytest.fixture(scope="module")
def on_intel():
    with Runner(choose("intel")) as runner:
        yield partial(run_on, runner)


def test_an_outer_loop_with_vectors_keeps_its_last_value(on_intel):
    steps = "reassociate j 16 S2; jam x 4 S2; jam j 2 S2"
    pair = DifferentialPair.of(RESTARTED_SUM, Target(machine=Machine(vector_bytes=64)), steps=steps)
    args = [data("u", 16 * 96, below=250), data("u", 16), *ints(9, 3)]
    assert pair.agree(on_intel, [16], None, args, plain=["-cl-opt-disable"])


@pytest.mark.parametrize("t", ["int", "long"])
@pytest.mark.parametrize(
    "pick",
    ["s = min(s, q);", "if (q > s) s = q;", "s = s < q ? s : q;", "s = convert_uint_sat(s + q);"],
)
def test_scalar_extremes_of_complements_are_right(t, pick, on_intel):
    """All lanes share `s`, so it is a scalar."""
    source = f"""__kernel void k(__global const {t} *a, __global int *out, int n) {{
        {t} s = 99, q, x = get_global_id(0);
        for (int i = 0; i < n; i++) {{
            s += ~a[i];
            {"".join(f"q = a[i + {at}]; {pick}" for at in range(1, 7))}
        }}
        out[x] += s;
    }}"""
    pair = DifferentialPair.of(source, Target(machine=Machine(vector_bytes=64)))
    args = [data("i", 40).astype(f"i{4 if t == 'int' else 8}"), data("i", 16), *ints(9)]
    assert pair.agree(on_intel, [16], None, args, plain=["-cl-opt-disable"])


@pytest.mark.parametrize("lanes", [4, 16])
def test_a_subscript_that_uses_an_id_twice_advances(lanes, on_intel):
    source = """__kernel void k(__global float *out, __global const float *b, int r, int w) {
        uint x = get_global_id(0);
        if (x >= w) return;
        out[64 + x] = (int)x;
        for (int j = 0; j <= r; j++) out[128 + x] += j;
        out[x] = b[900 + (((int)x - r + w) % w) * w + x] + (int)x;
    }"""
    steps = f"distribute x 64 64; split x S0; vectorise x {lanes} S0"
    pair = DifferentialPair.of(source, Target(machine=Machine(vector_bytes=64)), steps=steps)
    args = [data("f", 192), data("f", 5000, below=999), *ints(0, 64)]
    assert pair.agree(on_intel, [64], [64], args)


@pytest.mark.parametrize("steps", ["vectorise x 4 S1", "jam x 1 S1"])
def test_positive_differences_are_right_under_fast_math(steps, on_intel):
    source = """__kernel void k(__global float *out, __global const float *t, int n) {
        long x = get_global_id(0);
        float last = 0;
        for (int j = 0; j < n; j++) last = fdim(4 * fabs(t[x]) - 2, 4 * fabs(t[j]) - 2);
        out[x] = last;
    }"""
    options = ["-cl-fast-relaxed-math"]
    pair = DifferentialPair.of(source, Target(), steps=steps, options=options)
    t = np.linspace(-1, 1, 65, dtype=np.float32)
    out, _ = on_intel(pair.optimised, "k", [65], None, [0 * t, t, *ints(25)], options=options)
    np.testing.assert_array_equal(out, np.maximum(4 * (abs(t) - abs(t[24])), 0))
