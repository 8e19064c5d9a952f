import json
import re
from pathlib import Path

import numpy as np
import pytest

import polycl
from polycl.comparison.pairs import find_paths
from polycl.comparison.reports import details, summary
from polycl.comparison.results import SecondOpinion
from polycl.comparison.trial import changes, witnesses
from polycl.runtime.launch import Build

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
    _, timed, untimed, _, total = done.stdout.splitlines()
    figures = r"(N ms +){2}Nx +N to N +N / N s".replace("N", r"[\d,]+\.\d+")
    assert re.fullmatch(rf"scale \(\[/odd\] :one:\) +same +{figures}", timed)
    assert total.startswith("passed: 2 same")
    assert untimed.split() == ["scale", "(2)", "same"]


def test_a_mismatch_fails_the_command(command, device):
    write("b.cl", "if (i == 12 && n == 13) b[i] = 0.5f")
    done = command("compare", "a.cl", "b.cl", "--device", device.id)
    assert done.returncode == 1
    assert "scale ([/odd] :one:): b[12] is 24.0 in A, but 0.5 in B (differing" in done.stdout


@pytest.mark.parametrize(
    ("fault", "failure"),
    [
        ("a[i] = 9", "a[0] is 0.0 in A, but 9.0 in B"),
        ("b[i] = NAN", "b[0] is 0.0 in A, but nan in B"),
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


def test_writing_only_nan_is_no_pass(device):
    write("a.cl", "if (i < n) b[i] = sqrt(-1.f - i)")
    comparison = polycl.compare("a.cl", "a.cl", device=device, time=False, workers=1)
    assert failures(comparison) == [("the launch wrote only NaN, so it shows nothing",)] * 2


def test_a_kernel_whose_inferred_launches_show_nothing_fails_beside_a_good_one(device):
    Path("k.cl").write_text("""
    __kernel void good(__global int *y) { y[get_global_id(0)] = -7; }
    __kernel void mute(__global float *y) { y[get_global_id(0)] = exp(1e3f + get_global_id(0)); }
    """)
    comparison = polycl.compare("k.cl", "k.cl", device=device, time=False, workers=1)
    (failed,) = (result for result in comparison.results if result.complaints)
    assert failed.failures[0].startswith("no inferred launch of 'mute' shows anything")
    assert failed.notes == ("the launch wrote only infinities, so it shows nothing",)


def test_a_second_runtime_takes_sides(device):
    if not (others := witnesses(polycl.devices(), device, device)):
        pytest.skip("there is only one runtime")
    Path("a.toml").write_text(LAUNCHES.rpartition("[[launch]]")[0])
    write("b.cl", "if (i == 3) b[i] = 0")
    comparison = polycl.compare("a.cl", "b.cl", device=device, json="r.json", time=False)
    assert details(comparison.results[0])[1] == (
        "a second runtime sides with A on 1 of the 1 values that differ: "
        f"A was also run on {others[0]}"
    )
    (stored,) = json.loads(Path("r.json").read_text())["results"]
    opinion = {"device": str(others[0]), "disputed": 1, "with_a": 1, "with_b": 0}
    assert stored["second_opinion"] == opinion
    assert "sides with B on 3 of the 4" in SecondOpinion("X", 4, 1, 3).between("A", "B")
    assert "sides with neither" in SecondOpinion("X", 4, 1, 2).between("A", "B")


def test_a_slowdown_shows_in_the_last_line_and_at_the_top_of_the_page(device, monkeypatch):
    slow = polycl.Timing((1.0,) * 8, (2.5,) * 8)
    monkeypatch.setattr("polycl.comparison.trial.race", lambda *_: slow)
    comparison = polycl.compare("a.cl", "a.cl", device=device, html="r.html", json="r.json")
    words = "B takes 2.50 times as long as A in scale ([/odd] :one:)"
    assert summary(comparison) == f"passed: 2 same; SLOWER: {words}"
    assert words in Path("r.html").read_text().partition("<table>")[0]
    stored = json.loads(Path("r.json").read_text())["results"]
    assert [result["is_slower"] for result in stored] == [True, False]
    assert not slow.is_slower(200) and not polycl.Timing((1.0,) * 8, (0.9, 3) * 4).is_slower(10)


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
    assert failures(comparison) == [("a[0] is 321 in A, but 7 in B (differing values: 1 of 1)",)]


def test_a_folder_may_have_any_name(device):
    (folder := Path('caf\udce9"')).mkdir()
    (folder / "k.h").write_text(Path("a.cl").read_text())
    (folder / "a.cl").write_text('#include "k.h"\n')
    comparison = polycl.compare("a.cl", folder, device=device, time=False)
    assert comparison.counts == {"same": 2}


def test_reports_spare_the_headers_of_a_file_with_nothing_to_run(device):
    Path("b.cl").write_text('#include "b.h"\n')
    Path("b.h").write_text("#define N 1\n")
    with pytest.raises(polycl.InputError, match="would overwrite this input"):
        polycl.compare("b.cl", device=device, json="b.h")
    assert Path("b.h").read_text() == "#define N 1\n"


def test_reports_overwrite_no_input_and_not_each_other(device):
    np.save("a.npy", np.arange(16, dtype=np.float32))
    Path("a.toml").write_text(LAUNCHES.replace('count = "n", fill = "index"', 'file = "a.npy"'))
    Path("b.cl").write_text('#include "b.h"\n')
    write("b.h")
    for name in ("a.npy", "b.h"):
        before = Path(name).read_bytes()
        with pytest.raises(polycl.InputError, match="would overwrite this input"):
            polycl.compare("a.cl", "b.cl", device=device, json=name)
        assert Path(name).read_bytes() == before
    with pytest.raises(polycl.InputError, match="each report needs a file of its own"):
        polycl.compare("a.cl", device=device, json="report", html="./report")


def test_llvm_ir_pairs_with_the_source_that_was_made_of_it():
    for path in map(Path, ("old/k.ll", "old/m.cl", "new/k.cl", "new/m.bc", "new/spare.cl")):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    pairs, spare = find_paths(Path("old"), Path("new"), None, (), [])
    assert [(pair.a.name, pair.b.name) for pair in pairs] == [("k.ll", "k.cl"), ("m.cl", "m.bc")]
    assert spare == [Path("new/spare.cl")]


def test_a_run_of_launches_that_are_all_idle_is_no_pass(device):
    Path("a.toml").write_text("idle = true\nargs.n = 0\n" + LAUNCHES)
    comparison = polycl.compare("a.cl", "a.cl", device=device)
    assert comparison.counts == {"idle": 2}
    assert not comparison.passed and comparison.objection.startswith("nothing was compared")


def test_a_mismatch_is_saved_in_a_folder_that_replays_it(command, device):
    Path("inc").mkdir()
    Path("inc/fault.h").write_text("#define WRONG (i == LAST && n == 13)\n")
    Path("b.cl").write_text('#include "fault.h"\n' + SOURCE.replace("FAULT", "b[i] += WRONG"))
    Path("a.toml").write_text(LAUNCHES.replace("fill = -1", "tolerance.relative = 0"))
    options = ("--device", device.id, "--no-time")
    first = command("compare", "a.cl", "b.cl", "-Iinc", "-DLAST=12", *options)
    (folder,) = Path("polycl-replays").iterdir()
    assert f"saved for replay in {folder}" in first.stdout
    assert "polycl compare a.cl b.cl" in (folder / "README.txt").read_text()
    assert "relative = 0" in (folder / "a.toml").read_text()
    Path("inc/fault.h").unlink()
    again = command("compare", folder / "a.cl", folder / "b.cl", *options)
    assert again.returncode == 1
    assert "b[12] is 24.0 in A, but 25.0 in B (differing values: 1 of 13)" in again.stdout


def test_atomics_raise_no_false_alarm_and_hide_no_fault(device):
    source = """
    __kernel void k(__global int *next, __global int *queue, __global float *x, __global int *sum) {
        int i = get_global_id(0), old;
        queue[atomic_inc(next)] = i;
        do old = *(volatile __global int *)sum;
        while (atomic_cmpxchg(sum, old, as_int(as_float(old) + x[i])) != old);
    }"""
    Path("a.cl").write_text(source)
    Path("b.cl").write_text(source.replace("= i;", "= i + (i == 777);"))
    Path("a.toml").write_text(
        "version = 1\nglobal = 400000\nlocal = 8\n[args]\nnext = { count = 1, fill = 0 }\n"
        "queue.count = 400000\nx = { count = 400000, range = [0, 1] }\n"
        "sum = { type = 'float', count = 1, fill = 0 }"
    )
    assert polycl.compare("a.cl", "a.cl", device=device, time=False).passed
    (result,) = polycl.compare("a.cl", "b.cl", device=device, time=False).results
    assert [(m.buffer, m.count) for m in result.mismatches] == [("queue", 1)]


def test_images_samplers_and_structs(device):
    source = """
    typedef struct { char tag; float gain; int2 shift; } Knobs;
    __kernel void k(read_only image2d_t in, write_only image2d_t out, sampler_t s, Knobs knobs,
                    __global Knobs *log) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(out, at, (uint4)(knobs.gain * read_imagef(in, s, at + knobs.shift).x));
        if (at.y == 0) log[at.x].tag += knobs.tag;
    }"""
    Path("a.cl").write_text(source)
    Path("b.cl").write_text(source.replace("+ knobs.shift", "").replace("+= knobs", "= knobs"))
    np.save("in.npy", np.arange(6.0).repeat(4))
    Path("a.toml").write_text(
        "version = 1\nglobal = [3, 2]\n[args]\nin = { image = [3, 2], file = 'in.npy' }\n"
        "out = { image = [3, 2], channel = 'unsigned_int16' }\ns.addressing = 'clamp'\n"
        "knobs.fields = { tag = 2, gain = 10, shift = [1, 0] }\n"
        "log = { count = 3, fields = { tag = 40 } }"
    )
    expected = (
        "out(0, 0).s0 is 10 in A, but 0 in B (differing values: 24 of 24)",
        "log[0].tag is 42 in A, but 2 in B (differing values: 3 of 3)",
    )
    (result,) = polycl.compare("a.cl", "b.cl", device=device, replays=".").results
    assert result.failures == expected
    replay = Path(result.replay)
    assert failures(polycl.compare(replay / "a.cl", replay / "b.cl", device=device)) == [expected]


def test_one_runtime_against_another(device):
    others = [d for d in polycl.devices() if d.platform != device.platform]
    if not others:
        pytest.skip("there is only one vendor's runtime")
    comparison = polycl.compare("a.cl", device=[device, others[0]], reference_device=device)
    assert comparison.passed
    pairs = [(r.reference_device, r.device) for r in comparison.results]
    assert pairs == [(device, device)] * 2 + [(device, others[0])] * 2


def test_a_change_of_the_work_group_size_is_reported():
    assert list(changes(Build(1, 4096, 8), Build(2, 256, 8))) == [
        "the maximum work-group size changes from 4096 to 256"
    ]
