"""Sizes in memory, conditions on data and clipped loops stay in the model."""

import numpy as np
import pytest

from differential import data, ints
from polycl.runtime.launch import Alias


def busiest(explanation):
    return max((s.loops for s in explanation.statements), key=len)


def sizes(*values):
    return np.array(values, np.int32)


SIZES_IN_MEMORY = """
typedef struct { int depth, pitch, width; } shape;
__kernel void k(%s shape *p, __global const int *a, __global int *out) {
    int x = get_global_id(0), pitch = p->pitch, s = 0;
    if (x >= p->width) return;
    for (int r = 0; r < p->depth; r++) s += a[r * pitch + x] * r;
    out[x] = s;
}"""


@pytest.mark.parametrize(("space", "alone"), [("__global const", False), ("__constant", True)])
def test_sizes_in_memory_are_parameters(pair_of, explained, run_kernel, space, alone):
    source = SIZES_IN_MEMORY % space
    assert busiest(explained(source)) == ("x", "r")
    pair, arrays = pair_of(source), [data("i", 900), data("i", 70)]
    assert pair.agree(run_kernel, [70], None, [sizes(9, 80, 61), *arrays])
    assert pair.agree(run_kernel, [70], None, [sizes(0, 80, 0), *arrays])
    assert pair.agree(run_kernel, [1], None, [sizes(9, 80, 61), *arrays]) == alone


def test_a_lone_work_item_may_change_its_own_bound(pair_of, run_kernel):
    pair = pair_of("""
    __kernel void k(__global const int *n, __global int *out, int width) {
        int x = get_global_id(0);
        if (x < width) for (int r = 0; r < n[0]; r++) out[4 * r + x] = 2;
    }""")
    assert not pair.agree(run_kernel, [8], [1], [np.full(64, 9, np.int32), Alias(0), *ints(1)])
    assert pair.agree(run_kernel, [8], [1], [sizes(9), data("i", 64), *ints(4)])


def test_the_guard_loads_only_what_the_original_does(pair_of, run_kernel):
    pair = pair_of("""
    __kernel void k(__global const int *n, __global int *out, int width, long far) {
        int x = get_global_id(0), s = x;
        if (x + 2 < width) for (int r = 0; r < n[far]; r++) s += r * x;
        out[x] = s;
    }""")
    for width, far in ((2, 1 << 44), (30, 1)):
        args = [sizes(3, 5), data("i", 40), *ints(width), np.int64(far)]
        assert pair.agree(run_kernel, [40], None, args)


def test_a_schedule_may_use_the_names_of_a_model_without_loads(pair_of):
    source = """
    __kernel void k(__global const int *n, __global int *out, int m) {
        int x = get_global_id(0);
        for (int r = 0; r < n[0]; r++) out[x] += r;
        for (int c = 0; c < m; c++) out[x] *= c;
        for (int r = 0; r < n[1]; r++) { for (int d = 0; d < m; d++) out[x] ^= d; out[x] += r; }
        for (int d = 0; d < m; d++) out[x] -= d;
    }"""
    assert pair_of(source, steps="tile c 4 S1; tile d 4 S3").remark.transformed


SELECTED = """
__kernel void k(__global const int *wanted, __global const int *a, __global const int *b,
                __global int *c, int m, int n) {
    int j = get_global_id(0), i = get_global_id(1);
    if (i >= m || j >= n) return;
    int flag = wanted[%s];
    if (flag > 2) {
        int s = 0;
        for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
        c[i * n + j] = s + flag;
    } %s
}"""


@pytest.mark.parametrize(
    ("index", "otherwise"), [("i", ""), ("i", "else c[i * n + j] -= i;"), ("j", "")]
)
def test_rows_that_data_selects(pair_of, explained, run_kernel, index, otherwise):
    source = SELECTED % (index, otherwise)
    assert busiest(explained(source)) == ("i", "j", "k")
    pair, arrays = pair_of(source), [data("i", 150 * 37 + at) for at in range(3)]
    for wanted in (data("i", 150), np.zeros(150, np.int32)):
        args = [wanted, *arrays, *ints(149, 37)]
        assert pair.agree(run_kernel, [40, 150], [8, 2], args, offset=[1, 3])


def test_a_condition_on_a_float_argument(pair_of, explained, run_kernel):
    source = """
    __kernel void k(__global const float *a, __global float *out, float scale, int n) {
        int x = get_global_id(0);
        float s = 1;
        if (scale != 0) for (int r = 0; r < n; r++) s += a[r * n + x];
        out[x] = s * 2 + scale;
    }"""
    assert busiest(explained(source)) == ("x", "r")
    pair = pair_of(source)
    for scale in (0, 2):
        args = [data("f", 1600), data("f", 40), np.float32(scale), *ints(40)]
        assert pair.agree(run_kernel, [40], None, args)


@pytest.mark.parametrize(
    ("before", "bound"), [("", "i"), ("c[i * 20 + j] = 1;", "20")], ids=["triangle", "store"]
)
def test_rows_are_not_selected_where_that_is_wrong(explained, before, bound):
    source = f"""
    __kernel void k(__global const int *wanted, __global int *c) {{
        int j = get_global_id(0), i = get_global_id(1);
        {before}
        if (wanted[i]) for (int k = 0; k < {bound}; k++) c[i * 20 + j] += k * j;
    }}"""
    assert busiest(explained(source)) == ("i", "j")


@pytest.mark.parametrize(
    "loop",
    [
        "for (int u = x + n / 2 >= w ? x + n / 2 + 1 - w : 0;"
        " u < (x - n / 2 < 0 ? x + n / 2 + 1 : n); u++) s += h[u] * a[x + n / 2 - u];",
        "for (int u = max(0, n / 2 - x); u < min(n, w - x + n / 2); u++)"
        " s += h[u] * a[x - n / 2 + u];",
        "for (int i = max(x - n, 0); i <= min(x + n, w - 1); i++) s += h[i - x + n] * a[i];",
        "for (int u = 0; u < n; u++) { int i = x + u - (n >> 1);"
        " if (i >= 0 && i < w) s += h[u] * a[i]; }",
        "for (int d = -min(n, x); d <= min(n, w - 1 - x); d++) s += h[d + n] * a[x + d];",
        "for (uint i = x > n ? (uint)x - n : 0; i < min(x + n + 1, w); i++)"
        " s += h[i - x + n] * a[i];",
        "for (int u = 0; u < n; u++) { uint i = x + u - 3u; if (i < w) s += h[u] * a[i]; }",
        "for (int u = 0; u < n; u++) if (!(w <= (size_t)(x - u))) s += h[u] * a[x - u];",
    ],
)
def test_the_interior_of_a_clipped_loop_is_vectorised(pair_of, explained, run_kernel, loop):
    source = f"""
    __kernel void k(__global const int *a, __constant int *h, __global int *out, int n, int w) {{
        int x = get_global_id(0), s = 0;
        if (x >= w) return;
        {loop}
        out[x] = s;
    }}"""
    found = explained(source)
    (table,) = (a for s in found.statements for a in s.accesses if a.array == "h")
    assert table.coalescing == "uniform" and "split x S1" in found.schedule
    pair = pair_of(source)
    for n, w in ((7, 150), (6, 150), (9, 5), (0, 20)):
        args = [data("i", 150), data("i", 20), data("i", 160), *ints(n, w)]
        assert pair.agree(run_kernel, [160], None, args)


@pytest.mark.parametrize(("stride", "fast"), [(1, True), (2, False), (0, False)])
def test_the_stride_of_a_clipped_window_is_taken_to_be_1(pair_of, run_kernel, stride, fast):
    pair = pair_of("""
    __kernel void k(__global const int *a, __global int *out, int w, int stride) {
        int x = get_global_id(0), s = 0;
        for (int u = max(0, 3 - x * stride); u < min(7, w + 3 - x * stride); u++)
            s += u * a[x * stride - 3 + u];
        out[x] = s;
    }""")
    args = [data("i", 100), data("i", 90), *ints(100, stride)]
    assert pair.agree(run_kernel, [90], None, args) == fast


def test_the_length_of_a_chunk_is_not_taken_to_be_1(explained):
    found = explained(
        """
    __kernel void k(__global const int *a, __global int *out, int n, int chunk) {
        int x = get_global_id(0);
        for (int u = x * chunk; u < min(n, x * chunk + chunk); u++) out[u] = a[u];
    }""",
        force=True,
    )
    assert "chunk is 1" not in found.assumptions


BYTE_ROWS = """
__kernel void k(__global uchar *src, __global uchar *dst, int pitch, int start, int rows, int h) {
    int x = get_global_id(0), y = get_global_id(1) * 3;
    int from = mad24(y, pitch, mad24(x, 4, start)), to = mad24(y, 160, x * 4);
    for (int r = 0; r < rows; r++)
        if (y < h) {
            *(__global int *)(dst + to) += %s + y;
            y++, from += pitch, to += 160;
        }
}"""


def test_rows_in_bytes_are_rows_of_elements(pair_of, explained, run_kernel):
    source = BYTE_ROWS % "*(__global int *)(src + from)"
    assert all(a.subscripts for s in explained(source).statements for a in s.accesses)
    pair, arrays = pair_of(source), [data("b", 3000), data("b", 2000)]
    assert pair.agree(run_kernel, [37, 4], None, [*arrays, *ints(172, 8, 3, 11)])
    assert pair.agree(run_kernel, [37, 4], None, [*arrays, *ints(172, 8, 2, 4)])
    assert not pair.agree(run_kernel, [37, 1], None, [*arrays, *ints(171, 8, 1, 11)])


def test_a_row_that_a_table_names_is_uniform_along_the_row(pair_of, run_kernel):
    pair = pair_of("""
    __kernel void k(__global const int *rows, __global const int *a, __global int *c, int n) {
        int j = get_global_id(0), i = get_global_id(1), row = rows[i], s = 0;
        for (int k = 0; k < n; k++) s += a[row * n + k] * a[k * n + j];
        c[i * n + j] = s;
    }""")
    assert "row_buffer" not in pair.optimised
    args = [data("i", 13), data("i", 400), data("i", 260), *ints(20)]
    assert pair.agree(run_kernel, [20, 13], None, args)


def test_the_guard_loads_nothing_that_data_may_rule_out(pair_of, run_kernel):
    pair = pair_of("""
    __kernel void k(__global const int *wanted, __global int *c, long far) {
        int j = get_global_id(0), i = get_global_id(1);
        if (wanted[i]) for (int k = 0; k < wanted[far]; k++) c[i * 20 + j] += k * j;
    }""")
    args = [np.zeros(4, np.int32), data("i", 80), np.int64(1 << 30)]
    assert pair.agree(run_kernel, [20, 4], None, args)


@pytest.mark.parametrize("change", ["", "p.depth -= x & 1;"])
def test_fields_of_an_argument_are_parameters(pair_of, run_kernel, change):
    pair = pair_of(f"""
    typedef struct {{ int depth, pitch; }} shape;
    __constant int extra[] = {{2, 1}};
    __kernel void k(shape p, __global const int *a, __global int *out, int at) {{
        int x = get_global_id(0), s = 0;
        {change}
        for (int r = 0; r < p.depth + extra[at]; r++) s += a[r * p.pitch + x] * r;
        out[x] = s;
    }}""")
    args = [np.int64(80 << 32 | 9), data("i", 900), data("i", 70), *ints(1)]
    assert pair.agree(run_kernel, [70], None, args)


def test_a_stencil_without_loops_has_an_interior(pair_of, run_kernel):
    pair = pair_of("""
    __kernel void k(__global const int *a, __global int *out, int w, int h) {
        int x = get_global_id(0), y = get_global_id(1), at = y * w + x;
        if (x >= w || y >= h) return;
        int s = x > 1 ? a[at - 2] : 9;
        if (x + 1 < w) s += 3 * a[at + 1];
        if (x < 1) s -= a[at] * a[at] * 5 + 7 * y;
        if (y > 0 && x > 0) s ^= a[at - w - 1];
        out[at] = s;
    }""")
    assert "borders split off" in pair.remark.message
    for w in (1, 3, 45):
        args = [data("i", 3 * w), data("i", 135), *ints(w, 3)]
        assert pair.agree(run_kernel, [48, 4], None, args)
