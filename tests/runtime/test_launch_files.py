from pathlib import Path

import numpy as np
import pytest

from polycl.frontend import parse
from polycl.ir.diagnostics import InputError
from polycl.ir.target import Dialect
from polycl.runtime.launch import Alias, Local, Value
from polycl.runtime.launchfile.arguments import check_names, kernel_of, make_case
from polycl.runtime.launchfile.document import Document
from polycl.runtime.launchfile.expressions import Sizes
from polycl.runtime.launchfile.plan import read_plans

HEAD = "version = 1\nglobal = 8\n"


def plans(text):
    return read_plans(Document(Path("/kernels/k.toml"), text))


def cases(source, text):
    module = parse(source, filename="k.cl", options=(), dialect=Dialect()).module
    launches = [(plan, kernel_of(plan, module)) for plan in plans(text)]
    check_names(launches)
    return [make_case(plan, kernel, max_buffer_bytes=1 << 20) for plan, kernel in launches]


def arguments(parameters, entries):
    source = f"struct s {{ int i; }}; __kernel void k({parameters}) {{}}"
    return cases(source, f"{HEAD}[args]\n{entries}")[0].launch.arguments


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("n * (m + 1)", 105),
        ("-n / 2", -3),
        ("-n % 2", -1),
        ("n / 2.0", 3.5),
        (" 1 << 10 >> 1", 512),
        ("round_up(n, 4) + ceil_div(n, 4)", 10),
        ("max(min(n, 3), 0x2)", 3),
    ],
)
def test_expressions(expression, value):
    sizes = Sizes({"m": (("m",), "2 * n"), "n": (("n",), 7)})
    assert sizes.number(("key",), expression) == value


def test_launches_inherit_entry_by_entry():
    first, second = plans("""
        version = 1
        global = ["n", "m"]
        local = [2, 2]
        options = "-D A=1 -I include"
        defines = { N = "n" }
        sizes = { n = 4, m = "2 * n" }
        [[launch]]
        name = "shared"
        [[launch]]
        sizes.n = 5
        local = []
        offset = [1, "n"]
        time = false
    """)
    assert (first.name, first.global_size, first.local_size) == ("shared", (4, 8), (2, 2))
    assert (second.name, second.global_size, second.local_size) == ("2", (5, 10), None)
    assert (first.offset, second.offset, first.timed, second.timed) == (None, (1, 5), True, False)
    assert second.options == ("-DA=1", "-I/kernels/include", "-DN=5")


def test_kernels_share_arguments_and_take_sizes_by_name():
    source = "__kernel void f(__global int *a, int n) {} __kernel void g(short n, float x) {}"
    text = """
        sizes = { n = 3 }
        args = { a = { count = "n", fill = "index" }, x = "1.0 / 4" }
        launch = [{ kernel = "f" }, { kernel = "g" }]
    """
    f, g = (case.launch.arguments for case in cases(source, HEAD + text))
    assert (f[0].ravel().tolist(), f[1]) == ([0, 1, 2], Value(np.int32(3).tobytes()))
    assert g == (Value(np.int16(3).tobytes()), Value(np.float32(0.25).tobytes()))


def test_arguments_that_are_not_buffers():
    parameters = """__global float2 *early, __global int *a, __constant int *same,
        __local float3 *tile, __global int *none, uchar3 v, int2 splat"""
    entries = """
        early = { alias = "a", offset = 16, count = 2 }
        a = { count = 64 }
        same = { alias = "a" }
        tile = { count = 5 }
        none = { null = true }
        v = [1, 2, 255]
        splat = -1
    """
    early, _, *rest = arguments(parameters, entries)
    assert early == Alias(1, 128, 16)
    assert rest == [Alias(1), Local(80), None, Value(b"\x01\x02\xff\x00"), Value(b"\xff" * 8)]


@pytest.mark.parametrize(
    ("parameter", "entry", "dtype", "rows"),
    [
        ("half *a", "count = 2, fill = 1.5", "f2", [[1.5], [1.5]]),
        ("double *a", "count = 1, fill = -inf", "f8", [[-np.inf]]),
        ("long *a", 'fill = [1, "1 << 62"]', "i8", [[1], [1 << 62]]),
        ("char2 *a", "count = 2, fill = [1, 2, 3]", "i1", [[1, 2], [3, 1]]),
        ("int3 *a", 'count = 2, fill = "index"', "i4", [[0, 1, 2, 0], [3, 4, 5, 0]]),
        ("uint (*a)[2]", "count = 1, fill = 7", "u4", [[7], [7]]),
        ("struct s *a", 'type = "ushort2", count = 1, fill = 1', "u2", [[1, 1]]),
    ],
)
def test_fills(parameter, entry, dtype, rows):
    (a,) = arguments(f"__global {parameter}", f"a = {{ {entry} }}")
    assert (a.dtype, a.tolist()) == (np.dtype(dtype), rows)


def test_random_fills_keep_their_range():
    entries = """
        a = { count = 999, range = [-2, 2] }
        h = { count = 9999, range = [1, 1.01] }
        u = { count = 99, range = [0, "1 << 64"] }
    """
    a, h, u = arguments("__global char *a, __global half *h, __global ulong *u", entries)
    assert set(a.ravel()) == {-2, -1, 0, 1}
    assert (h.min(), h.max() < np.float16(1.01)) == (1, True)
    assert u.max() > 1 << 63


def test_version_1s_random_values_never_change():
    entries = "a = { count = 3 }\nb = { count = 3 }\nc = { count = 3, seed = 1 }"
    made = arguments("__global float *a, __global int *b, __global int *c", entries)
    assert [array.ravel().tolist() for array in made] == [
        [0.03768841549754143, -0.8512638211250305, 0.2275993376970291],
        [9, 17, 18],
        [63, 36, 55],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("global = 8", "1:1: error: version: missing; begin the file with 'version = 1'"),
        ("version = 2\nnew = 1", "1:1: error: version: this polycl reads up to version 1"),
        ("version = 1", "1:1: error: global: missing"),
        ("version = 1\nglobal = [8", "2:1: error: Unclosed array"),
        (HEAD + "local = n", "3:9: error: Invalid value"),
        (HEAD + "locl = 2", "3:1: error: locl: unknown key; did you mean 'local'?"),
        (HEAD + "local = [2, 2]", "3:1: error: local: has 2 values, but 'global' has 1"),
        (HEAD + "local = true", "3:1: error: local: expected a number"),
        (HEAD + "local = 0", "3:1: error: local: must be at least 1, but is 0"),
        (HEAD + "[launch]", "3:1: error: launch: begin each launch with [[launch]]"),
        (HEAD + "options = '-D'", "3:1: error: options: bad build options"),
        (HEAD + "kernel = 'q'", "3:1: error: kernel: there is no kernel 'q'; the source has: k"),
        (HEAD + "sizes.n = 'n'", "3:7: error: sizes.n: in 'n': the size 'n' depends on itself"),
        (HEAD + "sizes.n = '1 / 0'", "3:7: error: sizes.n: in '1 / 0': "),
        (HEAD + "sizes.n = '2 *'", "3:7: error: sizes.n: cannot read the expression '2 *'"),
        (HEAD + "sizes.n = 'exit(1)'", "3:7: error: sizes.n: in 'exit(1)': only numbers"),
        (HEAD + "[args]\nb = 1", "4:1: error: args.b: no such argument"),
        (HEAD + "[args]\nn = 1", "3:1: error: args.a: missing; 'k' needs it"),
        (
            HEAD + "[[launch]]\n[[launch]]\n# odd\nlocal = [\n'm',\n]",
            "6:1: error: launch.local: in 'm': there is no size 'm'",
        ),
    ],
)
def test_a_mistake_names_its_line_and_key(text, message):
    with pytest.raises(InputError) as raised:
        cases("__kernel void k(__global int *a, int n) {}", text)
    assert str(raised.value).startswith(f"/kernels/k.toml:{message}")


@pytest.mark.parametrize(
    ("parameter", "entry", "message"),
    [
        ("int a", "1.5", "args.a: must be an integer, but is 1.5"),
        ("uchar a", "256", "args.a: 256 does not fit the type uchar"),
        ("float a", "1e39", "args.a: a value does not fit the type float"),
        ("int4 a", "[1, 2]", "args.a: has 2 values, but its type holds 4"),
        ("int a", "{ count = 1 }", "args.a.count: does not apply to an argument that is not a"),
        ("image2d_t a", "1", "args.a.value: does not apply to an image"),
        ("image3d_t a", "{ image = [4, 4] }", "args.a.image: an image3d_t needs 3 sizes"),
        ("image1d_t a", "{ image = 4, channel = 'f' }", "args.a.channel: expected one of float,"),
        ("image2d_t a", "{ image = [4096, 4096] }", "args.a.image: needs 268,435,456 bytes"),
        ("sampler_t a", "{ filter = 'cubic' }", "args.a.filter: input should be 'nearest' or"),
        ("struct s a", "1", "args.a.value: does not apply to a struct, which needs"),
        ("struct s a", "{}", "args.a.fields.i: missing"),
        ("struct s a", "{ fields = { ii = 1 } }", "args.a.fields.ii: no such member; did you"),
        ("struct s a", "{ bytes = '00' }", "args.a.bytes: has 1, but its type has 4"),
        ("__global int *a", "{ file = 'no.npy' }", "args.a.file: cannot read /kernels/no.npy"),
        ("__global int *a", "{ file = 'a', fill = 1 }", "args.a.fill: does not apply to contents"),
        ("__global int *a", "8", "args.a: is a pointer, and needs a table"),
        ("__global int *a", "{ cuont = 8 }", "args.a.cuont: unknown key; did you mean 'count'?"),
        ("__global int *a", "{ fill = 0 }", "args.a.count: missing"),
        ("__global int *a", "{ count = 1000000 }", "args.a.count: needs 4,000,000 bytes"),
        ("__global int *a", "{ count = 1, fill = 'zero' }", 'args.a.fill: expected "random"'),
        ("__global int *a", "{ count = 1, fill = [1, 2] }", "args.a.fill: has 2 values"),
        ("__global int *a", "{ count = 1, range = [1, 1] }", "args.a.range: [1, 1) is empty"),
        ("__global int *a", "{ count = 1, fill = 0, seed = 1 }", "args.a.seed: does not apply"),
        ("__global int *a", "{ alias = 'a' }", "args.a.alias: 'a' is not an argument with a"),
        ("__global void *a", "{ count = 1 }", "args.a.type: needs a scalar or vector type"),
        ("__local int *a", "{ count = 1, fill = 0 }", "args.a.fill: does not apply to local"),
        (
            "__global int *a, __global int *b",
            "{ alias = 'b', offset = 32 }\nb = { count = 32 }",
            "args.a: reaches past the end of 'b'",
        ),
    ],
)
def test_an_entry_must_suit_its_parameter(parameter, entry, message):
    with pytest.raises(InputError) as raised:
        arguments(parameter, f"a = {entry}")
    (diagnostic,) = raised.value.diagnostics
    assert diagnostic.message.startswith(message)
    assert diagnostic.location.line == 4
