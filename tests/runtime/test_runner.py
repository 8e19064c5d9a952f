import numpy as np
import pytest

from differential import run_on
from polycl.runtime.errors import BuildError, CrashError, HangError, RunError
from polycl.runtime.launch import Alias, Launch, Local, Program, Value
from polycl.runtime.runner import Runner

SCALE = """
__kernel void scale(__global const float *a, __global float *b, float factor) {
    b[get_global_id(0)] = factor * a[get_global_id(0)];
}"""
POKE = "__kernel void poke(__global int *a, long at) { a[at] += 1; }"
TWO = np.float32(2)


def ramp(count):
    return np.arange(count, dtype=np.float32)


def test_returns_the_arrays_and_leaves_the_callers_alone(run_kernel):
    a, b = ramp(6).reshape(2, 3), np.zeros((2, 3), np.float32)
    after = run_kernel(SCALE, "scale", (6,), args=[a, b, TWO])
    assert [x.tolist() for x in after] == [[[0, 1, 2], [3, 4, 5]], [[0, 2, 4], [6, 8, 10]]]
    assert not b.any()


def test_alias_with_a_global_offset(run_kernel):
    (a,) = run_kernel(SCALE, "scale", (2,), args=[ramp(5), Alias(0), TWO], offset=(2,))
    assert a.tolist() == [0, 1, 4, 6, 4]


def test_sub_buffer(run_kernel):
    (a,) = run_kernel(SCALE, "scale", (3,), args=[ramp(260), Alias(0, 1024), TWO])
    assert a[255:].tolist() == [255, 0, 2, 4, 259]


def test_misaligned_sub_buffer_names_the_alignment(run_kernel):
    with pytest.raises(RunError, match=r"starts at byte 4, .* needs a multiple of \d+"):
        run_kernel(SCALE, "scale", (1,), args=[ramp(8), Alias(0, 4), TWO])


def test_local_memory_vector_null_and_options(run_kernel):
    source = """
    __kernel void k(__global int *out, __local int *tile, int2 v, __global int *absent) {
        tile[get_local_id(0)] = get_global_id(0) * v.x + v.y;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = tile[1 - get_local_id(0)] + (absent ? 0 : N);
    }"""
    args = [np.zeros(4, np.int32), Local(8), Value(np.int32([10, 1]).tobytes()), None]
    (out,) = run_kernel(source, "k", (4,), (2,), args, options=["-DN=100"])
    assert out.tolist() == [111, 101, 131, 121]


@pytest.mark.parametrize("index", [-1, 4, 1000])
def test_stray_write(run_kernel, index):
    with pytest.raises(RunError, match=f"outside argument 0, at byte {4 * index}$"):
        run_kernel(POKE, "poke", (1,), args=[np.zeros(4, np.int32), np.int64(index)])


def test_build_error_holds_the_log(run_kernel):
    with pytest.raises(BuildError, match="nowhere_declared"):
        run_kernel("__kernel void k(void) { nowhere_declared = 1; }", "k", (1,))


def test_works_again_after_a_crash(run_kernel):
    with pytest.raises(CrashError, match="crashed"):
        run_kernel(POKE, "poke", (1,), args=[np.zeros(1, np.int32), np.int64(1 << 45)])
    (a,) = run_kernel(POKE, "poke", (1,), args=[np.zeros(2, np.int32), np.int64(1)])
    assert a.tolist() == [0, 1]


def test_hang(device):
    source = "__kernel void k(__global volatile int *a) { while (a[0] == 0) a[1]++; }"
    with Runner(device, timeout=2) as runner, pytest.raises(HangError, match="within 2 s"):
        run_on(runner, source, "k", (1,), args=[np.zeros(2, np.int32)])


def test_every_timed_run_gets_fresh_inputs(runner):
    crash_if_stale = "__kernel void k(__global long *a) { a[a[0]] = 1L << 45; }"
    launch = Launch("k", (1,), None, None, (np.zeros(1, np.int64),))
    assert all(runner.time(Program(crash_if_stale), launch) >= 0 for _ in range(3))
    assert runner.run(Program(crash_if_stale), launch).buffers[0] == 1 << 45


def test_a_kernel_that_the_source_lacks_is_named(device):
    with Runner(device, cold=True) as runner, pytest.raises(RunError, match="has no kernel 'peek'"):
        run_on(runner, POKE, "peek", (1,))


def test_unreadable_bitcode_in_the_runtimes_cache_loses_no_kernel(device, tmp_path, monkeypatch):
    def poked():
        with Runner(device) as runner:
            return run_on(runner, POKE, "poke", (1,), args=[np.zeros(1, np.int32), np.int64(0)])

    if not (device.platform.startswith("Portable") and device.driver_version.startswith("3.0")):
        pytest.skip("only the PoCL wheel takes unreadable bitcode for an empty program")
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path))
    poked()
    (cached,) = tmp_path.rglob("program.bc")
    cached.write_bytes(cached.read_bytes()[:200])
    assert poked() == [[1]]
