"""Which schedule is fastest varies, so no clock decides the races that these tests assert on."""

import math
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import polycl
from polycl.comparison.arena import Arena
from polycl.comparison.pairs import Paths, read_pair
from polycl.comparison.preparing import prepare
from polycl.compiler.settings import Settings
from polycl.execution.sandbox import Limits, Sandbox
from polycl.frontend import parse
from polycl.polyhedral.search_space import propose
from polycl.runtime.launch import Program
from polycl.runtime.launchfile.arguments import make_case
from polycl.tuning.candidates import Candidate
from polycl.tuning.contest import Contest, Entrant
from polycl.tuning.results import Winner
from polycl.tuning.search import Search

SOURCE = """
__kernel void product(__global const float *a, __global const float *b, __global float *c, int n) {
    int j = get_global_id(0), i = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
    c[i * n + j] = sum;
    /*MORE*/
}
__kernel void idle(__global int *a) { a[get_global_id(0)] = 1; }
"""
LAUNCHES = """
version = 1
kernel = "product"
global = ["n", "n"]
args = { a.count = "n * n", b.count = "n * n", c.count = "n * n" }
launch = [{ sizes.n = 96 }, { sizes.n = 7, time = false }]
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.cl").write_text(SOURCE)
    Path("k.toml").write_text(LAUNCHES)


def test_opt_reproduces_the_winner(command, device):
    on = ("--device", device.id)
    done = command("tune", "k.cl", "-o", "out/fast.cl", "--budget", "12", *on)
    assert done.returncode == 0
    assert "idle: not tuned, since it has no launch" in done.stdout
    assert "idle" not in Path("out/fast.schedule.toml").read_text()
    again = command("opt", "k.cl", "--schedule", "out/fast.schedule.toml", *on)
    assert again.stdout == Path("out/fast.cl").read_text()


def test_the_schedule_says_nothing_of_kernels_that_were_not_chosen(device):
    more = SOURCE[: SOURCE.index("__kernel void idle")]
    Path("k.cl").write_text(
        SOURCE + more.replace("product", "second") + more.replace("product", "third")
    )
    how = {"kernels": ["product"], "schedules": {"third": ["vectorise j 4 S1"]}}
    (file,) = polycl.tune("k.cl", budget=1, device=device, **how).files
    entries = tomllib.loads(file.schedule)["kernels"]
    assert entries.keys() - {"product"} == {"third"}
    assert entries["third"] == ["vectorise j 4 S1"]


def test_a_folder_spares_other_files_headers_and_the_kernels_that_they_call(device):
    Path("src").mkdir()
    for name in ("k.cl", "k.toml"):
        Path(name).rename(f"src/{name}")
    Path("src/caller.cl").write_text(SOURCE[: SOURCE.index(" {")] + ";")
    (_, file) = polycl.tune("src", device=device).files
    assert "src/caller.cl declares it" in file.kernels[0].note
    Path("k.cl").write_text("// a header")
    Path("src/z.cl").write_text('#include "../k.cl"')
    with pytest.raises(polycl.InputError, match=r"would overwrite an input of src/z\.cl"):
        polycl.tune("src", ".", device=device)


def test_inputs_are_never_overwritten(device):
    np.save("a.npy", np.ones(96 * 96, np.float32))
    Path("k.toml").write_text(LAUNCHES.replace('a.count = "n * n"', 'a.file = "a.npy"'))
    Path("old").mkdir()
    Path("old/k.cl").write_text(SOURCE)
    for path, output in (("k.cl", "k.toml"), ("k.cl", "k.cl"), ("k.cl", "a.npy"), (".", "old")):
        with pytest.raises(polycl.InputError, match="would overwrite this input"):
            polycl.tune(path, output, device=device)


def test_a_schedule_does_not_take_the_name_of_the_launch_file(command, device):
    Path("k.toml").rename("launches.toml")
    with pytest.raises(polycl.InputError, match=r"call the schedule k\.schedule\.toml"):
        polycl.tune("k.cl", "k.toml", device=device)
    Path("k.toml").write_text(LAUNCHES)
    done = command("explain", "k.cl", "--write-schedule", "k.toml", "--device", device.id)
    assert "this is the launch file of k.cl" in done.stderr
    assert Path("k.toml").read_text() == LAUNCHES


def test_a_schedule_need_not_fit_each_file_of_a_folder(device):
    Path("helpers.cl").write_text("int twice(int x) { return 2 * x; }")
    schedules = {"product": "unchanged", "nowhere": []}
    tuning = polycl.tune(".", device=device, schedules=schedules, kernels=["idle"])
    assert [file.errors for file in tuning.files] == [(), ()]
    (warning,) = tuning.warnings
    assert warning.message == "there is a schedule for 'nowhere', but no such kernel"


def test_a_final_slash_makes_a_folder(device):
    polycl.tune("k.cl", "new/", device=device, kernels=["idle"])
    assert Path("new").is_dir()


def test_a_kernel_can_be_kept_as_it_is(target):
    result = polycl.optimize(SOURCE, target=target, schedules={"product": "unchanged"})
    assert not any(remark.transformed for remark in result.remarks)


def test_every_knob_gives_other_steps_with_the_same_results(target, runner):
    module = parse(SOURCE, filename="k.cl", dialect=target.dialect).module
    usual, knobs = propose(module.items[0], module, target.machine, False, {})
    assert {"copies", "rows", "pack", "candidate"} <= knobs.keys()
    arena = arena_of(Arena, target, runner)
    for setting in (
        {"copies": 3, "rows": 1},
        {"candidate": 1, "lanes": 0.5},
        {"tile the reduction": 0.25},
    ):
        steps, _ = propose(module.items[0], module, target.machine, False, setting)
        assert steps != usual
        output = polycl.optimize(SOURCE, target=target, schedules={"product": steps}).source
        arena.check_timed(Program(output))


def arena_of(kind, target, runner):
    with Sandbox(Limits()) as sandbox:
        pair = read_pair(Paths("k.cl", Path("k.cl"), None), Settings(target, level=0))
        launches = prepare(pair, 1 << 30, sandbox).launches
    cases = [make_case(launch.plan, launch.kernel, 1 << 30) for launch in launches]
    timed = [at for at, launch in enumerate(launches) if launch.plan.timed]
    return kind(launches[0].versions[0].program, cases, timed, runner, 120)


class Rigged(Arena):
    """Runs and checks for real, but a program takes the time that its comment says."""

    def race(self, a, b, seconds, is_enough):
        times = (float(p.source.partition("//takes ")[2] or 10) for p in (a, b))
        return polycl.Timing(*((each,) * 8 for each in times))


def version(seconds, more=""):
    return Program(SOURCE.replace("/*MORE*/", more) + f"//takes {seconds}")


@pytest.mark.parametrize(
    ("untuned", "candidates", "winner", "gain", "rejected"),
    [
        (5, [version(6), version(4), version(4.5)], Winner.TUNED, 1.25, 0),
        (5, [version(4.99)], Winner.UNTUNED, 1, 0),
        (20, [version(11)], Winner.ORIGINAL, 2, 0),
        (
            5,
            [
                version(1, "c[0] = 0;"),
                version(1, "if (n == 7) c[48] = 0;"),
                version(1, "c[(long)n << 42] = 0;"),
                version(1, "does not build"),
            ],
            Winner.UNTUNED,
            1,
            4,
        ),
    ],
)
def test_only_a_faster_and_right_candidate_wins(
    target, runner, untuned, candidates, winner, gain, rejected
):
    def compiler(setting, tried):
        at = setting.get("which", 0)
        return Candidate(
            setting, {"which": range(1, len(candidates))}, (f"step {at}",), candidates[at]
        )

    with ThreadPoolExecutor(1) as executor:
        contest = Contest("k", arena_of(Rigged, target, runner), compiler, executor, print)
        result = contest.run(Entrant(Winner.UNTUNED, (), version(untuned)), time.monotonic() + 600)
    assert (result.winner, result.gain, len(result.rejected)) == (winner, gain, rejected)
    assert result.tried == len(candidates)


def test_the_search_climbs_and_never_repeats_itself():
    knobs, search, seen = {"a": (1, 2, 3), "b": (1, 2, 3), "c": (1,)}, Search(), []
    best = math.inf
    while (setting := search.next()) is not None:
        assert setting not in seen
        seen.append(setting)
        if (cost := abs(setting.get("a", 0) - 3) + abs(setting.get("b", 0) - 1)) < best:
            best = cost
            search.move_to(setting, knobs)
    assert best == 0
