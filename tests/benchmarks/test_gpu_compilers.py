"""Vendors' GPU compilers find no fault with the default schedules. They need no GPU."""

import cuda
import gpu_compilers
import gpu_resources
import numpy as np
import pytest
import suite

import polycl
from polycl.runtime.launch import Alias, Launch, Local, Value

COMPILERS = gpu_compilers.installed()
HEAVIEST = suite.files(["samples/matmul", "samples/potential", "min_plus", "syr2k"])


def needing(arch):
    return pytest.param(arch, marks=pytest.mark.skipif(arch not in COMPILERS, reason="no compiler"))


@pytest.mark.parametrize("arch", [*map(needing, ["sm_75", "sm_120", "gfx906", "dg2-g10"])])
@pytest.mark.parametrize("path", HEAVIEST, ids=suite.file_name)
def test_no_schedule_spills_or_lowers_the_largest_group(path, arch):
    ((_, _, old, new),) = gpu_resources.rows(path, [arch])
    assert new.local > old.local and new.registers > 0 and new.width >= 16
    assert not [*new.faults_beside(old)]


@pytest.mark.parametrize("arch", [needing("tgllp")])
def test_a_gpu_without_doubles_takes_a_plain_literal(arch):
    source = suite.files(["samples/matmul"])[0].read_text().replace("+= ", "+= 0.5 * ")
    result = polycl.optimize(source, device="none", target="gpu")
    assert result.remarks[0].transformed and "matmul" in COMPILERS[arch](result.source)


def test_a_launch_becomes_cuda_s():
    arguments = (np.zeros(4), Alias(0, 8), Local(4), Local(4), Value(b"12345678"), None)
    launch = Launch("k", (96, 21), None, None, arguments)
    (whole, part, first, second, value, null), shared = cuda.bound(launch, {0: range(32)})
    assert (whole, part, first, second, null, shared) == (range(32), range(8, 32), 0, 128, 0, 256)
    assert (value.size, value.tobytes()) == (1, b"12345678")
    assert cuda.block_of(launch) == (32, 7)
