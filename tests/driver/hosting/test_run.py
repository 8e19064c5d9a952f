"""`polycl run`, on real host programs."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from host_programs import own_cache, program  # noqa: F401

import polycl
from polycl.hosting import director, versions
from polycl.runtime import layer

SCALING = "assert scales_by(cl.Program(context, SCALE).build('-DFACTOR=2')) == 2"

# Repeats a launch until the file `stop` exists, and saves a digest of each distinct result.
REPEATING = """
    import hashlib

    source = "kernel void f(global float *a, global float *b) { int i = get_global_id(0); %s }"
    kernel = cl.Program(context, source % sys.argv[1]).build().f
    data = np.random.default_rng(0).random(4096, np.float32)
    a, b, seen, last = buffer(data), buffer(data), set(), 20
    while last := last - Path("stop").exists():
        kernel(queue, data.shape, None, a, b)
        seen.add(hashlib.sha256(read(a)).hexdigest())
    Path("seen").write_text(" ".join(seen))
    """


def only(done):
    assert (done.status, done.warnings) == (0, ())
    (kernel,) = done.kernels
    return kernel


@pytest.fixture
def quickly_hot(monkeypatch):
    """Every kernel is hot at once, and `REPEATING` stops soon after a verdict."""
    decide = director.Director._decide

    def decide_and_stop(*arguments):
        decide(*arguments)
        Path("stop").touch()

    monkeypatch.setattr(director, "TRIAL_SECONDS", 1e-6)
    monkeypatch.setattr(director.Director, "_decide", decide_and_stop)


@pytest.fixture
def offer(monkeypatch):
    """Has the optimiser give this source, whatever the kernel."""

    def offering(source):
        monkeypatch.setattr(versions, "_compiled", lambda *_: versions.Version("made up", source))

    return offering


def test_a_cold_kernel_is_only_counted_and_an_eager_run_teaches_the_next(command):
    app = program(f"{SCALING}\nprint(input())\nsys.exit(7)")
    done = command("run", "--force", "--", *app, input="echo")
    assert (done.returncode, done.stdout) == (7, "echo\n")
    assert "0 of 1 kernel ran optimised" in done.stderr and "cold: " in done.stderr
    for eager in (["--eager"], []):
        done = command("run", "--force", *eager, "--json", "report.json", *app, input="echo")
        assert done.returncode == 7 and "1 of 1 kernel ran optimised" in done.stderr
        (kernel,) = json.loads(Path("report.json").read_text())["kernels"]
        assert (kernel["name"], kernel["outcome"]) == ("scale", "optimised")
        assert [(s["sizes"], s["optimised_launches"]) for s in kernel["sizes"]] == [("64-127", 1)]
    done = command("run", "--eager", "--skip-kernel=scale", "--kernel=typo", *app, input="echo")
    assert "left alone: it was not chosen" in done.stderr
    assert "--kernel typo: there is no such kernel" in done.stderr


def test_a_warm_run_loads_no_compiler_and_no_runtime():
    app = program(SCALING)
    assert only(polycl.run(app, eager=True, force=True)).outcome == "optimised"
    again = (
        "import sys, polycl; (kernel,) = polycl.run(sys.argv[1:], force=True).kernels;"
        "print(kernel.outcome, *{'numpy', 'pyopencl', 'polycl.frontend'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", again, *app]) == b"optimised\n"
    shutil.rmtree("cache/polycl/versions")
    assert only(polycl.run(app, force=True)).outcome == "cold"


@pytest.mark.runtime
def test_an_exact_version_takes_over_while_the_program_runs(quickly_hot):
    kernel = only(polycl.run([*program(REPEATING), "a[i] = 3 * b[i] + 1;"], force=True))
    assert kernel.outcome == "optimised" and 0 < kernel.optimised_launches < kernel.launches
    assert len(Path("seen").read_text().split()) == 1


def test_a_version_that_may_round_otherwise_waits_for_the_next_process(quickly_hot):
    app = [*program(REPEATING), "a[i] = exp(b[i]);"]
    kernel = only(polycl.run(app, force=True))
    assert (kernel.outcome, kernel.optimised_launches) == ("next-run", 0)
    assert len(Path("seen").read_text().split()) == 1
    kernel = only(polycl.run(app, force=True))
    assert kernel.optimised_launches == kernel.launches
    assert len(Path("seen").read_text().split()) == 1


def test_time_adds_up_over_runs_and_a_short_program_gets_its_trial(monkeypatch):
    app, said = program(SCALING), []
    first = only(polycl.run(app, force=True))
    assert first.outcome == "cold" and first.seconds > 0
    monkeypatch.setattr(director, "TRIAL_SECONDS", first.seconds / 2)
    assert only(polycl.run(app, force=True, progress=said.append)).outcome == "next-run"
    assert "finishing the trials of scale" in said[0]
    assert only(polycl.run(app, force=True)).outcome == "optimised"


def test_a_long_launch_waits_for_its_trial(monkeypatch):
    monkeypatch.setattr(director, "is_hot", lambda _: True)
    monkeypatch.setattr(director, "_LONG_SECONDS", 0)
    monkeypatch.setattr(director, "TRIAL_SECONDS", 300)
    kernel = only(polycl.run(program(SCALING), force=True))
    assert kernel.optimised_launches == kernel.launches


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("a[get_global_id(0)] *= 2.01f;", "failed its trial: a[0]"),
        ("a[get_global_id(0) + 1] *= 2;", "outside its 100 elements"),
        ("a[(get_global_id(0) + 1) << 40] = 1;", "crashed"),
        ("a[0] = undefined;", "did not build"),
    ],
)
def test_a_wrong_version_is_never_used(offer, body, complaint):
    offer(f"kernel void scale(global float *a) {{ {body} }}")
    kernel = only(polycl.run(program(SCALING), eager=True, force=True))
    assert (kernel.outcome, kernel.optimised_launches) == ("left-alone", 0)
    assert complaint in kernel.reason


@pytest.mark.parametrize(("width", "narrower"), [(64, set()), (6, set()), (4, {16})])
def test_narrow_groups_get_a_version_with_vectors_that_fit(monkeypatch, target, width, narrower):
    compiled, tried = versions._compiled, set()

    def noting(job, sandbox):
        tried.add(job.settings.target.machine.vector_bytes)
        return compiled(job, sandbox)

    monkeypatch.setattr(versions, "_compiled", noting)
    text = f"""
    source = "kernel void f(global float *a) {{ a[get_global_id(0)] = get_local_id(0); }}"
    a = buffer(np.zeros(192, np.float32))
    cl.Program(context, source).build().f(queue, (192,), ({width},), a)
    assert (read(a) == np.arange(192) % {width}).all()
    """
    assert only(polycl.run(program(text), eager=True, force=True)).optimised_launches == 1
    assert tried == {target.machine.vector_bytes, *narrower}


def test_a_slower_version_is_never_used(offer):
    wasting = "for (volatile int k = 0; k < 500000; k++);"
    offer(f"kernel void scale(global float *a) {{ {wasting} a[get_global_id(0)] *= 2; }}")
    kernel = only(polycl.run(program(SCALING), eager=True))
    assert kernel.optimised_launches == 0 and "the original's speed" in kernel.reason


@pytest.mark.parametrize("body", ["a[i] = b[i];", "a[i] = max(a[i], b[i]);", "a[i] = 0;"])
def test_results_that_are_in_place_already_do_not_excuse_an_idle_version(offer, body):
    offer("kernel void f(global float *a, global float *b) {}")
    Path("stop").touch()
    kernel = only(polycl.run([*program(REPEATING), body], eager=True, force=True))
    assert kernel.optimised_launches == 0 and "failed its trial" in kernel.reason


def test_a_launch_that_changes_nothing_is_tried_on_other_numbers():
    app = program("""
        source = "kernel void f(global float *a, global float *b) { int i = get_global_id(0); %s }"
        kernel = cl.Program(context, source % "a[i] += a[i] * b[i];").build().f
        a, b = (buffer(np.full(4096, n, np.float32)) for n in (3, 0))
        kernel(queue, (4096,), None, a, b)
        assert set(np.frombuffer(read(a), np.float32)) == {3}
        """)
    assert only(polycl.run(app, eager=True, force=True)).outcome == "optimised"


def test_a_version_belongs_to_the_headers_that_the_runtime_read():
    Path("elsewhere").mkdir()
    Path("elsewhere/factor.h").write_text("#define FACTOR 6")
    app = program("""
        os.chdir("elsewhere")
        source = b'// \\xff\\n#include "factor.h"\\n' + SCALE.encode()
        built = cl.Program(context, source).build("-I .")
        if sys.argv[2:]:
            Path("factor.h").write_text(f"#define FACTOR {sys.argv[2]}")
        assert scales_by(built) == int(sys.argv[1])
        """)
    assert only(polycl.run([*app, "6"], eager=True, force=True)).outcome == "optimised"
    assert "has changed" in only(polycl.run([*app, "6", "7"], eager=True, force=True)).reason
    assert only(polycl.run([*app, "7"], force=True)).optimised_launches == 0
    assert only(polycl.run([*app, "7"], eager=True, force=True)).outcome == "optimised"


@pytest.mark.runtime
def test_a_binary_is_mapped_back_to_its_source_if_it_was_seen_being_saved():
    app = program("""
        if not Path("saved").exists():
            Path("saved").write_bytes(cl.Program(context, SCALE).build("-DFACTOR=2").binaries[0])
        assert scales_by(cl.Program(context, [device], [Path("saved").read_bytes()]).build()) == 2
        """)
    subprocess.run(app, check=True)
    assert "saved without polycl" in only(polycl.run(app, eager=True, force=True)).reason
    Path("saved").unlink()
    assert only(polycl.run(app, eager=True, force=True)).outcome == "optimised"
    assert only(polycl.run(app, force=True)).outcome == "optimised"


@pytest.mark.runtime
def test_pyopencl_s_cache_from_before_polycl_hides_a_source_only_once(monkeypatch):
    monkeypatch.delenv("PYOPENCL_NO_CACHE")
    subprocess.run(app := program(SCALING), check=True)
    assert only(polycl.run(app, eager=True, force=True)).outcome == "optimised"
    only(polycl.run(app, force=True))
    assert [only(polycl.run(app, force=True)).outcome for _ in range(2)] == ["optimised"] * 2


def test_kernels_that_share_a_variable_stay_in_one_program():
    app = program("""
        try:
            built = cl.Program(context, '''
                int factor = 1;
                kernel void set(void) { factor = 5; }
                kernel void scale(global float *a) { a[get_global_id(0)] *= factor; }
                ''').build("-cl-std=CL2.0")
        except cl.Error:
            sys.exit()
        built.set(queue, (1,), None)
        sys.exit(int(scales_by(built)))
        """)
    done = polycl.run(app, eager=True, force=True)
    assert done.status == subprocess.run(app).returncode
    assert not any(kernel.optimised_launches for kernel in done.kernels)


def test_a_launch_beyond_the_limit_is_not_copied():
    app = program("""
        scale = cl.Program(context, SCALE).build("-DFACTOR=2").scale
        scale(queue, (8,), None, big := buffer(np.ones(1 << 19, np.float32))).wait()
        """)
    kernel = only(polycl.run(app, eager=True, force=True, megabytes=1))
    assert "takes 2 MiB; --size sets the limit" in kernel.reason
    assert only(polycl.run(app, eager=True, force=True)).outcome == "optimised"


def test_each_device_of_a_context_has_its_own_versions(monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "pthread basic")
    app = program("""
        for other in (devices := device.platform.get_devices()):
            repair(other)
        built = cl.Program(context := cl.Context(devices), SCALE).build("-DFACTOR=2")
        for other in devices:
            queue = cl.CommandQueue(context, other)
            assert scales_by(built) == 2
        """)
    done = polycl.run(app, eager=True, force=True)
    assert done.status == 0 and {kernel.outcome for kernel in done.kernels} == {"optimised"}
    assert len({kernel.device for kernel in done.kernels}) == len(done.kernels)


def test_arrays_and_reductions_give_the_same_results():
    pytest.importorskip("mako")
    app = program("""
        import pyopencl.array as cla

        numbers = np.arange(5000, dtype=np.int32) % 97
        assert cla.sum(2 * cla.to_device(queue, numbers)).get() == 2 * numbers.sum()
        """)
    done = polycl.run(app, eager=True, force=True)
    assert done.status == 0 and any(kernel.optimised_launches for kernel in done.kernels)


def test_other_programs_run_as_they_would(command, monkeypatch):
    python = [sys.executable, "-c", "import sys; print(sys.argv)", "--force", "-DX"]
    for start in (["--"], []):
        done = command("run", *start, *python)
        assert done.stdout == subprocess.check_output(python, text=True)
        assert done.returncode == 0 and "its OpenCL loader ignores layers" in done.stderr
    monkeypatch.setenv("POLYCL_DISABLE", "1")
    done = command("run", "--eager", "--", *program(SCALING))
    assert done.returncode == 0 and "the layer was off" in done.stderr


def test_a_missing_layer_is_explained(monkeypatch):
    monkeypatch.setattr(layer, "library", lambda: None)
    with pytest.raises(polycl.InputError, match="C compiler"):
        polycl.run(["true"])


def test_a_missing_command_is_named(command):
    done = command("run", "--", "./no-such-program")
    assert done.returncode == 1 and "cannot run './no-such-program'" in done.stderr
    assert command("run").returncode == 2


@pytest.mark.parametrize(
    ("number", "send"),
    [(signal.SIGTERM, os.kill), (signal.SIGINT, os.kill), (signal.SIGINT, os.killpg)],
)
def test_a_signal_reaches_the_program_and_the_summary_follows(number, send):
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.SIG_DFL);"
        "print('ready', flush=True); signal.pause()"
    )
    with subprocess.Popen(
        [sys.executable, "-m", "polycl", "run", sys.executable, "-c", code],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "ready\n"
        send(process.pid, number)
        assert "no OpenCL call" in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number


def test_a_source_is_not_read_while_its_next_trial_is_far_off(monkeypatch):
    app = program("""
        import time
        scale = cl.Program(context, SCALE).build("-DFACTOR=2").scale
        scale(queue, (8,), None, big := buffer(np.ones(1 << 19, np.float32))).wait()
        time.sleep(0.3)
        """)
    assert "--size" in only(polycl.run(app, eager=True, force=True, megabytes=1)).reason
    monkeypatch.setattr(director, "TRIAL_SECONDS", 1e-9)
    monkeypatch.setattr(director.Director, "_read_ahead", (read := []).append)
    assert "--size" in only(polycl.run(app, force=True, megabytes=1)).reason
    assert not read
