"""The inferred launch whose data hold zeros, denormals, huge values, infinities and NaNs."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

import polycl
from polycl.frontend import parse
from polycl.inference.launches import infer
from polycl.runtime.launchfile.arguments import kernel_of, make_case
from polycl.runtime.launchfile.document import Document
from polycl.runtime.launchfile.plan import read_plans

ALL = {"zero", "denormal", "tiny", "huge", "infinite", "nan"}


def kernel(body, t="float"):
    return f"""#pragma OPENCL EXTENSION cl_khr_fp64 : enable
    __kernel void k(__global const {t} *a, __global const {t} *b, __global {t} *out, int n) {{
        int i = get_global_id(0);
        if (i < n) {{ {body}; }}
    }}"""


def launch_file(source, **more):
    """With the last launch alone."""
    head, *launches = infer(parse(source).module, lambda _: True, **more).text.split("[[launch]]")
    return f"{head}[[launch]]{launches[-1]}"


def kinds(body, **more):
    (launch,) = tomllib.loads(launch_file(kernel(body), **more))["launch"]
    return [set(launch["args"][name].get("extremes", ())) for name in "ab"]


def case_of(source, text):
    (plan,) = read_plans(Document(Path("k.toml"), text))
    return make_case(plan, kernel_of(plan, parse(source).module), 1 << 30)


@pytest.mark.parametrize(
    ("body", "a"),
    [
        ("out[i] = sin(a[i]) + b[i]", ALL),
        ("if (a[i] > 0.5f) out[i] = b[i]", ALL),
        ("out[i] = convert_int_sat(a[i]) + b[i]", ALL),
        ("out[i] = (1 - cos(a[i])) / a[i] + b[i]", ALL - {"tiny"}),
        ("out[i] = (int)a[i] + b[i]", {"zero"}),
        ("out[i] = as_int(2 * a[i]) + b[i]", {"zero"}),
        ("out[i] = max(a[i], 0.f) + b[i]", {"zero"}),
        ("out[i] = native_sin(a[i]) + b[i]", {"zero"}),
        ("float t[2] = {0, 0}; t[i & 1] = a[i]; out[i] = (int)t[0] + b[i]", {"zero"}),
        ("out[i] = b[(int)(a[i] * 8)]", {"zero"}),
        ("out[i] = (int)(1 / a[i]) + b[i]", set()),
    ],
)
def test_a_buffer_gets_the_extremes_whose_results_are_defined(body, a):
    assert kinds(body) == [a, ALL]


@pytest.mark.parametrize(
    "body",
    [
        "out[i] = b[i]; if (a[i] > 2) out[i - 1] = 0",
        "float s = b[i]; for (int j = 0; j < convert_int_sat(a[i] * 4); j++) s += j; out[i] = s",
    ],
)
def test_data_that_steer_stay_ordinary_where_extremes_are_not_safe(body):
    assert kinds(body)[0] == set()


def test_relaxed_arithmetic_gets_only_zeros_that_stay_finite():
    assert kinds("out[i] = a[i] / b[i]", relaxed=True) == [{"zero"}, set()]


@pytest.mark.parametrize(("value", "relaxed"), [("(uchar)(a[i] * 9)", False), ("sqrt(a[i])", True)])
def test_data_stay_positive_where_a_negative_has_no_defined_result(value, relaxed):
    assert "-1.0" not in launch_file(kernel(f"out[i] = {value}"), relaxed=relaxed)


def test_integers_get_no_such_launch():
    assert 'name = "tiny"' in launch_file(kernel("out[i] = a[i]", "int"))


def test_most_long_sums_stay_ordinary():
    source = kernel("float s = 0; for (int j = 0; j < n; j++) s += a[i * n + j]; out[i] = s")
    case = case_of(source, launch_file(source))
    rows = case.buffers[0].initial.reshape(len(case.buffers[2].initial), -1)
    assert 0.7 < (np.abs(rows) <= 1).all(axis=1).mean() < 0.95


@pytest.mark.parametrize("t", ["float", "double"])
def test_each_kind_takes_its_share(t):
    shares = ", ".join(f"{kind} = 0.1" for kind in sorted(ALL))
    text = f"version = 1\nglobal = 1\nargs.a = {{ count = 1000, extremes = {{ {shares} }} }}"
    source = kernel("", t).replace(f", __global const {t} *b, __global {t} *out, int n", "")
    source = source.replace("i < n", "i")
    a = case_of(source, text).buffers[0].initial
    size, least = np.abs(a), np.finfo(a.dtype).tiny
    found = (size == 0, (size > 0) & (size < least), (size > 1) & np.isfinite(a), np.isinf(a))
    assert [kind.sum() for kind in (*found, np.isnan(a))] == [100] * 5
    assert ((size >= least) & (size < 1e-6)).sum() > 25
    for mistake, message in (
        (text.replace("0.1", "0.2"), "add up to more than 1"),
        (text.replace("huge", "hueg"), "did you mean 'huge'"),
        (text.replace("count", "type = 'int', count"), "does not apply to integers"),
        (text.replace("count", "fill = 0, count"), "does not apply to a fill that is not random"),
    ):
        with pytest.raises(polycl.InputError, match=message):
            case_of(source, mistake)


@pytest.fixture
def compared(device, tmp_path, monkeypatch):
    def compare(a, b, t="float", **more):
        Path("a.cl").write_text(kernel(a, t))
        Path("b.cl").write_text(kernel(b, t))
        Path("a.toml").write_text(launch_file(kernel(a, t)))
        return polycl.compare("a.cl", "b.cl", device=device, time=False, workers=1, **more)

    monkeypatch.chdir(tmp_path)
    return compare


@pytest.mark.parametrize(
    ("t", "right", "wrong"),
    [
        ("float", "sin(a[i])", "sin(a[i]) + (fabs(a[i & ~7]) > 1e7f ? 0.008f : 0)"),
        ("double", "pow(a[i] * a[i], 1.1)", "a[i & ~3] == 0 ? INFINITY : pow(a[i] * a[i], 1.1)"),
    ],
)
def test_a_result_that_a_neighbours_argument_corrupts_is_caught(compared, t, right, wrong):
    assert compared(f"out[i] = {right}", f"out[i] = {wrong}", t).counts == {"mismatch": 1}


def test_a_builtins_allowed_error_raises_no_alarm(compared):
    body = "out[i] = sin(exp(a[i]) * ERROR) + exp(b[i] * log(fabs(a[i])) * ERROR)"
    assert compared(body.replace("ERROR", "1"), body.replace("ERROR", "1.0000003f")).passed


def test_a_written_launch_is_left_out_under_options_that_forbid_its_data(compared):
    comparison = compared("out[i] = a[i]", "out[i] = a[i]", options="-cl-finite-math-only")
    assert "'extremes' is not run, since -cl-finite-math-only" in str(comparison.warnings[0])
    assert not comparison.passed
