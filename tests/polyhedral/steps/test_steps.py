import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from differential import data, ints
from polycl.ir.diagnostics import InputError
from polycl.polyhedral import parse_step
from polycl.polyhedral.steps import Jam

PRODUCT = """
__kernel void k(__global const float *a, __global const float *b, __global float *c, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    c[y * n + x] *= 2;
    for (int d = 0; d < n; d++) c[y * n + x] += a[y * n + d] * b[x * n + d];
}"""
PRODUCT_LAUNCH = ([37, 37], None, [data("f", 1369), data("f", 1370), data("f", 1371), *ints(37)])
SWAP = "fission x S1; interchange d__tile S1; fission y S1; interchange d__tile S1"

WAVE = """
__kernel void k(__global uint *all, int n) {
    __global uint *a = all + get_global_id(0) * 200;
    for (int i = 1; i < n; i++)
        for (int j = 0; j < min(n, 19); j++) a[i * 20 + j] += a[(i - 1) * 20 + j + 1];
}"""
TWO_LOOPS = """
__kernel void k(__global uint *all, int n) {{
    __global uint *a = all + get_global_id(0) * 200;
    for (int i = 1; i < min(n, 50); i++) a[i] += 3;
    for (int j = 1; j < min(n, 50); j++) a[100 + j] += a[j + {reach}];
}}"""
CHAIN = """
__kernel void k(__global uint *all, int n) {
    __global uint *a = all + get_global_id(0) * 200;
    for (int i = 1; i < n; i++) {
        a[i] += a[100 + i - 1];
        for (int j = 0; j < 2; j++) a[100 + i] += a[i];
    }
}"""
ONE_REDUCES = """
__kernel void k(__global int *out, int n) {
    int x = get_global_id(0);
    if (x == 3) for (int d = 0; d < n; d++) out[0] += d;
    out[x + 1] = 1;
}"""
RANK_TWO = (Path(__file__).parents[3] / "benchmarks/kernels/syr2k.cl").read_text()
RANK_TWO = RANK_TWO.replace("void syr2k(", "void k(")
ROWS_LAUNCH = ([5], None, [data("u", 1000), *ints(9)])
DOT = """
__kernel void k(__global const {0} *a, __global {0} *out, int n) {{
    {0} sum = 1;
    for (int d = 0; d < n; d++) sum += a[get_global_id(0) * n + d] * a[d];
    out[get_global_id(0)] = sum;
}}"""


@pytest.mark.parametrize(
    "steps",
    [
        "distribute x 8 4; distribute y 5 1",
        "interchange x S0",
        "fission x S1; interchange d S1",
        "tile x 4 S0; tile d 7 S1",
        "promote c d S1; jam y 3 S1; jam x 2 S1",
        "vectorise x 4 S1; transpose b d S1",
        "skew d x -2 S1",
        f"distribute x 16 8; tile d 8 S1; {SWAP}; pack b y x S1; promote c d S1; vectorise x 8 S1",
        "promote c d S1; reassociate d 4 S1; jam d 2 S1; jam x 3 S1",
    ],
)
def test_legal_schedules_keep_the_results(pair_of, run_kernel, steps):
    assert pair_of(PRODUCT, steps=steps, reassociate=True).agree(run_kernel, *PRODUCT_LAUNCH)


def test_jamming_does_not_repeat_a_sum_that_all_copies_share(pair_of, run_kernel):
    source = """__kernel void k(__global int *c, __global const int *a, __global const int *b,
            int n, int m) {
        int x = get_global_id(0);
        for (int r = 0; r < m; r++) {
            int s = 0;
            for (int j = 0; j < m; j++) s += a[j * n + x];
            c[r * n + x] = s * b[r];
        }
    }"""
    pair = pair_of(source, steps="distribute x 64 16; vectorise x 8 S1; jam r 2 S1")
    args = [data("i", 512), data("i", 513), data("i", 8), *ints(64, 8)]
    assert pair.agree(run_kernel, (64,), None, args)


def test_skewing_makes_an_interchange_legal(pair_of, run_kernel):
    with pytest.raises(InputError, match="order of the write of 'all' at line 5 and the read"):
        pair_of(WAVE, steps="interchange j S0")
    assert pair_of(WAVE, steps="skew j i 1 S0; interchange j S0").agree(run_kernel, *ROWS_LAUNCH)


def test_fusion_must_not_read_ahead(pair_of, run_kernel):
    assert pair_of(TWO_LOOPS.format(reach=-1), steps="fuse i S0").agree(run_kernel, *ROWS_LAUNCH)
    with pytest.raises(
        InputError, match="write of 'all' at line 4 and the read of 'all' at line 5"
    ):
        pair_of(TWO_LOOPS.format(reach=1), steps="fuse i S0")


@pytest.mark.parametrize(
    ("source", "steps", "message"),
    [
        (CHAIN, "fission i S1", "change the order of the read of 'all' at line 6"),
        (CHAIN, "jam i 2 S1", "change the order of"),
        (WAVE, "vectorise i 4 S0", "change the order of"),
        (WAVE, "promote all j S0", "S0 has no such use of 'all'"),
        (PRODUCT, "vectorise d 4 S1", "change the order of the read of 'c'"),
        (PRODUCT, "vectorise x 5 S1", "no vectors of 5 lanes"),
        (PRODUCT, "vectorise x 4 S1; vectorise y 4 S1", "vectorised already"),
        (PRODUCT, "interchange d S1", "not the whole body"),
        (PRODUCT, "tile q 4 S1", "no loop q around S1"),
        (PRODUCT, "tile __ 4 S1", "no loop __ around S1"),
        (PRODUCT, "tile d 4 S1; skew d__tile x 1 S1", "not one of the kernel's loops"),
        (PRODUCT, "tile d 4 S9", "no statement S9"),
        (PRODUCT, "tile d 0 S1", "a tile has 1 to"),
        (PRODUCT, "distribute d 4 1", "not an undivided loop over work-items"),
        (PRODUCT, "pack b y x S1", "too much private memory"),
        (PRODUCT, "pack c y x S1", "'c' is written"),
        (DOT.format("float"), "reassociate d 4 S1", "reorder the reduction 'sum'"),
        (ONE_REDUCES, "vectorise x 8 S0; promote out x S0", "the assignments to"),
        (PRODUCT, "fission x S0; tile x 4 S0; tile x 8 S1; fuse x__tile S0", "cannot be fused"),
        (DOT.format("int"), "reassociate d 4 S1; fission x S1; interchange d S1", "a buffer"),
        (DOT.format("float"), "jam d 2 S1", "the assignments to 'sum'"),
    ],
)
def test_illegal_steps_are_refused(pair_of, source, steps, message):
    with pytest.raises(InputError, match=message):
        pair_of(source, steps=steps)


def test_a_conditional_store_is_not_promoted(pair_of):
    source = """
    __kernel void k(__global const int *a, __global int *out, int n) {
        for (int d = 0; d < n; d++) if (a[d] > 0) out[get_global_id(0)] += d;
    }"""
    with pytest.raises(InputError, match="only under a condition"):
        pair_of(source, steps="promote out d S0")


def test_a_gather_keeps_its_order_unless_restrict_vouches_for_it(pair_of, run_kernel):
    source = """
    __kernel void k(__global const int *a, __global int *{}out, int n) {{
        for (int d = 0; d < n; d++) out[get_global_id(0)] += a[a[d]];
    }}"""
    with pytest.raises(InputError, match="change the order of"):
        pair_of(source.format(""), steps="promote out d S0")
    pair = pair_of(source.format("restrict "), steps="promote out d S0")
    assert pair.agree(run_kernel, [9], None, [data("i", 20), data("i", 9), *ints(20)])


@pytest.mark.runtime
@pytest.mark.parametrize(
    ("kind", "allowed", "reorders"),
    [("float", False, False), ("float", True, True), ("int", False, True)],
)
def test_reductions_are_reordered_only_if_allowed(pair_of, run_kernel, kind, allowed, reorders):
    pair = pair_of(DOT.format(kind), reassociate=allowed, force=False)
    assert ("reassociated" in pair.remark.message) == reorders
    assert pair.agree(
        run_kernel, [11], None, [data(kind[0], 11 * 77), data(kind[0], 11), *ints(77)]
    )


@pytest.mark.parametrize("source", [PRODUCT, DOT.format("int"), WAVE, RANK_TWO])
def test_the_automatic_schedule_replays_to_the_same_bytes(pair_of, explained, target, source):
    steps = explained(source, machine=target.machine, force=True).schedule
    assert pair_of(source, steps=";".join(steps)).optimised == pair_of(source).optimised


def test_a_loop_that_is_given_as_text_knows_its_origin():
    step = Jam("i__tile__tile", 4, "S1")
    assert step == parse_step("jam i__tile__tile 4 S1")
    for loop in (step.loop, pickle.loads(pickle.dumps(step)).loop):
        assert (loop.lineage, loop.role) == (("i", "i__tile", "i__tile__tile"), "tile")


def test_steps_read_back_as_they_print():
    step = parse_step("  tile d   32 S1")
    assert str(replace(step, size=64)) == "tile d 64 S1"
    with pytest.raises(ValueError, match="not of the form 'tile LOOP SIZE AT'"):
        parse_step("tile d many S1")
    with pytest.raises(ValueError, match="there is no step 'unroll'"):
        parse_step("unroll d 4")


@pytest.mark.parametrize("t", ["int", "float", "double"])
def test_an_element_that_is_always_read_is_stored_only_if_it_changes(pair_of, run_kernel, t):
    source = f"""
    __kernel void k(__global {t} *out, __global const {t} *a, int n) {{
        int x = get_global_id(0);
        for (int d = 0; d < n; d++) if (!(a[d + x] >= out[x])) out[x] = a[d + x];
    }}"""
    pair = pair_of(source, steps="promote out d S0; vectorise x 4 S0")
    assert "before" in pair.optimised
    out, a = data(t[0], 30), data(t[0], 40, 20)
    if t != "int":
        out[::7], a[::9] = np.nan, -0.0
    for n in (0, 1, 9):
        assert pair.agree(run_kernel, (30,), None, [out, a, *ints(n)])
