import re
from pathlib import Path

import pytest

import polycl

SOURCE = """
__kernel void scale(__global float *a, __global float *b, int n) {
    int i = get_global_id(0);
    if (i < n) b[i] = 2 * a[i];
    FAULT;
}"""
LAUNCHES = """
version = 1
global = "round_up(n, 8)"
args.a = { count = "n", fill = "index" }
args.b = { count = "n", fill = -1 }

[[launch]]
name = "[/odd] :one:"
sizes.n = 13

[[launch]]
sizes.n = 16
args.b = { alias = "a" }
time = false
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.toml").write_text(LAUNCHES)
    write("a.cl")


def write(name, fault=""):
    Path(name).write_text(SOURCE.replace("FAULT", fault))


def failures(comparison):
    return [result.failures for result in comparison.results]


def test_against_its_optimised_self(command, device, target):
    done = command("compare", "a.cl", "--force", "--device", device.id)
    assert done.returncode == 0
    assert f"target: {target}\n" in done.stderr
    _, timed, untimed = done.stdout.splitlines()
    assert re.fullmatch(r"scale \(\[/odd\] :one:\) +same +(\d+\.\d+ ms +){2}\d+\.\d\dx", timed)
    assert untimed.split() == ["scale", "(2)", "same"]


def test_a_mismatch_fails_the_command(command, device):
    write("b.cl", "if (i == 12 && n == 13) b[i] = 0.5f")
    done = command("compare", "a.cl", "b.cl", "--device", device.id)
    assert done.returncode == 1
    assert "scale ([/odd] :one:): b[12] is 0.5, not 24.0 (differing values: 1 of 13)" in done.stdout


@pytest.mark.parametrize(
    ("fault", "failure"),
    [
        ("a[i] = 9", "a[0] is 9.0, not 0.0"),
        ("b[i] = NAN", "b[0] is nan, not 0.0"),
        ("b[n] = a[n]", "B wrote b[13], outside its 13 elements"),
        ("a[-2] += 1", "B wrote a[-2], outside its 13 elements"),
        ("b[(long)n << 42] = 0", "B crashed"),
    ],
)
def test_a_fault_is_caught_and_the_run_goes_on(device, fault, failure):
    write("b.cl", f"if (i == 0 && n == 13) {fault}")
    (first,), second = failures(polycl.compare("a.cl", "b.cl", device=device))
    assert (first[: len(failure)], second) == (failure, ())


def test_a_hang_is_a_result(device):
    write("b.cl", "while (*(__global volatile float *)a == 0) {}")
    Path("one.toml").write_text(LAUNCHES.rpartition("[[launch]]")[0])
    comparison = polycl.compare("a.cl", "b.cl", launches="one.toml", device=device, timeout=10)
    assert failures(comparison) == [("B did not finish within 10 s",)]


def test_a_buffer_that_is_too_small_blames_the_original(device):
    Path("a.toml").write_text(LAUNCHES.replace('"n", fill = -1', '"n - 1", fill = -1'))
    assert failures(polycl.compare("a.cl", device=device))[0] == (
        "original wrote b[12], outside its 12 elements",
    )


def test_writing_nothing_is_no_pass(device):
    Path("a.toml").write_text(LAUNCHES + "args.n = 0")
    comparison = polycl.compare("a.cl", "a.cl", device=device, time=False)
    assert failures(comparison) == [(), ("the launch changed no buffer, so it shows nothing",)]
    assert not comparison.passed
    assert comparison.results[0].timing is None


def test_options_and_includes_reach_the_device(device):
    folder = Path("my kernels")
    folder.mkdir()
    (folder / "k.h").write_text("#define SUM (A + B + C)\n")
    (folder / "k.cl").write_text('#include "k.h"\n__kernel void k(__global int *a) { *a = SUM; }')
    (folder / "k.toml").write_text(
        'version = 1\nglobal = 1\noptions = "-DA=1"\ndefines.B = "4 * 5"\n'
        "args.a = { count = 1, fill = 0 }"
    )
    Path("b.cl").write_text("__kernel void k(__global int *a) { *a = 7; }")
    comparison = polycl.compare(folder / "k.cl", "b.cl", options=["-DC=100 + 200"], device=device)
    assert failures(comparison) == [("a[0] is 7, not 321 (differing values: 1 of 1)",)]


def test_the_speedup_is_the_median_of_the_rounds_ratios():
    assert polycl.Timing(a=(8, 30, 9), b=(2, 10, 9)).speedup == 3
