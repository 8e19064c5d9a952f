"""Fixtures that run kernels on a real device.

POLYCL_TEST_DEVICE picks it, as `--device` would (`intel`, `1:0`). Unset, it is pyopencl's choice.
"""

import os
from functools import partial

import pytest

from differential import run_on
from golden import Golden
from polycl.runtime.discovery import choose
from polycl.runtime.runner import Runner
from polycl.runtime.target import target_of


def pytest_configure():
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its threads would spin in each of many children.


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Some tests mostly wait, for a time limit or for a kernel to grow hot."""
    return os.cpu_count() + 1


def pytest_addoption(parser):
    parser.addoption("--refresh-goldens", action="store_true", help="write tests/goldens/ anew")
    parser.addoption(
        "--last-skipped", action="store_true", help="run only the tests that were last skipped"
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--last-skipped"):
        skipped = set(config.cache.get("polycl/skipped", []))
        items[:] = [item for item in items if item.nodeid in skipped]


def pytest_terminal_summary(terminalreporter, config):
    if hasattr(config, "cache"):  # It can be switched off.
        skipped = terminalreporter.stats.get("skipped", [])
        config.cache.set("polycl/skipped", [report.nodeid for report in skipped])


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def golden(request):
    return Golden(request.config.getoption("--refresh-goldens"))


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
    """`differential.run_on`: source, name, global_size, local_size, args, offset, options."""
    return partial(run_on, runner)
