"""Preludes, symbolic macros and the choice of kernels."""

from pathlib import Path

import numpy as np
import pytest

import polycl

SOURCE = """
__kernel void up(__global real *a) { a[get_global_id(0)] += STEP(N); }
__kernel void down(__global real *a) { a[get_global_id(0)] -= 1; }
"""
PRELUDES = [("types.cl", "typedef int real;"), ("step.cl", "#define STEP(x) ((real)(x) * 10)")]
WORDS = ("--prelude", "types.cl", "--prelude", "step.cl")
BASELINE = ("--device", "none", "--target", "cpu")


@pytest.fixture(autouse=True)
def files(tmp_path):
    for name, text in [*PRELUDES, ("k.cl", SOURCE)]:
        (tmp_path / name).write_text(text)


def optimize(**arguments):
    target = polycl.Target()
    return polycl.optimize(SOURCE, preludes=PRELUDES, options="-DN=1", target=target, **arguments)


def test_one_output_serves_every_value_of_a_param(command, device, run_kernel):
    output = command("opt", "k.cl", *WORDS, "--param", "N", "--force", "--device", device.id).stdout
    for n in (2, 3):
        (a,) = run_kernel(output, "up", (2,), args=[np.int32([1, 2])], options=[f"-DN={n}"])
        assert a.tolist() == [1 + 10 * n, 2 + 10 * n]


def test_a_param_that_is_not_used_is_not_demanded_of_the_host():
    result = optimize(params=["N", "UNUSED"], level=0)
    assert (result.params, "UNUSED" in result.source) == (("N",), False)
    assert [w.message for w in result.warnings] == ["--param UNUSED: no code uses such a macro"]


@pytest.mark.parametrize(
    ("choice", "left_out"),
    [
        ({}, []),
        ({"kernels": ["up"]}, ["down"]),
        ({"kernels": "down"}, ["up"]),
        ({"skip_kernels": ["up"]}, ["up"]),
        ({"kernels": ["up", "down"], "skip_kernels": ["down"]}, ["down"]),
    ],
)
def test_the_choice_of_kernels(choice, left_out):
    result = optimize(force=True, **choice)
    assert (result.kernels, result.warnings) == (("up", "down"), ())
    assert [r.kernel for r in result.remarks if r.identifier == "not-chosen"] == left_out


@pytest.mark.parametrize("name", ["opt", "emit"])
def test_names_that_match_nothing(command, name):
    choice = ("--kernel", "up", "--kernel", "upp", "--skip-kernel", "side")
    done = command(name, "k.cl", *WORDS, "-DN=1", *choice, *BASELINE)
    assert done.returncode == 0
    assert [line for line in done.stderr.splitlines() if "warning" in line] == [
        "polycl: warning: --kernel upp: there is no such kernel",
        "polycl: warning: --skip-kernel side: there is no such kernel",
    ]


def test_compare_joins_the_preludes_to_whatever_lacks_them(command, device):
    Path("k.toml").write_text(
        'version = 1\n[[launch]]\nkernel = "up"\nglobal = 8\nargs.a = { count = 8 }\n'
    )
    words = (*WORDS, "-DN=2", "--device", device.id)
    done = command("compare", "k.cl", *words, "--no-time", "--force", "--skip-kernel", "down")
    assert (done.returncode, done.stderr.count("[not-chosen]")) == (0, 1)
    command("opt", "k.cl", *words, "-o", "fast.cl")
    Path("edited.cl").write_text(SOURCE.replace("STEP(N)", "STEP(N) + 1"))
    assert command("compare", "k.cl", "fast.cl", *words, "--no-time").returncode == 0
    assert "differing values: 8 of 8" in command("compare", "k.cl", "edited.cl", *words).stdout
