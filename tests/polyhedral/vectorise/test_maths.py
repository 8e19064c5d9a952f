"""Every builtin that is vectorised, with edge values in every lane."""

import math
from dataclasses import replace

import numpy as np
import pytest

from differential import DifferentialPair, ints
from polycl.ir.types import DOUBLE, FLOAT
from polycl.polyhedral.vectorise.maths.library import FORMULAS, TRUSTED

pytestmark = pytest.mark.runtime

COUNT = 8 * 1024 + 7
TYPES = {"float": np.float32, "double": np.float64}

# The specification's bound in ulps, and the function in extended precision.
BOUNDS = {
    "exp(x)": (3, np.exp),
    "exp2(x)": (3, np.exp2),
    "exp10(x)": (3, lambda x: 10**x),
    "expm1(x)": (3, np.expm1),
    "log(x)": (3, np.log),
    "log2(x)": (3, np.log2),
    "log10(x)": (3, np.log10),
    "log1p(x)": (2, np.log1p),
    "sinh(x)": (4, np.sinh),
    "cosh(x)": (4, np.cosh),
    "tanh(x)": (5, np.tanh),
    "sin(x)": (4, np.sin),
    "cos(x)": (4, np.cos),
    "tan(x)": (5, np.tan),
    "asin(x)": (4, np.arcsin),
    "acos(x)": (4, np.arccos),
    "atan(x)": (5, np.arctan),
    "rsqrt(x)": (2, lambda x: 1 / np.sqrt(x)),
    "cbrt(x)": (2, np.cbrt),
    "erf(x)": (16, lambda x: np.vectorize(math.erf)(x.astype(float))),
    "fmod(x, y)": (0, np.fmod),
    "step(x, y)": (0, lambda x, y: np.where(y < x, 0, 1).astype(x.dtype)),
    "atan2(x, y)": (6, np.arctan2),
    "hypot(x, y)": (4, np.hypot),
    "pow(x, y)": (16, np.power),
    "powr(fabs(x), y)": (16, lambda x, y: np.power(abs(x), y)),
    "pown(x, i % 23 - 9)": (16, lambda x: np.power(x, np.arange(x.size) % 23 - 9)),
}


def edges(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny / 4, info.tiny, 1e-20, 1e-6, 0.5, 1, 2, 2.5, 3]
    sizes += [88, 100, 127, 709, 740, 1e7, 2.0**24, 3e9, 1e30, info.max, np.inf]
    return np.array([*sizes, *(-size for size in np.array(sizes, dtype)), np.nan], dtype)


def arguments(dtype):
    """Numbers of all sizes and near multiples of π/2, with each pair of edge values among them."""
    rng, special = np.random.default_rng(0), edges(dtype)
    spans = rng.choice([0.01, 1, 1, 4, 4, 30, 100, 750, 2e4, 1e6], (2, COUNT))
    x, y = rng.uniform(-1, 1, (2, COUNT)) * spans
    x[0::11] = np.pi / 2 * rng.integers(0, 12_000, x[0::11].size)
    x[1::11] = 1 + x[1::11] * 1e-6
    x[2::11] = np.exp2(rng.uniform(-1, 1, x[2::11].size) * (np.finfo(dtype).maxexp - 1))
    y[::2] = rng.uniform(-8, 8, y[::2].size).round(1)
    x[3::11] = y[3::11].astype(dtype) * rng.integers(0, 1 << 25, x[3::11].size).astype(dtype)
    places = rng.choice(COUNT, special.size**2, replace=False)
    x[places], y[places] = np.repeat(special, special.size), np.tile(special, special.size)
    return x.astype(dtype), y.astype(dtype)


def kernel(t, calls, result=None):
    stores = "\n".join(f"out[{at} * n + i] = {call};" for at, call in enumerate(calls))
    return f"""
    __kernel void k(__global const {t} *a, __global const {t} *b, __global {result or t} *out,
            int n) {{
        int i = get_global_id(0);
        {t} x = a[i], y = b[i];
        {stores}
    }}"""


def results(run_kernel, source, calls, x, y, dtype=None, **launch):
    args = [x, y, np.zeros(len(calls) * x.size, dtype or x.dtype), *ints(x.size)]
    rows = run_kernel(source, "k", [x.size], [1], args, **launch)[2].reshape(len(calls), -1)
    return dict(zip(calls, rows, strict=True))


def vectorised(source, target, vector_bytes, **settings):
    machine = replace(target.machine, vector_bytes=vector_bytes)
    pair = DifferentialPair.of(source, replace(target, machine=machine), **settings)
    assert pair.remark.transformed
    return pair.optimised


def differ(a, b):
    """Where the bits differ, but for those of a NaN."""
    return ~(((a == b) & (np.signbit(a) == np.signbit(b))) | ((a != a) & (b != b)))


def ulps(found, exact):
    with np.errstate(all="ignore"):
        nearest = exact.astype(found.dtype)
        unit = np.spacing(np.minimum(abs(exact).astype(found.dtype), np.finfo(found.dtype).max / 2))
        error = np.nan_to_num(abs(found - exact) / unit, nan=np.inf)
    error[(exact == 0) | (np.signbit(found) != np.signbit(exact))] = np.inf
    return np.where(differ(found, nearest), error, 0)


def with_formulas(t):
    names = FORMULAS[FLOAT if t == "float" else DOUBLE]
    calls = [call for call in BOUNDS if call.split("(")[0] in names]
    assert len(calls) == len(names)
    return calls


def assert_within_bounds(found, expected, x, y):
    """A result is also right if the runtime's own scalar builtin gives the same."""
    wide = x.astype(np.longdouble), y.astype(np.longdouble)
    faults = []
    for call, got in found.items():
        bound, function = BOUNDS[call]
        with np.errstate(all="ignore"):
            error = ulps(got, function(*wide[: 1 + ("y" in call.split("(", 1)[1])]))
        error[~differ(got, expected[call])] = 0
        if error[at := error.argmax()] > bound:
            faults.append(f"{call} is {got[at]!r} at {x[at]!r}, {y[at]!r}: {error[at]:.3} ulps")
    assert not faults


@pytest.mark.parametrize(("t", "vector_bytes"), [("float", 32), ("float", 64), ("double", 32)])
def test_formulas_are_accurate_whatever_the_neighbours_hold(target, run_kernel, t, vector_bytes):
    calls, (x, y) = with_formulas(t), arguments(TYPES[t])
    source = kernel(t, calls)
    fast = vectorised(source, target, vector_bytes)
    found = results(run_kernel, fast, calls, x, y, options=["-Werror"])
    assert_within_bounds(found, results(run_kernel, source, calls, x, y), x, y)

    order = np.random.default_rng(1).permutation(COUNT)
    shuffled = results(run_kernel, fast, calls, x[order], y[order], options=["-Werror"])
    del shuffled["pown(x, i % 23 - 9)"]
    assert [call for call in shuffled if differ(shuffled[call], found[call][order]).any()] == []


@pytest.mark.parametrize("t", TYPES)
def test_formulas_are_accurate_without_fused_multiply_add(target, run_kernel, t):
    calls, (x, y) = with_formulas(t), arguments(TYPES[t])
    source = kernel(t, calls)
    fast = vectorised(source, target, 16)
    assert "FP_CONTRACT ON" in fast
    found = results(run_kernel, fast.replace("FP_CONTRACT ON", "FP_CONTRACT OFF"), calls, x, y)
    assert_within_bounds(found, results(run_kernel, source, calls, x, y), x, y)


@pytest.mark.parametrize("option", ["", "-cl-fast-relaxed-math", "-cl-single-precision-constant"])
@pytest.mark.parametrize("t", TYPES)
def test_whole_results_are_exact(target, run_kernel, t, option):
    if "Intel" in target.device and (t == "double" or option == "-cl-fast-relaxed-math"):
        pytest.skip("Intel's own builtins are inexact then, in the original too")
    bases, powers = np.meshgrid(np.arange(1, 33), np.arange(0, 24))
    fits = bases.astype(float) ** powers < 2**24
    x, y = (values[fits].astype(TYPES[t]) for values in (bases, powers))
    expected = {
        "pow(x, y)": x.astype(float) ** y,
        "pow(-x, y)": (-x.astype(float)) ** y,
        "exp2(-y)": 0.5 ** y.astype(float),
        "log2(exp2(y))": y,
        "log10(pow(10 + 0 * x, fmin(y, 10)))": np.minimum(y, 10),
        "exp(x - floor(x)) + cos(y - floor(y)) + log(x / floor(x))": np.full_like(x, 2),
    }
    calls, options = list(expected), [option] * bool(option)
    fast = vectorised(kernel(t, calls), target, 32, options=options)
    for call, found in results(run_kernel, fast, calls, x, y, options=options).items():
        np.testing.assert_array_equal(found, expected[call], call)


def spelled(names, args):
    return [f"{name}({args})" for name in names.split()]


ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")
EXACT = [
    *spelled("ceil floor rint round trunc fabs sign degrees radians sqrt", "x"),
    *spelled("isfinite isinf isnan isnormal signbit", "x"),
    *spelled("copysign maxmag minmag", "x, y"),
    *spelled("isequal isnotequal isless islessequal islessgreater isordered isunordered", "x, y"),
    *spelled("isgreater isgreaterequal", "x, y"),
    # Either zero may be the lesser, and `min` and `max` need finite numbers.
    *(f"{call} + 0" for call in spelled("fmin fmax", "x, y")),
    *(f"{call} + 0" for call in spelled("min max", "tame(x), tame(y)")),
    *("fma(x, y, x)", "mad(x, y, x)", "clamp(tame(x), -fabs(tame(y)), fabs(tame(y))) + 0"),
    *("mix(tame(x), tame(y), fabs(x) < 1 ? fabs(x) : 0)", "bitselect(x, y, -x)"),
    "smoothstep(-1 - fabs(tame(y)), 1 + fabs(tame(y)), tame(x))",
    *(f"convert_int_sat{mode}(x) >> 3" for mode in ROUNDINGS),
    *("convert_uchar_sat_rte(x)", "convert_short_sat(x)", "convert_long_sat_rtn(x) >> 40"),
    *(f"convert_float{mode}(convert_int_sat(x))" for mode in ROUNDINGS[1:]),
]
FLOAT_ONLY = [
    call
    for kind in ("native", "half")
    for call in (*spelled(f"{kind}_sqrt {kind}_rsqrt {kind}_recip", "x"), f"{kind}_divide(x, y)")
]
BY_LANE = [
    *spelled("erfc tgamma lgamma asinh acosh atanh sinpi cospi tanpi logb", "x"),
    *spelled("asinpi acospi atanpi", "x"),
    *spelled("atan2pi remainder nextafter", "x, y"),
    *("ldexp(x, i % 301 - 150)", "rootn(x, i % 7 + 1)", "ilogb(x)"),
]
INTEGER = [
    *spelled("clz popcount", "x"),
    *spelled("add_sat sub_sat hadd rhadd mul_hi rotate", "x, y"),
    *spelled("mad_hi mad_sat", "x, y, x"),
    *("bitselect(x, y, y)", "convert_uchar_sat(x)", "convert_int_sat(x)"),
]


def assert_same_bits(target, run_kernel, source, calls, x, y, vector_bytes):
    fast = vectorised(source, target, vector_bytes)
    expected = results(run_kernel, source, calls, x, y)
    found = results(run_kernel, fast, calls, x, y, options=["-Werror"])
    faults = {call: differ(found[call], expected[call]).nonzero()[0][:1] for call in calls}
    assert {call: (x[at], y[at]) for call, at in faults.items() if at.size} == {}


@pytest.mark.parametrize("vector_bytes", [16, 64])
@pytest.mark.parametrize("t", TYPES)
def test_trusted_builtins_give_the_bits_of_the_scalar_ones(target, run_kernel, t, vector_bytes):
    calls = EXACT + FLOAT_ONLY * (t == "float" and "Intel" not in target.device)
    assert all(TRUSTED.fullmatch(call.split("(")[0]) for call in calls)
    source = f"#define tame(v) (fabs(v) < 1e9f ? v : 1)\n{kernel(t, calls)}"
    assert_same_bits(target, run_kernel, source, calls, *arguments(TYPES[t]), vector_bytes)


@pytest.mark.parametrize("t", TYPES)
def test_other_builtins_give_the_bits_of_the_scalar_ones(target, run_kernel, t):
    calls = [*BY_LANE, "fdim(x, y)", *(call for call in BOUNDS if call not in with_formulas(t))]
    assert_same_bits(target, run_kernel, kernel(t, calls), calls, *arguments(TYPES[t]), 32)


def test_builtins_of_halves_give_the_bits_of_the_scalar_ones(target, run_kernel):
    if "cl_khr_fp16" not in target.dialect.extensions:
        pytest.skip("the device has no half arithmetic")
    calls = [call for call in (*EXACT, *BY_LANE, *BOUNDS) if "tame" not in call]
    if "Intel" not in target.device:  # PoCL defines few builtins for halves.
        calls = ["fabs(x)", "fma(x, y, x)", "sqrt(x)", "isnan(x)", "exp(x)"]
    source = f"#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{kernel('half', calls)}"
    with np.errstate(over="ignore"):
        x, y = (values.astype(np.float16) for values in arguments(np.float32))
    assert_same_bits(target, run_kernel, source, calls, x, y, 32)


def test_approximate_builtins_are_close_whatever_the_neighbours_hold(target, run_kernel):
    names = "sin cos tan exp exp2 exp10 log log2 log10 powr sqrt rsqrt recip"
    calls = [f"{kind}_{call}" for kind in ("native", "half") for call in spelled(names, "x")]
    calls = [call.replace("powr(x)", "powr(x, y)") for call in calls]
    (x, y), source = arguments(np.float32), kernel("float", calls)
    fast, order = vectorised(source, target, 32), np.random.default_rng(1).permutation(COUNT)
    expected, found = (results(run_kernel, text, calls, x, y) for text in (source, fast))
    shuffled = results(run_kernel, fast, calls, x[order], y[order])
    assert [call for call in calls if differ(shuffled[call], found[call][order]).any()] == []
    usual = (x > 0.01) & (x < 1.5) & (abs(y) < 4)
    for call in calls:
        np.testing.assert_allclose(found[call][usual], expected[call][usual], 1e-3, 1e-3)


@pytest.mark.parametrize("t", ["char", "ushort", "int", "uint", "long"])
def test_integer_builtins_give_the_bits_of_the_scalar_ones(target, run_kernel, t):
    dtype = {"char": "i1", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8"}[t]
    rng, info = np.random.default_rng(0), np.iinfo(dtype)
    x, y = rng.integers(info.min, info.max, (2, 1031), dtype) >> rng.integers(0, 8, 1031, dtype)
    for values in (x, y):
        values[::3] = rng.choice(np.array([0, 1, info.min, info.max], dtype), values[::3].size)
    calls = INTEGER + ["mul24(x >> 9, y >> 9)", "mad24(x >> 9, y >> 9, x)"] * t.endswith("int")
    calls += [f"upsample(x, (u{t.removeprefix('u')})y) >> 3"] * (t != "long")
    assert_same_bits(target, run_kernel, kernel(t, calls), calls, x, y, 64)


def test_sixteen_doubles_have_a_square_root_under_fast_math(target, run_kernel):
    x, calls, options = np.arange(37.0), ["sqrt(x * x)"], ["-cl-fast-relaxed-math"]
    fast = vectorised(kernel("double", calls), target, 64, steps="vectorise i 16 S0")
    (found,) = results(run_kernel, fast, calls, x, x, options=options).values()
    np.testing.assert_allclose(found, x, 1e-3)


def test_halves_are_loaded_and_stored_in_pieces(target, run_kernel):
    source = """__kernel void k(__global const half *in, __global float *wide, __global half *out) {
        int i = get_global_id(0);
        vstore_half_rtn(wide[i], i, out);
        wide[i] = vload_half(i, in);
    }"""
    halves = np.arange(0, 1 << 16, 8, np.uint16).view(np.float16)
    args = [halves, arguments(np.float32)[0], np.zeros_like(halves)]
    expected, found = (
        run_kernel(text, "k", [halves.size], None, args)
        for text in (source, vectorised(source, target, 64))
    )
    assert not any(differ(a, b).any() for a, b in zip(expected, found, strict=True))
