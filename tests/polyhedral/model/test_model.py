"""What the model makes of a kernel, whatever its spelling."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polycl.polyhedral.model.poly import Poly, extreme

SAMPLES = Path(__file__).parents[3] / "samples"
HEAD = """
float at(__global const float *m, int row, int pitch, int x) { return m[mad24(row, pitch, x)]; }
__kernel void k(__global const float *a, __global const float *b, __global float *c, int n) {
"""
IDS = "int j = get_global_id(0), i = get_global_id(1);"
SUM = "float s = 0; for (int d = 0; d < n; d++) s += a[i * n + d] * b[d * n + j]; c[i * n + j] = s;"

SPELLINGS = {
    "plain": f"{IDS} if (i < n && j < n) {{ {SUM} }}",
    "early return": f"{IDS} if (i >= n) return; if (!(j < n)) return; {SUM}",
    "helpers": f"""{IDS} float s = 0; int d = 0;
        while (1) {{ if (d >= n) break; s += at(a, i, n, d) * at(b, d, n, j); ++d; }}
        c[i * n + j] = s;""",
    "pointers": f"""{IDS} a += i * n; b += j; float s = 0;
        for (int left = n; left--; b += n) s += *a++ * *b; c[i * n + j] = s;""",
    "unsigned": IDS.replace("int", "size_t") + SUM.replace("int d", "uint d"),
    "groups": f"""int j = get_group_id(0) * get_local_size(0) + get_local_id(0);
        int i = 8 * get_group_id(1) + get_local_id(1); {SUM}""",
    "flat": f"int id = get_global_id(0), i = id / n, j = id - i * n; if (id < n * n) {{ {SUM} }}",
    "grid stride": f"""for (int i = get_global_id(1); i < n; i += get_global_size(1))
        for (int j = get_global_id(0); j < n; j += get_global_size(0)) {{ {SUM} }}""",
    "one row each": f"int i = get_global_id(0); for (int j = 0; j < n; j++) {{ {SUM} }}",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_of_a_product_is_packed_and_register_tiled(explained, name):
    found = explained(f"{HEAD}{SPELLINGS[name]}\n}}")
    busiest = max(found.statements, key=lambda s: len(s.loops))
    assert len(busiest.loops) == 3
    assert [(a.array, a.strides) for a in busiest.accesses] == [
        ("a", ("n", "1")),
        ("b", ("n", "1")),
    ]
    steps = [step.split() for step in found.schedule]
    assert [step[1] for step in steps if step[0] == "pack"] == ["b"]
    assert [step[2] for step in steps if step[0] == "jam"] == ["6", "4"]


def test_explanation_of_a_sample(explained):
    found = explained((SAMPLES / "moments.cl").read_text(), isl=True)
    (statement,) = found.statements
    assert statement.loops == ("column", "row")
    assert statement.accesses[0].subscripts == ("row", "column")
    assert "'squares' and 'sums' do not overlap" in found.assumptions
    assert "0 <= row < rows" in found.isl.domains[0]
    assert [line.split(":")[0] for line in found.isl.dependences] == ["sums", "squares"]
    assert 'mark: "loop row__tile' in found.isl.tree


def test_output_does_not_depend_on_the_hash_seed():
    def output(seed):
        command = ["opt", "--device", "none", "--target", "cpu", SAMPLES / "erode.cl"]
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        done = subprocess.run(
            [sys.executable, "-m", "polycl", *command],
            env=environment,
            capture_output=True,
            check=True,
        )
        return done.stdout

    assert output("1") == output("2")


LEAVES = st.one_of(st.sampled_from("abc"), st.integers(-9, 9)).map(Poly.of)
POLYS = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.builds(Poly.__add__, inner, inner),
        st.builds(Poly.__mul__, inner, inner),
        st.builds(lambda a, b: extreme("min", [a, b]), inner, inner),
    ),
    max_leaves=6,
)
POINTS = st.fixed_dictionaries({name: st.integers(-20, 20).map(Poly.of) for name in "abc"})


@settings(derandomize=True, max_examples=200, deadline=None)
@given(POLYS, POLYS, st.integers(1, 5), POINTS)
def test_polynomials_compute_as_integers_do(p, q, divisor, point):
    def value(poly):
        return poly.substitute(point).constant

    assert value(p * q - p) == value(p) * value(q) - value(p)
    assert value(p // divisor) == value(p) // divisor
    assert value(extreme("max", [p, q])) == max(value(p), value(q))
    if q:
        quotient, rest = p.divide(q)
        assert quotient * q + rest == p


def test_many_periodic_conditions_do_not_stall_isl(explained):
    found = explained(
        """__kernel void k(__global uint *a, int n) {
            union { uint word[4]; uchar byte[16]; } u = {{n, 1, get_global_id(0)}};
            int x = get_global_id(0);
            if (x <= n && x % 3 == 1) a[x] = 0;
            if (x % 3 == 1) a[x] += u.byte[x & 15] + x / 256 % 256 + x / 65536;
            if (x % 5 == 2) a[x] += 1;
            if (x % 7 == 3) a[x] += 2;
        }""",
        force=True,
        isl=True,
    )
    assert found.remark.transformed
    assert not any("mod 7" in domain for domain in found.isl.domains)
