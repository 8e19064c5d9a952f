"""Fixtures that run kernels on a real device.

POLYCL_TEST_DEVICE picks it, as `--device` would (`intel`, `1:0`). Unset, it is pyopencl's choice.
"""

import os

import pytest

from polycl.runtime.discovery import choose
from polycl.runtime.runner import Runner
from polycl.runtime.target import target_of


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def device():
    return choose(os.environ.get("POLYCL_TEST_DEVICE"))


@pytest.fixture(scope="session")
def target(device):
    return target_of(device)


@pytest.fixture(scope="session")
def runner(device):
    with Runner(device) as runner:
        yield runner


@pytest.fixture(scope="session")
def run_kernel(runner):
    """`Runner.run_kernel`: source, name, global_size, local_size, args, offset, options."""
    return runner.run_kernel
