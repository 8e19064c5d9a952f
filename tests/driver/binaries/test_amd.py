"""polycl's own IR in AMD APP's binaries. No AMD runtime is at hand, so it is decompiled to run."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import polycl
import vendor_files as vendor
from differential import data, ints

HEAD = """typedef volatile __global int *counter32_t;
__kernel void blend(__global const float *a, __global float *b, uint n,
        __read_only image2d_t picture, sampler_t how, counter32_t count)"""
PRODUCT = """{
    int j = get_global_id(0), i = get_global_id(1), w = n;
    if (i >= w || j >= w) return;
    float sum = 0;
    for (int p = 0; p < w; p++) sum += a[i * w + p] * a[p * w + j];
    b[i * w + j] = sum;
}"""
# Every record that the writer may use, by block. All are in LLVM 3.2's LLVMBitCodes.h.
RECORDS = {
    8: {1, 2, 3, 5, 7, 8},
    9: {1},
    11: {1, 2, 4, 6, 7, 11, 12},
    12: {1, 2, 3, 4, 6, 7, 8, 10, 11, 12, 15, 16, 19, 20, 24, 26, 27, 28, 29, 30, 34},
    14: {1},
    15: {1, 4, 6, 8, 10},
    16: {11},
    17: {1, 2, 3, 4, 6, 7, 8, 10, 11, 12, 16, 18, 19, 20, 21},
}


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def container(bits=32):
    ir = vendor.bitcode(vendor.amd_annotated(bits), "LLVM3.9.1x")
    Path("amd.bin").write_bytes(vendor.amd_binary(ir, bits))
    return "amd.bin"


def injected(source, bits=32, **options):
    Path("k.cl").write_text(source)
    return polycl.inject("k.cl", "new.bin", into=container(bits), **options)


def decompiled(binary):
    return polycl.optimize(Path(binary).read_bytes(), level=0, device="none", target="gpu").source


def signature(source):
    return " ".join(re.search(r"(?s)blend\((.*?)\)", source)[1].split())


def test_the_annotations_give_the_types(command):
    source = command("opt", container()).stdout
    assert signature(source) == (
        "__global const float *a, __global float *b, uint n, __read_only image2d_t picture, "
        "sampler_t how, counter32_t count"
    )
    assert "blend" in command("explain", "amd.bin").stdout


@pytest.mark.parametrize("bits", [32, 64])
def test_an_optimised_kernel_goes_in_and_comes_out_with_its_results(bits, run_kernel):
    done = injected(HEAD + PRODUCT, bits)
    assert done.target.machine.kind == "gpu" and done.remarks[0].transformed
    old, new = (polycl.extract(name, "k.ll") for name in ("amd.bin", "new.bin"))
    assert (new.triple, new.producer) == (old.triple, "an LLVM before 3.8")
    text = Path("k.ll").read_text()
    assert "@barrier(i32" in text and "@blend_cllocal_" in text and "_Z" not in text
    source = decompiled("new.bin")
    assert signature(source) == signature(decompiled("amd.bin"))
    plain = re.sub(r",\s+__read_only image2d_t picture[^)]*", "", source)
    a = data("f", 1600)
    _, b = run_kernel(plain, "blend", (48, 48), (16, 16), [a, data("f", 1600), *ints(40)])
    assert np.array_equal(b.reshape(40, 40), a.reshape(40, 40) @ a.reshape(40, 40))


def test_edited_text_goes_back_as_old_bitcode():
    polycl.extract(container(), "k.ll")
    polycl.inject("k.ll", "new.bin", into="amd.bin")
    assert polycl.extract("new.bin").producer == "an LLVM before 3.8"
    assert decompiled("new.bin") == decompiled("amd.bin")


def test_only_the_records_of_llvm_3_2_are_used():
    if not (tool := shutil.which("llvm-bcanalyzer")):
        pytest.skip("llvm-bcanalyzer is not installed")
    injected(HEAD + PRODUCT)
    polycl.extract("new.bin", "k.bc")
    dump = subprocess.check_output([tool, "-dump", "-non-symbolic", "k.bc"], text=True)
    blocks, seen = [], set()
    for line in dump.splitlines():
        if found := re.search(r"BlockID=(\d+)", line):
            blocks.append(int(found[1]))
        elif line.lstrip().startswith("</"):
            blocks.pop()
        elif found := re.search(r"codeid=(\d+)|<UnknownCode(\d+)", line):
            seen.add((blocks[-1], int(found[1] or found[2])))
    assert (12, 34) in seen and [(b, code) for b, code in seen if code not in RECORDS[b]] == []


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        (HEAD + "{ b[0] = tgamma(a[0]); }", "AMD's name for 'tgamma' is not known"),
        (HEAD + "{ b[0] = *count; }", "how AMD's IR uses the counter 'count' is not known"),
        (HEAD.replace("const ", "") + "{}", "qualifiers or group sizes of 'blend' differ"),
        (HEAD + "{} __kernel void more() {}", "no annotations for the kernel 'more'"),
    ],
)
def test_what_is_not_known_is_refused_by_name(source, complaint):
    with pytest.raises(polycl.InputError, match=complaint):
        injected(source)


def test_the_container_gives_the_size_of_pointers_when_no_device_is_asked_for():
    assert injected(HEAD + PRODUCT, device="none").binary == injected(HEAD + PRODUCT).binary
