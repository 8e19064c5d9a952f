"""What a leader does about quotients, flags, records and work that groups have in common."""

import numpy as np
import pytest

from differential import data, fast_path, ints


@pytest.mark.parametrize("t", ["int", "uint", "size_t"])
def test_vectors_share_a_quotient_unless_they_span_rows(pair_of, run_kernel, t):
    source = f"""__kernel void k(__global int *a, __global const int *b, int n, int shift) {{
        {t} at = ({t})get_global_id(0) + shift, row = at / n, column = at % n;
        a[get_global_id(0)] = b[row & 63] * 9 + (column == 0 ? 5 : b[column & 63]) + column;
    }}"""
    pair = pair_of(source, schedules={"k": []})
    assert "quotient" in fast_path(pair)
    for n, shift in [(50, 0), (3, 1), (1, 0), (-20, 0), (24, -70), (1 << 30, -9)]:
        args = [data("i", 200), data("i", 64), *ints(n, shift)]
        assert pair.agree(run_kernel, (200,), (8,), args)


def test_a_division_that_never_runs_may_be_by_zero(pair_of, run_kernel):
    source = """__kernel void k(__global int *a, int n) {
        int x = get_global_id(0);
        if (a[x] > 8) a[x] = a[x % n] + x / n;
    }"""
    assert pair_of(source, schedules={"k": []}).agree(
        run_kernel, (64,), None, [data("i", 64), *ints(0)]
    )


@pytest.mark.parametrize("t", ["int", "uint"])
def test_only_every_nth_work_item_is_visited(pair_of, run_kernel, t):
    pair = pair_of(f"""__kernel void k(__global int *a, int n, int shift) {{
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((({t})get_local_id(0) + shift) % n == 0) atomic_add(&a[get_global_id(0)], 10);
    }}""")
    assert "period" in fast_path(pair)
    for n, shift in [(1, 0), (4, 1), (7, -9), (-3, 2), (100, 90), ((1 << 31) - 1, 0)]:
        assert pair.agree(run_kernel, (60,), (30,), [data("i", 60), *ints(n, shift)])


@pytest.mark.parametrize(
    "loop",
    [
        "for (j = 0; j < n; j++) if (b[j] == own) break;",
        "for (j = 0; j < n && b[j] != own; j++);",
        "j = -1; do j++; while (j < n && b[j] != own);",
        "j = 0; while (j < n) { int seen = b[j]; if (seen == own) break; j++; }",
    ],
)
@pytest.mark.parametrize("schedules", [{"k": []}, {}], ids=["boxes", "automatic"])
def test_a_search_reads_each_key_once_for_all_lanes(pair_of, run_kernel, loop, schedules):
    source = f"""__kernel void k(__global int *a, __global const int *b, int n) {{
        int own = a[get_global_id(0)], j;
        {loop}
        a[get_global_id(0)] = j;
    }}"""
    pair = pair_of(source, schedules=schedules)
    assert "ather" not in pair.optimised
    assert pair.agree(run_kernel, (45,), None, [data("i", 45, below=12), data("i", 20), *ints(20)])


@pytest.mark.parametrize(("change", "is_ahead"), [("", True), ("own[x]--;", False)])
def test_a_divergent_loop_loads_invariants_once_if_it_runs(pair_of, run_kernel, change, is_ahead):
    source = f"""__kernel void k(__global int *a, __global int *own, __global int *b,
                                 int n, int far) {{
        int x = get_global_id(0), j;
        for (j = 0; j < n; j++) {{ if (b[j] >= own[x + far]) break; {change} }}
        a[x] = j;
    }}"""
    pair = pair_of(source, steps="vectorise local_x 8 P1")
    vectors = fast_path(pair).partition("Remainder")[0]
    assert ("own[" not in vectors.partition("while (")[2]) == is_ahead
    for n, far in [(20, 0), (0, 1 << 29)]:
        args = [data("i", 45), data("i", 45, below=12), data("i", 20), *ints(n, far)]
        assert pair.agree(run_kernel, (45,), None, args)


WINDOW = """__kernel void k(__global int *a, __global const int *b, int n, int r) {{
    int id = get_global_id(0), x = {centre}, sum = 0;
    for (int u = {window}) sum = (3 * sum + b[u & 63] + (u & 3)) % 1000;
    a[id] = sum;
}}"""


@pytest.mark.parametrize(
    ("centre", "window", "is_shared"),
    [
        ("id % n", "x - r; u <= x + r; u++", True),
        ("a[id]", "2 * x - r / 2; u < x * 2 + 3 && sum < 900; u += 2", False),
        ("a[id]", "2 * x - r / 2; u < x * 2 + 3; u += 2", True),
        ("a[id]", "x - r; u <= 2 * x; u++", False),
        ("a[id]", "x; u < x + 9; u++, x--", False),
    ],
)
def test_lanes_share_the_trips_of_a_window(pair_of, run_kernel, centre, window, is_shared):
    pair = pair_of(WINDOW.format(centre=centre, window=window), steps="vectorise local_x 8 P1")
    diverges = "pcl_active" in fast_path(pair) or "pcl_lane" in fast_path(pair)
    assert diverges != is_shared
    for r in (3, 0, -9):
        assert pair.agree(run_kernel, (45,), None, [data("i", 45), data("i", 64), *ints(20, r)])


def test_a_window_may_be_longer_than_an_int(pair_of, run_kernel):
    source = WINDOW.format(centre="a[id]", window="x - r; u <= x + r; u += 1 << 28")
    args = [data("i", 45), data("i", 64), *ints(0, 5 << 28)]
    assert not pair_of(source, schedules={"k": []}).agree(run_kernel, (45,), None, args)


def test_flags_keep_their_values(pair_of, run_kernel):
    source = """__kernel void k(__global int *a, __global const int *b, int n) {
        int x = get_global_id(0), seen = 0, j;
        bool odd = false;
        for (j = 0; j < n && !seen; j++) {
            if (b[j] > a[x]) odd = b[j] % 2 == 1;
            if (b[j] == a[x]) seen = 1; else if (b[j] == 0) odd = false;
        }
        a[x] = 100 * j + 10 * seen + odd + b[seen];
    }"""
    pair = pair_of(source, steps="vectorise local_x 8 P1")
    assert pair.agree(run_kernel, (45,), None, [data("i", 45, below=12), data("i", 9), *ints(9)])


@pytest.mark.runtime
@pytest.mark.parametrize(
    ("extra", "by_field"), [("", True), ("((__local float *)t)[l] += 1;", False)]
)
def test_local_records_are_laid_out_by_field(pair_of, run_kernel, extra, by_field):
    pair = pair_of(f"""__kernel void k(__global float2 *a) {{
        __local float2 t[40];
        int l = get_local_id(0);
        t[l] = a[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        {extra}
        barrier(CLK_LOCAL_MEM_FENCE);
        a[get_global_id(0)] = t[39 - l].yx + t[3];
    }}""")
    assert ("+ 40]" in fast_path(pair)) == by_field
    assert pair.agree(run_kernel, (80,), (40,), [data("f", 160)])


COMMON = """__kernel void k(__global int *a, int rounds) {{
    int l = get_local_id(1) * get_local_size(0) + get_local_id(0), sum = 0;
    for (int r = 0; r < {end}; r++) {{
        sum += ilogb((float)({of} * r + 1)) * (int)get_group_id(0) + (int)get_group_id(1);
        barrier(CLK_LOCAL_MEM_FENCE);
    }}
    a[get_global_id(1) * get_global_size(0) + get_global_id(0)] = sum;
}}"""


@pytest.mark.runtime
def test_what_groups_have_in_common_is_worked_out_once(pair_of, run_kernel):
    """There are more groups than workers, and the longer loop does not fit in the table."""
    pair = pair_of(COMMON.format(end="rounds", of="l"))
    assert "ilogb_table" in fast_path(pair)
    y, x = np.mgrid[:6, : 21 * 700]
    for rounds in (3, 60):
        logs = sum(np.log2((y % 2 * 21 + x % 21) * r + 1).astype(int) for r in range(rounds))
        args = [np.zeros(x.size, np.int32), *ints(rounds)]
        (a,) = run_kernel(pair.optimised, "k", x.shape[::-1], (21, 2), args)
        np.testing.assert_array_equal(a, (logs * (x // 21) + y // 2 * rounds).ravel())


@pytest.mark.parametrize(
    ("end", "of"),
    [("rounds", "get_global_id(0)"), ("rounds", "(l + a[0])"), ("get_group_id(0)", "l")],
)
def test_what_may_differ_between_groups_is_not_kept(pair_of, end, of):
    assert "_table" not in fast_path(pair_of(COMMON.format(end=end, of=of)))


@pytest.mark.runtime
def test_a_costly_remainder_is_one_vector_under_a_mask(pair_of, run_kernel):
    pair = pair_of("""__kernel void k(__global int *a, __global const int *b, int n) {
        int l = get_local_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l >= n) return;
        float sum = 0;
        for (int j = 0; j < 30; j++) sum += b[l + j] * 0.5f;
        a[get_global_id(0)] = sum;
    }""")
    assert "under a mask" in fast_path(pair)
    for n in (0, 3, 16, 37):
        assert pair.agree(run_kernel, (80,), (40,), [data("i", 80), data("i", n + 30), *ints(n)])


@pytest.mark.runtime
def test_a_loop_that_gathers_runs_lane_by_lane_between_vectors(pair_of, run_kernel):
    source = """__kernel void k(__global float *a, __global const int *next, int n) {
        int x = get_global_id(0), at = x, steps = 0, seen = 0;
        float weight = a[x];
        for (int j = 0; j < 200; j++) weight = fmin(weight + j, 3.0f * x);
        if (x % 5 != n)
            for (; next[at] > 1 && steps < 9; steps++) { at = next[at] * 7; seen = at > 30; }
        a[x] = weight + at * 16 + steps + (seen ? 0.5f : 0);
    }"""
    pair = pair_of(source, schedules={"k": []})
    assert "= pcl_at[pcl_lane];" in fast_path(pair)
    assert pair.agree(run_kernel, (75,), None, [data("f", 75), data("i", 75), *ints(2)])


@pytest.mark.parametrize(
    "branch",
    [
        "if (on) { on = b[x] > 5; a[x] += 10; }",
        "if (on) { on = false; a[x] = 1; } else on = true;",
        "for (int j = 0; j < n; j++) if (on) { on = b[x + j] < 3; a[x] = j; } else a[x] += j;",
        "while (on) { on = b[x + a[x] % n] > 9; a[x] += 3; }",
    ],
)
@pytest.mark.parametrize("schedules", [{"k": []}, {}])
def test_a_branch_may_assign_its_own_flag(pair_of, run_kernel, branch, schedules):
    source = f"""__kernel void k(__global int *a, __global const int *b, int n) {{
        int x = get_global_id(0);
        bool on = b[x] > 2;
        {branch}
        a[x] += 100 * on;
    }}"""
    args = [data("i", 64), data("i", 80), *ints(9)]
    assert pair_of(source, schedules=schedules).agree(run_kernel, (64,), None, args)


@pytest.mark.parametrize(
    "use",
    [
        "if (l > 0) a[x] = t[3 * l + back];",
        "if (l > 0) a[x] = t[3 * l + 3 * back];",
        "a[x] = t[191 + l * back];",
        "a[x] = t[189 + 3 * l * back];",
        "int s = 0; for (int j = 0; j < n; j++) { a[x + back] += t[j]; s += a[x - 1]; } a[x] = s;",
    ],
)
def test_a_negative_constant_in_an_unsigned_subscript(pair_of, run_kernel, use):
    pair = pair_of(f"""__kernel void k(__global int *a, int n) {{
        __local int t[3 * 64];
        size_t l = get_local_id(0), x = 2 * get_global_id(0) + 1;
        int back = -1;
        t[3 * l] = a[x]; t[3 * l + 1] = a[x] + 100; t[3 * l + 2] = a[x] + 200;
        barrier(CLK_LOCAL_MEM_FENCE);
        {use}
    }}""")
    assert pair.agree(run_kernel, (128,), (64,), [data("i", 256), *ints(9)])


def test_a_signed_counter_may_wrap_by_conversion(pair_of, run_kernel):
    source = """__kernel void k(__global long *a, uint seed, int n) {
        int x = get_global_id(0), v = (int)(seed + (uint)x);
        for (int j = 0; j < n; j++) { a[j * 64 + x] = v; v = (int)((uint)v + (uint)j); }
    }"""
    args = [np.zeros(320, np.int64), np.uint32(2**31 - 10), *ints(5)]
    assert pair_of(source, schedules={"k": []}).agree(run_kernel, (64,), None, args)


def test_a_search_loads_nothing_past_its_hit(pair_of, run_kernel):
    source = """__kernel void k(__global int *a, __global const int *b, long stride) {
        int x = get_global_id(0), found = 0;
        long i = 0;
        while (b[i] >= 0 && !found) { if (b[i] <= a[x]) found = 1; if (!found) i += stride; }
        a[x] = i + found;
    }"""
    args = [data("i", 64), np.zeros(1, np.int32), np.int64(1 << 40)]
    assert pair_of(source, schedules={"k": []}).agree(run_kernel, (64,), None, args)


def test_a_counter_that_steps_by_a_float_rounds_towards_zero(pair_of, run_kernel):
    source = """__kernel void k(__global int *a, float step) {
        int x = get_global_id(0), i = x - 40, s = 0;
        while (i < 30 && s < 1000) { s++; i += step; }
        a[x] = s;
    }"""
    optimised = pair_of(source, schedules={"k": []}).optimised
    (counts,) = run_kernel(optimised, "k", (64,), None, [data("i", 64), np.float32(1.5)])
    # A negative counter gains 2 in a step, or 1 from -1, and any other gains 1.
    assert counts.tolist() == [30 + (1 - i) // 2 if i < 0 else 30 - i for i in range(-40, 24)]
