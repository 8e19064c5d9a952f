"""Each assumption has a launch that keeps it and runs fast, and one that breaks it and does not."""

import numpy as np
import pytest

from differential import data, ints
from polycl.runtime.launch import Alias

RUNNING_TOTAL = """
__kernel void k(__global const int *in, __global int *total, int n, int skip) {
    int x = get_global_id(0);
    for (int row = 0; row < n; row++)
        total[skip + x] += in[row * 64 + x];
}"""


@pytest.mark.parametrize(
    ("total", "skip", "fast"),
    [
        (data("i", 64), 0, True),
        (Alias(0), 0, False),
        (Alias(0), 4 * 64, False),
        (Alias(0), 5 * 64, True),
        (Alias(0, offset=4 * 256), 0, False),
        (Alias(0, offset=5 * 256), 0, True),
    ],
)
def test_overlap_is_tested_on_footprints(pair_of, run_kernel, total, skip, fast):
    args = [data("i", 6 * 64), total, *ints(5, skip)]
    assert pair_of(RUNNING_TOTAL).agree(run_kernel, [64], [16], args) == fast


def test_an_in_place_call_stays_fast_where_nothing_is_reordered(pair_of, run_kernel):
    pair = pair_of("""
    __kernel void k(__global const int *in, __global int *out, int n) {
        int value = in[get_global_id(0)];
        for (int pass = 0; pass < n; pass++) value = (value * 3 + pass) & 1023;
        out[get_global_id(0)] = value;
    }""")
    assert pair.agree(run_kernel, [90], None, [data("i", 90), Alias(0), *ints(9)])


@pytest.mark.parametrize(("pitch", "fast"), [(20, True), (19, False), (0, False), (-20, False)])
def test_rows_must_not_run_into_each_other(pair_of, run_kernel, pitch, fast):
    source = """
    __kernel void k(__global uint *cells, int pitch, int width) {
        __global uint *own = cells + 300 * get_global_id(0) + 100;
        for (int c = 0; c < width; c++)
            for (int r = 0; r < 4; r++)
                own[r * pitch + c] = own[r * pitch + c] * 5 + r + 2 * c;
    }"""
    pair = pair_of(source, steps="interchange r S0")
    assert pair.agree(run_kernel, [3], None, [data("u", 900), *ints(pitch, 20)]) == fast


@pytest.mark.parametrize(("base", "fast"), [(7, True), (2**32 - 3, False)])
def test_an_unsigned_subscript_may_wrap(pair_of, run_kernel, base, fast):
    pair = pair_of("""
    __kernel void k(__global const int *in, __global int *out, uint base) {
        uint x = get_global_id(0);
        for (uint step = 3; step < 9; step++) out[x] += in[base + x + step];
    }""")
    args = [data("i", 99), data("i", 40), np.uint32(base)]
    assert pair.agree(run_kernel, [40], None, args) == fast


@pytest.mark.parametrize(("first", "last", "fast"), [(3, 9, True), (250, 4, False)])
def test_a_narrow_counter_may_wrap(pair_of, run_kernel, first, last, fast):
    pair = pair_of("""
    __kernel void k(__global const int *in, __global int *out, uchar first, uchar last) {
        for (uchar c = first; c != last; c++) out[get_global_id(0)] += in[c];
    }""")
    args = [data("i", 256), data("i", 33), np.uint8(first), np.uint8(last)]
    assert pair.agree(run_kernel, [33], None, args) == fast


@pytest.mark.runtime
@pytest.mark.parametrize(
    ("size", "offset", "fast"), [([70], [5], True), ([70], [2**31 - 9], False)]
)
def test_ids_beyond_an_int(pair_of, run_kernel, size, offset, fast):
    pair = pair_of("""
    __kernel void k(__global ulong *out, int n) {
        for (int pass = 0; pass < n; pass++)
            out[get_global_id(0) - get_global_offset(0)] += get_global_id(0) * pass;
    }""")
    args = [np.zeros(70, np.uint64), *ints(3)]
    assert pair.agree(run_kernel, size, None, args, offset=offset) == fast


@pytest.mark.runtime
@pytest.mark.parametrize(("size", "fast"), [([48], True), ([48, 3], False), ([48, 1, 2], False)])
def test_dimensions_that_the_kernel_ignores_still_run(pair_of, run_kernel, size, fast):
    pair = pair_of("""
    __kernel void k(__global int *tally) {
        for (int pass = 0; pass < 4; pass++) atomic_add(&tally[get_global_id(0) % 5], pass);
    }""")
    assert pair.agree(run_kernel, size, None, [data("i", 5)]) == fast


@pytest.mark.parametrize(("local", "fast"), [(16, True), (8, False)])
def test_a_group_size_that_is_spelled_out(pair_of, run_kernel, local, fast):
    pair = pair_of("""
    __kernel void k(__global int *out, int n) {
        int x = get_group_id(0) * 16 + get_local_id(0);
        for (int pass = 0; pass < n; pass++) out[x] += x ^ pass;
    }""")
    assert pair.agree(run_kernel, [64], [local], [data("i", 128), *ints(5)]) == fast


@pytest.mark.parametrize(("size", "fast"), [(35 * 4, True), (35 * 4 - 3, False)])
def test_a_flat_launch_must_end_with_a_whole_row(pair_of, run_kernel, size, fast):
    pair = pair_of("""
    __kernel void k(__global int *out, int width) {
        int row = get_global_id(0) / width, column = get_global_id(0) % width;
        for (int pass = 0; pass < 3; pass++) out[row * width + column] += row - column * pass;
    }""")
    assert pair.agree(run_kernel, [size], None, [data("i", 140), *ints(35)]) == fast


@pytest.mark.parametrize(("parts", "big", "fast"), [(2, 9, True), (0, 9, False), (2, 2**30, False)])
def test_the_guard_neither_traps_nor_overflows(pair_of, run_kernel, parts, big, fast):
    pair = pair_of("""
    __kernel void k(__global int *out, int n, int parts, int big) {
        out[get_global_id(0)] = 1;
        if (parts > 0 && big < 100)
            for (int pass = 0; pass < n / parts + big * big * big; pass++)
                out[get_global_id(0)] += pass;
    }""")
    assert pair.agree(run_kernel, [20], None, [data("i", 20), *ints(8, parts, big)]) == fast


@pytest.mark.parametrize(("force", "fast"), [(True, True), (False, False)])
def test_only_force_sends_a_narrow_launch_down_the_fast_path(pair_of, run_kernel, force, fast):
    args = [data("i", 6 * 64), data("i", 64), *ints(5, 0)]
    assert pair_of(RUNNING_TOTAL, force=force).agree(run_kernel, [3], None, args) == fast


@pytest.mark.runtime
@pytest.mark.parametrize("total", [data("i", 5 * 64 + 60_000), Alias(0)])
def test_every_work_item_runs_once_however_many_groups_there_are(pair_of, run_kernel, total):
    args = [data("i", 5 * 64 + 60_000), total, *ints(1, 0)]
    assert pair_of(RUNNING_TOTAL).agree(run_kernel, [59_999], [1], args) != isinstance(total, Alias)


def test_a_subscript_with_a_constant_beyond_an_int(pair_of, run_kernel):
    pair = pair_of("""
    __kernel void k(__global const int *in, __global int *out, int n) {
        out[get_global_id(0)] = in[(long)get_global_id(0) + 2L * n - 3000000000L];
    }""")
    assert pair.agree(run_kernel, [40], None, [data("i", 40), data("i", 41), *ints(1_500_000_000)])


@pytest.mark.parametrize(("side", "fast"), [(6, True), (65536, False)])
def test_a_product_of_sizes_may_wrap(pair_of, run_kernel, side, fast):
    pair = pair_of("""
    __kernel void k(__global int *out, uint width, uint height) {
        int total = width * height, x = get_global_id(0);
        if (x < total) out[x] = -1;
    }""")
    args = [data("i", 64), np.uint32(side), np.uint32(side)]
    assert pair.agree(run_kernel, [64], None, args) == fast


def test_a_loop_that_only_looks_like_a_grid_stride(pair_of, run_kernel):
    pair = pair_of("""
    __kernel void k(__global int *out, int n) {
        for (int i = (uchar)get_global_id(0); i < n; i += get_global_size(0)) out[i] = -1;
    }""")
    pair.agree(run_kernel, [512], None, [data("i", 400), *ints(400)])


@pytest.mark.runtime
@pytest.mark.parametrize(("local", "fast"), [(4096, True), (8192, False)])
def test_a_group_too_large_for_the_buffers_falls_back(pair_of, target, run_kernel, local, fast):
    if local > 4096 and "Intel" not in target.device:
        pytest.skip("PoCL has no such groups")
    pair = pair_of("""
    __kernel void k(__global int *values) {
        int kept[40], x = get_global_id(0);
        for (int at = 0; at < 40; at++) kept[at] = values[x ^ 1] + at;
        barrier(CLK_GLOBAL_MEM_FENCE);
        values[x] = kept[x % 40];
    }""")
    assert pair.agree(run_kernel, [8192], [local], [data("i", 8192)]) == fast


@pytest.mark.parametrize(
    ("total", "skip", "fast"),
    [(data("i", 80), 3, True), (Alias(0), 4 * 64 + 3, False), (Alias(0), 5 * 64 + 3, True)],
)
def test_offsets_in_bytes_count_in_the_test_of_overlap(pair_of, run_kernel, total, skip, fast):
    source = """
    __kernel void k(__global int *a, long a_bytes, __global int *b, long b_bytes, int n) {
        __global int *in = (__global int *)((__global char *)a + a_bytes);
        __global int *total = (__global int *)((__global char *)b + b_bytes);
        for (int row = 0; row < n; row++)
            total[get_global_id(0)] += in[row * 64 + get_global_id(0)];
    }"""
    args = [data("i", 7 * 64), np.int64(12), total, np.int64(4 * skip), *ints(5)]
    assert pair_of(source).agree(run_kernel, [64], [16], args) == fast
