import base64
import json
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import polycl
import vendor_files as vendor
from differential import run_on
from polycl.binaries.containers import Container
from polycl.binaries.interfaces import interface_of
from polycl.binary.formats import recognise
from polycl.execution.sandbox import Limits, Sandbox
from polycl.runtime.binaries import binary_of
from polycl.runtime.errors import BuildError
from polycl.runtime.launch import Program
from polycl.runtime.runner import Runner

SCALE = "__kernel void scale(__global float *a, float f) { a[get_global_id(0)] *= f; }\n"
SHIFT = SCALE.replace("*=", "+=")
SCALED, SHIFTED = [0, 3, 6, 9], [3, 4, 5, 6]
SAMPLES = Path(__file__).parents[3] / "samples"
OLD_LLVM = "LLVM3.9.1x"


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def devices():
    return polycl.devices()


@pytest.fixture(scope="module")
def intel(devices):
    found = [device for device in devices if "Intel(R) OpenCL" in device.platform]
    if not found:
        pytest.skip("Intel's CPU runtime is not installed")
    with Runner(found[0]) as runner:
        yield runner


@pytest.fixture(scope="module")
def intel_binary(intel):
    return binary_of(intel.device, Program(SCALE))


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox(Limits(20, 1024)) as sandbox:
        yield sandbox


def save(name, contents):
    Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return name


def result_of(runner, code):
    arguments = [np.arange(4, dtype=np.float32), np.float32(3)]
    return run_on(runner, code, "scale", (4,), args=arguments)[0].tolist()


def amd_container(bits=32, **layout):
    return vendor.amd_binary(vendor.bitcode(vendor.amd_text(bits=bits), OLD_LLVM), bits, **layout)


# Intel's runtime


def test_intel_runs_the_injected_code_and_not_the_old(intel, intel_binary, command):
    new, old = save("new.ll", vendor.spir_text("fadd")), save("old.bin", intel_binary)
    done = command("inject", new, "--into", old, "-o", "new.bin")
    assert done.returncode == 0, done.stderr
    assert "removed .ocl.meta, .ocl.obj, .ocl.ver" in done.stderr
    assert Path("old.bin").read_bytes() == intel_binary
    assert result_of(intel, intel_binary) == SCALED
    assert result_of(intel, Path("new.bin").read_bytes()) == SHIFTED


def test_the_container_comes_from_the_device(intel):
    save("k.cl", SCALE.replace("*=", "OPERATOR"))
    done = polycl.inject("k.cl", device=intel.device, options=["-DOPERATOR=+="], force=True)
    assert done.format == "Intel CPU"
    assert [remark.transformed for remark in done.remarks] == [True]
    assert result_of(intel, done.binary) == SHIFTED


def test_intels_ir_is_listed_and_extracted(intel_binary, command):
    done = command("extract", save("k.bin", intel_binary), "-o", "k.ll")
    assert re.findall(r"^  (\.\S+)", done.stdout, re.M)[:3] == [".ocl.ir", ".ocl.meta", ".ocl.obj"]
    assert re.search(r"spir_kernel void @scale\(", Path("k.ll").read_text())


def test_binaries_are_compared_replayed_and_kept_in_baselines(intel, intel_binary):
    save("old.bin", intel_binary)
    new = save("new.bc", vendor.bitcode(vendor.spir_text("fadd")))
    polycl.inject(new, "new.bin", into="old.bin", unchecked=True)
    differing = polycl.compare(
        "old.bin", "new.bin", device=intel.device, time=False, replays="replays"
    )
    assert set(differing.counts) == {"mismatch"}
    replay = Path(differing.results[0].replay)
    assert (replay / "a.bin").read_bytes() == intel_binary
    assert (replay / "b.bin").read_bytes() == Path("new.bin").read_bytes()
    assert "polycl compare a.bin b.bin" in (replay / "README.txt").read_text()

    how = {"device": intel.device, "launches": replay / "a.toml"}
    assert polycl.compare(
        save("k.cl", SCALE), "old.bin", json="1.json", html="1.html", **how
    ).passed
    (stored,) = json.loads(Path("1.json").read_text())["binaries"].values()
    assert base64.b64decode(stored) == intel_binary
    assert f"A binary of {len(intel_binary):,} bytes" in Path("1.html").read_text()
    later = polycl.compare("k.cl", "k.cl", baseline="1.json", slowdown=1e6, **how)
    assert later.passed and later.results[0].rerun


def test_a_binary_alone_is_compared_with_its_optimised_ir(intel, intel_binary):
    assert polycl.compare(save("k.bin", intel_binary), device=intel.device, time=False).passed


# Other runtimes


def test_any_devices_binary_and_ir_can_be_a_side(device):
    save("k.bin", binary_of(device, Program(SCALE)))
    save("k.bc", vendor.bitcode(vendor.spir_text()))
    assert polycl.compare("k.bin", "k.bc", device=device, time=False).passed


def test_a_foreign_binary_does_not_build(runner):
    with pytest.raises(BuildError, match=r"not a binary that this device loads|did not build"):
        result_of(runner, amd_container())


def test_pocl_gets_plain_bitcode_that_its_older_llvm_reads(devices):
    olds = (d for d in devices if re.search(r"PoCL.*LLVM 1[45]", d.platform_version))
    if not (device := next((d for d in olds if "cl_khr_spir" in d.extensions), None)):
        pytest.skip("this needs a PoCL that loads SPIR")
    with Runner(device) as runner:
        for name, text in (("k.cl", SHIFT), ("k.ll", vendor.spir_text("fadd"))):
            done = polycl.inject(save(name, text), device=device)
            assert result_of(runner, done.binary) == SHIFTED
    polycl.inject(SAMPLES / "matmul.cl", "k.bin", device=device)
    assert polycl.compare(SAMPLES / "matmul.cl", "k.bin", device=device, time=False).passed


# AMD's layout


@pytest.mark.parametrize("bits", [32, 64])
def test_matching_bitcode_goes_in_byte_for_byte_and_decompiles(bits, command, runner):
    new = vendor.bitcode(vendor.amd_text("fadd", bits), OLD_LLVM)
    polycl.inject(save("new.bc", new), "new.bin", into=save("old.bin", amd_container(bits)))
    found = polycl.extract("new.bin", "out.bc")
    assert (found.format, found.section) == (f"AMD APP (ELF{bits})", ".llvmir")
    assert Path("out.bc").read_bytes() == new
    assert result_of(runner, command("opt", "out.bc").stdout) == SHIFTED


@pytest.mark.parametrize(
    "text, producer, needed",
    [
        (vendor.amd_text(bits=64), OLD_LLVM, "needs the triple 'amdil-pc-unknown-amdopencl'"),
        (vendor.amd_text(name="other"), OLD_LLVM, "no kernel 'scale', but old.bin needs scale"),
        (vendor.amd_text(factor="i64"), OLD_LLVM, r"long\), but old.bin needs scale\(.*, float\)"),
        (vendor.amd_text(space=3), OLD_LLVM, r"__local.*needs scale\(__global"),
    ],
    ids=["triple", "name", "type", "space"],
)
def test_unusable_ir_is_refused(text, producer, needed, sandbox):
    container = Container(recognise(amd_container(), "old.bin"))
    with pytest.raises(polycl.InputError, match=needed) as refusal:
        own = container.interface(sandbox)
        container.fitted(vendor.bitcode(text, producer), "new.bc", own, sandbox)
    assert len(refusal.value.diagnostics) == 2


def test_unchecked_overrides_a_refusal_and_force_does_not(command):
    words = [
        "inject",
        save("k.cl", SCALE.replace("scale", "other")),
        "--into",
        save("old.bin", amd_container()),
        "-o",
        "out",
    ]
    done = command(*words, "--force", "--device", "none", "--target", "gpu")
    assert done.returncode == 1 and not Path("out").exists()
    assert all(part in done.stderr for part in ("no kernel 'scale'", "--unchecked"))
    new = vendor.bitcode(vendor.spir_text())
    assert command("inject", save("k.bc", new), *words[2:], "--unchecked").returncode == 0
    assert recognise(Path("out").read_bytes(), "out").ir == new


def test_section_serves_other_vendors(command):
    save("old.bin", amd_container(section=".other"))
    assert "none found; --section" in command("extract", "old.bin").stdout
    new = vendor.bitcode(vendor.amd_text("fadd"), OLD_LLVM)
    done = polycl.inject(save("new.bc", new), "new.bin", into="old.bin", section=".other")
    assert done.removed == (".text",)
    assert polycl.extract("new.bin", section=".other").ir == new


def test_no_input_is_overwritten():
    old, new = amd_container(), vendor.bitcode(vendor.amd_text("fadd"), OLD_LLVM)
    Path("link").symlink_to(save("old.bin", old))
    for output in ("old.bin", "link", save("new.bc", new)):
        with pytest.raises(polycl.InputError, match="would overwrite"):
            polycl.inject("new.bc", output, into="old.bin", unchecked=True)
    with pytest.raises(polycl.InputError, match="would overwrite"):
        polycl.extract("old.bin", "link")
    assert (Path("old.bin").read_bytes(), Path("new.bc").read_bytes()) == (old, new)


# Bad input


@pytest.mark.parametrize(
    "contents, why",
    [
        (b"", "neither an ELF file nor LLVM bitcode"),
        (amd_container()[:-9], "the ELF file is truncated"),
        (vendor.amd_binary(vendor.bitcode(vendor.amd_text())[:200]), "the bitcode is truncated"),
        (vendor.amd_binary(b"text"), "not LLVM bitcode"),
    ],
    ids=["empty", "short ELF", "short bitcode", "no bitcode"],
)
def test_a_damaged_binary_is_a_clear_error(contents, why):
    with pytest.raises(polycl.InputError, match=rf"^bad\.bin:1:1: error: .*{why}"):
        polycl.extract(save("bad.bin", contents), "out.bc")
    assert not Path("out.bc").exists()


def test_damaged_bitcode_ends_only_a_child(sandbox):
    whole, rng, refused = vendor.bitcode(vendor.spir_text()), random.Random(1), 0
    for _ in range(60):
        try:
            interface_of(vendor.damaged(whole, rng), "bad.bc", sandbox)
        except polycl.InputError as error:
            assert str(error).startswith("bad.bc:") and "internal error" not in str(error)
            refused += 1
    assert refused > 15


def test_the_extra_is_named_where_it_is_missing():
    program = "import sys; sys.modules['elftools'] = None; from polycl.cli import main; main()"
    words = [sys.executable, "-c", program, "extract", save("amd.bin", amd_container())]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 1 and "extra 'llvm'" in done.stderr
