"""Random well-typed programs, written with every parenthesis, survive the round trip."""

import re
from dataclasses import dataclass

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from polycl.cbackend import print_module
from polycl.frontend import parse
from polycl.ir.dump import dump
from polycl.ir.verify import verify

INTEGERS = ["char", "uchar", "short", "int", "uint", "long", "ulong"]
PLACES = {
    "integer": [*(f"v_{t}" for t in INTEGERS), "s.n", "ps->n", "(*ps).m[1]", "(*p)", "iv.z"],
    "float": ["x", "s.u.f", "fv.s1", "fv.hi.x"],
    "int4": ["iv", "iv.wzyx"],
    "float4": ["fv"],
}
LITERALS = {
    "integer": ["0", "1", "7u", "0x7f", "017", "3L", "'a'", "INT_MAX", "SECOND", "sizeof(S)"],
    "float": ["0.5f", "1e-3f", "0x1.8p1f", "3.f", "M_PI_F"],
    "int4": ["(int4)(1, 2, 3, 4)"],
    "float4": ["(float4)(0.25f)"],
}
# A hole is the initial of a kind, in capitals: I(nteger), F(loat), M(ask), V(ector of floats).
HOLES = {"I": "integer", "F": "float", "M": "int4", "V": "float4"}
ARITHMETIC = ["+", "-", "*"]
BITWISE = ["&", "|", "^", "<<", ">>"]
TESTS = ["<", ">=", "==", "!=", "&&", "||"]
FORMS = {
    "integer": [
        *(f"I {op} I" for op in ARITHMETIC + BITWISE + TESTS),
        *(f"{op} I" for op in "-+~!"),
        *(f"({t})I" for t in INTEGERS),
        *("(uint)I / ((uint)I | 1)", "(uint)I % ((uint)I | 1)", "I ? I : I", "I, I", "F < F"),
        *("M.y", "p[I & 3]", "twice(I)", "any(M)", "convert_int_sat(F)", "vec_step(V)"),
    ],
    "float": [*(f"F {op} F" for op in ARITHMETIC), "-F", "(char)I * F", "I ? F : F", "V.w"],
    "int4": [
        *(f"M {op} M" for op in ARITHMETIC + BITWISE + TESTS),
        *("V > V", "!M", "M + (int)I", "(int4)I", "(int4)(M.lo, I, I)", "M.xxzy", "M ? M : M"),
    ],
    "float4": [
        *(f"V {op} V" for op in ARITHMETIC),
        *("F * V", "(float4)F", "(float4)(F, V.odd, I)", "M ? V : V", "convert_float4(M)"),
    ],
}
STATEMENTS = [
    "if I B",
    "if I B else B",
    "{ B B }",
    "for (int i = 0, j = 2; i < j; i++) { if I continue; B }",
    "{ int n = 2; while (n--) { B if I break; } }",
    "do B while (0);",
    "switch (I & 3) { case 0: B case SECOND: B break; default: B }",
    "{ short outer = I; int v_int = outer; B }",
]
KERNEL = """
typedef struct { int n; short m[2]; union { float f; uint bits; } u; } S;
enum { FIRST = 1, SECOND };
long twice(long n) { return n + n; }
__kernel void k(__global int *p, __global float4 *q) {
    %s
    S s = {1, {2, 3}, {.f = 4}}, *ps = &s;
    float x = q[0].x; float4 fv = q[0]; int4 iv = vload4(0, p);
    %s
    q[0] = fv + x + s.u.f;
    vstore4(iv ^ s.n ^ s.m[1] ^ (int)(%s), 1, p);
}
"""


@dataclass
class Writer:
    draw: object

    def pick(self, choices):
        return self.draw(st.sampled_from(choices))

    def expression(self, kind, depth):
        if depth == 0 or self.pick(range(5)) == 0:
            return f"({self.pick(PLACES[kind] + LITERALS[kind])})"
        return f"({self.fill(self.pick(FORMS[kind]), depth - 1)})"

    def statement(self, depth):
        if depth > 0 and self.pick([False, True]):
            return self.fill(self.pick(STATEMENTS), depth - 1)
        kind = self.pick(list(PLACES))
        place = self.pick(PLACES[kind])
        if kind == "integer" and self.pick(range(4)) == 0:
            return self.pick([f"++{place};", f"{place}--;"])
        return f"{place} {self.pick(['=', '+=', '*='])} {self.expression(kind, 3)};"

    def fill(self, form, depth):
        def hole(match):
            if match[0] == "B":
                return self.statement(depth)
            return self.expression(HOLES[match[0]], depth)

        return re.sub(r"\b[IFMVB]\b", hole, form)


@st.composite
def programs(draw):
    declarations = " ".join(f"{t} v_{t} = p[{n % 4}];" for n, t in enumerate(INTEGERS))
    statements = "\n".join(Writer(draw).statement(3) for _ in range(4))
    return KERNEL % (declarations, statements, " ^ ".join(f"v_{t}" for t in INTEGERS))


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@seeded(80)
@given(programs())
def test_output_reads_back_as_the_same_ir(source):
    module = parse(source).module
    verify(module)
    output = print_module(module)
    again = parse(output)
    assert dump(again.module) == dump(module)
    assert print_module(again.module) == output
    assert not [w for w in again.warnings if re.search("precedence|parenthes", w.message)]


@seeded(6)
@given(programs())
def test_output_computes_the_same(run_kernel, source):
    args = [np.arange(-3, 5, dtype=np.int32), np.float32([0.5, -2, 3, 1.25])]
    output = print_module(parse(source).module)
    want, got = (run_kernel(text, "k", [1], args=args, options=["-w"]) for text in (source, output))
    for expected, actual in zip(want, got, strict=True):
        np.testing.assert_array_equal(actual, expected)
