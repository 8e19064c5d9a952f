import tomllib
from pathlib import Path

import numpy as np
import pytest

from polycl.frontend import parse
from polycl.inference.launches import infer
from polycl.ir.diagnostics import InputError
from polycl.runtime.launch import Program
from polycl.runtime.launchfile.arguments import kernel_of, make_case
from polycl.runtime.launchfile.document import Document
from polycl.runtime.launchfile.plan import read_plans

SCALE = """__kernel void scale(__global const float4 *in, __global float4 *out, float by, int n)
{
    if (get_global_id(0) < n)
        out[get_global_id(0)] = by * in[get_global_id(0)];
}
"""
TOTAL = """__kernel void total(__global const float *in, __global float *sum, int n)
{
    if (get_global_id(0) < n)
        *sum += in[get_global_id(0)];
}
"""


def inferred(source, wanted=lambda name: True):
    return infer(parse(source, filename="k.cl").module, wanted)


def launches(source):
    return {each["name"]: each for each in tomllib.loads(inferred(source).text)["launch"]}


def case_of(source, text, name=None):
    plans = read_plans(Document(Path("k.toml"), text))
    plan = next(plan for plan in plans if name in (None, plan.name))
    return make_case(plan, kernel_of(plan, parse(source).module), 1 << 30)


def test_one_launch_is_timed():
    found = launches(SCALE)
    assert [each.get("time", True) for each in found.values()] == [True] + [False] * 4
    assert found["odd"] == {
        "kernel": "scale",
        "name": "odd",
        "global": [384],
        "local": [64],
        "time": False,
        "args": {
            "in": {"count": 331, "range": [-1.0, 1.0]},
            "out": {"count": 331, "range": [-1.0, 1.0]},
            "by": 1.5,
            "n": 331,
        },
    }


def test_names_and_earlier_work_make_no_difference():
    first = inferred(SCALE)
    assert inferred(TOTAL + SCALE).text == first.text == first.template
    renamed = inferred(SCALE.replace("int n", "int radius").replace("< n", "< radius"))
    assert renamed.text == first.text.replace("args.n", "args.radius")


def test_only_wanted_kernels_count():
    assert inferred(TOTAL + SCALE, lambda name: name == "scale").refused == ()


def test_a_refusal_says_where_and_why():
    result = inferred(TOTAL)
    assert result.text == ""
    assert [str(remark) for remark in result.refused] == [
        "k.cl:4:9: remark: total: no launch can be inferred because two work-items may use one "
        "element of 'sum' while one of them writes it [no-launch]"
    ]


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("__kernel void k(__global int *a) { a[atomic_inc(a)] = 1; }", "result of atomic_inc"),
        ("__kernel void k(read_only pipe int p) {}", "cannot describe its argument 'p'"),
    ],
)
def test_other_obstacles(source, why):
    result = infer(parse(source, options=["-cl-std=CL2.0"]).module, lambda name: True)
    assert why in result.refused[0].message
    assert tomllib.loads(result.template)["launch"][0]["kernel"] == "k"


def test_the_template_works_once_it_is_filled_in():
    both = inferred(SCALE + TOTAL)
    assert both.template.startswith(both.text)
    template = inferred(TOTAL).template
    assert "# total: no launch can be inferred because" in template
    with pytest.raises(InputError, match=r"k\.toml:\d+"):
        case_of(TOTAL, template)
    assert case_of(TOTAL, template.replace('"?"', "8")).launch.global_size == (8,)


def test_structs_vectors_and_settings_in_buffers(runner):
    source = """
    typedef struct { char tag; struct { int width; float gain; } inner; } options;
    typedef struct { float mass; short2 cell; } body;
    float gain_of(options o) { return o.inner.width > 0 ? o.inner.gain : 0; }
    __kernel void k(__global const body *in, __global void *out, options o, int2 first,
                    __constant int *sizes) {
        int x = get_global_id(0), y = get_global_id(1);
        if (x < o.inner.width && y < sizes[1])
            ((__global float *)out)[y * o.inner.width + x] = in[x + first.y].mass * gain_of(o);
    }"""
    args = launches(source)["odd"]["args"]
    assert args["o"] == {"fields": {"tag": 1, "inner.width": 331, "inner.gain": 1.5}}
    assert (args["first"], args["sizes"]) == ([1, 3], {"count": 2, "fill": [1, 337]})
    assert (args["in"]["count"], args["out"]["type"]) == (334, "float")
    case = case_of(source, inferred(source).text, "odd")
    masses = case.buffers[0].initial.view(np.float32)[3:, 0]
    outcome = runner.run(Program(source, ()), case.launch)
    assert not outcome.stray_writes
    assert np.array_equal(outcome.buffers[1].reshape(337, 331), np.tile(masses * 1.5, (337, 1)))


def test_only_results_that_feed_back_get_a_loose_tolerance():
    source = """__kernel void k(__global float *x, __global const float *a, int n) {
        x += get_global_id(0) * n;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < i; j++)
                x[i] -= a[i * n + j] * FROM[j];
    }"""
    assert launches(source.replace("FROM", "x"))["odd"]["args"]["x"]["tolerance"] == {
        "relative": 0.01
    }
    assert "relative" not in inferred(source.replace("FROM", "a")).text


def test_images_and_samplers():
    source = """
    __kernel void k(__read_only image2d_t in, sampler_t edge, __write_only image2d_t out) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(out, at, convert_float4(read_imageui(in, edge, at - 1)));
    }"""
    odd = launches(source)["odd"]
    assert odd["global"] == [331, 337]
    assert odd["args"] == {
        "in": {"image": [331, 337], "channel": "unsigned_int32", "range": [0, 100]},
        "edge": {},
        "out": {"image": [331, 337], "range": [-1.0, 1.0]},
    }
    assert len(case_of(source, inferred(source).text, "tiny").buffers) == 2


def test_an_image_without_a_sampler_is_read_only_inside():
    source = """__kernel void k(__read_only image2d_t in, __global float4 *out) {
        out[get_global_id(0)] = read_imagef(in, (int2)(get_global_id(0), -1));
    }"""
    assert "may be outside 'in'" in inferred(source).refused[0].message


def test_buffers_are_tight_enough_to_catch_an_off_by_one(runner):
    case = case_of(SCALE, inferred(SCALE).text, "odd")
    assert not runner.run(Program(SCALE, ()), case.launch).stray_writes
    assert runner.run(Program(SCALE.replace("< n", "<= n"), ()), case.launch).stray_writes
