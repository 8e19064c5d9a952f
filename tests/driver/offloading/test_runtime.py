"""What an offloaded program decides as it runs: whether to offload, to copy and to build."""

import re
import subprocess

import pytest
from c_programs import LOOPS, program

APART = """#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
__typeof__(clGetDeviceInfo) __real_clGetDeviceInfo;
cl_int __wrap_clGetDeviceInfo(cl_device_id d, cl_device_info q, size_t n, void *to, size_t *size) {
    if (q != CL_DEVICE_HOST_UNIFIED_MEMORY) return __real_clGetDeviceInfo(d, q, n, to, size);
    return *(cl_bool *)to = 0;
}
"""
DOUBLING = program("for (int i = 0; i < n; i++) v[i] *= 2;")


def barring(function):
    """Flags with which a call of `function` crashes the program."""
    return [f"-Wl,--wrap={function},--defsym=__wrap_{function}=0"]


@pytest.mark.parametrize(("when", "reason"), [("", "too little work"), ("never", "is never")])
def test_a_region_that_is_not_offloaded_makes_no_opencl_call(when, reason, check):
    settings = {"flags": barring("clGetPlatformIDs"), "variables": {"POLYCL_OFFLOAD": when}}
    assert reason in check(DOUBLING, level=0, **settings)


def test_a_region_with_more_launches_than_work_stays_on_the_host(check):
    region = (
        "{k} {{ for (int j = 0; j < 30; j++) v[j] += b[0][0]; b[0][0] = v[29] / 9 - b[0][0]; }}"
    )
    source = program(region.format(**LOOPS), call="f(200000)")
    said = check(source, flags=barring("clGetPlatformIDs"), variables={"POLYCL_OFFLOAD": "auto"})
    assert "the device would not be faster" in said


def test_repeated_calls_earn_back_the_start_up(check):
    """Each call divides three million times in a row, which many lanes can do at once."""
    region = "{i} for (int t = 0; t < 2000; t++) v[i] = 3 / (v[i] + 1);".format(**LOOPS)
    source = program(region, call="for (int k = 0; k < 100; k++) f(1600)")
    first, *later = check(source, variables={"POLYCL_OFFLOAD": ""}).splitlines()
    assert "would not pay yet" in first
    assert any(" launches, " in line for line in later)


def test_a_forked_child_runs_the_loops(check):
    source = program(
        "for (int i = 0; i < n; i++) v[i] *= 2;",
        top="#include <sys/wait.h>\n#include <unistd.h>",
        call="f(9); fflush(0); if (fork()) wait(0); f(20)",
    )
    said = re.findall(r"was forked|launches", check(source, level=0))
    assert said == ["launches", "was forked", "launches"]


def test_programs_share_the_built_kernels_and_mend_a_damaged_file(check, environment, tmp_path):
    variables = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    check(DOUBLING, variables=variables, level=0)
    (file,) = (tmp_path / "cache" / "polycl" / "offload").iterdir()
    damaged = file.read_bytes()[:-9]
    file.write_bytes(damaged)
    settings = {
        "env": environment | variables,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
    }
    runs = [subprocess.Popen([tmp_path / "own"], **settings) for _ in range(4)]
    ((printed, said),) = {
        (out, b" launches" in err) for out, err in (r.communicate() for r in runs)
    }
    assert said and printed == subprocess.check_output([tmp_path / "plain"])
    assert [*file.parent.iterdir()] == [file] and file.read_bytes() != damaged

    no_build = barring("clCreateProgramWithSource")
    assert " launches, " in check(DOUBLING, flags=no_build, variables=variables, level=0)
    file.chmod(0o666)
    with pytest.raises(subprocess.CalledProcessError):
        check(DOUBLING, flags=no_build, variables=variables, level=0)


def test_the_kernels_are_built_ahead(check, environment, target, tmp_path, monkeypatch):
    variables = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    for name, value in (environment | variables).items():
        monkeypatch.setenv(name, value)
    no_build = barring("clCreateProgramWithSource")
    assert " launches, " in check(DOUBLING, no_build, variables, target=target, level=0)


@pytest.fixture
def apart(tmp_path):
    """Flags with which the device says that it has memory of its own."""
    (tmp_path / "apart.c").write_text(APART)
    return [tmp_path / "apart.c", "-Wl,--wrap=clGetDeviceInfo"]


def test_only_what_is_read_and_written_is_copied_and_only_to_other_memory(check, apart):
    source = program(
        "for (int i = 2; i < 5; i++) for (int j = 0; j < n; j++) a[i][j] = v[j];", call="f(40)"
    )
    assert "1 launches, 0 bytes in, 0 bytes out" in check(source, level=0)
    assert "1 launches, 320 bytes in, 960 bytes out" in check(source, flags=apart, level=0)


def test_the_gaps_between_rows_belong_to_other_threads(check, apart):
    source = program(
        "for (int i = 0; i < n; i++) for (int t = 0; t < 300000; t++) a[i][0] += a[i][2];",
        top="#include <pthread.h>\nvolatile int stop; long count;\n"
        "void *other(void *p) { volatile double *gap = &a[5][1]; *gap = 0;"
        " while (!stop) *gap += 1, count++; *gap -= count; return p; }",
        call="pthread_t t; pthread_create(&t, 0, other, 0); f(33); stop = 1; pthread_join(t, 0)",
    )
    for flags in ([], apart):
        assert " launches, " in check(source, flags=["-pthread", *flags], level=0)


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
    (line,) = said.splitlines()
    assert "no usable OpenCL device that matches POLYCL_DEVICE, so the original loops run" in line
