import json
from pathlib import Path

import numpy as np
import pytest

import polycl
from differential import data, ints
from polycl import Coarsening, NewLaunch
from polycl.compiler.coarsening import in_header
from polycl.tuning import contest

SUMS = """
__kernel void k(__global const float *a, __global const float *b, __global float *c, int n) {
    int x = get_global_id(0);
    if (x >= n) return;
    float sum = 0;
    for (int j = 0; j < n; j++) sum += a[j * n + x] * b[j];
    c[x] = sum;
}
__kernel void counts(__global int *a) { a[1 + atomic_inc(a)] = 1; }
"""
LAUNCHES = """
version = 1
kernel = "k"
global = ["n"]
args = { a.count = "n * n", b.count = "n", c.count = "n" }
launch = [{ sizes.n = 32 }, { sizes.n = 7, time = false }]
"""
ASKS = """
__kernel void k(__global uint *out) {
    uint at = (get_global_id(1) - get_global_offset(1)) * get_global_size(0)
        + get_global_id(0) - get_global_offset(0);
    __global uint *own = out + at * 8;
    own[0] = get_global_id(0) * 100 + get_global_id(1);
    own[1] = get_local_id(0) * 100 + get_local_id(1);
    own[2] = get_group_id(0) * 100 + get_group_id(1);
    own[3] = get_local_size(0) * 100 + get_local_size(1);
    own[4] = get_num_groups(0) * 100 + get_num_groups(1);
    own[5] = get_global_size(0) * 100 + get_global_size(1);
    float whole, part = modf(at * 0.5f, &whole);
    own[6] = whole * 10 + part * 2;
    own[7] = get_work_dim();
}
"""
MEETS = """
__kernel __attribute__((reqd_work_group_size(4 * 2, 1, 1), work_group_size_hint(8, 1, 1)))
void k(__global uint *out) {
    __local uint seats[8];
    int x = get_global_id(0), l = get_local_id(0);
    if (x >= 16) return;
    for (int turn = x / 8; turn < 3; turn++) {
        seats[l] = out[x] + x;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l & 1) out[x] += seats[7 - l];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
"""
TRIANGLE = """
__kernel void k(__global uint *out) {
    int x = get_global_id(0);
    for (int i = 0; i < x; i++)
        for (int j = 0; j < i; j++)
            for (int m = 0; m < j; m++) out[x] = out[x] * 3 + m;
}
"""
CALLED = """
int later(int x);
__kernel void inner(__global uint *out) { out[get_global_id(0)] += later(get_global_id(0)); }
__kernel void k(__global uint *out) { inner(out); }
__constant int table[2] = {3, 5};
int later(int x) { return table[x & 1] * x; }
"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.cl").write_text(SUMS)
    Path("k.toml").write_text(LAUNCHES)


@pytest.mark.parametrize(
    ("source", "settings", "size", "local"),
    [
        (ASKS, {"coarsen": Coarsening(3, 0, 2)}, (24, 8), (12, 4)),
        (ASKS, {"coarsen": Coarsening(2, 1)}, (24, 8), (12, 4)),
        (MEETS, {"coarsen": Coarsening(2, 0, 2)}, (24,), (8,)),
        (TRIANGLE, {"coarsen": 2}, (8,), None),
        (CALLED, {"coarsen": 2, "kernels": ["inner"]}, (8,), None),
        (CALLED, {"coarsen": 2}, (8,), None),
    ],
    ids=["ids in x", "ids in y", "barriers", "nested divergence", "called", "caller"],
)
def test_results_stay_the_same(source, settings, size, local, target, run_kernel):
    result, args = polycl.optimize(source, target=target, **settings), [data("u", 24 * 8 * 8)]
    assert any(remark.identifier == "coarsened" for remark in result.remarks)
    offset = (3, 5) if len(size) == 2 else None
    expected = run_kernel(source, "k", size, local, args, offset)
    found = run_kernel(result.source, "k", *result.launches["k"].sizes(size, local), args, offset)
    np.testing.assert_array_equal(found, expected)


def test_uniform_work_is_done_once_and_a_refused_kernel_keeps_its_launch(target, run_kernel):
    result = polycl.optimize(SUMS, target=target, coarsen=4)
    assert result.launches == {"k": NewLaunch(4, 0, 4), "counts": NewLaunch()}
    assert [r.identifier for r in result.remarks] == ["coarsened", "atomic-result"]
    assert result.source.count("b[j]") == 1 + 4  # once for all, and once for each at the edge
    a, b = data("f", 100), data("f", 10)
    *_, c = run_kernel(result.source, "k", (3,), None, [a, b, b * 0, *ints(10)])
    np.testing.assert_array_equal(c, b @ a.reshape(10, 10))


def test_attributes_follow_or_refuse(target):
    text = polycl.optimize(MEETS, target=target, coarsen=4).source
    assert "reqd_work_group_size(2, 1, 1)" in text
    assert "work_group_size_hint(2, 1," in text
    (remark,) = polycl.optimize(MEETS, target=target, coarsen=3).remarks
    assert "8, is not a multiple of 3" in remark.message


def test_sizes_name_what_does_not_divide():
    launch = NewLaunch(2, 1, 8, needs_local_size=True)
    assert launch.sizes((5, 32), (5, 8)) == ((5, 16), (5, 4))
    for sizes, message in [
        (((5, 32), (5, 4)), "local size of dimension 1 is 4, not a multiple of 8"),
        (((32,), (8,)), "global size of dimension 1 is 1"),
        (((5, 32),), "needs a local size"),
    ]:
        with pytest.raises(ValueError, match=message):
            launch.sizes(*sizes)


def test_the_header_outlives_another_pass(target):
    once = polycl.optimize(SUMS, target=target, coarsen=2).source
    twice = polycl.optimize(once, target=target, coarsen=Coarsening(3, 0, 2)).source
    assert list(in_header(twice)) == [("k", NewLaunch(2, 0, 2)), ("k", NewLaunch(3, 0, 6))]


def test_commands_give_the_launch_and_compare_applies_it(command, files, device):
    how = ("--device", device.id, "--coarsen", "2", "--coarsen-stride", "4")
    launch = {"factor": 2, "dimension": 0, "multiple": 8, "needs_local_size": False}
    batch = json.loads(command("opt", "k.cl", "-o", "c.cl", "--json", *how).stdout)
    assert batch["files"][0]["launches"] == {"k": launch}
    kernel, _ = json.loads(command("explain", "k.cl", "--json", *how).stdout)["kernels"]
    assert (kernel["launch"], kernel["schedule"]) == (launch, ["coarsen 2 0 4"])
    fits, odd = polycl.compare("k.cl", "c.cl", device=device, time=False).results
    assert (fits.verdict, odd.verdict) == ("same", "skipped")
    assert "global size of dimension 0 is 7, not a multiple of 8" in odd.notes[0]


@pytest.mark.parametrize("words", ["--coarsen 1", "--coarsen-stride 2", "--coarsen 2 -O0"])
def test_wrong_usage(words, command, files):
    assert command("opt", "k.cl", *words.split()).returncode == 2


def test_a_tuned_coarsening_is_reproducible_and_only_on_request(files, device, monkeypatch):
    Path("k.toml").write_text(LAUNCHES.replace("n = 7", "n = 6"))
    monkeypatch.setattr(contest, "_wins", lambda _: True)
    monkeypatch.setattr(contest, "_FINAL_SECONDS", 0.1)
    monkeypatch.setattr(contest, "_HEAT_SECONDS", 0.1)
    variants = [Coarsening(2), Coarsening(2, 0, 8)]
    (file,) = polycl.tune("k.cl", "t.cl", budget=0, device=device, coarsen=variants).files
    assert file.kernels[0].steps == ("coarsen 2 0 1",)
    assert "is 6, not a multiple of 16" in file.kernels[0].rejected[0]
    assert polycl.optimize(SUMS, device=device, schedules="t.schedule.toml").source == file.source
    with pytest.raises(polycl.InputError, match="changes its launch"):
        polycl.tune("k.cl", device=device, schedules="t.schedule.toml")
    with pytest.raises(polycl.InputError, match="changes its launch"):
        polycl.run(["true"], schedules="t.schedule.toml")
