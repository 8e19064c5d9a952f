"""What regions may hold, and how they are mapped."""

import re
import subprocess
from functools import partial
from pathlib import Path

import pytest
import random_nests
from c_programs import LOOPS, Case, joined, program

import polycl

PROGRAMS = sorted((Path(__file__).parents[3] / "benchmarks" / "plain").glob("*.c"))


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_the_benchmarks_give_the_same_bits(path, check):
    assert check(path, options=["-DN=71"], force=False).count(" launches, ") == 4


def test_gpu_schedules_give_the_same_bits(check):
    (path,) = (path for path in PROGRAMS if path.stem == "gemm")
    assert " launches, " in check(path, options=["-DN=71"], target="gpu", device="none")


CASES = {
    "counters are left as the loops leave them": Case(
        "for (i = 0; i < n; i++) for (j = i; j < n - 3; j += 2) a[i][j] += b[j][i];",
        before="int i, j = -7;",
        after='printf("%d %d\\n", i, j);',
    ),
    "a scalar is read after the region": Case(
        """for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i][j] = sqrt(b[i][j]);
        for (int i = 0; i < n; i++) total += a[i][i];""",
        before="double total = 2;",
        after='printf("%a\\n", total);',
    ),
    "a scalar is shared by the iterations of a parallel loop": Case(
        """for (int k = 0; k < n; k++) {
            double pivot = a[k][k] + 1;
            for (int j = 0; j < n; j++) a[k + 1][j] += a[k][j] / pivot;
        }"""
    ),
    "loops run backwards": Case(
        "for (int i = n - 1; i > 0; i--) for (int j = n; j >= 0; j--) a[i - 1][j] -= a[i][j];"
    ),
    "a pointer leads into the middle": Case(
        "for (int i = -n; i < n; i++) p[3 * i] = fabs(p[3 * i + 1] - 9);",
        params="int n, double *p",
        call="f(33, v + 800)",
    ),
    "ids lie beyond 32 bits once they are skewed": Case(
        """for (int i = n; i < n + 20; i++) for (int j = n; j < n + 20; j++)
            a[i - n + 1][j - n + 1] += a[i - n][j - n + 1] - a[i - n + 1][j - n];""",
        call="f(2000000000)",
    ),
    "names are OpenCL's": Case(
        """for (int local = 0; local < half; local++) for (int kernel = 0; kernel < n; kernel++) {
            double min = b[local][kernel], step = fmin(min, length), get_global_id = step * 3;
            a[local][kernel] += get_global_id + global[local] * FLT_MAX - uint;
        }""",
        before="int half = n, uint = 1; double length = 3, *global = v, FLT_MAX = 2;",
    ),
    "names are those of headers that the runtime includes": Case(
        "for (int i = 0; i < size; i++) v[i] += div + rand + strlen[i] + stat;",
        top="static int div = 3, strlen[40] = {1}, stat; enum { rand = 5 };\n"
        "typedef char uint32_t;\n#define size n\n#define exit(x) x",
    ),
    "names are those of functions that the runtime calls": Case(
        "for (int i = 0; i < n; i++) v[i] += fstat + mkdir + getpid + sysconf;",
        top="static int fstat = 1, mkdir = 2, getpid = 3, sysconf = 4;",
    ),
    "a declaration hides a variable that is read": Case(
        """for (int i = 0; i < n; i++) { { double s; s = v[i]; v[i] = s * s; } a[i][0] = s; }
        s = 3;""",
        before="double s = 5;",
    ),
    "scalars are worked out ahead of the loops": Case(
        """double h = exp(x); int k = n / 2, i; x = y = h + 1;
        for (; k < n; k++) a[k][3] = h + y;
        for (i = 0; i < n; i++) { double h = i; v[i] = h * x; }""",
        before="double x = .3, y = 0; for (int turn = 0; turn < 2; turn++) {",
        after="}",
    ),
    "a loop runs backwards along a diagonal": Case(
        "for (int i = n - 1; i >= 0; i--) a[i][i] *= b[i][n - 1 - i];"
    ),
    "nine neighbours are updated in place, by a launch that shrinks to one work-item": Case(
        """for (int t = 0; t <= n - 14; t++)
            for (int i = 1; i <= n - 2; i++) for (int j = 1; j <= n - 2; j++)
                a[i][j] = (a[i-1][j-1] + a[i-1][j+1] + a[i][j] + a[i+1][j-1] + a[i+1][j+1]) / 9;"""
    ),
}


TYPES = {
    "errno is left alone, and a header may complete a struct": Case(
        "{i} v[i] += 1;".format(**LOOPS),
        top="struct stat;\n#include <errno.h>\n#include <sys/stat.h>",
        before="errno = 0;",
        after='printf("%d ", errno);',
    ),
    "what is stored in a bool is 0 or 1": Case(
        """{i} {{
            bool is_odd = i & 1, is_small = v[i] / 64;
            flags[i] = 256 * is_odd; flags[i] += 2 * is_small; flags[i] ^= is_set;
            v[i] = flags[i] + (bool)(i * .25) + is_small;
        }}
        {i} any |= v[i] > 2;""".format(**LOOPS),
        top="#include <stdbool.h>\nbool flags[40];",
        before="bool is_set = 7, any = false;",
        after='printf("%d %d ", any, flags[3]);',
    ),
    "enums are unsigned unless a value is negative": Case(
        """{i} {{
            enum side side = i % 2 ? LEFT : RIGHT;
            colours[i] = i % 3 ? colour : GREEN;
            v[i] = (side - 1) / 2 + (colours[i] - 9) / 2;
        }}""".format(**LOOPS),
        top="enum side { LEFT = -5, RIGHT }; typedef enum { RED, GREEN = 4 } hue; hue colours[40];",
        before="hue colour = RED;",
    ),
    "sizes are the compiler's": Case(
        """for (int i = 0; i < (int)(sizeof a / sizeof a[0]); i++)
            for (unsigned j = 0; j < sizeof b[i] / sizeof **b; j++) {
                short own[3][2] = {{0}};
                a[i][j] += sizeof(float) + sizeof(struct pair) * sizeof(i + 1.) + sizeof rows
                    + sizeof own * sizeof own[1] + own[0][0];
            }""",
        top="struct pair { char c; double d; };",
        before="float rows[n][3];",
    ),
    "a counter runs up to a size and is read afterwards": Case(
        "for (i = 0; i < sizeof v / sizeof *v; i++) v[i] += i;",
        params="void",
        call="f()",
        before="size_t i;",
        after='printf("%zu ", i);',
    ),
    "a length is that of the array which it hides": Case(
        "{i} {{ char t[3]; {{ int t[sizeof t]; v[i] = sizeof t; }} }}".format(**LOOPS)
    ),
    "a small local array is private": Case(
        """{i} {j} {{
            static const double weights[] = {{.25, .5, -1}};
            int counts[2][4] = {{{{1}}, 2, n}};
            for (int k = 0; k < 3; k++) counts[k % 2][(int)b[i][k] & 3] += k;
            for (int k = 0; k < 3; k++) a[i][j] += weights[k] * v[j + k] + counts[j % 2][k];
        }}""".format(**LOOPS)
    ),
    "each iteration has its own row of variable length": Case(
        """{i} {{
            double row[n];
            {j} {{ row[j] = 0; {k} row[j] += a[i][k] * b[k][j]; }}
            {j} a[i][j] = row[n - 1 - j];
        }}""".format(**LOOPS)
    ),
    "local arrays pass values from nest to nest": Case(
        """double table[3] = {{1, n}}, wide[40][40] = {{{{2}}}}, turned[n][n + 1];
        {i} {j} turned[j][i] = a[i][j] * table[1] + wide[0][j];
        {i} {j} a[i][j] = turned[i][j] + table[2];""".format(**LOOPS)
    ),
}


@pytest.mark.parametrize(("cases", "level"), [(CASES, 0), (TYPES, 2)], ids=["loops", "types"])
def test_results_are_the_same(cases, level, check):
    said = check(
        joined(cases), flags=["-Wno-missing-braces", "-Wno-int-in-bool-context"], level=level
    )
    assert said.count(" launches, ") == len(said.splitlines()) >= len(cases)


def test_initialisers_that_compilers_only_warn_of(check):
    region = """for (int i = 0; i < n; i++) {
        int surplus[2][2] = {{1, 2}, {i}, {5}}, empty[][2] = {{1}, {}};
        v[i] = surplus[1][i % 2] + sizeof empty;
    }"""
    assert " launches, " in check(program(region), flags=["-w"], level=0)


PARALLEL = {
    "arrays of three dimensions": (
        "{i} {j} {k} cube[i][j][k] *= k;",
        "a 3-D launch",
    ),
    "sums along rows and along columns": (
        "{i} {j} {{ v[j] += a[i][j]; b[0][i] += a[i][j]; }}",
        "as a 1-D launch",
    ),
    "a pivot's row and column": (
        "{k} {i} {j} a[i][j] = fmin(a[i][j], a[i][k] + a[k][j] - 3);",
        "a loop on the host around [a 2-D launch, a 1-D launch",
    ),
    "a scratch array": (
        "{i} {{ {j} {{ v[j] = 0; {k} v[j] += a[i][k] * b[k][j]; }} {j} a[i][j] = v[j]; }}",
        "as a 2-D launch",
    ),
    "a temporary that outlives the region": (
        "{i} {j} {{ kept = 0; {k} kept += b[i][k]; a[i][j] = kept; }}",
        "a 2-D launch, one work-item, a 2-D launch",
    ),
    "temporaries that are set together": (
        "{i} {{ x = y = 0; {j} {{ a[i][j] += x - y; y = x; x = a[i][j]; }} }}",
        "as a 1-D launch",
    ),
    "sweeps there and back": (
        """{k} {{ {i} {{ b[i][0] = 1; {j} b[i][j + 1] = b[i][j] / 2 + a[j][i];
            for (int j = n - 1; j >= 0; j--) a[j][i] = a[j + 1][i] / 2 - b[i][j]; }}
            {i} {j} b[i][j + 1] += a[j][i] + a[i][j]; }}""",
        "a loop on the host around [a 1-D launch",
    ),
}


def test_parallel_loops_are_found_without_force(check):
    cases = {
        name: Case(
            region.format(**LOOPS),
            top="double kept;",
            before="double x, y, (*cube)[5][40] = (void *)a; (void)cube;",
            after='x = y = 1; printf("%a ", kept + x + y);',
            call="f(5); f(0); f(1)" if "cube" in region else "f(33); f(0); f(1)",
        )
        for name, (region, _) in PARALLEL.items()
    }

    def as_planned(remarks):
        for remark, (_, summary) in zip(remarks, PARALLEL.values(), strict=True):
            assert summary in remark.message
        return True

    said = check(joined(cases), level=0, force=False, accepts=as_planned)
    assert said.count(" launches, ") == 3 * len(cases)


STEPPED = [
    """for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++) for (int j = 1; j < m - 1; j++)
            q[i][j] = (p[i - 1][j] + p[i + 1][j] + p[i][j - 1] + p[i][j + 1]) / 4;
        for (int i = 1; i < n - 1; i++) for (int j = 1; j < m - 1; j++) p[i][j] = q[i][j] + t;
    }""",
    """for (int t = 0; t < steps; t++)
    for (int i = 1; i < n - 1; i++) for (int j = 1; j < m - 1; j++)
        p[i][j] = (p[i - 1][j + 1] + p[i][j - 1] + p[i + 1][j - 1] + p[i][j + 1]) / 4;""",
    """for (int i = 1; i < n; i++) for (int j = 1; j < m; j++)
        p[i][j] = fmax(p[i - 1][j - 1] + q[i][j], fmax(p[i - 1][j], p[i][j - 1]) - steps);""",
]


@pytest.mark.parametrize("region", STEPPED, ids=["two grids", "in place", "wavefront"])
def test_a_launch_does_many_steps(region, check):
    each, at = "for (int e = 0; e < 105000; e++)", "[e / 700][e % 700]"
    source = program(
        region,
        params="int steps, int n, int m",
        top="double p[150][700], q[150][700];",
        before=f"{each} p{at} = e % 97, q{at} = e % 5;",
        after=f"{each} v[e % 1600] += p{at} - q{at};",
        call="f(100, 150, 700); f(1, 3, 3); f(0, 0, 9); f(33, 35, 257)",
    )
    said = check(source, accepts=lambda remarks: "wavefront of tiles" in remarks[0].message)
    first, *rest = map(int, re.findall(r"(\d+) launches", said))
    assert first < 50 and len(rest) == 3


def test_nests_share_a_launch_unless_a_work_item_needs_another_s_results(check):
    nests = "{i} v[i] = 0;  {i} {j} v[i] += a[i][j];  {i} b[0][i] = v[%s];".format(**LOOPS)
    said = check(joined({index: Case(nests % index) for index in ("i", "n - i")}), level=0)
    assert re.findall(r"(\d+) launches", said) == ["1", "2"]


def test_random_nests_give_the_same_results(check):
    source, flags = random_nests.program(2, 10), ["-Wno-unused-parameter"]
    said = check(source, flags, level=0, accepts=lambda _: True)
    assert said.count(" launches, ") >= 6 * len(random_nests.SIZES)


def test_the_command_offloads_files_that_are_linked_together(command, tmp_path, environment):
    """They have the same name, and their headers include others from the same folder."""
    for name in ("one", "two"):
        (tmp_path / name / "lib").mkdir(parents=True)
        (tmp_path / name / "lib" / "outer.h").write_text('#include "inner.h"\n')
        (tmp_path / name / "lib" / "inner.h").write_text("typedef float real;\n")
        (tmp_path / name / "k.c").write_text(
            f'#include "lib/outer.h"\nvoid {name}(real *v) {{\n'
            "#pragma scop\nfor (int i = 0; i < 9; i++) v[i] += i * STEP;\n#pragma endscop\n}\n"
        )
        flags = ["-O0", "--device", "none", "--target", "cpu", "-D", f"STEP={ord(name[0])}"]
        done = command("offload", f"{name}/k.c", "-o", f"out/{name}", *flags)
        assert (done.returncode, done.stdout) == (0, "")
        assert "k.c:3:1: remark: offloaded as a 1-D launch" in done.stderr
    (tmp_path / "main.c").write_text(
        "#include <stdio.h>\nvoid one(float *), two(float *);\n"
        'int main(void) { float v[9] = {0}; one(v); two(v); printf("%g", v[8]); }\n'
    )
    files = ["main.c", "out/one/k_host.c", "out/two/k_host.c"]
    subprocess.run(["cc", *files, "-lOpenCL", "-o", "exe"], check=True)
    ran = subprocess.run(["./exe"], env=environment, capture_output=True, text=True, check=True)
    assert (ran.stdout, ran.stderr.count("1 launches")) == (str(8 * (ord("o") + ord("t"))), 2)


@pytest.mark.parametrize("flag", ["-DSTEP=3", "-DREAL=int", "-DCAST=unsigned char"])
def test_a_build_with_other_macros_runs_the_loops(flag, check):
    defaults = {"STEP": 2, "REAL": "float", "CAST": "signed char"}
    top = "".join(f"#ifndef {k}\n#define {k} {v}\n#endif\n" for k, v in defaults.items())
    source = program(
        "for (int i = 0; i < n; i++) v[i] += x / STEP + (narrow)-i;",
        before="REAL x = 5;",
        top=top + "typedef CAST narrow;",
    )
    assert "are not those that it was offloaded with" in check(source, flags=[flag], level=0)


def test_the_text_around_a_region_stays_byte_for_byte(check, tmp_path):
    text = program("for (int i = 0; i < n; i++) v[i] *= 2; // \xe9", top="/* caf\xe9 */")
    source = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode("latin-1")
    assert " launches, " in check(source, level=0)
    host = (tmp_path / "out" / "my program_host.c").read_bytes()
    head, tail = source[3:].split(b"#pragma scop")[0], source.split(b"#pragma endscop")[1]
    assert host.startswith(source[:3]) and head in host and tail in host


# A region, a part of the reason, and how many lines below `#pragma scop` that points.
UNFIT = [
    ("{i} v[i + 1] += v[i];", "depends on another", 0),
    ("{i} v[i] = 1;\n{i} {j}\nv[0] += a[i][j];", "deepest loops are sequential", 3),
    ("{i}\nv[i] = b[1][(int)a[0][i]];", "is not affine", 2),
    ("{i}\n{{ v[i] = 1; if (a[0][i]) break; }}", "cannot be counted", 1),
    ("{i}\nshow();", "it calls 'show'", 2),
    ("{i}\nif (v[i]) return;", "it has a return", 2),
    ("{i} {{ double *q = v; q[i] = 1; }}", "it declares the pointer 'q'", 1),
    ("{i} {{ static int calls; v[i] = calls++; }}", "which outlives it", 1),
    ("{i} {{ int t[2] = {{[1] = 3}}; v[i] = t[1]; }}", "with designators", 1),
    ("{i} {{ enum {{ ONE = 1 }}; v[i] = ONE; }}", "it declares a type", 1),
    ("{i} v[i] = sizeof(enum {{ ONE = 1 }});", "declares a type", 1),
    ("{i} {{ int t[2][0] = {{{{}}}}; v[i] = 1; }}", "the initialiser of 't'", 1),
    ("{i} {{ row t; v[i] = sizeof t; }}", "the typedef of 't'", 1),
    ("{i} rows[i][0] = 1;", "'rows' holds pointers", 1),
    ("{i} if (v[i]) p[i] = 1;", "its size is unknown", 1),
    ("{i} v[i] = n = 2;", "is declared 'register'", 1),
    ("#if 1\nv[0] = 1;\n#endif", "preprocessor directive", 1),
    ("v[0] = 1;\nv[1] = v[2] % 2.0;", "the C compiler rejects it", 2),
    ("v[0] = __real__ v[1];", "whole C99 statements", 1),
]


def test_regions_that_do_not_fit_stay_as_they_are(offload):
    params = "register int n, double **rows, double *p"
    case = partial(Case, params=params, before="typedef int row[n];")
    source = joined({why: case(region.format(**LOOPS)) for region, why, _ in UNFIT})
    _, result = offload(source)
    starts = [at for at, line in enumerate(source.splitlines(), 1) if line == "#pragma scop"]
    for remark, start, (_, reason, below) in zip(result.regions, starts, UNFIT, strict=True):
        assert reason in remark.message
        assert remark.location.line == start + below, reason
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
