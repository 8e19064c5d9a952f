"""`polycl tune -- CMD`."""

import subprocess
import sys

from host_programs import own_cache, program  # noqa: F401

import polycl
from polycl.tuning.contest import Contest
from polycl.tuning.results import TunedKernel, Winner

# Two sources have a kernel of the same name, and only one of them is hot.
APP = """
    import polycl

    PRODUCT = '''kernel void f(global const float *a, global float *c, int n) {
        int j = get_global_id(0), i = get_global_id(1);
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[i * n + k] * a[k * n + j];
        c[i * n + j] = sum;
    }'''
    if sys.argv[1:]:
        for options in ("", "-DOTHER"):
            print("jam i 3" in polycl.build(context, PRODUCT, options).polycl.source)
        sys.exit()
    a, c = (buffer(np.ones(256 * 256, np.float32)) for _ in range(2))
    cold = cl.Program(context, "kernel void f(global float *a) { *a = 1; }").build()
    cold.f(queue, (1,), None, c)
    hot = cl.Program(context, PRODUCT).build().f
    for _ in range(50):
        hot(queue, (256, 256), None, a, c, np.int32(256))
    assert set(read(c)) == {256}
    """


def test_the_hot_kernel_is_searched(command):
    done = command("tune", "--budget=1", "--", *program(APP))
    assert done.returncode == 0 and "will use the winners" in done.stderr
    assert [line.split()[1] for line in done.stderr.splitlines() if "%" in line] == ["f"]


def test_run_and_build_use_the_winner_for_that_source_and_those_options(monkeypatch):
    steps = ("distribute j 64 8", "distribute i 24 3", "vectorise j 8 S2", "jam i 3 S2")
    winner = TunedKernel("f", Winner.TUNED, steps, speedup=2)
    monkeypatch.setattr(Contest, "run", lambda *_: winner)
    monkeypatch.setattr("polycl.hosting.trials._MARGIN", 1000)
    app = program(APP)
    assert polycl.tune_program(app, force=True).passed
    hottest = polycl.run(app, force=True).kernels[0]
    assert hottest.optimised_launches == 50 and hottest.reason.endswith("(tuned)")
    assert subprocess.check_output([*app, "build"], text=True).split() == ["True", "False"]


def test_a_command_that_launches_nothing_is_a_failure(command):
    done = command("tune", "--", sys.executable, "-c", "pass")
    assert done.returncode == 1 and "no OpenCL call" in done.stderr
    assert command("tune", "--device=0", "--", "true").returncode == 2
