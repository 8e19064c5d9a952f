"""A phase between barriers gets a polyhedral schedule, behind a guard of its own."""

import re

import numpy as np
import pytest

import polycl
from differential import data, ints
from polycl.runtime.launch import Alias

STAGED = """__kernel void k(__global int *out, __global const int *a, int n, int m) {{
    __local int t[64];
    int l = get_local_id(0), i = get_global_id(0);
    for (int e = l; e < 64; e += get_local_size(0)) t[e] = e % 5;
    barrier(CLK_LOCAL_MEM_FENCE);
    {}
}}"""
ACCUMULATING = "for (int j = 0; j < m; j++) out[i] += t[j] * a[j * n + i];"


def ran_schedule(pair, run_kernel, size, local, args):
    """Asserts the original's results, and returns whether any phase ran by its schedule."""
    source, marks = re.subn(r"(pcl_is_done\w* = 1;)", r"\1 out[4095] = -1;", pair.optimised)
    assert marks
    expected, *_ = run_kernel(pair.original, "k", size, local, args)
    found, *_ = run_kernel(source, "k", size, local, args)
    np.testing.assert_array_equal(found[:4095], expected[:4095])
    return found[4095] == -1


@pytest.mark.parametrize(
    ("work", "verb"),
    [
        (ACCUMULATING, "reductions kept in registers"),
        (
            "int s = 0; for (int j = 0; j < m; j++) s = s / 2 + t[j] * a[i * m + j]; out[i] = s;",
            "reads transposed",
        ),
        ("for (int j = 0; j < m; j++) out[i * m + j] = t[j] * a[i * m + j];", "vectorised"),
        (
            "if (l < 30) for (int j = 1; j < m; j++) out[i * m + j] += out[i * m + j - 1];",
            "recurrences kept in registers",
        ),
    ],
)
def test_a_phase_is_scheduled(pair_of, run_kernel, work, verb):
    pair = pair_of(STAGED.format(work), force=False)
    assert verb in pair.remark.message
    for size, local, m in [(84, 42, 37), (96, 32, 1), (70, 70, 50)]:
        args = [data("i", 4096, 2), data("i", 4100, 2), *ints(size, m)]
        assert ran_schedule(pair, run_kernel, (size,), (local,), args)


@pytest.mark.parametrize(("local", "is_in_place"), [(32, True), (2, False)])
def test_the_plain_loops_take_what_the_schedule_may_not(pair_of, run_kernel, local, is_in_place):
    pair = pair_of(STAGED.format(ACCUMULATING), force=False)
    args = [data("i", 4096), Alias(0) if is_in_place else data("i", 4096), *ints(0, 9)]
    assert not ran_schedule(pair, run_kernel, (64,), (local,), args)


def test_a_transposed_operand_is_packed_in_each_round(pair_of, run_kernel):
    pair = pair_of(
        """__kernel void k(__global int *out, __global const int *a, int n) {
        __local int p[24][9], q[24][9];
        int x = get_local_id(0), y = get_local_id(1), s = 0;
        for (int at = 0; at < n; at += 9) {
            if (x < 9) p[y][x] = a[get_global_id(1) * n + at + x];
            if (y < 9) q[x][y] = a[get_global_id(0) * n + at + y];
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int j = 0; j < 9; j++) s += p[y][j] * q[x][j];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[get_global_id(1) * 48 + get_global_id(0)] = s;
    }""",
        force=False,
    )
    assert "operands packed" in pair.remark.message
    for size, local in [((48, 32), (16, 16)), ((42, 22), (21, 11))]:
        assert ran_schedule(
            pair, run_kernel, size, local, [data("i", 4096), data("i", 1400), *ints(27)]
        )


def test_explain_shows_a_phases_statements_and_assumptions(explained):
    found = explained(STAGED.format(ACCUMULATING), isl=True)
    busy = found.statements[-1]
    assert (busy.name, busy.loops) == ("P2_S0", ("l", "j"))
    assert "promote out j P2_S0" in found.schedule
    assert "in P2, 'a' and 'out' do not overlap" in found.assumptions
    assert "P2_S0" in found.isl.tree


def test_the_automatic_steps_give_the_same_bytes(target):
    source = STAGED.format(ACCUMULATING)
    steps = polycl.explain(source, target=target).schedules
    automatic, scripted = (
        polycl.optimize(source, target=target, schedules=s) for s in (None, steps)
    )
    assert "by its schedule" in automatic.source
    assert automatic.source == scripted.source


@pytest.mark.parametrize(
    ("work", "step", "complaint"),
    [
        ("out[i] = atomic_inc(&t[0]);", "jam l 2 P2_S0", "the order of the ids"),
        ("if (l == 0) out[i] = t[1];", "jam l 2 P2_S0", "only one work-item runs P2"),
        (ACCUMULATING, "fetch a l 8 8 P2_S0", "not for a phase"),
    ],
)
def test_some_phases_take_no_schedule(work, step, complaint):
    with pytest.raises(polycl.InputError, match=complaint):
        polycl.optimize(STAGED.format(work), device="none", target="cpu", schedules={"k": [step]})


def test_a_guard_reads_no_variable_that_is_unset(pair_of, run_kernel):
    work = f"""long from;
        if (n < 0) from = a[0];
        barrier(CLK_LOCAL_MEM_FENCE);
        {ACCUMULATING}
        if (n < 0) out[i] += a[from + i];"""
    pair = pair_of(STAGED.format(work), force=False)
    assert "long from = 0;" in pair.optimised
    args = [data("i", 4096), data("i", 4096), *ints(64, 9)]
    assert ran_schedule(pair, run_kernel, (64,), (32,), args)


def test_loops_beside_a_vectorised_one_get_vectors_of_work_items(pair_of, run_kernel, explained):
    source = STAGED.format("""
        for (int j = 0; j < m; j++) out[i * m + j] = a[i * m + j] * t[j] + a[j] * j + (j ^ n) * 3;
        int s = 0;
        for (int j = 0; j < 3; j += 1 + (n & 1)) s = s / 2 + t[a[j + i]];
        out[3000 + i] = s;""")
    steps = explained(source).schedule
    assert {"vectorise j 16 P2_S0", "fission l P2_S0", "vectorise l 16 P2_S1"} <= {*steps}
    args = [data("i", 4096), data("i", 4096), *ints(64, 37)]
    assert ran_schedule(pair_of(source, force=False), run_kernel, (64,), (32,), args)
