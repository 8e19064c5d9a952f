"""Offloaded programs are built with the C compiler, and must print what their originals print."""

import os
import re
import subprocess
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest
from c_programs import all_offloaded

import polycl
from polycl.runtime.discovery import intel_wheel_library

PROBE = """#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
int main(void) {
    const char *source = "__kernel void k(void) {}";
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, 0)) return 1;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0)) return 1;
    cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
    return !!clBuildProgram(clCreateProgramWithSource(context, 1, &source, 0, 0), 0, 0, "", 0, 0);
}
"""


@pytest.fixture(scope="session")
def environment(tmp_path_factory, _own_cache):
    """Shows the system's ICD loader a runtime from a wheel, which only pyopencl would find.

    Intel's comes first, since it builds fastest.
    """
    folder = tmp_path_factory.mktemp("vendors")
    variables = os.environ | {"POLYCL_VERBOSE": "1", "POLYCL_OFFLOAD": "always"}
    pocl = Path(find_spec("pyopencl").origin).parent.glob(".libs/libpocl*.so")
    if library := intel_wheel_library() or next(pocl, None):
        (folder / "wheel.icd").write_text(f"{library}\n")
        variables["OCL_ICD_VENDORS"] = str(folder)
    (folder / "probe.c").write_text(PROBE)
    if subprocess.run(["cc", "probe.c", "-lOpenCL"], cwd=folder, capture_output=True).returncode:
        pytest.skip("needs OpenCL's headers and loader, as in Debian's ocl-icd-opencl-dev")
    if subprocess.run([folder / "a.out"], env=variables, capture_output=True).returncode:
        assert library and not intel_wheel_library(), "a C program finds no working runtime"
        pytest.skip("the PoCL wheel does not know this processor; the extra 'intel' does")
    return variables


@pytest.fixture
def offload(tmp_path, target):
    """For a target with no device, so that nothing is built ahead."""
    target = replace(target, device=None)

    def offload(source, **options):
        path = source if isinstance(source, Path) else tmp_path / "my program.c"
        if path is not source:
            path.write_bytes(source.encode() if isinstance(source, str) else source)
        return path, polycl.offload(path, tmp_path / "out", **{"target": target} | options)

    return offload


@pytest.fixture
def check(offload, tmp_path, environment):
    """Compares the two programs' output, and returns what the runtime said but its estimates."""

    def run(path, flags, variables, name):
        command = ["cc", "-O2", "-ffp-contract=off", path, *flags, "-lOpenCL", "-lm", "-o", name]
        subprocess.run(command, cwd=tmp_path, check=True)
        settings = {"env": environment | variables, "cwd": "/", "text": True, "timeout": 120}
        return subprocess.run([tmp_path / name], capture_output=True, check=True, **settings)

    def check(source, flags=(), variables=None, accepts=all_offloaded, **options):
        path, result = offload(source, **{"force": True} | options)
        assert accepts(result.regions), result.regions
        warnings = "-pedantic -Wall -Wunused-parameter -Wtype-limits -Wno-unknown-pragmas -Werror"
        strict = ["-std=c99", *warnings.split(), *flags]
        own = run(tmp_path / "out" / f"{path.stem}_host.c", strict, variables or {}, "own")
        assert (
            own.stdout == run(path, [*options.get("options", ()), *flags], {}, "plain").stdout != ""
        )
        return re.sub(r"(?m)^.*: expecting .*\n", "", own.stderr)

    return check
