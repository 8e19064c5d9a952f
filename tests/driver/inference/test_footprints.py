from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polycl.frontend import parse
from polycl.inference.footprints import Fault, find_launches, search
from polycl.inference.footprints.arithmetic import Arithmetic
from polycl.inference.footprints.conditions import ALWAYS, zero
from polycl.inference.footprints.faults import Flaw, Meter
from polycl.inference.footprints.solver import Solver
from polycl.inference.footprints.symbols import Symbols
from polycl.ir.build import literal
from polycl.ir.types import CHAR, INT, UCHAR, UINT
from polycl.polyhedral.model.poly import Poly

IDS = "int x = get_global_id(0), y = get_global_id(1), l = get_local_id(0);"
MEET = "barrier(CLK_LOCAL_MEM_FENCE);"


class Seen:
    """A launch, with its arguments by name: numbers, or the bytes that buffers need."""

    def __init__(self, found):
        self.found, self.grid = found, found.trial.grid
        vars(self).update({i.argument.name: v for i, v in found.trial.values.items()})
        vars(self).update({var.name: size for var, size in found.footprints.items()})


@cache
def launches(body, params="", before=""):
    signature = f"__global const float *a, __global float *out{params and ', '}{params}"
    module = parse(f"{before} __kernel void k({signature}) {{ {IDS} {body} }}").module
    return {name: Seen(each) for name, each in find_launches(module.items[-1], module).items()}


def flaw(body, params=""):
    with pytest.raises(Fault) as caught:
        launches(body, params)
    return caught.value.flaw


PRODUCT = (
    """if (x >= n || y >= m) return;
    float s = 0; for (int i = 0; i < d; i++) s += a[y * d + i] * b[i * n + x];
    out[y * n + x] = s;""",
    "__global const float *b, int m, int n, int d",
)


def test_footprints_are_exact():
    found = launches(*PRODUCT)
    assert list(found) == ["large", "odd", "offset", "tiny", "extremes"]
    for s in found.values():
        assert (s.a, s.b, s.out) == (4 * s.m * s.d, 4 * s.d * s.n, 4 * s.m * s.n)


def test_the_shapes_differ():
    large, odd, offset, tiny, _ = launches(*PRODUCT).values()
    assert 2e7 < large.m * large.n * large.d < 3e8
    assert (odd.m, odd.n, odd.d, odd.grid.size) == (131, 137, 139, (144, 144))
    assert odd.found.trial.data.reals == (-1, 1)
    assert large.found.trial.data.reals == (0.25, 1)
    assert offset.grid.offset == (3, 2)
    assert (tiny.m, tiny.n, tiny.d) == (3, 5, 7)


def test_without_a_bounds_check_the_rows_give_the_global_size():
    found = launches("out[x * h + y] = a[y * w + x];", "int w, int h")
    assert found["odd"].grid.size == (found["odd"].w, found["odd"].h) == (331, 337)
    assert found["large"].out <= 32 << 20


def test_an_id_that_is_split_covers_both_sizes():
    odd = launches("out[x % n * n + x / n] = a[x];", "int n")["odd"]
    assert odd.grid.size == (odd.n**2,)


def test_a_stride_is_at_least_the_width():
    body = "if (x < w && y < h) out[y * pitch + x] = a[x];"
    for s in launches(body, "int pitch, int w, int h").values():
        assert s.pitch >= s.w


@pytest.mark.parametrize(
    "loop",
    [
        "for (int i = -r; i <= r; i++) s += a[clamp(x + i, 0, n - 1)];",
        "for (int i = x - r; i <= x + r; i++) if (i >= 0 && i < n) s += a[i];",
    ],
)
def test_windows_are_small(loop):
    for s in launches(f"float s = 0; if (x < n) {{ {loop} out[x] = s; }}", "int r, int n").values():
        assert s.r < min(16, s.n) and s.a == 4 * s.n


def test_a_stencil_without_a_check_gets_an_offset():
    for s in launches("out[x] = a[x - 2] + a[x + 2];").values():
        assert s.grid.offset[0] >= 2
        assert s.a == 4 * (s.grid.offset[0] + s.grid.size[0] + 2)


@pytest.mark.parametrize(
    ("body", "size"),
    [
        ("out[x] = vload4(x, a).w;", lambda n: 16 * n),
        ("out[x] = ((__global const float2 *)a)[x].y;", lambda n: 8 * n),
        ("out[x] = vload_half(x, (__global const half *)a);", lambda n: 2 * n),
        ("out[x] = a[(uchar)(x + 250)];", lambda n: 4 * 256),
        ("out[x] = a[(x - 7) / 2 + 3];", lambda n: 4 * ((n - 8) // 2 + 4)),
        ("out[x] = a[(x - 7) % 4 + 3];", lambda n: 4 * 7),
        ("out[x] = a[x ^ 1];", lambda n: 4 * (n + 1)),
        ("out[x] = a[(int)clamp(a[0] * x, 0.0f, 9.5f)];", lambda n: 4 * 10),
        ("for (int i = 1; i < 40; i *= 3) out[x] += a[i];", lambda n: 4 * 28),
        ("for (uint i = n; i-- != 0;) out[x] += a[2 * i];", lambda n: 8 * n - 4),
        ("int i = 0; while (i < n && a[i] > 0) i++; out[x] = i;", lambda n: 4 * n),
        ("for (int i = 0; i < n; i++) { out[x] += a[i]; if (a[i] > 2) break; }", lambda n: 4 * n),
        ("for (int i = 0; i < n; i++) for (int j = 0; j <= 2; j++) out[x] += *a++;",
         lambda n: 12 * n),
        ("int b = 0; for (int i = 0; i < n; i++) if (a[i] > a[b]) b = i; out[x] = a[2 * b];",
         lambda n: 8 * n - 4),
    ],
)  # fmt: skip
def test_subscripts_and_loops(body, size):
    odd = launches(f"if (x < n) {{ {body} }}", "int n")["odd"]
    assert odd.a == size(odd.n)


def test_a_gather_is_bounded_by_its_data():
    large = launches("out[x] = a[2 * at[x]];", "__global const int *at")["large"]
    assert large.found.trial.data.choices == (0, 99)
    assert large.a == 4 * 199


def test_a_scatter_gets_distinct_indices():
    large = launches("out[at[x]] = a[x];", "__global const int *at")["large"]
    assert large.found.trial.data.choices is None
    assert large.out == 4 * large.grid.items


def test_data_keeps_clear_of_zero_divisors_and_overruns():
    body = "out[x] = table[at[x]] + 100 / at[x];"
    large = launches(body, "__global const int *at", "__constant int table[8] = {1};")["large"]
    assert large.found.trial.data.choices == (1, 7)


def test_a_private_array_limits_only_its_own_size():
    body = """float t[20]; if (x >= n) return;
        for (int i = 0; i < d; i++) t[i] = a[x * d + i];
        for (int i = 0; i < d; i++) out[x] += t[d - 1 - i];"""
    large = launches(body, "int n, int d")["large"]
    assert large.d <= 20 and large.n > 1000


def test_a_mode_gets_a_value_that_the_kernel_names():
    assert launches("if (mode == 7) out[x] = a[x];", "int mode")["large"].mode == 7


def test_vectors_stay_aligned():
    for s in launches("out[x] = (*(__global const float4 *)(a + x * n)).x;", "int n").values():
        assert s.n % 4 == 0


def test_zeros_may_be_squared_on_the_way_to_an_index():
    assert launches("out[x] = b[(int)(a[x] * a[x] * 9)];", "__global float *b")["extremes"].b == 40


def test_a_tile_must_be_filled():
    body = f"""__local float t[96]; t[l] = a[x]; {MEET}
        for (int i = 0; i < 96; i++) out[x] += t[i];"""
    assert {s.grid.local for s in launches(body).values()} == {(96,)}


def test_a_required_local_size_is_kept():
    found = launches("out[x] = a[x];", "", "__attribute__((reqd_work_group_size(24, 1, 1)))")
    assert all(s.grid.local == (24,) and s.grid.size[0] % 24 == 0 for s in found.values())


def test_a_tree_is_run_iteration_by_iteration():
    body = f"""t[l] = x < n ? a[x] : 0;
        for (int s = get_local_size(0) / 2; s; s >>= 1) {{ {MEET} if (l < s) t[l] += t[l + s]; }}
        if (l == 0) out[get_group_id(0)] = t[0];"""
    odd = launches(body, "__local float *t, int n")["odd"]
    assert (odd.n, odd.grid.size, odd.t, odd.out) == (331, (384,), 4 * 64, 4 * 6)


def test_whole_groups_reach_a_barrier():
    body = f"__local float t[64]; if (x >= n) return; t[l] = a[x]; {MEET} out[x] = t[63 - l];"
    assert all(s.n % 64 == 0 for s in launches(body, "int n").values() if not s.grid.offset[0])


LOOPED = (
    "__local float t[64]; for (int i = 0; i < n; i++) {{ t[l] = a[i]; {} out[x] += t[l ^ 1]; {} }}"
)


def test_barriers_separate_the_iterations_of_a_loop():
    assert launches(LOOPED.format(MEET, MEET), "int n")["large"].grid.local == (64,)


def test_a_barrier_does_not_part_two_groups():
    found = launches(f"out[x] = 1; {MEET} b[x] = out[x + 1];", "__global float *b")
    assert all(s.grid.size == s.grid.local for s in found.values())


def test_atomics_and_separate_members_do_not_race():
    assert launches("atomic_inc(c); atomic_sub(c, x);", "__global int *c")["large"].c == 4
    before = "typedef struct { float read, written; } pair;"
    odd = launches("p[x].written = p[x + 1].read;", "__global pair *p", before)["odd"]
    assert odd.p == 8 * odd.grid.items + 4


@pytest.mark.parametrize(
    ("body", "params", "expected"),
    [
        ("if (x < n) *out += a[x];", "int n", Flaw.RACE),
        ("if (x < n) out[x] += out[x + 1];", "int n", Flaw.RACE),
        ("out[x / 2] = a[x];", "", Flaw.RACE),
        ("atomic_add(c, 1); atomic_min(c, x);", "__global int *c", Flaw.RACE),
        (LOOPED.format(MEET, ""), "int n", Flaw.RACE),
        (f"t[2 * l] = a[x]; {MEET} out[x] = t[2 * l + 1];", "__local float *t", Flaw.UNWRITTEN),
        (f"if (a[x] > 0.5f) t[l] = 1; {MEET} out[x] = t[l];", "__local float *t", Flaw.UNWRITTEN),
        (f"if (l == 0) {MEET} out[x] = 1;", "", Flaw.DIVERGENT),
        ("out[x] = a[-1 - x];", "", Flaw.NEGATIVE),
        ("float t[4] = {0}; t[x % 2 + 3] = a[x]; out[x] = t[x % 4];", "", Flaw.OVERRUN),
        ("out[x] = 8 / (x % 2);", "", Flaw.ZERO),
        ("out[x] = a[(int)exp(a[x])];", "", Flaw.UNKNOWN),
        ("while (out[x] > 0) out[x] -= a[x];", "", Flaw.ENDLESS),
        ("for (uint i = n; i >= 0; i--) out[x] += 1;", "int n", Flaw.ENDLESS),
        ("if (x < 0) out[x] = 1;", "", Flaw.IDLE),
    ],
)
def test_unsafe_kernels_are_refused(body, params, expected, monkeypatch):
    monkeypatch.setattr(search, "SEARCH_EFFORT", 10_000)
    assert flaw(body, params) is expected


def test_the_search_gives_up(monkeypatch):
    monkeypatch.setattr(search, "SEARCH_EFFORT", 5)
    assert flaw("out[x] = a[3 * x];") is Flaw.INTRICATE


def computed(op, a, b, t):
    """As OpenCL C would."""
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    exact = {"/": quotient, "%": a - quotient * b, "*": a * b, "&": a & b, "|": a | b, "^": a ^ b}
    exact |= {"<<": a << b % t.bits, ">>": a >> b % t.bits}
    return literal(exact[op], t).value


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.sampled_from(["/", "%", "*", "&", "|", "^", "<<", ">>"]),
    st.sampled_from([CHAR, UCHAR, INT, UINT]),
    *[st.integers(-100, 100)] * 2,
    *[st.integers(0, 20)] * 2,
)
def test_arithmetic_never_excludes_the_true_value(op, t, a, b, spread, other_spread):
    a, b = (abs(n) if t.limits[0] == 0 else n for n in (a, b or 1))
    symbols = Symbols()
    left = symbols.root((a - min(spread, a - t.limits[0]), a + spread))
    right = symbols.root((b, b + other_spread)) if other_spread % 2 else Poly.of(b)
    arithmetic, solver = Arithmetic(symbols, ALWAYS), Solver(symbols, Meter(10_000))
    result = arithmetic.wrap(arithmetic.apply(op, left, right, t), t)
    least, greatest = (f(result, zero(left - a)) for f in (solver.least, solver.greatest))
    assert least <= computed(op, a, b, t) <= greatest
    assert least == greatest or not symbols.is_exact(result) or right.constant is None
