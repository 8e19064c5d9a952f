import subprocess
import sys

import numpy as np
import pytest

import polycl
from polycl.runtime.errors import NoDeviceError

SOURCE = "__kernel void add(__global int *a) { a[get_global_id(0)] += N; }"


def test_every_export_exists():
    assert [getattr(polycl, name).__name__ for name in polycl.__all__] == polycl.__all__
    assert not hasattr(polycl, "optimise")


@pytest.mark.parametrize(
    ("name", "arguments", "keyword"),
    [
        ("optimize", [SOURCE], "kernel"),
        ("emit", [SOURCE], "forse"),
        ("explain", [SOURCE], "level"),
        ("optimize_tree", ["in", "out"], "filename"),
        ("compare", ["k.cl"], "llvm_passes"),
        ("tune", ["k.cl"], "level"),
        ("bundle", ["k.cl"], "device"),
        ("inject", ["k.cl"], "coarsen"),
        ("run", [["true"]], "options"),
    ],
)
def test_a_keyword_that_a_function_lacks_is_refused(name, arguments, keyword):
    with pytest.raises(TypeError, match=rf"{name}\(\) got an unexpected keyword .*'{keyword}'"):
        getattr(polycl, name)(*arguments, **{keyword: None})


def test_optimize(device, target, run_kernel):
    result = polycl.optimize(SOURCE, options="-D N=5", device=device, force=True)
    assert result.target == target
    assert [remark.kernel for remark in result.remarks] == ["add"]
    assert run_kernel(result.source, "add", (2,), args=[np.int32([1, 2])])[0].tolist() == [6, 7]


def test_every_installed_device_can_be_the_target():
    for device in polycl.devices():
        assert "+= 5;" in polycl.optimize(SOURCE, options="-DN=5", device=device, level=0).source


def test_rejected_input_has_a_position():
    with pytest.raises(polycl.InputError) as raised:
        polycl.optimize(SOURCE, filename="add.cl", device="none", target="cpu")
    assert str(raised.value.diagnostics[0].location) == f"add.cl:1:{SOURCE.index('N') + 1}"


def test_another_kind_of_schedule_keeps_the_devices_language(device, target):
    found = polycl.find_target(device, "gpu")
    assert (found.machine.kind, found.dialect) == ("gpu", target.dialect)


def test_with_no_runtime_the_target_is_required(monkeypatch):
    def choose(_):
        raise NoDeviceError("no OpenCL device was found")

    monkeypatch.setattr("polycl.runtime.discovery.choose", choose)
    assert polycl.find_target(kind="cpu") == polycl.Target()
    with pytest.raises(polycl.DeviceError, match="required, because no OpenCL device was found"):
        polycl.find_target()


def test_a_round_trip_loads_no_heavy_library_and_leaves_opencl_alone():
    program = """
import os, sys, polycl
before = {key: value for key, value in os.environ.items() if "CL_" in key}
polycl.devices()
polycl.optimize("__kernel void k(void) {}", level=0)
assert before == {key: value for key, value in os.environ.items() if "CL_" in key}
print(*{"islpy", "numpy", "pydantic", "pyopencl", "rich"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"
