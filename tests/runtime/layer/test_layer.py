"""The layer in a C host, both built with AddressSanitizer."""

import platform
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from host_programs import own_cache  # noqa: F401

import polycl
from polycl.runtime import layer

SOURCES = Path(layer.__file__).parent
COMPILE = ["gcc", "-std=gnu11", "-g", "-O1", "-Wall", "-Wextra", "-Werror", "-fsanitize=address"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The host is linked with pyopencl's loader, since the machine may have no other."""
    folder = tmp_path_factory.mktemp("layer")
    asking = "import pyopencl; print(pyopencl.__path__[0], open('/proc/self/maps').read())"
    home, *mapped = subprocess.check_output([sys.executable, "-c", asking], text=True).split()
    loader = Path(next(word for word in mapped if "/libOpenCL" in word))
    library, host = folder / "layer.so", folder / "host"
    subprocess.run([*COMPILE, "-shared", "-fPIC", *SOURCES.glob("*.c"), "-o", library], check=True)
    linking = [loader, f"-Wl,-rpath,{loader.parent},--disable-new-dtags", "-pthread", "-o", host]
    source = Path(__file__).with_name("host.c")
    subprocess.run([*COMPILE, f"-I{SOURCES}", source, *linking], check=True)
    return library, host, home


@pytest.fixture
def host(built, monkeypatch):
    """Gives the command for a scenario. Some kernels randomise more bits than ASan allows for."""
    library, program, home = built
    monkeypatch.setattr(layer, "library", lambda: str(library))
    monkeypatch.setenv("PYOPENCL_HOME", home)
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0:alloc_dealloc_mismatch=0")
    setarch = ["setarch", platform.machine(), "-R"]
    start = setarch * (subprocess.run([*setarch, "true"]).returncode == 0)
    if "clBuildProgram" in subprocess.getoutput(" ".join([*start, str(program), "build"])):
        pytest.skip("only polycl can make the PoCL wheel build on this processor")
    return lambda scenario: [*start, str(program), scenario]


@pytest.mark.runtime
def test_the_host_cannot_tell(host, capfd):
    plain = subprocess.check_output(host("everything"), text=True)
    for _ in ("cold", "warm"):
        done = polycl.run(host("everything"), eager=True, force=True)
        assert (capfd.readouterr().out, done.status, done.warnings) == (plain, 0, ())
        optimised = [kernel for kernel in done.kernels if kernel.outcome == "optimised"]
        (linked,) = set(done.kernels) - set(optimised)
        assert len(optimised) == 3 and "linked" in linked.reason
        sizes = (size for kernel in optimised for size in kernel.sizes)
        usual = [size for size in sizes if size.sizes == "1024-2047"]
        assert all(size.launches == size.optimised_launches for size in usual) and len(usual) == 3


@pytest.mark.runtime
def test_threads_and_forks_share_a_program(host):
    done = polycl.run(host("threads"), eager=True, force=True)
    (kernel,) = done.kernels
    assert (done.status, done.warnings) == (0, ())
    assert (kernel.launches, kernel.optimised_launches) == (400, 400)


def test_the_program_outlives_the_server(host, built):
    serving = (
        "import sys, polycl, polycl.runtime.layer as layer; layer.library = lambda: sys.argv[1];"
        "polycl.run(sys.argv[2:], eager=True, force=True)"
    )
    command = [sys.executable, "-c", serving, built[0], *host("orphan")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout) == (-signal.SIGKILL, "done\n"), done.stderr


@pytest.mark.runtime
def test_a_capture_of_the_host_compares_clean(host):
    done = polycl.capture(host("everything"), "out")
    assert (done.status, done.warnings) == (0, ())
    assert [program.launches for program in done.programs] == [("add",) * n for n in (3, 1, 1)]
    assert polycl.compare("out", time=False, force=True).passed


def test_the_layer_can_be_turned_off_for_one_process(host):
    done = polycl.run(["env", "POLYCL_DISABLE=1", *host("threads")], eager=True, force=True)
    assert (done.status, done.kernels) == (0, ())
