"""With the empty schedule, a kernel without barriers runs tile by tile, as vectors under masks."""

import numpy as np
import pytest

from differential import data, ints

KERNEL = """__kernel void k(__global {t} *a, __global const {t} *b, __global const int *at,
        int n) {{
    int x = get_global_id(0), y = get_global_id(1), i = y * 45 + x;
    {body}
}}"""
WIDE = "((__global {t}{n} *)a)[{to}] = ((__global const {t}{n} *)b)[{source}] + ({t})x;"
BODIES = {
    "masked row": ("float", "if (at[i] & 1) a[i] = b[i + 1];"),
    "masked scatter": ("float", "if (at[i] & 1) a[3 * i] = b[i]; else a[3 * i + at[i] % 3] = -x;"),
    "masked bytes": ("uchar", "if (at[i] & 1) a[i] += b[i];"),
    "idle lanes point nowhere": ("int", "if (at[i] > 2) a[i] = b[at[i] > 2 ? at[i] : 1 << 28];"),
    "idle lanes would divide by 0": ("int", "if (at[i]) a[i] = b[i] / at[i];"),
    "reflected border": ("float", "a[i] = b[x < n ? n - x : x - n];"),
    "search": ("int", "int j; for (j = 0; j < 40; j++) if (b[j] == at[i]) break; a[i] = j;"),
    "invariant in a loop that may not run": (
        "int",
        "int s = 0; for (int j = 0; j < at[i]; j++) s += b[at[i] ? i : 1 << 28] * j; a[i] = s;",
    ),
    "pairs": ("float", WIDE.format(t="float", n=2, to="i ^ 1", source="at[i]")),
    "quads": ("float", WIDE.format(t="float", n=4, to="i ^ 3", source="at[i] * 5")),
    "quads in a row": ("int", WIDE.format(t="int", n=4, to="i", source="i")),
    "masked quads": ("uchar", "if (at[i] & 2) " + WIDE.format(t="uchar", n=4, to="i", source="i")),
    "bytes by threes": (
        "uchar",
        " ".join(f"a[3 * i + {c}] = b[3 * i + {2 - c}] + x;" for c in range(3)),
    ),
    "bytes by fours": (
        "uchar",
        " ".join(f"a[4 * i + {c}] = b[4 * i + {4 - c}] - x;" for c in range(4)),
    ),
    "gathered bytes": ("uchar", WIDE.format(t="uchar", n=2, to="i ^ 1", source="at[i] * 3")),
    "a subscript that changes between fields": (
        "int",
        "int j = at[i], p = b[2 * j]; j = at[j]; int q = b[2 * j + 1]; a[i] = p * 9 + q;",
    ),
}


@pytest.mark.runtime
@pytest.mark.parametrize("name", BODIES)
def test_accesses_keep_their_results(pair_of, run_kernel, name):
    t, body = BODIES[name]
    pair = pair_of(KERNEL.format(t=t, body=body), schedules={"k": []})
    kind = {"float": "f", "int": "i", "uchar": "b"}[t]
    args = [data(kind, 720), data(kind, 721), data("i", 180), *ints(11)]
    assert pair.agree(run_kernel, (45, 4), None, args)


def test_a_dimension_that_repeats_the_work_takes_the_fallback(pair_of, run_kernel):
    source = "__kernel void k(__global int *a) { atomic_inc(&a[get_global_id(0)]); }"
    pair = pair_of(source, schedules={"k": []})
    assert pair.agree(run_kernel, (20,), None, [data("i", 20)])
    assert not pair.agree(run_kernel, (20, 3), None, [data("i", 20)])


@pytest.mark.runtime
@pytest.mark.parametrize("t", [np.int32, np.uint32])
def test_a_division_by_one_number_is_exact(pair_of, run_kernel, t):
    name = "int" if t is np.int32 else "uint"
    source = f"""__kernel void k(__global {name} *a, __global {name} *b, {name} by) {{
        int x = get_global_id(0);
        b[x] = a[x] % by;
        a[x] /= by;
    }}"""
    pair, (least, most) = pair_of(source, schedules={"k": []}), (np.iinfo(t).min, np.iinfo(t).max)
    assert "guess" in pair.optimised
    for by in (1, 2, 3, 641, 65537, most // 2 + 1, most, *([-7, least] if least else [])):
        values = np.random.default_rng(0).integers(least, most, 256)
        near = np.array([(values[:40] // by * by + off) for off in (-1, 0, 1)]).ravel()
        values[:124] = np.clip([*near, least, most, 0, by], least, most)
        assert pair.agree(run_kernel, (256,), None, [values.astype(t), np.zeros(256, t), t(by)])
