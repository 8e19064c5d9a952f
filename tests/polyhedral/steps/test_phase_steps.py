"""Kernels with barriers take steps, by hand or from the tuner."""

import pytest

import polycl
from differential import data, ints
from polycl.frontend import parse
from polycl.ir.target import Machine
from polycl.polyhedral.search_space import propose

SOURCE = """__kernel void k(__global int *a, int n) {
    __local int t[12][24];
    int x = get_local_id(0), y = get_local_id(1), at = get_global_id(1) * 40 + get_global_id(0);
    t[y][x] = a[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = 0;
    for (int j = 0; j < n; j++) sum += t[y][j] * t[j][x];
    a[at] = sum;
}"""


@pytest.mark.parametrize(
    "steps",
    [
        "vectorise x 4 P1; vectorise x 16 P2; jam y 3 P2",
        "vectorise y 2 P2; jam x 2 P1",
        "jam x 1 P1",
        "tile x 8 P2_S1; fission x P2_S1; interchange j P2_S1; vectorise x 4 P2_S1",
        "vectorise x 8 P2; tile j 4 P2_S1; jam y 2 P2_S1; vectorise y 4 P1_S0",
    ],
)
def test_steps_keep_the_results(pair_of, run_kernel, steps):
    pair = pair_of(SOURCE, steps=steps)
    assert ("vectorised" in pair.remark.message) == ("vectorise" in steps)
    assert pair.agree(run_kernel, (40, 22), (20, 11), [data("i", 880), *ints(9)])


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        (["tile x 4 P1"], "takes only vectorise and jam"),
        (["jam x 2 P3"], "there is no phase P3"),
        (["jam j 2 P2"], "the loops of a phase are x, y"),
        (["vectorise x 5 P1"], "no vectors of 5 lanes"),
        (["vectorise x 4 P1", "vectorise y 4 P2"], "vectors along x"),
        (["vectorise j 4 P2_S1"], "the assignments to 'sum'"),
        (["tile j 4 P3_S1"], "there is no phase P3"),
        (["tile j 4 P2_S7"], "there is no statement P2_S7"),
    ],
)
def test_a_step_that_does_not_fit_is_refused(steps, complaint):
    with pytest.raises(polycl.InputError, match=complaint):
        polycl.optimize(SOURCE, device="none", target="cpu", schedules={"k": steps})


def test_the_automatic_steps_give_the_same_bytes(target):
    steps = polycl.explain(SOURCE, target=target).schedules
    assert steps["k"]
    automatic, scripted = (
        polycl.optimize(SOURCE, target=target, schedules=s) for s in (None, steps)
    )
    assert automatic.source == scripted.source


@pytest.mark.parametrize(("modelled", "knob"), [(0, "jam y P2"), (1, "rows P2")])
def test_every_knob_gives_other_steps(modelled, knob):
    module = parse(SOURCE).module

    def proposed(setting):
        setting = {"model P2": modelled} | setting
        return propose(module.kernels[0], module, Machine(vector_bytes=32), False, setting)

    usual, knobs = proposed({})
    others = [proposed({name: value})[0] for name in knobs for value in knobs[name]]
    assert knob in knobs
    if modelled:  # Some tiles' sizes matter only together with other knobs.
        others = [steps for steps in others if steps != usual]
    assert len({usual, *others}) == len(others) + 1 > 8


@pytest.mark.parametrize("steps", ["jam x 3 P1", "vectorise x 4 P1; jam x 2 P1"])
@pytest.mark.parametrize("work", ["p += n;", "s += b[p & 63]; p += n;"])
def test_a_loop_runs_in_each_copy_if_only_an_induction_variable_varies(
    pair_of, run_kernel, steps, work
):
    source = f"""__kernel void k(__global uint *a, __global const uint *b, int n) {{
        int x = get_local_id(0);
        uint p = a[x], s = 0;
        for (int c = 16 * n; c != 0; c = as_int(as_uint(c) - 16)) {{ {work} }}
        a[x] = p + s;
    }}"""
    args = [data("u", 30), data("u", 64), *ints(5)]
    assert pair_of(source, steps=steps).agree(run_kernel, (30,), (30,), args)
