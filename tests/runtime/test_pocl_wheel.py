import numpy as np
import pytest

from differential import run_on
from polycl.runtime.discovery import devices, match
from polycl.runtime.errors import DeviceError
from polycl.runtime.pocl_wheel import best_processor
from polycl.runtime.runner import Runner

SSE = "sse2 cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3"
AVX2 = "avx avx2 bmi1 bmi2 f16c fma abm movbe xsave"
AVX512 = "avx512f avx512bw avx512cd avx512dq avx512vl"
ROOTS = "__kernel void k(__global float16 *a) { *a = fma(sqrt(*a), 2.0f, 1.0f); }"


@pytest.fixture(scope="module")
def wheel():
    return match(list(devices()), "PoCL 3.0-rc2") or pytest.skip("needs the extra 'pocl'")


@pytest.mark.parametrize(
    ("flags", "processor"),
    [
        ("sse2", b"x86-64"),
        (f"{SSE} avx", b"x86-64-v2"),
        (f"{SSE} {AVX2} avx512f", b"x86-64-v3"),
        (f"{SSE} {AVX2} {AVX512}", b"x86-64-v4"),
        (f"{SSE} {AVX512}", b"x86-64-v2"),
    ],
)
def test_only_a_supported_processor_is_named(flags, processor):
    assert best_processor(set(flags.split())) == processor


def test_the_wheel_compiles_for_this_processor(wheel):
    with Runner(wheel) as runner:
        (a,) = run_on(runner, ROOTS, "k", (1,), args=[np.arange(16, dtype=np.float32) ** 2])
    assert a.tolist() == pytest.approx(list(range(1, 32, 2)))


def test_a_missing_linker_is_explained(wheel, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with Runner(wheel) as runner, pytest.raises(DeviceError, match="install gcc"):
        run_on(runner, ROOTS, "k", (1,), args=[np.zeros(16, np.float32)])
