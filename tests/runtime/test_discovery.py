import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from differential import run_on
from polycl.runtime.discovery import choose, devices, intel_wheel_library, match
from polycl.runtime.errors import DeviceError
from polycl.runtime.runner import Runner

needs_intel = pytest.mark.skipif(not intel_wheel_library(), reason="needs the extra 'intel'")

PYOPENCLS_CHOICE = """
import pyopencl
device = pyopencl.create_some_context(interactive=False).devices[0]
print(device.name.strip(), device.driver_version.strip())
"""


@pytest.fixture
def no_system_runtime(monkeypatch, tmp_path):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    monkeypatch.delenv("PYOPENCL_CTX", raising=False)


def test_the_default_is_pyopencls_choice(monkeypatch):
    monkeypatch.delenv("PYOPENCL_CTX", raising=False)
    own = [device for device in devices() if device.address.drivers.library is None]
    for setting in ["", *(device.id for device in own)] if own else []:
        monkeypatch.setenv("PYOPENCL_CTX", setting)
        expected = subprocess.check_output([sys.executable, "-c", PYOPENCLS_CHOICE], text=True)
        chosen = choose()
        assert f"{chosen.name} {chosen.driver_version}\n" == expected
        assert [device for device in devices() if device.is_default] == [chosen]


def test_a_platform_matches_before_a_device_name(device):
    pocl = replace(device, id="0:0", name="Intel Xeon", platform="P", platform_version="PoCL 3")
    intel = replace(device, id="1:0", name="Xeon", platform="Intel(R) OpenCL", platform_version="")
    gpu = replace(intel, id="1:1", name="Arc", kind="gpu")
    found = [pocl, intel, gpu]
    expected = {"intel": intel, "pocl": pocl, "xeon": pocl, "1": intel, "1:1": gpu, "GPU": gpu}
    assert {wanted: match(found, wanted) for wanted in expected} == expected
    assert match(found, "3") is None


def test_an_unknown_name_lists_the_devices(device):
    with pytest.raises(DeviceError, match="no device matches 'abacus'") as raised:
        choose("abacus")
    assert f"{device.id}  {device}" in str(raised.value)


def test_a_wrong_pyopencl_ctx_is_not_passed_over(monkeypatch):
    monkeypatch.setenv("PYOPENCL_CTX", "abacus")
    with pytest.raises(DeviceError, match="PYOPENCL_CTX"):
        choose()


@needs_intel
def test_intels_wheel_works_unregistered(no_system_runtime):
    intel = choose("intel")
    assert devices()[-1] == intel
    source = "__kernel void k(__global int *a) { a[get_global_id(0)] *= 3; }"
    with Runner(intel) as runner:
        assert run_on(runner, source, "k", (2,), args=[np.int32([1, 2])])[0].tolist() == [3, 6]


@needs_intel
def test_intels_wheel_is_listed_once_if_registered(no_system_runtime, tmp_path):
    (tmp_path / "intel.icd").write_text(str(Path(intel_wheel_library()).resolve()))
    found = [device for device in devices() if "Intel" in device.platform]
    assert [device.address.drivers.library for device in found] == [None]
