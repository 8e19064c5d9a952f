"""Offloaded programs are built with the C compiler, and must print what their originals print."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import polycl

PROGRAMS = sorted((Path(__file__).parents[2] / "benchmarks" / "plain").glob("*.c"))
PRELUDE = """#include <math.h>
#include <stdio.h>
double a[40][40], b[40][40], v[1600];
static void show(void) {
    double sum = 0;
    for (int i = 0; i < 1600; i++) sum = sum * .99 + a[i / 40][i % 40] + b[i / 40][i % 40] + v[i];
    printf("%a\\n", sum);
}
"""
MAIN = """int main(void) {{
    for (int i = 0; i < 1600; i++) a[i / 40][i % 40] = v[i] = i % 37, b[i / 40][i % 40] = i % 11;
    {call};
    show();
}}
"""


def program(region, *, params="int n", call="f(33)", before="", after="", top=""):
    """The region starts on line 12."""
    body = f"{before}\n#pragma scop\n{region}\n#pragma endscop\n{after}"
    return PRELUDE + f"{top}\nvoid f({params}) {{ {body} }}\n" + MAIN.format(call=call)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Tells the system's ICD loader of Intel's runtime, if that is installed as a wheel."""
    folder = tmp_path_factory.mktemp("vendors")
    intel = Path(sys.prefix, "lib", "libintelocl.so")
    if not intel.exists():
        return os.environ | {"POLYCL_VERBOSE": "1"}
    (folder / "intel.icd").write_text(f"{intel}\n")
    return os.environ | {"POLYCL_VERBOSE": "1", "OCL_ICD_VENDORS": str(folder)}


@pytest.fixture
def offload(tmp_path, target):
    def offload(source, **options):
        path = source if isinstance(source, Path) else tmp_path / "my program.c"
        if path is not source:
            path.write_bytes(source.encode() if isinstance(source, str) else source)
        return path, polycl.offload(path, tmp_path / "out", **{"target": target} | options)

    return offload


@pytest.fixture
def check(offload, tmp_path, environment):
    """Compares the two programs' output, and returns what the runtime said."""

    def run(path, flags, variables):
        command = ["cc", "-O2", "-ffp-contract=off", path, *flags, "-lOpenCL", "-lm", "-o", "exe"]
        subprocess.run(command, cwd=tmp_path, check=True)
        settings = {"env": environment | variables, "cwd": "/", "text": True, "timeout": 120}
        return subprocess.run([tmp_path / "exe"], capture_output=True, check=True, **settings)

    def check(source, flags=(), variables=None, **options):
        path, result = offload(source, **{"force": True} | options)
        assert {remark.identifier for remark in result.regions} == {"offloaded"}, result.regions
        strict = ["-Wall", "-Wno-unknown-pragmas", "-Werror", *flags]
        own = run(tmp_path / "out" / f"{path.stem}_host.c", strict, variables or {})
        assert own.stdout == run(path, [*options.get("options", ()), *flags], {}).stdout != ""
        return own.stderr

    return check


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_the_benchmarks_give_the_same_bits(path, check):
    assert check(path, options=["-DN=71"]).count(" launches, ") == 4


def test_gpu_schedules_give_the_same_bits(check):
    (path,) = (path for path in PROGRAMS if path.stem == "gemm")
    assert " launches, " in check(path, options=["-DN=71"], target="gpu", device="none")


CASES = {
    "counters are left as the loops leave them": program(
        "for (i = 0; i < n; i++) for (j = i; j < n - 3; j += 2) a[i][j] += b[j][i];",
        before="int i, j = -7;",
        after='printf("%d %d\\n", i, j);',
    ),
    "a scalar is read after the region": program(
        """for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i][j] = sqrt(b[i][j]);
        for (int i = 0; i < n; i++) total += a[i][i];""",
        before="double total = 2;",
        after='printf("%a\\n", total);',
    ),
    "a scalar is shared by the turns of a parallel loop": program(
        """for (int k = 0; k < n; k++) {
            double pivot = a[k][k] + 1;
            for (int j = 0; j < n; j++) a[k + 1][j] += a[k][j] / pivot;
        }"""
    ),
    "loops run backwards": program(
        "for (int i = n - 1; i > 0; i--) for (int j = n; j >= 0; j--) a[i - 1][j] -= a[i][j];"
    ),
    "a pointer leads into the middle": program(
        "for (int i = -n; i < n; i++) p[3 * i] = fabs(p[3 * i + 1] - 9);",
        params="int n, double *p",
        call="f(33, v + 800)",
    ),
    "ids lie beyond 32 bits once they are skewed": program(
        """for (int i = n; i < n + 20; i++) for (int j = n; j < n + 20; j++)
            a[i - n + 1][j - n + 1] += a[i - n][j - n + 1] - a[i - n + 1][j - n];""",
        call="f(2000000000)",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_results_are_the_same(name, check):
    assert " launches, " in check(CASES[name], level=0)


def test_only_what_is_read_and_written_is_copied(check):
    source = program(
        "for (int i = 2; i < 5; i++) for (int j = 0; j < n; j++) a[i][j] = v[j];", call="f(40)"
    )
    assert "1 launches, 320 bytes in, 960 bytes out" in check(source, level=0)


def test_the_gaps_between_rows_belong_to_other_threads(check):
    source = program(
        "for (int i = 0; i < n; i++) for (int t = 0; t < 300000; t++) a[i][0] += a[i][2];",
        top="#include <pthread.h>\nvolatile int stop; long count;\n"
        "void *other(void *p) { volatile double *gap = &a[5][1]; *gap = 0;"
        " while (!stop) *gap += 1, count++; *gap -= count; return p; }",
        call="pthread_t t; pthread_create(&t, 0, other, 0); f(33); stop = 1; pthread_join(t, 0)",
    )
    assert " launches, " in check(source, flags=["-pthread"], level=0)


SHIFT = "for (int i = 0; i < n; i++) p[i] = q[i] * scale;"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("f(33, v + 1, v)", "pointers overlap"),
        ("f(1, &scale, v)", "pointers overlap"),
        ("f(33, v + 33, v); f(0, 0, 0)", " launches, "),
    ],
)
def test_overlapping_pointers_take_the_original_loops(call, message, check):
    source = program(
        SHIFT, params="int n, double *p, double *q", call=call, top="double scale = 3;"
    )
    assert message in check(source, level=0)


def test_without_a_device_it_says_so_once_and_runs_the_loops(check):
    source = program("for (int i = 0; i < n; i++) v[i] *= 2;", call="f(3); f(9)")
    said = check(source, variables={"POLYCL_DEVICE": "none such", "POLYCL_VERBOSE": ""})
    assert said == "polycl: there is no usable OpenCL device, so the original loops run\n"


@pytest.mark.parametrize("flag", ["-DSTEP=3", "-DREAL=int"])
def test_a_build_with_other_macros_runs_the_loops(flag, check):
    top = "#ifndef STEP\n#define STEP 2\n#endif\n#ifndef REAL\n#define REAL float\n#endif"
    source = program("for (int i = 0; i < n; i++) v[i] += x / STEP;", before="REAL x = 5;", top=top)
    assert "are not those that it was offloaded with" in check(source, flags=[flag], level=0)


def test_the_text_around_a_region_stays_byte_for_byte(check, tmp_path):
    text = program("for (int i = 0; i < n; i++) v[i] *= 2; // \xe9", top="/* caf\xe9 */")
    source = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode("latin-1")
    assert " launches, " in check(source, level=0)
    host = (tmp_path / "out" / "my program_host.c").read_bytes()
    head, tail = source[3:].split(b"#pragma scop")[0], source.split(b"#pragma endscop")[1]
    assert host.startswith(source[:3]) and head in host and tail in host


@pytest.mark.parametrize(
    ("region", "reason", "line"),
    [
        ("for (int i = 1; i < n; i++) v[i] += v[i - 1];", "depends on another", 11),
        ("for (int i = 0; i < n; i++)\nv[i] = b[1][(int)a[0][i]];", "is not affine", 13),
        ("for (int i = 0; i < n; i++)\nshow();", "it calls 'show'", 13),
        ("for (int i = 0; i < n; i++)\nif (v[i]) return;", "it has a return", 13),
        ("for (int i = 0; i < n; i++) rows[i][0] = 1;", "'rows' holds pointers", 12),
        ("for (int i = 0; i < n; i++) if (v[i]) p[i] = 1;", "its size is unknown", 12),
        ("#if 1\nv[0] = 1;\n#endif", "preprocessor directive", 12),
        ("v[0] = 1 1;", "whole C99 statements", 12),
    ],
)
def test_a_region_that_does_not_fit_stays_as_it_is(region, reason, line, offload):
    source = program(region, params="int n, double **rows, double *p")
    _, result = offload(source)
    (remark,) = result.regions
    assert reason in remark.message
    assert remark.location.line == line
    assert result.host.endswith(source.encode())


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int main(void) { return 0; }", "there is no '#pragma scop'"),
        ("void f(void) {\n#pragma scop\n}", "has no partner"),
        ('#include "missing.h"', "missing.h"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused(source, message, offload):
    with pytest.raises(polycl.InputError, match=message):
        offload(source)
