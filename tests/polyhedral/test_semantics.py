"""The language's fine print survives normalisation and vectorisation, on the fast path."""

from dataclasses import replace

import numpy as np
import pytest

from differential import DifferentialPair, data, ints
from polycl.frontend.options import CODE_FLAGS, LANGUAGE_FLAGS
from polycl.runtime.launch import Local

HEAD = """
typedef struct { int id; float weight; int pair[2]; } item;
__constant int primes[2][3] = {{2, 3, 5}, {7, 11, 13}};
int next(int *state) { return *state = (*state * 13 + 7) & 255; }
int first_odd(__global const int *p, int n) {
    for (int at = 0; at < n; at++) if (p[at] & 1) return at;
    return -1;
}
item made(int id) { item it = {id, 0.5f, {id + 1}}; return it; }
__kernel void k(__global const int *in, __global int *out, int n) {
    int x = get_global_id(0), r = in[x];
"""

BODIES = {
    "truncating division": "for (int j = -n; j < n; j++) r += in[200 + (x - 40 + j) / 3 + j % 4];",
    "promotion": "uchar u = r * 37; char c = -r; r = (u + u >> 1) + (c < u) + !u + (bool)(u & 6);",
    "shifts": "r = (r << (x & 63) >> 3) + ((uint)r >> x) + (int)((long)r << 33 >> (x & 31));",
    "guarded division": "if (r != 0) r = 1000 / r; else r = x > 90 ? 5 % (x - 90) : 0;",
    "guarded load": "r += x < 60 && in[x + 340] > 2; if (in[x] > 100) r += in[1 << 28];",
    "order of effects": "int s = x; r = r * 2 + next(&s) - 3 * next(&s); r += s++ + 1; r ^= --s;",
    "break and continue": """int j; for (j = 0; j < n; j++) {
        if (in[x + j] == 7) break; if (in[x + j] & 1) continue; r += j; } r += 100 * j;""",
    "return from a loop": "r += first_odd(in + x, n);",
    "do while": "do r -= 3; while (r > x % 5);",
    "counting tests": "int a = n, b = 0; while (a--) r += a; while (++b < n) r += b; r += a * b;",
    "switch": """switch (r & 3) { case 0: r += 5; default: r *= 2; break;
        case 2: if (x & 1) break; r = -r; }""",
    "counter after its loop": "int j = x; for (; j < 50; j += 4) r++; r += j;",
    "pointer walk": """__global const int *p = in + x, *end = p + n;
        for (; p != end; p++) r += *p; r += end - in;""",
    "changed argument": "n += x & 1; in += 2; while (n > 0) r += in[n--];",
    "private array": """int seen[8] = {1, 2}; for (int j = 0; j < n; j++) seen[in[x + j]]++;
        r = seen[r] + seen[1];""",
    "structs": "item a = made(r), b = a; b.pair[x & 1] += 4; r = b.id + b.pair[0] * b.pair[1];",
    "tables": "const int own[3] = {4, 5, 6}; r += primes[x & 1][r % 3] * own[x % 3];",
    "vector operators": """char4 c = convert_char4(vload4(x, in)) * (char)50;
        c.wx = c.xw; c = (c << 9) + (c > c.yzwx) + (c ? !c.wzyx : c); r = c.x + c.y * c.z - c.w;""",
    "vector builtins": """int4 v = vload4(x, in); float2 f = convert_float2(v.xy) * 90.5f;
        r = any(v > 5) + 2 * all(v > 0) + convert_uchar2_sat_rte(f).y + (int)dot(f, (float2)(2, 0))
            + select(v, -v, v - 4).z + as_uchar4(r << 8).y + shuffle(v, (uint4)(r)).x;""",
    "scalar tests": "r = isgreater((float)r, 3.5f) + 2 * isnan(sqrt(r - 2.0f)) + select(4, 8, r);",
    "builtin with a pointer": "int e; float m = frexp(r + 1.0f, &e); r = e + (int)(16 * m);",
    "reversed and scattered": "r += in[399 - x] + in[in[x] * 9] + in[x * 4] + in[min(x + n, 70)];",
    "bytes of words": "r += ((__global const uchar *)(in + 1))[4 * x];",
    "launch": """r += get_local_id(0) - 10 * get_group_id(0) + get_num_groups(0) * get_work_dim()
        + get_local_size(0) * get_global_size(1) + get_global_offset(0);""",
    "union": """union { float f; uint bits; } u = {.f = r + 1.0f}; u.bits += 1 << 23; u.bits++;
        r = u.f * 4; u.f = -2; r += u.bits >> 28;""",
    "absolute values": """char c = r * 30;
        r = abs(c) + abs(r - 4) + abs_diff(c, (char)x) + abs_diff(3u, x + 0u);""",
    "unrolled array": """int s[3]; for (int j = 0; j < 3; j++) s[j] = r + j;
        for (int i = 0; i < n; i++) for (int j = 2; j >= 0; j--) s[j] += in[i + j] * s[0];
        r = s[1] - s[2];""",
    "lanes that leave a loop": """int a = x, steps = 0; while (a > 1 && steps < 50) {
        a = a & 1 ? 3 * a + 1 : a / 2; steps++; } r = steps;""",
    "deep maximum": f"r = {'max(' * 24}r{''.join(f', in[x + {at}])' for at in range(24))};",
    "local typedef": "typedef short tap; const tap t[2] = {(tap)3, (tap)5}; r *= t[x & 1];",
    "atomic beside a sum": """for (int j = 0; j < n; j++) {
        out[x] += in[x + j]; atomic_add(&out[x], 1); } r = out[x];""",
    "clamp after a wrap": "r = (in + 8)[max(get_global_id(0) - 3, (size_t)2)];",
    "pointer as a test": "while (in) { if (0) break; r++; if (r > 3) break; }",
    "long constants": """int j = 0; for (long i = 0; i < (long)n << 32; i += 1L << 32) r += in[j++];
        for (int i = n; i > 0; i += 0xffffffffu) r += in[j++];
        r += in[(x + 3000000000L * (n > 0)) / 3000000001L];""",
    "first and last iterations": """for (int j = 0; j < n; j++) {
        int before = j == 0 ? 1 : in[x + j - 1]; r += before * in[x + j];
        if (j == n - 1) r -= before; }""",
    "first work-item": "int t; if (x == 2) t = 7; else t = in[x - 3]; r += t;",
    "mirrored and wrapped": """for (int j = -2; j <= 2; j++) { int at = x + j - 2;
        if (at < 0) at = -at; if (at >= 15 * n) at = 30 * n - 2 - at;
        r += in[at] + in[(x + j + 14 * n) % (14 * n)]; }""",
    "unsigned border": """for (int j = -3; j < 3; j++) { int at = x + j; uint size = 12 * n;
        if (at < 0) at = 0; else if (at >= size) at = size - 1; r += in[at]; }""",
    "hole in a loop": "for (int j = 0; j < 20 * n; j++) { if (j == x) continue; r += in[j] ^ x; }",
    "sum under a triangle": """for (int j = 0; j < min(x, n); j++)
        for (int i = 0; i < n; i++) r += in[(x & 31) * n + i];""",
    "lengths": """float2 v = (float2)(3, -4) * r; float big = 0x1p100f, small = 0x1p-100f;
        r = rint(length(v * big) * small + 10 * length(v * small) * big + 99 * distance(v, -v));
        """,
    "counter that wraps": """int steps = 0; for (int tag = INT_MAX - 7 * n; tag != INT_MIN + 21;
        tag = (uint)tag + 16) r = r * 3 + (steps += 5);
        for (int tag = INT_MIN + n; tag != INT_MAX - 14; tag -= 3L) r ^= steps++;""",
    "narrow counter that wraps": """int steps = 0;
        for (char tag = 100 + n; tag != -102; tag += 8) r += in[steps++] * tag;""",
    "follower that wraps": """long tag = LONG_MAX - 9; for (int j = 0; j < n; j++) {
        r += tag < 0 ? j : 100; tag = (ulong)tag + 4; }""",
    "switch with runs": """switch (r) { case 7: case 1: { r = 9; break; } case 2: r++;
        default: r += x; case 3: r *= 3; break; case 4: if (x & 1) break; r = 0; break;
        case 5: switch (x & 3) { case 1: r = 50; } case 0: r -= 20; }""",
    "switch in a loop": """for (int j = 0; j < n; j++) { switch (in[x + j]) {
        case 0: continue; case 1: r += 2; break; case 2: goto done; } r *= 3; } done:;""",
    "forward goto": """if (r < 2) goto one; int t = r * 2; if (r > 5) goto two; r += t;
        one: t = 5; r += 10; two: r += t;""",
    "hints": """__builtin_assume(n > 0); if (__builtin_expect(r++ > 3, 0)) r *= 2;
        if (r > 99) __builtin_unreachable();""",
    "computed dimension": """for (int d = 0; d < n - 3; d++)
        r += get_global_id(d) + 7 * get_local_size(d);""",
    "designators": """item a[2] = {[1].pair = {x, 3}, [0] = {.pair[1] = r, .id = 4}};
        int t[5] = {[2] = r, 7}; r = a[x & 1].pair[r & 1] + a[r & 1].id + t[x % 5];""",
    "missing braces": """item a[2] = {1, 2, r, x, 5}; int t[2][2] = {r, x, 3};
        r = a[x & 1].id + a[0].pair[r & 1] + t[x & 1][r & 1];""",
    "local struct": """struct own { const int a; short b[2]; } it = {r, {1, x}};
        const struct own fixed[2] = {{1}, {2}}; r = it.a * it.b[1] + sizeof it + fixed[x & 1].a;""",
    "volatile variable": "volatile int t = r; volatile float f = t; t += x; r = t + f;",
    "second results": """float2 whole, c, part = fract((float2)(r, x) / 4, &whole); int2 e = 1;
        frexp(whole + 1, &e); float2 s = sincos(part, &c); int q = 9; remquo(r + 0.f, 3.f, &q);
        r = part.x * 8 + whole.y + e.x * e.y + q + rint(s.y * s.y + c.y * c.y);""",
    "other lanes": """short4 s = as_short4((int2)(-r, x * 999)); float f = as_float(s.wy);
        r = s.x + s.y * s.z + as_int2(as_long(s) >> 9).x + as_char4(f).z + as_uint(s.zx);""",
    "computed component": "int4 v = (int4)(r, x, 3, 4); v[x & 3] += 5; r = v[r & 3] * v.y;",
    "statement expression": "r += ({ int t = r + x; t * t; });",
}


@pytest.mark.parametrize("name", BODIES)
def test_construct(pair_of, run_kernel, name):
    pair = pair_of(f"{HEAD}{BODIES[name]}\nout[x] = r;\n}}")
    args = [data("i", 400), data("i", 95), *ints(6)]
    assert pair.agree(run_kernel, [93], [31], args, offset=[2])


SUMS = """
{pragma}
float times(float a, float b) {{ return a * b; }}
float either(float a, float b, float c, int on) {{ return (on ? a * b : a) + c; }}
float never(float a, float b, float c) {{
#pragma OPENCL FP_CONTRACT OFF
    c -= a * a; return -(a * b) + c; }}
float always(float a, float b, float c) {{
#pragma clang fp contract(on)
    return a * b + c; }}
__kernel void k(__global const float *in, __global float *out, float u, float v) {{
    int x = get_global_id(0);
    float a = in[x], b = in[x + 1], c = in[x + 2];
    out[x] = {value};
}}"""


@pytest.mark.runtime
@pytest.mark.parametrize("pragma", ["", "#pragma OPENCL FP_CONTRACT OFF"])
@pytest.mark.parametrize(
    "value",
    [
        "a * b + c",
        "u * v + c",
        "times(a, b) + c",
        "c - a * b",
        "((float2)(a * b) + c).y",
        "a * b + c++ * a",
        "either(a, b, c, 1)",
        "({ const int on = 1; (on ? a * b : a) + c; })",
        "(1 ? in[x] * in[x + 1] : a) + c",
        "as_float(u * v) + c",
        "(c, a * b) + c * u",
        "distance(a * b, in[x] * b) + c",
        "({ volatile float t = a * b; t + c; })",
        "never(a, b, c) * b + c",
        "always(a, b, c) * b + c",
    ],
)
def test_no_fusion_is_made_or_lost(pair_of, run_kernel, pragma, value):
    noise = np.random.default_rng(1).uniform(-1, 1, 202).astype(np.float32)
    args = [noise, data("f", 200), np.float32(0.3), np.float32(0.7)]
    assert pair_of(SUMS.format(pragma=pragma, value=value)).agree(run_kernel, [200], None, args)


# Not every runtime takes these, and they change no arithmetic.
RARE_FLAGS = ("-cl-strict-aliasing", "-cl-no-subgroup-ifp", "-cl-uniform-work-group-size")
EXPANSIONS = {
    "length(p * 0x1p-90f) * 0x1p90f": lambda p, q: np.linalg.norm(p, axis=1),
    "length(p * 0x1p90f) * 0x1p-90f": lambda p, q: np.linalg.norm(p, axis=1),
    "distance(p, q)": lambda p, q: np.linalg.norm(p - q, axis=1),
    "fast_distance(p, q)": lambda p, q: np.linalg.norm(p - q, axis=1),
    "length(p.x)": lambda p, q: abs(p[:, 0]),
    "dot(p, q)": lambda p, q: (p * q).sum(axis=1),
    "select(p, q, p < q).y": lambda p, q: np.maximum(p, q)[:, 1],
    "any(p > q) + 2 * all(p == q)": lambda p, q: (p > q).any(axis=1) + 2 * (p == q).all(axis=1),
    "exp(p.x + q.x) + sin(p.y * 9)": lambda p, q: np.exp((p + q)[:, 0]) + np.sin(p[:, 1] * 9),
    "pow(p.x, 3) + log(q.y + 1)": lambda p, q: p[:, 0] ** 3 + np.log(q[:, 1] + 1),
}


@pytest.mark.runtime
@pytest.mark.parametrize("option", [o for o in LANGUAGE_FLAGS + CODE_FLAGS if o not in RARE_FLAGS])
def test_expanded_builtins_are_right_under_each_option(pair_of, run_kernel, option):
    stores = "".join(f"out[{at * 67} + x] = {e};" for at, e in enumerate(EXPANSIONS))
    pair = pair_of(
        f"""__kernel void k(__global float4 *a, __global float4 *b, __global float *out) {{
            int x = get_global_id(0); float4 p = a[x], q = b[x]; {stores} }}""",
        options=[option],
    )
    p, q = data("f", 67 * 4).reshape(-1, 4), data("f", 67 * 4, below=3).reshape(-1, 4)
    p[::5], q[::3] = 0, p[::3]
    args = [p, q, np.zeros((len(EXPANSIONS), 67), np.float32)]
    *_, found = run_kernel(pair.optimised, "k", [67], None, args, options=[option])
    assert pair.remark.transformed
    for row, (text, expected) in zip(found, EXPANSIONS.items(), strict=True):
        np.testing.assert_allclose(row, expected(p, q), rtol=1e-3, atol=1e-3, err_msg=text)


@pytest.mark.runtime
def test_half_storage_keeps_its_rounding(pair_of, run_kernel):
    pair = pair_of("""
    __kernel void k(__global const half *in, __global half *out) {
        int x = get_global_id(0);
        vstore_half_rtp(vload_half(x, in) / 4096 + 1, x, out);
        vstore_half2_rtn(vload_half2(x, in) / 4096 - 1, x, out + 64);
    }""")
    args = [data("f", 100).astype(np.float16), np.zeros(164, np.float16)]
    assert pair.agree(run_kernel, [50], None, args)


@pytest.mark.runtime
def test_a_division_by_zero_may_be_discarded(pair_of, run_kernel):
    pair = pair_of("""
    __kernel void k(__global int *v) {
        int d = v[get_global_id(0)];
        v[get_global_id(0)] = select(100 / d, -1, d == 0);
    }""")
    values = data("i", 4096)
    (found,) = run_kernel(pair.optimised, "k", [4096], None, [values])
    assert list(found) == [100 // d if d else -1 for d in values]


@pytest.mark.runtime
def test_interleaved_channels(pair_of, run_kernel):
    pair = pair_of("""
    __kernel void k(__global const uchar4 *in, __global uchar *out) {
        uchar4 p = in[get_global_id(0)];
        vstore3(p.zyx + p.w, get_global_id(0), out);
    }""")
    assert pair.agree(run_kernel, [53], None, [data("b", 212, 256), data("b", 159)])


@pytest.mark.runtime
@pytest.mark.parametrize(("offset", "fast"), [(1_000_003, True), (2**31 - 50, False)])
def test_a_small_launch_may_have_a_large_offset(pair_of, run_kernel, offset, fast):
    pair = pair_of("""__kernel void k(__global long *a) {
        a[get_global_id(0) - get_global_offset(0)] = get_global_id(0) >> 3; }""")
    launch = {"offset": [offset], "plain": ["-cl-opt-disable"]}
    assert pair.agree(run_kernel, [128], [16], [np.zeros(128, np.int64)], **launch) == fast


@pytest.mark.runtime
def test_a_kernel_that_is_called_stays_a_function(pair_of, run_kernel):
    pair = pair_of("""
    __kernel void fill(__global int *out, int n) {
        for (int pass = 0; pass < n; pass++) out[get_global_id(0)] += pass;
    }
    __kernel void twice(__global int *out, int n) { fill(out, n); if (n) goto end; end:; }
    int late(int);
    __kernel void k(__global int *out, int n) { fill(out, n); out[get_global_id(0)] *= late(n); }
    __constant int factor = 3;
    int late(int n) { return n * factor; }""")
    args = [data("i", 40), *ints(4)]
    assert pair.agree(run_kernel, [40], [8], args)
    assert list(run_kernel(pair.optimised, "twice", [40], [8], args)[0]) == list(args[0] + 6)


def test_names_that_generated_code_might_want(pair_of, run_kernel):
    pair = pair_of("""
    int pcl_lane(int floor) { return floor + 1; }
    __kernel void k(__global int *pcl_tile, int mod, int exists) {
        int the = get_global_id(0), pcl_first = 2, convert_int4 = 1;
        for (int min = 0; min < mod + exists; min++)
            pcl_tile[the] += pcl_lane(min) * pcl_first + convert_int4 * (uchar)the;
    }""")
    assert pair.agree(run_kernel, [40], None, [data("i", 40), *ints(2, 3)])


def falling_back(pair):
    """Few launches fail the guard of a kernel with barriers."""
    return replace(pair, optimised=pair.optimised.replace("if (pcl_k_guard(", "if (!pcl_k_guard("))


COOPERATING = {
    "tree": """s[l] = v; for (int gap = size / 2; gap > 0; gap >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE); if (l < gap) s[l] += s[l + gap]; }
        barrier(CLK_LOCAL_MEM_FENCE); v = s[0];""",
    "shared scalar": """__local int total; if (l == 0) total = 0; barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&total, v); barrier(CLK_LOCAL_MEM_FENCE); v = total - v;""",
    "uniform variable": """int pass = 1; while (pass < 9) { s[l] = v + pass; pass += 2;
        v = pass; barrier(CLK_LOCAL_MEM_FENCE); v += s[size - 1 - l];
        barrier(CLK_LOCAL_MEM_FENCE); }""",
    "global memory": """int other = values[at - l + (l + 1) % size];
        barrier(CLK_GLOBAL_MEM_FENCE); v += other;""",
    "constants and names": """v = min(v, 5); __constant int w[2] = {2, 3}; __local int min[128];
        min[l] = v * w[l & 1]; barrier(CLK_LOCAL_MEM_FENCE); v = min[size - 1 - l];""",
    "strided loop": """for (int at = l; at < 128; at += size) s[at] = at * 3;
        barrier(CLK_LOCAL_MEM_FENCE); for (uint j = l + 1; j < 40; j += size) v += s[j];""",
    "counter that wraps": """s[l] = v; barrier(CLK_LOCAL_MEM_FENCE); int first = INT_MAX - 200 + l;
        for (int tag = first; tag != (int)(first + 4u * 67); tag += 67u)
            v += s[0] + ((long)tag >> 30);""",
    "volatile tree": """volatile __local int *t = s; t[l] = v; t[l] += 1;
        mem_fence(CLK_LOCAL_MEM_FENCE); for (int gap = size / 2; gap > 0; gap >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE); if (l < gap) t[l] += t[l + gap]; }
        barrier(CLK_LOCAL_MEM_FENCE); v = t[0];""",
    "swapped pointers": """__local struct { short a; int b; } own[128];
        __local int other[128], *from = s, *to = other; from[l] = own[l].b = v;
        for (int gap = 1; gap < size; gap *= 2) { barrier(CLK_LOCAL_MEM_FENCE);
        to[l] = from[l] + (l < gap ? own[0].b : from[l - gap]);
        __local int *t = from; from = to; to = t; } v = from[l] + (from == other);""",
    "scratch without barriers": "s[l] = v; for (int j = 0; j < 3; j++) s[l] += j; v = s[l];",
}


@pytest.mark.runtime
@pytest.mark.parametrize("name", COOPERATING)
def test_cooperating_work_items(pair_of, run_kernel, name):
    pair = pair_of(f"""
    __kernel void k(__global int *values, __local int *s) {{
        int size = get_local_size(0) * get_local_size(1);
        int l = get_local_id(1) * get_local_size(0) + get_local_id(0);
        int at = (get_group_id(1) * get_num_groups(0) + get_group_id(0)) * size + l, v = values[at];
        {COOPERATING[name]}
        values[at] = v;
    }}""")
    args = [data("i", 512), Local(512)]
    for local in ([32, 1], [2, 1], [16, 8]):
        assert pair.agree(run_kernel, [64, 8], local, args), local
    assert not falling_back(pair).agree(run_kernel, [64, 8], [16, 8], args)


@pytest.mark.runtime
@pytest.mark.parametrize("fast", [True, False])
def test_groups_one_work_item_wide_run_nothing_twice(target, run_kernel, fast):
    source = """__kernel void k(__global int *a, int n) {
        __local int seen[4];
        int at = get_global_id(1);
        seen[get_local_id(1)] = a[at]++;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int p = 0; p < n; p++) a[at] += seen[p & 3];
    }"""
    pair, args = DifferentialPair.of(source, target), [data("i", 8), *ints(6)]
    pair = pair if fast else falling_back(pair)
    assert pair.agree(run_kernel, [1, 8], [1, 4], args) == fast


@pytest.mark.runtime
@pytest.mark.parametrize("meeting", ["", "barrier(CLK_GLOBAL_MEM_FENCE);"])
def test_the_last_group_may_be_smaller(pair_of, target, run_kernel, meeting):
    if "Intel" not in target.device:
        pytest.skip("PoCL's groups are all alike")
    source = f"""__kernel void k(__global int *a) {{
        int x = get_global_id(0), before = a[x]; {meeting}
        a[x] = before + 100 * get_local_id(0) + 10000 * get_local_size(0); }}"""
    launch = {"options": ["-cl-std=CL2.0"], "offset": [3]}
    assert not pair_of(source).agree(run_kernel, [37], [16], [data("i", 40)], **launch)


@pytest.mark.runtime
def test_a_last_group_of_one_row_takes_the_path_of_the_others(pair_of, target, run_kernel):
    if "Intel" not in target.device:
        pytest.skip("PoCL's groups are all alike")
    source = """__kernel void k(__global int *a) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        atomic_add(&a[get_group_id(1) * 2100 + get_global_id(0)], get_local_id(0) + 1); }"""
    args, options = [data("i", 4200)], ["-cl-std=CL2.0"]
    assert not pair_of(source).agree(run_kernel, [2100, 5], [4, 4], args, options=options)


CARRIED = """__kernel {attribute} void k(__global int *a, int n) {{
    __local int last;
    int kept[{words}], l = get_local_id(0), x = get_global_id(0) - get_global_offset(0);
    for (int at = 0; at < {words}; at++) kept[at] = a[x] + at + (get_global_id(0) >> 31);
    for (int round = 0; round < n; round++) {{
        if (l == round) last = kept[a[x]];
        barrier(CLK_LOCAL_MEM_FENCE);
        kept[round] += last;
        barrier(CLK_LOCAL_MEM_FENCE);
    }}
    a[x] = kept[a[x] % n];
}}"""


@pytest.mark.runtime
@pytest.mark.parametrize(("offset", "fast"), [(0, True), (2**31 - 5000, False)])
def test_the_largest_groups_run_without_barriers(pair_of, target, run_kernel, offset, fast):
    pair, size = pair_of(CARRIED.format(attribute="", words=50)), 4096
    assert "barrier" not in pair.optimised.split("#else")[0].split("#if")[1]
    launch = {"offset": [offset], "plain": ["-cl-opt-disable"]}
    assert pair.agree(run_kernel, [8192], [size], [data("i", 8192), *ints(3)], **launch) == fast


@pytest.mark.parametrize("attribute", ["", "__attribute__((reqd_work_group_size(64, 1, 1)))"])
def test_much_private_data_needs_a_known_group_size(pair_of, attribute):
    remark = pair_of(CARRIED.format(attribute=attribute, words=200)).remark
    assert remark.identifier == ("optimised" if attribute else "private-memory")
