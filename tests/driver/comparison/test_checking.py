import numpy as np
import pytest

from polycl.comparison.checking import Reference
from polycl.ir.types import FLOAT, INT
from polycl.runtime.launch import Image, Launch, Outcome
from polycl.runtime.launchfile.arguments import Buffer, Case
from polycl.runtime.launchfile.elements import Element, Member, Struct
from polycl.runtime.launchfile.schema import Tolerance

NAN, INF = np.nan, np.inf


def outcome(values, dtype="f4"):
    return Outcome({0: np.array(values, dtype).reshape(len(values), -1)}, (), 0, None)


def reference(first, *others, dtype="f4", lanes=1, initial=0, image=None, **tolerance):
    start = np.full_like(outcome(first, dtype).buffers[0], initial)
    buffer = Buffer("c", start, Element(FLOAT, lanes), Tolerance(**tolerance), image)
    known = Reference(Case(None, {0: buffer}), outcome(first, dtype))
    for values in others:
        known.observe(outcome(values, dtype))
    return known


def check(want, got, *again, dtype="f4", **settings):
    found = reference(want, *again, dtype=dtype, **settings).mismatches(outcome(got, dtype))
    return str(found[0]) if found else None


@pytest.mark.parametrize(
    ("want", "got", "settings", "same"),
    [
        ([1], [1.00001], {}, True),
        ([1], [1.0001], {}, False),
        ([1], [1.00001], {"dtype": "f8"}, False),
        ([1], [1.001], {"dtype": "f2"}, True),
        ([1], [1.01], {"dtype": "f2"}, False),
        ([1 << 60], [(1 << 60) + 1], {"dtype": "i8", "relative": 1}, False),
        ([NAN, INF, -INF], [-NAN, INF, -INF], {}, True),
        ([NAN], [1], {}, False),
        ([1], [NAN], {}, False),
        ([INF], [3e38], {}, False),
        ([3e38], [INF], {}, False),
        ([INF], [-INF], {}, False),
        ([10, 10, 1e-6], [10, 10, 1e-5], {}, True),
        ([10, 10, 1e-6], [10, 10, 1e-5], {"absolute": 0}, False),
        ([3e38, 1], [3e38, 2], {}, False),
        ([1, 1, 1e-9], [1, 1, 2e-9], {"initial": 1}, False),
        ([1], [1.05], {"relative": 0.1}, True),
        ([1e30, 1e30, 1e30, 1], [1e30, 1e30, 1e30, 2], {"uncertain_bits": 10}, False),
        ([0.0], [-0.0], {}, True),
        ([0.0], [-0.0], {"relative": 0}, False),
        ([NAN], [-NAN], {"relative": 0}, True),
        ([[1, 2, 3, 4]], [[1, 2, 3, 5]], {"lanes": 3}, True),
    ],
)
def test_agreement(want, got, settings, same):
    assert (check(want, got, **settings) is None) == same


def test_the_first_mismatch_is_named():
    message = check([[1, 2], [3, 0.1], [5, 6]], [[1, 2], [3, 0.2], [0, 6]], lanes=2)
    assert message == (
        "c[1].s1 is 0.1 in the reference, but 0.2 in this version (differing values: 2 of 6)"
    )


def test_rounding_that_varies_widens_the_tolerance_by_that_much():
    first, second = [100, 200, 300], [100.01, 200, 300]
    assert check(first, [100, 200.03, 300]) is not None
    assert check(first, [100, 200.03, 300], second) is None
    assert check(first, [100, 200.1, 300], second).startswith("c[1] is 200.0 in")


def test_values_whose_order_varies_are_compared_sorted():
    first, second = [1, 2, 3, 4], [2, 1, 3, 4]
    assert check(first, [4, 3, 2, 1], second, dtype="i4") is None
    assert check(first, [4, 3, 1, 1], second, dtype="i4").startswith("sorted(c)[1] is 2 in")


def test_an_erratic_value_excuses_no_other():
    first, second = [1, 2, 3], [7, 2, 3]
    assert check(first, [9, 2, 3], second, dtype="i4") is None
    assert check(first, [9, 2, 4], second, dtype="i4").startswith("c[2] is 3 in")


def test_a_buffer_that_is_erratic_throughout_shows_nothing():
    known = reference(range(1, 20), range(11, 30), dtype="i4")
    assert not known.why_vacuous and not known.shows_anything
    assert known.notes == ("'c' varies from run to run, so it is not compared",)


@pytest.mark.parametrize(
    ("results", "silence"),
    [
        ([0, 0], "changed no buffer"),
        ([NAN, 0], "wrote only NaN"),
        ([INF, -INF], "wrote only infinities"),
        ([INF, NAN], "wrote only NaN and infinities"),
        ([NAN, 1], None),
    ],
)
def test_results_that_say_nothing(results, silence):
    known = reference(results)
    assert (known.why_vacuous, known.shows_anything) == (silence, silence is None)


def judged(function, inputs, results):
    """The places where `results` are not those of `function`, on inputs that are uncertain."""

    def run(case):
        with np.errstate(all="ignore"):
            x, y = case.launch.arguments
            return Outcome({0: x, 1: function(x).astype(y.dtype)}, (), 0, None)

    x = outcome(inputs).buffers[0]
    arrays, tolerance = (x, np.full_like(x, 7)), Tolerance(uncertain_bits=10)
    buffers = {n: Buffer("xy"[n], a, Element(FLOAT), tolerance) for n, a in enumerate(arrays)}
    case = Case(Launch("k", (1,), None, None, arrays), buffers)
    other = Outcome({0: x, 1: outcome(results).buffers[0]}, (), 0, None)
    return [(m.place, m.count) for m in Reference(case, run(case)).judge(other, run)]


def test_a_result_that_hinges_on_rounding_excuses_no_other():
    def function(x):
        return np.sin(np.exp(x))

    inputs = [60.1, 7.3, 0.3, 0]
    exact = function(np.float32(inputs).astype(float))
    assert judged(function, inputs, exact) == []
    assert judged(function, inputs, exact + np.array([0, 0, 0.002, 0.002])) == [("y[2]", 2)]


def test_infinity_passes_for_nan_only_where_a_product_overflows():
    def fused(x):
        return x.astype(float) ** 2 - INF

    assert judged(fused, [1e30, 3], [NAN, -INF]) == []
    assert judged(fused, [1e30, 3], [NAN, NAN]) == [("y[1]", 1)]
    assert judged(np.exp, [1e30, INF], [NAN, NAN]) == [("y[0]", 2)]


def test_a_third_run_votes_on_the_values_in_dispute():
    known = reference([1, 2, 3, 4, 5])
    assert known.votes(outcome([1, 9, 9, 9, 9]), outcome([7, 2, 3, 9, 7])) == (4, 2, 1)


def test_a_pixel_may_round_the_other_way_and_is_named_by_its_coordinates():
    image, want = Image(None, (3, 2), "R", "unorm_int8"), [1, 2, 3, 4, 5, 6]
    assert check(want, [1, 2, 3, 4, 5, 7], dtype="u1", image=image) is None
    assert check(want, [1, 2, 3, 4, 5, 8], dtype="u1", image=image).startswith("c(2, 1) is 6")


def test_each_member_of_a_struct_goes_by_its_own_type():
    def records(number, weights, padding):
        data = np.array([(number, weights, padding)] * 2, "i4, 2f4, i4")
        return Outcome({0: data.view(np.uint8).reshape(2, -1)}, (), 0, None)

    members = Member("n", Element(INT), (0,)), Member("w", Element(FLOAT, 1, 2), (4, 8))
    buffer = Buffer("c", np.zeros((2, 16), np.uint8), Struct(members, 16), Tolerance())
    known = Reference(Case(None, {0: buffer}), records(1 << 24, (1, 2), 0))
    assert not known.mismatches(records(1 << 24, (1.000001, 2), 99))
    found = known.mismatches(records((1 << 24) + 1, (1, 3), 0))
    assert [mismatch.place for mismatch in found] == ["c[0].n", "c[0].w[1]"]
