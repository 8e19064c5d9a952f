"""`polycl capture`, on real host programs, and replays of what it saves."""

import shutil
import signal
import tomllib
from pathlib import Path

import numpy as np
import pytest
from host_programs import own_cache, program  # noqa: F401

import polycl


def launches_of(name):
    return tomllib.loads(Path("out", f"{name}.toml").read_text())["launch"]


def data(entry):
    return np.load(Path("out", entry["file"])).tolist()


def reasons(done):
    return [dropped.reason for dropped in done.dropped]


def test_a_capture_holds_all_that_a_replay_needs(command):
    app = program("""
        import shutil

        Path("headers").mkdir()
        Path("headers/factor.h").write_text("#define FACTOR (N + 1)")
        source = b'#include "factor.h"\\r\\n// \\xff' + SCALE.encode()
        Path("source").write_bytes(source)
        programs = [cl.Program(context, source).build(f"-Iheaders -DN={n}") for n in (1, 2, 3)]
        shutil.rmtree("headers")
        print(*map(scales_by, programs[:2]), flush=True)
        os.kill(os.getpid(), 9)
        """)
    done = command("capture", "-o", "out", "--", *app)
    assert (done.returncode, done.stdout) == (128 + signal.SIGKILL, "2.0 3.0\n")
    assert "captured 2 launches of 2 programs in out, from 3 builds" in done.stderr
    assert sorted(path.name for path in Path("out").glob("*.cl")) == ["scale-2.cl", "scale.cl"]
    assert Path("out/scale.cl").read_bytes() == Path("source").read_bytes()
    assert "-DN=2" in Path("out/scale-2.cl.options").read_text().split()
    assert data(launches_of("scale")[0]["args"]["a"]) == [1] * 100
    shutil.move("out", "moved")
    assert command("opt", "moved", "-o", "fast", "--device=none", "--target=cpu").returncode == 0


def test_every_kind_of_argument_and_range_is_recorded(command):
    app = program("""
        from pyopencl.tools import ImmediateAllocator, MemoryPool

        built = cl.Program(context, '''
            typedef struct { int i; float f; } pair;
            kernel void blend(global int *a, global int *b, global int *none, local int *tile,
                            short n, float2 v, pair p) {
                tile[0] = n;
                a[get_global_id(0)] += tile[0] + b[16] + !none + (int)v.y + p.i;
            }
            kernel void sample(read_only image2d_t image, sampler_t s, global float4 *out) {
                out[get_global_id(0)] = read_imagef(image, s, (int2)(get_global_id(0), 1));
            }
            kernel void rest(global int *a) { if (a[0] < 0) a[0] = 0; }
            ''').build()
        step = device.mem_base_addr_align // 32
        numbers = np.arange(4 * step, dtype=np.int32)
        whole = buffer(numbers)
        low, high = whole[4 * step : 12 * step], whole[8 * step :]
        pair = np.array((4, 0.5), "i4,f4")[()]
        rest = (None, cl.LocalMemory(4), np.int16(2), np.float32([0, 3]), pair)

        blend = built.blend
        blend(queue, (2,), (1,), high, low, *rest, global_offset=(1,))
        blend.set_args(hidden := buffer(numbers, cl.mem_flags.HOST_NO_ACCESS), hidden, *rest)
        cl.enqueue_nd_range_kernel(queue, blend, (2, 1), (1,), g_times_l=True)
        cl.enqueue_copy(queue, pooled := MemoryPool(ImmediateAllocator(queue))(400), numbers[:100])
        blend.set_scalar_arg_dtypes([None] * 4 + [np.int16, cl.cltypes.float2, pair.dtype])
        blend(queue, (1,), None, pooled, whole, *rest[:2], 7, *rest[3:])

        pixels = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
        image = cl.image_from_array(context, pixels, 4)
        sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
        built.sample(queue, (3,), None, image, sampler, out := buffer(np.zeros(12, np.float32)))
        assert (read(out) == pixels[1].ravel()).all()
        built.rest(queue, (1,), None, whole)
        """)
    done = polycl.capture(app, "out")
    assert (done.status, done.dropped) == (0, ())
    parts, same, packed, sample, rest = launches_of("blend")
    step = parts["args"]["a"]["offset"] // 4
    assert data(parts["args"]["b"]) == list(range(step, 4 * step))
    assert (parts["args"]["a"]["alias"], parts["offset"]) == ("b", [1])
    assert (parts["args"]["n"], parts["args"]["v"]) == (2, [0, 3])
    assert parts["args"]["p"] == {"bytes": "040000000000003f"}
    assert (same["global"], same["local"], same["args"]["b"]) == ([2, 1], [1, 1], {"alias": "a"})
    assert data(same["args"]["a"]) == list(range(4 * step))
    assert (packed["args"]["n"], data(packed["args"]["a"])[:100]) == (7, list(range(100)))
    assert (sample["args"]["image"]["image"], sample["args"]["s"]["addressing"]) == (
        [3, 2],
        "clamp",
    )
    assert data(sample["args"]["image"]) == list(range(24))
    assert rest["idle"] and "idle" not in sample
    assert command("compare", "--force", "--no-time", "out").returncode == 0


def test_a_launch_that_waits_for_a_user_event_sees_what_it_waited_for():
    app = program("""
        scale = cl.Program(context, SCALE).build("-DFACTOR=2").scale
        unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
        for size, properties in ((4, 0), (8, device.queue_properties & unordered)):
            own, gate = cl.CommandQueue(context, properties=properties), cl.UserEvent(context)
            a, fives = buffer(np.zeros(size, np.float32)), buffer(np.full(size, 5, np.float32))
            written = cl.enqueue_copy(own, a, fives, wait_for=[gate])
            launched = scale(own, (size,), None, a, wait_for=[written] if properties else None)
            gate.set_status(cl.command_execution_status.COMPLETE)
            launched.wait()
            assert set(read(a)) == {10}
        """)
    done = polycl.capture(app, "out")
    assert (done.status, done.dropped) == (0, ())
    assert [data(launch["args"]["a"]) for launch in launches_of("scale")] == [[5] * 4, [5] * 8]


def test_a_capture_that_fills_a_buffer_with_infinities_passes(command):
    app = program("""
        source = "__kernel void far(__global float *a) { a[get_global_id(0)] = INFINITY; }"
        cl.Program(context, source).build().far(queue, (8,), None, buffer(np.ones(8, np.float32)))
        scales_by(cl.Program(context, SCALE).build("-DFACTOR=2"))
        """)
    assert polycl.capture(app, "out").status == 0
    assert command("compare", "--no-time", "out").returncode == 0


def test_what_is_dropped_has_a_reason():
    app = program("""
        built = cl.Program(context, SCALE).build("-DFACTOR=2")
        scale, a = built.scale, buffer(np.ones(8, np.float32))
        try:
            scale(queue, (8,), (1 << 20,), a)
        except cl.Error:
            pass
        scale(queue, (8,), None, big := buffer(np.ones(1 << 19, np.float32)))
        scale(queue, (8,), None, cl.SVM(shared := cl.csvm_empty(context, 8, np.float32)))
        for size in (1, 1, 1, 2, 3, 4):
            scale(queue, (size,), None, a)
        assert read(a).tolist() == [64, 8, 4, 2, 1, 1, 1, 1]
        """)
    done = polycl.capture(app, "out", launches=2, megabytes=1)
    assert done.status == 0
    assert [launch["global"] for launch in launches_of("scale")] == [[1], [2]]
    expected = ("refused", "--size", "virtual memory", "the same", "--launches")
    for words, reason in zip(expected, reasons(done), strict=True):
        assert words in reason and reason in str(done)


def test_a_linked_program_runs_and_is_dropped(device):
    if "Portable Computing Language 3.0" in str(device):
        pytest.skip("this PoCL crashes in clLinkProgram")
    app = program("""
        parts = [cl.Program(context, SCALE).compile("-DFACTOR=2")]
        assert scales_by(cl.link_program(context, parts)) == 2
        """)
    done = polycl.capture(app, "out")
    (reason,) = reasons(done)
    assert done.status == 0 and "linked" in reason


def test_a_folder_that_is_in_use_is_refused_before_the_program_runs():
    Path("out").mkdir()
    Path("out/mine").write_text("precious")
    for output in ("out", "out/mine"):
        with pytest.raises(polycl.InputError, match=r"not empty|cannot make the folder"):
            polycl.capture(["touch", "ran"], output)
    assert not Path("ran").exists() and Path("out/mine").read_text() == "precious"
