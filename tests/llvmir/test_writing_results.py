"""What written modules compute, under LLVM's JIT on the host."""

import ctypes
import re

import pytest
from llvmlite import binding as llvm

from polycl.frontend import parse
from polycl.llvmir.modules import load
from polycl.llvmir.writing import write

DECLARATIONS = r"""
typedef struct { char c; int a[2]; float3 v; } S;
typedef union { uchar b[4]; int i; } U;
struct __attribute__((packed)) P { char c; int i[2]; };
struct N { int a; union { short s; struct { char x, y; }; }; U u; };
enum E { LOW = -2, HIGH = 9 };
constant int table[2][3] = {1, 2, 3, [1][1] = 5, 6};
constant struct N nested[2] = {{1, .y = 3, {{4, 1}}}, 7, 8};
constant int *constant inside = &table[1][0] + 1;
constant char *constant words[] = {"ab", "c\x41\n"};
constant float4 halves = (float4)(1.0f / 2, (float2)(M_PI_F), sizeof(S));
constant bool flags[2] = {0, 7};
S changed(S s) { s.a[1] += 5; return s; }
__attribute__((overloadable)) int which(int x) { return 1; }
__attribute__((overloadable)) int which(float x) { return 2; }
bool odd(char c) { return c & 1; }
kernel void store(global int *p, int n) { *p = n; }
"""
# `n` is 3.
CASES = [
    ("return table[1][n - 1] * 100 + table[1][0] * 10 + *inside;", 605),
    ("return nested[0].y * 1000 + nested[0].u.i + nested[1].s * nested[1].a;", 3316),
    ("return words[n - 2][1] + words[1][2] + flags[n - 2];", 76),
    ("return (halves.x + halves[n - 1] + halves.w) * 100;", 3564),
    ("S s = {1, 2, n}; S t = changed(s); return s.a[1] * 10 + t.a[1] + t.v.z;", 38),
    ("S s = {.a[1] = n}, t; t = s = n ? changed(s) : s; return changed(t).a[1];", 13),
    ("S s[2] = {[1].v = n, [0] = {2}}; return s[1].v.z * s[0].c;", 6),
    ("U u = {.i = 0x01020304}; u.b[0] = n; return u.i;", 0x01020303),
    ("struct P p = {1, {2, n}}; return p.i[1] + ((char *)&p)[5] + sizeof p;", 15),
    ("int t[20] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5, 6, 7, 8}; return t[n] + t[19];", 4),
    ('char s[6] = "hey"; return s[n - 1] + s[n + 2];', 121),
    ("return (int[]){4, 5, 6, n}[n] + ((S){.c = 2}).c;", 5),
    ("return which(n) * 10 + which(1.0f * n) + odd(n);", 13),
    ("int s = 0; switch (n) { case 1: s++; case 2 ... 4: s += 2; default: s += 4; } return s;", 6),
    ("switch (n) { case 0: if (0) { case 3: return 1; } } return 2;", 1),
    ("int s = 0; for (;;) { switch (n--) { case 0: return s; case 2: continue; } s++; }", 2),
    ("int s = 0; again: s += n; if (--n) goto again; do s++; while (s < 9 && s); return s;", 9),
    ("return ({ int t = n * 2; if (t < 0) return 0; t + 1; }) + (n++, n);", 11),
    ("int c = 0; (n || c++) && (c += 2); n ? (void)c++ : (void)0; return c + !n;", 3),
    ("return (1 << n + 32) + ((uchar2)(1) << (uchar2)(n + 8)).y + (-16 >> n);", 14),
    ("long2 v = n; v <<= 65; return v.y;", 6),
    ("char c = 127; c++; uchar u = 250; u += n * 3; return c * 1000 + u;", -127997),
    ("int i = 7; i *= 1.5f; return i * 100 + -7 / n * 10 + -7 % n + -7 / 2 + -7 % 2;", 975),
    ("bool b = n * 256; b++; bool c = 0.5f; enum E e = LOW; e++; return b + c + e;", 1),
    ("int4 v = (int4)(1, 2, n, 4); v.wx = v.xw; v.hi.x += 5; v.odd++; return v.x * 1000 + v.y * 100"
     " + v.z * 10 + v.w;", 4382),
    ("int2 m = (int2)(n, -1), v = m ? (int2)5 : (int2)6; return v.x * 10 + v.y;", 65),
    ("float2 v = (float2)(n, 0); int2 m = (v && v) + !v * 2 + (v > 1); return m.x + m.y;", -4),
    ("int3 v[2] = {n, {1, 2, 3}}; v[0] += v[1]; return ((int *)v)[4] + as_int4(v[0]).z;", 7),
    ("int a[9], *p = a + 8; p -= n; --p; *p = 2; return (p - a) * 10 + a[4] + (p != 0);", 43),
    ("return as_int(1.00000005960464477539062500001f) - as_int(0x1p0f * n / 3);", 1),
    ("float x = NAN; return (as_int(x) == INT_MAX) + (x != x) + (x < n) + !x;", 2),
    ("return (long)(float)(n + 16777216) - 16777216 + (uint)-n / 0x40000000;", 7),
    ("float t = 1, a = n; t = (n++, t += 1, a * a) + t * 2; return t * 10 + n;", 134),
    ("return __builtin_convertvector((float2)(n, -2.5f), short2).y;", -2),
    ("int x; store((global int *)(size_t)&x, n); return x;", 3),
]  # fmt: skip


@pytest.fixture(scope="module")
def engine():
    functions = (f"int f{i}(int n) {{ {body} }}" for i, (body, _) in enumerate(CASES))
    text = write(parse(DECLARATIONS + "\n".join(functions)).module, filename="k.cl")
    load(text, "k.ll")
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    module = llvm.parse_assembly(re.sub(r"\ntarget .*|spir_(func|kernel) ", "", text))
    engine = llvm.create_mcjit_compiler(
        module, llvm.Target.from_default_triple().create_target_machine()
    )
    engine.finalize_object()
    return engine


@pytest.mark.parametrize("index", range(len(CASES)))
def test_results(engine, index):
    body, expected = CASES[index]
    function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(
        engine.get_function_address(f"f{index}")
    )
    assert function(3) == expected, body
