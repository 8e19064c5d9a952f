"""Code for a CPU is used only by the compilers and devices that are known to run it right."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from host_programs import own_cache, program  # noqa: F401

import polycl
from oclgrind import needs_oclgrind
from polycl.runtime.target import target_of

SOURCE = "__kernel void scale(__global float *a) { a[get_global_id(0)] *= 2; }\n"
ANY_CPU = {"target": polycl.Target(), "force": True}
NAMING = """
built = cl.Program(context, Path("k.cl").read_text()).build()
print(*(kernel.function_name for kernel in built.all_kernels()))
"""
POCL, RUNTIME = "-DPOCL_DEVICE_ADDRESS_BITS=64", "-D__OPENCL_VERSION__=120"


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"{tool} is not installed")


def marked(**arguments):
    """Writes the output, with its kernel named after the branch that a compiler takes."""
    names = iter(("took_the_fast_code", "took_the_original"))
    text = polycl.optimize(SOURCE, **ANY_CPU, **arguments).source
    Path("k.cl").write_text(re.sub(r"\bscale(?=\()", lambda _: next(names), text))


def taken(*command):
    (name,) = set(re.findall(rb"took_the_(fast_code|original)", subprocess.check_output(command)))
    return name.decode()


@pytest.fixture
def llvmpipe(tmp_path, monkeypatch):
    """Makes Mesa's rusticl the only platform."""
    (tmp_path / "rusticl.icd").write_text("libRusticlOpenCL.so.1")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    monkeypatch.setenv("RUSTICL_ENABLE", "llvmpipe")
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    found = next((device for device in polycl.devices() if "llvmpipe" in device.name), None)
    if not found:
        pytest.skip("Mesa's rusticl is not installed")
    monkeypatch.setenv("PYOPENCL_CTX", found.id)
    return found


@pytest.mark.runtime
def test_the_runtime_takes_the_fast_code(target):
    marked()
    assert target.machine.takes_cpu_code
    assert taken(*program(NAMING)) == "fast_code"


@needs_oclgrind
def test_so_does_oclgrind(monkeypatch):
    monkeypatch.delenv("PYOPENCL_CTX", raising=False)
    marked()
    asking = "import polycl; print(polycl.find_target('oclgrind').machine.takes_cpu_code)"
    assert taken("oclgrind", *program(NAMING)) == "fast_code"
    assert subprocess.check_output(["oclgrind", sys.executable, "-c", asking]) == b"True\n"


@needs("clang")
@pytest.mark.parametrize(
    ("words", "branch"),
    [
        (["x86_64-linux-gnu"], "fast_code"),
        (["aarch64-linux-gnu", RUNTIME, POCL], "fast_code"),
        (["spir64", RUNTIME, "-DPOLYCL_CPU"], "fast_code"),
        (["x86_64-linux-gnu", RUNTIME], "original"),
        (["x86_64-apple-darwin", RUNTIME], "original"),
        (["spir64"], "original"),
        (["spir64", RUNTIME, POCL], "original"),
        (["nvptx64-nvidia-cuda", RUNTIME, POCL], "original"),
        (["riscv64-unknown-elf", RUNTIME, POCL], "original"),
        (["amdgcn-amd-amdhsa", "-nogpulib"], "original"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else value,
)
def test_clang_as_one_compiler_or_another(words, branch):
    marked(options="-DPOLYCL_CPU" * ("-DPOLYCL_CPU" in words))
    assert taken("clang", "-cl-std=CL1.2", "-E", "k.cl", "-target", *words) == branch


@needs("ocloc")
def test_intels_gpu_compiler_takes_the_original():
    marked()
    subprocess.run(["ocloc", "compile", "-q", "-device", "tgllp", "-file", "k.cl"], check=True)
    assert taken("cat", *Path().glob("k_*.bin")) == "original"


def test_llvmpipe_gets_the_original_in_every_way(llvmpipe):
    marked()
    assert taken(*program(NAMING)) == "original"
    (remark,) = polycl.optimize(SOURCE, device=llvmpipe, force=True).remarks
    assert remark.identifier == "unknown-device"
    Path("k.cl").write_text(SOURCE)
    polycl.bundle("k.cl", "b", ["cpu"], force=True)
    choice = subprocess.check_output(
        program("import polycl; print(polycl.load('b', context).polycl)")
    )
    assert b"not cpu: its code is not known to run right on this runtime" in choice


def test_an_accelerator_gets_no_schedule(device):
    target = target_of(replace(device, kind="accelerator"))
    (remark,) = polycl.optimize(SOURCE, target=target, force=True).remarks
    assert (remark.identifier, "an accelerator" in remark.message) == ("unknown-device", True)


@pytest.mark.parametrize("kind", ["cpu", "gpu"])
def test_polycl_reads_the_branch_for_its_target(kind):
    output = polycl.optimize(SOURCE, **ANY_CPU).source
    again = polycl.optimize(output, device="none", target=kind, level=0).source
    assert ("pcl_scale_fast" in again) == (kind == "cpu")


def test_llvm_ir_for_a_cpu_has_the_fast_code():
    pytest.importorskip("llvmlite")
    assert "pcl_scale_fast" in polycl.emit(SOURCE, "llvm", **ANY_CPU).source
