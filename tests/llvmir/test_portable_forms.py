"""SPIR 1.2 and SPIR-V: both run on Intel's runtime, and the former is also read back."""

import shutil
import subprocess
from pathlib import Path

import pytest

import polycl
from differential import data, ints, run_on
from polycl.llvmir.modules import load
from polycl.runtime.runner import Runner

SAMPLES = Path(__file__).parents[2] / "samples"
MIXED = """
typedef struct { char tag; float4 v; int rest[3]; } record;
__constant int table[4] = {3, 1, 4, 1};
static record made(int x) { record r = {1, (float4)(x, 2, -0.0f, 4), {x}}; return r; }
__kernel void k(__global float *a, __global int *b, int n) {
    __local int shared[16];
    int x = get_global_id(0), l = get_local_id(0);
    shared[l] = b[x];
    barrier(CLK_LOCAL_MEM_FENCE);
    record r = made(shared[15 - l]), copy = r;
    __global float *p = x & 1 ? a + x : a + x + 32;
    switch (x % 3) { case 0: r.tag = -2; break; case 2: r.v = -r.v.wzyx; }
    for (int j = 0; j < n; j++) r.rest[j % 3] += table[j & 3];
    *p = r.tag * r.v.x + fmax(copy.v.x, vload4(0, a + 64).y) + r.rest[x % 3];
}"""
IMAGE = """
static float4 at(image2d_t picture, sampler_t how, int x) {
    return read_imagef(picture, how, (int2)(x));
}
__constant sampler_t fixed = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
__kernel void k(__read_only image2d_t picture, sampler_t how, __global float4 *a) {
    int x = get_global_id(0);
    a[x] = at(picture, how, x) + at(picture, fixed, x + 1);
}"""


def binary(source, format, **options):
    result = polycl.emit(source, format, **options)
    return result.bitcode or result.object


def results(runner, program):
    args = [data("f", 68), data("i", 32), *ints(7)]
    return [found.tolist() for found in run_on(runner, program, "k", (32,), (16,), args)]


@pytest.fixture(scope="module")
def intel():
    if not (found := [d for d in polycl.devices() if "Intel(R) OpenCL" in d.platform]):
        pytest.skip("Intel's CPU runtime is not installed")
    with Runner(found[0]) as runner:
        yield runner


@pytest.mark.parametrize("level", [0, 2])
def test_spir_reads_back_with_the_same_results(runner, level):
    source = polycl.optimize(binary(MIXED, "spir", level=level, force=True), level=0).source
    assert results(runner, source) == results(runner, MIXED)


def test_spir_has_its_own_handles_and_names():
    old = binary(IMAGE, "spir", level=0)
    source = polycl.optimize(old, level=0).source
    assert source.count("sampler_t how") == 2 == source.count("__read_only image2d_t picture")
    assert "CLK_ADDRESS_CLAMP" in source
    assert "_Z11read_imagef11ocl_image2d11ocl_samplerDv2_i(ptr addrspace(1)" in str(
        load(old, "k.bc")
    )


def test_what_llvm_3_2_lacks_is_named():
    source = "__kernel void k(__global int *a) { int *p = a; *p = 1; }"
    with pytest.raises(polycl.InputError, match=r"LLVM 3\.2's bitcode cannot express a generic"):
        polycl.emit(source, "spir", level=0, options="-cl-std=CL2.0", device="none", target="cpu")


@pytest.mark.parametrize("format", ["spir", "spirv"])
@pytest.mark.parametrize("level", [0, 2])
def test_both_run(intel, format, level):
    program = binary(MIXED, format, level=level, force=True, device=intel.device)
    assert results(intel, program) == results(intel, MIXED)


def test_one_module_after_another_is_valid():
    if not shutil.which("spirv-val"):
        pytest.skip("spirv-tools is not installed")
    for source in (MIXED, IMAGE, (SAMPLES / "potential.cl").read_text(), MIXED):
        subprocess.run(["spirv-val", "-"], input=binary(source, "spirv"), check=True)


def test_spirv_is_compared_and_bundled(intel, tmp_path):
    source, module = SAMPLES / "matmul.cl", tmp_path / "k.spv"
    module.write_bytes(binary(source.read_text(), "spirv", device=intel.device))
    assert polycl.compare(source, module, device=intel.device, time=False).passed
    polycl.bundle(source, tmp_path / "k.bundle", targets=["spirv"])
    polycl.extract(tmp_path / "k.bundle", tmp_path / "parts")
    assert polycl.compare(
        source, tmp_path / "parts/spirv.spv", device=intel.device, time=False
    ).passed
