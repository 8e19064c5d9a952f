"""Offloaded programs are built with the C compiler, and must print what their originals print."""

import os
import re
import subprocess
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest
import random_nests

import polycl
from polycl.runtime.discovery import intel_wheel_library

PROGRAMS = sorted((Path(__file__).parents[3] / "benchmarks" / "plain").glob("*.c"))
PRELUDE = """#include <math.h>
#include <stdio.h>
double a[40][40], b[40][40], v[1600];
static void show(void) {
    double sum = 0;
    for (int i = 0; i < 1600; i++) sum = sum * .99 + a[i / 40][i % 40] + b[i / 40][i % 40] + v[i];
    printf("%a\\n", sum);
}
"""
PROBE = """#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
int main(void) {
    const char *source = "__kernel void k(void) {}";
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, 0)) return 1;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0)) return 1;
    cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
    return !!clBuildProgram(clCreateProgramWithSource(context, 1, &source, 0, 0), 0, 0, "", 0, 0);
}
"""
RESET = """
    for (int i = 0; i < 1600; i++) a[i / 40][i % 40] = v[i] = i % 37, b[i / 40][i % 40] = i % 11;
"""


@dataclass
class Case:
    """A function `f` with a region, what stands above it, and how it is called."""

    region: str
    params: str = "int n"
    call: str = "f(33)"
    before: str = ""
    after: str = ""
    top: str = ""


def joined(cases):
    """One program for all the named `cases`, since starting a runtime takes longer than any."""
    functions, calls = [], []
    for at, (name, case) in enumerate(cases.items()):
        body = f"{case.before}\n#pragma scop\n{case.region}\n#pragma endscop\n{case.after}"
        functions.append(f"{case.top}\nvoid f{at}({case.params}) {{ {body} }}\n")
        call = re.sub(r"\bf\(", f"f{at}(", case.call)
        calls.append(f'{RESET}    printf("{name}: "); {call}; show();')
    return "".join([PRELUDE, *functions, "int main(void) {", *calls, "\n}\n"])


def program(region, **parts):
    return joined({"f": Case(region, **parts)})


def all_offloaded(remarks):
    return {remark.identifier for remark in remarks} == {"offloaded"}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Shows the system's ICD loader a runtime from a wheel, which only pyopencl would find.

    Intel's comes first, since it builds fastest.
    """
    folder, variables = tmp_path_factory.mktemp("vendors"), os.environ | {"POLYCL_VERBOSE": "1"}
    pocl = Path(find_spec("pyopencl").origin).parent.glob(".libs/libpocl*.so")
    if library := intel_wheel_library() or next(pocl, None):
        (folder / "wheel.icd").write_text(f"{library}\n")
        variables["OCL_ICD_VENDORS"] = str(folder)
    (folder / "probe.c").write_text(PROBE)
    if subprocess.run(["cc", "probe.c", "-lOpenCL"], cwd=folder, capture_output=True).returncode:
        pytest.skip("needs OpenCL's headers and loader, as in Debian's ocl-icd-opencl-dev")
    if subprocess.run([folder / "a.out"], env=variables, capture_output=True).returncode:
        assert library and not intel_wheel_library(), "a C program finds no working runtime"
        pytest.skip("the PoCL wheel does not know this processor; the extra 'intel' does")
    return variables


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

    def check(source, flags=(), variables=None, accepts=all_offloaded, **options):
        path, result = offload(source, **{"force": True} | options)
        assert accepts(result.regions), result.regions
        strict = [
            "-std=c99",
            "-D_POSIX_C_SOURCE=200809L",
            "-pedantic",
            "-Wall",
            "-Wno-unknown-pragmas",
            "-Werror",
            *flags,
        ]
        own = run(tmp_path / "out" / f"{path.stem}_host.c", strict, variables or {})
        assert own.stdout == run(path, [*options.get("options", ()), *flags], {}).stdout != ""
        return own.stderr

    return check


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
        "for (int i = 0; i < size; i++) v[i] += div + rand + strlen[i];",
        top="static int div = 3, strlen[40] = {1}; enum { rand = 5 }; typedef char uint32_t;\n"
        "#define size n\n#define exit(x) x",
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


def test_results_are_the_same(check):
    said = check(joined(CASES), level=0)
    assert said.count(" launches, ") == len(said.splitlines()) >= len(CASES)


LOOPS = {name: f"for (int {name} = 0; {name} < n; {name}++)" for name in "ijk"}
PARALLEL = {
    "arrays of three dimensions": (
        "{i} {j} {k} cube[i][j][k] *= k;",
        "a 3-D launch",
    ),
    "sums along rows and along columns": (
        "{i} {j} {{ v[j] += a[i][j]; b[0][i] += a[i][j]; }}",
        "a 1-D launch 2 times",
    ),
    "a pivot's row and column": (
        "{k} {i} {j} a[i][j] = fmin(a[i][j], a[i][k] + a[k][j] - 3);",
        "a loop on the host around [a 2-D launch, a 1-D launch",
    ),
    "a scratch array": (
        "{i} {{ {j} {{ v[j] = 0; {k} v[j] += a[i][k] * b[k][j]; }} {j} a[i][j] = v[j]; }}",
        "a 2-D launch 2 times",
    ),
    "a temporary that outlives the region": (
        "{i} {j} {{ kept = 0; {k} kept += b[i][k]; a[i][j] = kept; }}",
        "a 2-D launch 2 times",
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


def test_random_nests_give_the_same_results(check):
    said = check(random_nests.program(2, 10), level=0, accepts=lambda _: True)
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


def test_overlapping_pointers_take_the_original_loops(check):
    source = program(
        "for (int i = 0; i < n; i++) p[i] = q[i] * scale;",
        params="int n, double *p, double *q",
        call="f(33, v + 1, v); f(1, &scale, v); f(33, v + 33, v); f(0, 0, 0)",
        top="double scale = 3;",
    )
    said = re.findall(r"pointers overlap|\d+ launches", check(source, level=0))
    assert said == ["pointers overlap", "pointers overlap", "1 launches", "0 launches"]


def test_a_pointer_to_a_global_counter_takes_the_original_loops(check):
    source = program(
        "for (turn = 0; turn < n; turn++) v[turn] = p[0];",
        params="int n, int *p",
        call="f(33, &turn); show(); f(33, &other)",
        top="int turn, other = 5;",
    )
    said = re.findall(r"pointers overlap|\d+ launches", check(source, level=0))
    assert said == ["pointers overlap", "1 launches"]


def test_without_a_device_it_says_so_once_and_runs_the_loops(check):
    source = program("for (int i = 0; i < n; i++) v[i] *= 2;", call="f(3); f(9)")
    said = check(source, variables={"POLYCL_DEVICE": "none such", "POLYCL_VERBOSE": ""})
    assert said == "polycl: there is no usable OpenCL device, so the original loops run\n"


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
    ("{i} rows[i][0] = 1;", "'rows' holds pointers", 1),
    ("{i} if (v[i]) p[i] = 1;", "its size is unknown", 1),
    ("{i} v[i] = n = 2;", "is declared 'register'", 1),
    ("#if 1\nv[0] = 1;\n#endif", "preprocessor directive", 1),
    ("v[0] = 1;\nv[1] = v[2] % 2.0;", "the C compiler rejects it", 2),
    ("v[0] = __real__ v[1];", "whole C99 statements", 1),
]


def test_regions_that_do_not_fit_stay_as_they_are(offload):
    params = "register int n, double **rows, double *p"
    source = joined({why: Case(region.format(**LOOPS), params) for region, why, _ in UNFIT})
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
