"""The builtins of the GPU targets, run on the host beside a runtime's own."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest
from llvmlite import binding as llvm

from polycl.compiler.assembly import parse_builtins
from polycl.frontend import parse
from polycl.llvmir.compiling import link
from polycl.llvmir.targets import BACKENDS

COUNT = 4096
TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
TYPES |= {"long": "i8", "ulong": "u8", "float": "f4", "double": "f8"}
INTEGER = """min(x,y) max(x,y) clamp(x,min(y,z),max(y,z)) abs(x) abs_diff(x,y) hadd(x,y) rhadd(x,y)
    mul_hi(x,y) mad_hi(x,y,z) mad_sat(x,y,z) add_sat(x,y) sub_sat(x,y) rotate(x,y) clz(x)
    popcount(x) select(x,y,z) bitselect(x,y,z) convert_char#_sat(x) convert_uint#_sat(x)
    convert_long#_sat(x) convert_ulong#_sat(x) convert_short#(x)"""
REAL = """fabs(x) fmin(x,y) fmax(x,y) fma(x,y,z) floor(x) ceil(x) round(x) trunc(x) rint(x)
    copysign(x,y) sign(x) step(x,y) fdim(x,y) maxmag(x,y) minmag(x,y) bitselect(x,y,z)
    select(x,y,convert_MASK#(isless(x,z))) isequal(x,y) isnotequal(x,y)
    isgreater(x,y) isgreaterequal(x,y)
    islessequal(x,y) islessgreater(x,y) isfinite(x) isinf(x) isnan(x) isnormal(x) isordered(x,y)
    isunordered(x,y) signbit(x) sqrt(x) modf(x,&t) (modf(x,&t),t) fract(x,&t)"""
GEOMETRIC = """dot(x,y) length(x) distance(x,y) normalize(x) cross(x,y) mix(x,y,0.25f) degrees(x)
    rsqrt(fabs(x)) smoothstep(-1.0f,9.0f,x) fast_length(x) fast_normalize(x) native_exp(x)
    native_log(fabs(x)) native_log10(fabs(x)) native_exp10(x) native_powr(fabs(x),y) native_sin(x)
    native_recip(x) half_divide(x,y) half_rsqrt(fabs(x)) shuffle(x,(uint4)(3,4,1,1))
    shuffle2(x,y,(uint4)(7,0,12,2)) any(x>y) all(x>y) vload3(1,a).z mad24((int)x.x,-77,5)"""
SCALAR = ("dot", "length", "distance", "fast_length", "any", "all", "vload", "mad24")


def on_host(source, *arrays):
    """Runs the kernel `k` once, on arrays that it may change."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    host = llvm.Target.from_default_triple()
    features = llvm.get_host_cpu_features().flatten()
    machine = host.create_target_machine(llvm.get_host_cpu_name(), features, opt=0)
    gpu = BACKENDS["ptx"]
    abi = replace(
        gpu.abi,
        triple=host.triple,
        data_layout=str(machine.target_data),
        spaces=dict.fromkeys(gpu.abi.spaces, 0),
        kernel_convention="ccc",
        local_offsets=False,
    )
    backend = replace(gpu, abi=abi, native={}, scope="")
    module = link(parse(source).module, backend, parse_builtins, "k.cl")
    with llvm.create_mcjit_compiler(module, machine) as engine:
        engine.finalize_object()
        kernel = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arrays))
        kernel(engine.get_function_address("k"))(*(array.ctypes.data for array in arrays))
    return arrays


def awkward(name):
    """Three rows, which start with every triple of the type's edge cases."""
    t, random = np.dtype(TYPES[name]), np.random.default_rng(1)
    if t.kind == "f":
        edges = [0, -0.0, 0.5, -2.5, 1, 2**31, -(2**63), 1e-42, 65520, np.inf, -np.inf, np.nan]
        rest = random.normal(size=(3, COUNT)) * 2.0 ** random.integers(-30, 70, (3, COUNT))
    else:
        edges = [0, 1, 2, np.iinfo(t).min, np.iinfo(t).max, np.iinfo(t).max // 2 + 1]
        rest = random.integers(np.iinfo(t).min, np.iinfo(t).max, (3, COUNT), t)
        rest >>= random.integers(0, 8 * t.itemsize, rest.shape).astype(t)
    triples = np.reshape(np.meshgrid(*[np.array(edges, t)] * 3), (3, -1))
    return np.concatenate([triples, rest.astype(t)], axis=1)[:, :COUNT].copy()


def both(run_kernel, name, lanes, calls, data):
    """For each call, its results here and on the runtime, as the type of its arguments."""
    n = str(lanes) if lanes > 1 else ""
    calls = calls.replace("MASK", "long" if name == "double" else "int")
    t, rows, calls = name + n, COUNT // lanes, calls.replace("#", n).split()
    load, store = (f"vload{n}({{}} + i, a)", f"vstore{n}({{}}, {{}} + i, b);")
    if lanes == 1:
        load, store = "a[{} + i]", "b[{1} + i] = {0};"
    results = (f"({t})({c})" if c.startswith(SCALAR) else f"convert_{t}({c})" for c in calls)
    source = f"""kernel void k(global {name} *a, global {name} *b) {{
        for (int i = 0; i < {rows}; i++) {{
            {t} x = {load.format(0)}, y = {load.format(rows)}, z = {load.format(2 * rows)}, t;
            {"".join(store.format(result, i * rows) for i, result in enumerate(results))}
        }}
    }}"""
    out = np.zeros((len(calls), COUNT), data.dtype)
    theirs = run_kernel(source, "k", (1,), args=(data, out))[1].reshape(out.shape)
    return zip(calls, on_host(source, data, out)[1], theirs, strict=True)


@pytest.mark.parametrize(
    ("name", "lanes"),
    [("char", 2), ("uint", 1), ("long", 1), ("ulong", 2), ("float", 2), ("double", 1)],
)
def test_exact_builtins_match_the_runtime(run_kernel, name, lanes):
    calls = REAL if name in ("float", "double") else INTEGER
    for call, ours, theirs in both(run_kernel, name, lanes, calls, awkward(name)):
        np.testing.assert_array_equal(ours, theirs, call)


def test_inexact_builtins_are_close_to_the_runtime(run_kernel):
    data = np.random.default_rng(2).normal(size=(3, COUNT)).astype("f4")
    for call, ours, theirs in both(run_kernel, "float", 4, GEOMETRIC, data):
        np.testing.assert_allclose(ours, theirs, 2e-3, 1e-5, err_msg=call)


def test_lengths_neither_overflow_nor_underflow():
    source = """kernel void k(global float *a) {
        for (int i = 0; i < 4; i++) {
            float2 v = vload2(0, a + 3 * i);
            vstore3((float3)(normalize(v), length(v)), i, a);
        }
    }"""
    data = np.array([[3e37, 4e37, 0], [3e-36, -4e-36, 0], [0, 0, 0], [-np.inf, 5, 0]], "f4")
    expected = [[0.6, 0.8, 5e37], [0.6, -0.8, 5e-36], [0, 0, 0], [-1, 0, np.inf]]
    np.testing.assert_allclose(on_host(source, data)[0], expected, 3e-7)


@pytest.mark.parametrize(
    ("name", "goal"),
    [("long", "f4"), ("uint", "f4"), ("ulong", "f8"), ("double", "f4"), ("float", "f2")],
)
def test_roundings_give_the_neighbours(name, goal):
    real = {"f2": "half", "f4": "float", "f8": "double"}[goal]
    store = f"b[4 * i + {{0}}] = convert_{real}_{{1}}(a[i]);"
    store = "vstore_half_{1}(a[i], 4 * i + {0}, b);" if real == "half" else store
    stores = "".join(store.format(*mode) for mode in enumerate(("rte", "rtz", "rtn", "rtp")))
    source = f"""kernel void k(global {name} *a, global {real} *b) {{
        for (int i = 0; i < {COUNT}; i++) {{ {stores} }}
    }}"""
    data, out = on_host(source, awkward(name)[0], np.zeros((COUNT, 4), goal))
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(out[:, 0], data.astype(goal))
        following = np.nextafter(out[:, 2], np.array(np.inf, goal))
    rows = zip(data.tolist(), out.tolist(), following.tolist(), strict=True)
    for x, (_, inward, down, up), after in rows:
        assert x != x or down == x == up or down < x < up == after
        assert x != x or inward == (up if x < 0 else down)


@pytest.mark.parametrize("goal", ["uchar", "int", "ulong"])
def test_saturation(goal):
    modes = {"": np.trunc, "_rte": np.rint, "_rtn": np.floor, "_rtp": np.ceil}
    stores = "".join(f"*b++ = convert_{goal}_sat{mode}(a[i]);" for mode in modes)
    source = f"""kernel void k(global float *a, global {goal} *b) {{
        for (int i = 0; i < {COUNT}; i++) {{ {stores} }}
    }}"""
    data, out = on_host(source, awkward("float")[0], np.zeros((COUNT, 4), TYPES[goal]))
    limits = np.iinfo(out.dtype)
    for column, rounded in zip(out.T, modes.values(), strict=True):
        whole = map(int, rounded(np.nan_to_num(data)).tolist())
        assert column.tolist() == [min(max(n, limits.min), limits.max) for n in whole]


def test_atomics_and_halves():
    source = """kernel void k(global int *a, global ulong *b, global half *h) {
        a[1] = atomic_inc(a); atomic_min(a, -3); a[2] = atomic_cmpxchg(a, -3, 9); atomic_or(a, 6);
        atom_max(b, ~0UL); b[1] = atom_sub(b, 2UL); atomic_xchg((global float *)a + 3, 2.0f);
        vstore_half3(vloada_half3(1, h) * 2, 0, h);
    }"""
    a, b, h = on_host(source, np.full(4, 5, "i4"), np.ones(2, "u8"), np.arange(8, dtype="f2"))
    assert a.tolist() == [15, 5, -3, 0x40000000]
    assert b.tolist() == [2**64 - 3, 2**64 - 1]
    assert h.tolist() == [8, 10, 12, 3, 4, 5, 6, 7]
