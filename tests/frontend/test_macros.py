"""Output compiles under the macros that it was made for, and under no others that matter."""

import numpy as np
import pytest

from polycl.frontend import parse
from polycl.ir.diagnostics import InputError
from polycl.ir.target import Dialect
from polycl.runtime.errors import RunError

USES_X = "void f(void) { X; }"


@pytest.mark.parametrize(
    ("source", "made_with", "accepted", "refused"),
    [
        (USES_X, "-DX=4", ["", "-DX=4", "-DX=4 -DY=1"], ["-DX=5", "-DX=4u", "-DX=4L", "-DX=2+2"]),
        (USES_X, "-DX=0", ["", "-DX=0"], ["-DX=n", "-DX=float", "-DX=false"]),
        (USES_X, "-DX=-1", ["-DX=-1"], ["-DX=-1UL"]),
        ("#define J(a) f##a\n#define K(a) J(a)\nint K(X)();", "-DX=4", ["-DX=4"], ["-DX=0x4"]),
        (USES_X, "-DX=1.5f", ["", "-DX=1.5f"], ["-DX=2.5f", "-DX=1.5"]),
        ("#define J(a) f##a\n#define K(a) J(a)\nint K(X)();", "-DX=09", ["-DX=09"], ["-DX=08"]),
        (USES_X, "-DX=", ["", "-DX="], ["-DX"]),
        ("X f(void);", "-DX=float", ["", "-DX=float"], ["-DX=int", "-DX=short"]),
        ("int f(void) { return X(1, 2); }", "-DX(a,b)=a+b", ["-DX(p,q)=p+q"], ["-DX(a,b)=a-b"]),
        ("void f(void) { Y; }", "-DY=X -DX=1", ["", "-DY=X -DX=1"], ["-DY=X -DX=2"]),
        ("#define J(a, b) a##b\nvoid f(void) { J(X, 1); }", "-DX1=1", [""], ["-DX1=2"]),
        ("#ifdef X\n#endif", "-DX", ["-DX", "-DX=2"], [""]),
        ("#ifndef X\n#define X 1\n#endif\n" + USES_X, "", [""], ["-DX=2"]),
        ("#if X > 2\n#endif", "-DX=3", ["", "-DX=3"], ["-DX=1"]),
        ("#if X > 2\n#endif", "", ["", "-DX=1"], ["-DX=3"]),
        ("#define Y X\n#if Y\n#endif", "", ["", "-DX=0"], ["-DX=1"]),
        ("#if 0\n#elif defined X\n#endif", "", [""], ["-DX"]),
        ("#if 1\n#elif X\n#endif\n#if 0\n#ifdef X\n#endif\n#endif", "", ["-DX"], []),
        ("#define X 1\n#ifdef X\n#endif", "", ["", "-DX=2"], []),
        ("void f(void);", "-DX=1", ["-DX=2"], []),
        ("#undef X\nint f(int X) { return X; }", "-DX=1", ["-DX=1"], []),
        ('#pragma clang diagnostic ignored "-Weverything"\n' + USES_X, "-DX=1", [""], ["-DX=2"]),
    ],
)
def test_guards(regenerate, source, made_with, accepted, refused):
    output = regenerate(source, options=made_with.split())
    for options in accepted:
        warnings = parse(output, options=options.split()).warnings
        assert {warning.message for warning in warnings} <= {"expression result unused"}
    for options in refused:
        with pytest.raises(InputError) as error:
            parse(output, options=options.split())
        assert "X" in error.value.diagnostics[0].message


def test_outcome_of_a_device_test_is_guarded_rather_than_the_value(regenerate):
    output = regenerate("#if __OPENCL_VERSION__ >= 120\nvoid f(void);\n#endif")
    parse(output, dialect=Dialect(device_version=300))
    with pytest.raises(InputError, match="__OPENCL_VERSION__"):
        parse(output, dialect=Dialect(device_version=110))


def test_extension_is_guarded(regenerate):
    output = regenerate("#ifdef cl_khr_fp64\ntypedef int real;\n#endif")
    with pytest.raises(InputError, match="cl_khr_fp64"):
        parse(output, dialect=Dialect(extensions=()))


def test_header_read_twice(regenerate, tmp_path):
    (tmp_path / "twice.h").write_text("#ifdef SECOND\n#ifdef X\n#endif\nvoid g(void);\n#endif\n")
    source = '#undef SECOND\n#include "twice.h"\n#define SECOND\n#include "twice.h"'
    output = regenerate(source, filename=str(tmp_path / "main.cl"))
    assert "void g(void);" in output
    with pytest.raises(InputError, match="X undefined"):
        parse(output, options=["-DX"])


def test_guards_on_a_device(regenerate, run_kernel, target):
    source = "__kernel void k(__global T *p) { p[0] = SCALE * N; }"
    options = ["-DT=float", "-DSCALE=1.5f", "-DN=4"]
    output = regenerate(source, options=options, dialect=target.dialect)
    args = [np.zeros(1, np.float32)]
    assert run_kernel(output, "k", [1], args=args, options=options)[0][0] == 6
    with pytest.raises(RunError, match="SCALE"):
        run_kernel(output, "k", [1], args=args, options=["-DSCALE=2.5f"])


SYMBOLIC = """
__constant int twice = 2 * N;
__kernel void k(__global int *p) {
    #pragma unroll N
    for (int i = 0; i < N; i++) p[0] += twice / (N - 1);
}
"""


def test_symbol_stays_for_the_host(regenerate, run_kernel):
    assert not parse(SYMBOLIC, params=["N"]).warnings
    output = regenerate(SYMBOLIC, params=["N"], options=["-DN=2"])
    for options, expected in (([], 8), (["-DN=3"], 9)):
        (result,) = run_kernel(output, "k", [1], args=[np.zeros(1, np.int32)], options=options)
        assert result[0] == expected


@pytest.mark.parametrize("options", [[], ["-DN=2.5"], ["-DN=3u"]])
def test_symbol_must_be_given_as_an_int(regenerate, options):
    with pytest.raises(InputError, match="N"):
        parse(regenerate(SYMBOLIC, params=["N"]), options=options)


@pytest.mark.parametrize(
    "line",
    [
        "#if N > 1\n#endif",
        "#undef N",
        "void f(void) { int a[N + 1]; }",
        "enum { LAST = N };",
        "__kernel __attribute__((reqd_work_group_size(N, 1, 1))) void k(void) {}",
    ],
)
def test_symbol_is_refused_where_its_value_is_needed(line):
    with pytest.raises(InputError, match=r"<source>:2:\d+: error: 'N' cannot stay symbolic"):
        parse("\n" + line, params=["N"])
