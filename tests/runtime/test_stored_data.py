"""Launch files whose data is in `.npy` files, and the writing of launch files."""

from pathlib import Path

import numpy as np
import pytest

from polycl.frontend import parse
from polycl.ir.diagnostics import InputError
from polycl.runtime.launch import Alias, Launch, Local, Sampler, Value
from polycl.runtime.launchfile.arguments import kernel_of, make_case
from polycl.runtime.launchfile.document import Document
from polycl.runtime.launchfile.plan import read_plans
from polycl.runtime.launchfile.writing import Recorded, written

STRUCT = "typedef struct { char c; struct { float x; } in[2]; union { short s; int i; }; } S;"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def module_of(parameters):
    return parse(f"{STRUCT} __kernel void k({parameters}) {{}}", filename="k.cl").module


def launch_of(parameters, text):
    (plan,) = read_plans(Document(Path("k.toml"), text))
    return make_case(plan, kernel_of(plan, module_of(parameters)), 1 << 20).launch


def argument(parameter, entry):
    return launch_of(parameter, f"version = 1\nglobal = 1\nargs.a = {entry}").arguments[0]


@pytest.mark.parametrize(
    ("element", "stored", "expected"),
    [
        ("float", np.array([0.5, 2]), [[0.5], [2]]),
        ("int", np.array([1, -2], ">i8"), [[1], [-2]]),
        ("uchar2", np.asfortranarray([[1, 2], [3, 4]]), [[1, 2], [3, 4]]),
        ("float2", np.array([1 + 2j]), [[1, 2]]),
        ("int3", np.array([[1, 2, 3]]), [[1, 2, 3, 0]]),
        ("int", np.array(True), [[1]]),
    ],
)
def test_values_are_converted_to_the_arguments_type(element, stored, expected):
    np.save("a b.npy", stored)
    assert argument(f"__global {element} *a", "{ file = 'a b.npy' }").tolist() == expected


@pytest.mark.parametrize(
    ("element", "stored", "message"),
    [
        ("int", np.ones(2), "holds float64 values, but the argument's are int"),
        ("uchar", np.array([256]), "256 does not fit the type uchar"),
        ("float", np.array([1e300]), "1e\\+300 does not fit"),
        ("float4", np.ones(6), "no whole number of elements"),
        ("float", np.ones(3), "holds 3 elements, but 2 are wanted"),
        ("float", np.array([{}]), "is not a .npy file of numbers"),
    ],
)
def test_data_that_does_not_fit_is_refused(element, stored, message):
    np.save("a.npy", stored)
    with pytest.raises(InputError, match=f"args.a.file: .*{message}"):
        argument(f"__global {element} *a", "{ file = 'a.npy', count = 2 }")


def test_members_land_at_their_offsets():
    value = argument("S a", "{ fields = { c = -1, 'in.x' = [0.5, 2], i = 7 } }")
    assert value.data == b"\xff\0\0\0" + np.float32([0.5, 2]).tobytes() + np.int32(7).tobytes()


def test_what_is_written_reads_back_the_same():
    parameters = (
        "__global S *a, __global float *b, __global void *c, __global int *d, __local int *e, "
        "S f, ulong g, float2 h, float i, sampler_t j"
    )
    data = np.random.default_rng(0).integers(0, 256, 256, np.uint8)
    values = [data[:16], np.uint64(2**64 - 1), np.float32([-0.0, 0.1]), np.uint32(0xFFC00123)]
    others = (Alias(0, 128, 64), data[:5], None, Local(12), *(Value(v.tobytes()) for v in values))
    launch = Launch("k", (4, 2), (2, 1), (1, 0), (data, *others, Sampler("repeat", "linear", True)))
    text, arrays = written([Recorded(launch, module_of(parameters).items[-1].params)], ".")
    for name, array in arrays.items():
        np.save(name, array)
    again = launch_of(parameters, text)

    def plain(launch):
        arguments = [a.tobytes() if isinstance(a, np.ndarray) else a for a in launch.arguments]
        return launch.global_size, launch.local_size, launch.offset, arguments

    assert plain(again) == plain(launch)
