"""Comparisons of folders: their reports, baselines, executors and interruptions."""

import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

import polycl
from polycl.comparison.baseline import Baseline

SOURCE = """// </pre><script>alert(1)</script> \x1b[31m
__kernel void fill(__global int *a) { a[get_global_id(0)] = VALUE; }"""
LAUNCHES = 'version = 1\nname = "<b>\\u0001"\nglobal = 4\nargs.a = { count = 4, fill = 0 }\n'
OPAQUE = "__kernel void chase(__global int *a) { a[atomic_inc(a)] = 1; }"


def write(path, value):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(SOURCE.replace("VALUE", str(value)))
    Path(path).with_suffix(".toml").write_text(LAUNCHES)


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in (("good.cl", 1), ("sub dir/bad.cl", 2)):
        write(f"old/{name}", 1)
        write(f"new/{name}", value)


def verdicts(comparison):
    return {result.file: result.verdict for result in comparison.results}


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_every_file_gets_a_result_in_every_report(command, device):
    write("old/gone.cl", 1)
    write("new/extra.cl", 1)
    for side in ("old", "new"):
        Path(side, "opaque.cl").write_text(OPAQUE)
    reports = ("--json", "out/r.json", "--junit", "out/r.xml", "--html", "out/r.html")
    done = command("compare", "old", "new", "--device", device.id, "-DN=1", *reports)
    assert done.returncode == 1
    assert done.stdout.splitlines()[-1].startswith("FAILED: 1 same, 1 mismatch, 1 error, 1 skipped")
    assert "new/extra.cl has no counterpart in old" in done.stderr
    assert "--write-launches" in done.stdout

    report = json.loads(Path("out/r.json").read_text())
    gone, good, _, bad = report["results"]
    assert (report["version"], report["options"], report["passed"]) == (1, ["-DN=1"], False)
    assert report["devices"][good["device"]]["driver_version"] == device.driver_version
    assert "new/gone.cl:1:1: error: cannot read the file" in gone["failures"][0]
    assert good["timing"]["interval"][0] <= good["timing"]["speedup"]
    first = {"buffer": "a", "index": 0, "place": "a[0]", "expected": "1", "found": "2"}
    assert bad["mismatches"] == [{**first, "count": 4, "total": 4}]

    totals = ElementTree.parse("out/r.xml").getroot().attrib
    assert [totals[key] for key in ("tests", "failures", "errors", "skipped")] == list("4111")

    page = Page(Path("out/r.html").read_text())
    assert "// </pre><script>alert(1)</script>" in page.text and "fill (<b>" in page.text
    assert "rect" in page.tags and page.tags.isdisjoint({"script", "link", "img"})


def test_launches_that_cannot_be_inferred_are_offered_as_a_file(command, device):
    Path("k.cl").write_text(OPAQUE)
    done = command("compare", "k.cl", "--device", device.id, "--write-launches")
    assert done.returncode == 1
    assert "nothing was compared" in done.stdout and "Fill in k.toml" in done.stdout
    assert 'kernel = "chase"' in Path("k.toml").read_text()


def test_a_baseline_forgives_only_the_failures_that_it_has(device):
    def run(**more):
        return polycl.compare("old", "new", device=device, time=False, **more)

    assert not run(json="first.json").passed
    assert run(baseline="first.json").passed
    write("new/good.cl", 3)
    write("old/third.cl", 1)
    write("new/third.cl", 1)
    later = run(baseline="first.json")
    assert [result.file for result in later.results if result.complaints] == ["good.cl"]
    with pytest.raises(polycl.InputError, match="would overwrite this input"):
        run(baseline="first.json", json="first.json")


def test_a_slowdown_is_judged_by_running_the_baseline_again(device):
    def judged(result, **changes):
        return baseline.judge(replace(result, **changes)).slowdown

    polycl.compare("old/good.cl", "new/good.cl", device=device, json="first.json")
    baseline = Baseline(Path("first.json"), 10, ["good.cl"], [device])
    options = {"device": device, "baseline": "first.json"}
    (same,) = polycl.compare("old/good.cl", "new/good.cl", **options).results
    assert same.rerun is None and same.slowdown is None

    write("new/good.cl", "2 - 1")
    (changed,) = polycl.compare("old/good.cl", "new/good.cl", **options).results
    assert len(changed.rerun.a) >= 3
    old, noisy = (1.0,) * 20, (0.9, 1.7) * 10
    assert judged(changed, rerun=polycl.Timing(old, (1.05,) * 20)) is None
    assert judged(changed, rerun=polycl.Timing(old, noisy)) is None
    slower = judged(changed, rerun=polycl.Timing(old, (1.3,) * 20))
    assert slower == "B takes 1.30 times as long as the baseline's"

    upgraded, slow = replace(device, driver_version="next"), polycl.Timing(old, (1e6,) * 20)
    assert judged(same, timing=slow) is None
    assert judged(same, timing=slow, device=upgraded).startswith("the speed-up fell")
    both = {"device": upgraded, "reference_device": upgraded}
    assert judged(same, timing=slow, **both).endswith("on the baseline's driver")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "this is not JSON"),
        ('{"version": 1}', "not what 'polycl compare --json' writes"),
        ('{"format": "polycl comparison", "version": 2}', "upgrade it"),
        ('{"format": "polycl comparison", "version": 1}', "devices: field required"),
        (
            '{"format": "polycl comparison", "version": 1, "devices": {}, "results": [], '
            '"sources": {}}',
            "no result for these files",
        ),
    ],
)
def test_a_useless_baseline_is_refused(device, text, message):
    Path("first.json").write_text(text)
    with pytest.raises(polycl.InputError, match=message):
        polycl.compare("old", "new", device=device, baseline="first.json")


def test_an_interrupted_run_keeps_its_results_and_resumes(device):
    def run(progress=lambda _: None):
        options = {"time": False, "workers": 1, "json": "r.json", "progress": progress}
        return polycl.compare("old", "new", device=device, **options)

    def interrupt(message):
        if "bad.cl" in message:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(interrupt)
    report = json.loads(Path("r.json").read_text())
    assert (report["complete"], report["passed"], report["counts"]) == (False, False, {"same": 1})
    assert (run().resumed, run().resumed) == (1, 0)

    Path("new/v.h").write_text("#define V 1\n")
    Path("new/good.cl").write_text('#include "v.h"\n' + SOURCE.replace("VALUE", "V"))
    with pytest.raises(KeyboardInterrupt):
        run(interrupt)
    Path("new/v.h").write_text("#define V 5\n")
    assert verdicts(run())["good.cl"] == "mismatch"


def test_any_executor_will_do(device):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        comparison = polycl.compare("old", "new", device=device, time=False, workers=pool)
    assert verdicts(comparison) == {"good.cl": "same", "sub dir/bad.cl": "mismatch"}


def test_a_dask_cluster(command, device, monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed")
    monkeypatch.chdir("/")  # Workers do not start where the command does.
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        monkeypatch.chdir(tmp_path)
        there = ("--device", device.id, "--scheduler", cluster.scheduler_address)
        assert command("opt", "old", "-o", "fast", *there).returncode == 0
        assert command("compare", "old", "fast", *there).returncode == 0
        assert "1 same, 1 mismatch" in command("compare", "old", "new", *there).stdout


def test_a_file_of_options_reaches_every_command(command, device):
    write("k.cl", "N")
    Path("k.cl.options").write_bytes(b"\xef\xbb\xbf-D N=7\r\n")
    on = ("--device", device.id)
    assert "= 7;" in command("opt", "k.cl", *on).stdout
    assert command("compare", "k.cl", "--no-time", *on).returncode == 0
    for value in "89":
        Path("k.cl.options").write_text(f"-DN={value}")
        command("opt", "k.cl", "-o", "out/", *on)
        assert f"= {value};" in Path("out/k.cl").read_text()
    Path("k.cl.options").write_text('-DN="')
    assert "k.cl.options:1:1: error: bad build options" in command("explain", "k.cl", *on).stderr
