import json
import re
from pathlib import Path

import pytest

import polycl
from polycl.compiler.schedules import gather
from polycl.compiler.settings import Settings
from polycl.execution import jobs
from polycl.execution.sandbox import Limits, Sandbox
from polycl.polyhedral import parse_step
from polycl.runtime.errors import HangError

ROOT = Path(__file__).parents[3]
MATMUL = ROOT / "samples" / "matmul.cl"
BASELINE = ["--device", "none", "--target", "cpu"]
TARGET = polycl.Target()
DOT = """__kernel void dot_rows(__global const float *a, __global float *out, int n) {
    float sum = 0;
    for (int d = 0; d < n; d++) sum += a[get_global_id(0) * n + d] * a[d];
    out[get_global_id(0)] = sum;
}
"""


def write_schedule(steps, kernel="dot_rows"):
    Path("own.toml").write_text(f"version = 1\n[kernels]\n{kernel} = {steps}\n")


@pytest.fixture
def dot(command):
    Path("dot.cl").write_text(DOT)
    return lambda verb, *words: command(verb, "dot.cl", *BASELINE, *words)


def test_the_written_schedule_reproduces_the_output(command):
    assert command("explain", MATMUL, *BASELINE, "--write-schedule", "s.toml").returncode == 0
    automatic = command("opt", MATMUL, *BASELINE).stdout
    assert "Schedule: distribute" in automatic
    assert command("opt", MATMUL, *BASELINE, "--schedule", "s.toml").stdout == automatic


def test_the_manual_s_example(tmp_path, device):
    manual = (ROOT / "docs" / "schedules.md").read_text()
    (text,) = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "own.toml").write_text(text)
    (small := tmp_path / "small.toml").write_text(
        MATMUL.with_suffix(".toml").read_text().replace("1024", "96")
    )
    comparison = polycl.compare(
        MATMUL, launches=small, schedules=tmp_path / "own.toml", device=device, time=False
    )
    assert comparison.passed
    assert "register-tiled" in comparison.remarks[0].message


def test_the_manual_lists_every_step():
    from polycl.polyhedral import Step

    manual = (ROOT / "docs" / "schedules.md").read_text()
    listed = set(re.findall(r"^\| `([a-z]+) [A-Z ]+` \|", manual, re.MULTILINE))
    assert listed == {kind.__name__.lower() for kind in Step.__subclasses__()}


def test_steps_are_strings_or_objects():
    results = [
        polycl.optimize(DOT, target=TARGET, schedules={"dot_rows": steps})
        for steps in (["tile d 8 S1"], [parse_step("tile d 8 S1")], "tile d 8 S1")
    ]
    assert "tile d 8 S1" in results[0].source
    assert results[0].source == results[1].source == results[2].source
    with pytest.raises(polycl.InputError, match="no step 'unroll'"):
        polycl.optimize(DOT, target=TARGET, schedules={"dot_rows": ["unroll d"]})
    with pytest.raises(polycl.InputError, match="'other', but no such kernel"):
        polycl.optimize(DOT, target=TARGET, schedules={"other": []})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[kernels]", "1:1: error: version: missing"),
        ("version = 2", "1:1: error: version: this polycl reads up to version 1"),
        ('version = "1"', "1:1: error: version: expected a format's number"),
        ("version = 1\nk = []", "2:1: error: k: unknown key"),
        ("version = 1\nkernels = 3", "2:1: error: kernels: expected a table"),
        ("version = 1\n[kernels]\nk = [3]", "3:1: error: kernels.k: expected a list of steps"),
        ("version = 1\n[kernels]\nk = [tile]", "3:6: error: Invalid value"),
        (
            'version = 1\n[kernels]\n"k" = [\n  "fuse i S0", # "a"\n  # \'b\'\n  \'tile i\',\n]',
            "6:3: error: 'tile i' is not of the form 'tile LOOP SIZE AT'",
        ),
    ],
)
def test_mistakes_name_their_line(tmp_path, text, message):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(polycl.InputError, match=re.escape(f"own.toml:{message}")):
        gather(tmp_path / "own.toml")


@pytest.mark.parametrize("verb", ["opt", "emit", "explain"])
def test_an_illegal_step_is_an_error(dot, verb):
    write_schedule('[\n  "tile d 8 S1",\n  "jam d 2 S1",\n]')
    done = dot(verb, "--schedule", "own.toml")
    assert (done.returncode, done.stdout) == (1, "")
    assert "'jam d 2 S1' is refused" in done.stderr
    assert "the assignments to 'sum'" in done.stderr
    assert "own.toml:5:3: note" in done.stderr


def test_misuse(dot):
    write_schedule("[]", kernel="typo")
    done = dot("opt", "--schedule", "own.toml")
    assert (done.returncode, done.stdout) == (1, "")
    assert "own.toml:3:1: error: there is a schedule for 'typo'" in done.stderr
    assert dot("opt", "-O0", "--schedule", "own.toml").returncode == 2
    assert "would overwrite" in dot("opt", "--schedule", "own.toml", "-o", "own.toml").stderr
    assert "would overwrite" in dot("explain", "--write-schedule", "dot.cl").stderr


def test_a_schedule_that_runs_out_of_time_does_not_fall_back():
    class Impatient(Sandbox):
        def call(self, function, argument):
            if argument.settings.level > 0:
                raise HangError("did not finish")
            return super().call(function, argument)

    settings = Settings(schedules=gather({"dot_rows": []}))
    with Impatient(Limits()) as sandbox:
        with pytest.raises(polycl.InputError, match="applying the schedule did not finish"):
            jobs.run(jobs.Job("dot.cl", settings, DOT), sandbox)
        other = jobs.run(jobs.Job("other.cl", settings, DOT.replace("dot_rows", "k")), sandbox)
    assert other.remarks[0].identifier == "optimiser-failed"


def test_a_batch_compiles_again_only_the_files_whose_schedules_changed(command):
    Path("in").mkdir()
    Path("in/a.cl").write_text(DOT)
    Path("in/b.cl").write_text(DOT.replace("dot_rows", "k"))

    def run(steps):
        write_schedule(steps)
        done = command("opt", "in", "-o", "out", "--json", "--schedule", "own.toml", *BASELINE)
        return json.loads(done.stdout)

    def skipped(steps):
        return [file["up_to_date"] for file in run(steps)["files"]]

    assert skipped('["tile d 8 S1"]') == [False, False]
    assert skipped('[ # The same.\n"tile d 8 S1"]\nstray = []') == [True, True]
    assert skipped('["tile d 4 S1"]') == [False, True]
    report = run('["jam d 2 S1"]\nstray = []')
    assert [file["status"] == "failed" for file in report["files"]] == [True, False]
    assert not report["warnings"]
    (warning,) = run("[]\nstray = []")["warnings"]
    assert "'stray', but no such kernel" in warning["message"]


@pytest.mark.parametrize(
    ("words", "allowed"),
    [
        ([], False),
        (["--reassociate"], True),
        (["-cl-fast-relaxed-math"], True),
        (["-cl-unsafe-math-optimizations"], True),
    ],
)
def test_reassociation_needs_leave_and_is_recorded(dot, words, allowed):
    done = dot("opt", *words)
    assert ("reassociated" in done.stderr) == allowed
    assert ("// reassociation: allowed" in done.stdout) == allowed


def test_several_schedule_files_add_up(command):
    body = "(__global int *a) { a[get_global_id(0)] = 1; }\n"
    Path("k.cl").write_text(f"__kernel void one{body}__kernel void two{body}")
    for name, entry in {"a": "one = []", "b": "two = []", "c": 'one = "unchanged"'}.items():
        Path(f"{name}.toml").write_text(f"version = 1\n[kernels]\n{entry}\n")

    def opt(*names):
        schedules = (f"--schedule={name}.toml" for name in names)
        return command("opt", "k.cl", "--device", "none", "--target", "cpu", *schedules)

    assert opt("a", "b", "a").stderr.count("[optimised]") == 2
    clash = opt("a", "c")
    assert (clash.returncode, clash.stdout) == (1, "")
    assert "c.toml:3:1: error: 'one' has another schedule already" in clash.stderr
    assert "a.toml:3:1: note" in clash.stderr


def test_an_option_that_would_drop_its_first_value_is_refused(command):
    done = command("opt", "k.cl", "--llvm-passes", "sroa", "--llvm-passes=gvn")
    assert (done.returncode, "only once" in done.stderr) == (2, True)
