import pytest

from polycl.frontend import parse
from polycl.polyhedral.traits import traits_of


@pytest.mark.parametrize(
    ("name", "approximates"),
    [("floor", False), ("exp", True), ("native_recip", True), ("half_sqrt", True)],
)
def test_a_builtin_approximates_if_its_vector_form_may_give_other_bits(name, approximates):
    module = parse(f"__kernel void k(__global float *a) {{ a[0] = {name}(a[1]); }}").module
    assert traits_of(module.items[-1], module).approximates == approximates


@pytest.mark.parametrize(("use", "depends"), [("", False), ("a[0] =", True)])
def test_only_an_atomics_result_depends_on_the_order(use, depends):
    source = f"__kernel void k(__global int *a, __local int *s) {{ {use} atomic_inc(s); }}"
    module = parse(source).module
    assert traits_of(module.items[-1], module).depends_on_order == depends
