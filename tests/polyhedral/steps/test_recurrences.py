"""A recurrence along a row goes through variables, so the rows can be transposed."""

import pytest

from differential import data, ints
from polycl.ir.diagnostics import InputError
from polycl.runtime.launch import Alias

SWEEP = """
__kernel void k(__global uint *x, __global uint *a, int n, int step) {
    __global uint *row = x + get_global_id(0) * 50, *other = a + get_global_id(0) * 50;
    %s
}"""


@pytest.mark.parametrize(
    "loop",
    [
        "for (int j = 2; j < n; j++) row[j] += 3 * row[j - 1] - row[j - 2] * other[j];",
        "for (int j = n - 2; j >= 0; j--) { row[j] = row[j + 1] * 3; row[j] ^= 1; }"
        "for (int j = n - 2; j >= 0; j--) { row[j] = row[j + 1] * 3 + j; other[j] = row[j + 1]; }",
    ],
)
def test_recurrences_are_carried(pair_of, run_kernel, loop):
    pair = pair_of(SWEEP % loop)
    assert "recurrences" in pair.remark.message
    for n in (0, 3, 45):
        assert pair.agree(run_kernel, [21], None, [data("u", 1050), data("u", 1051), *ints(n, 1)])
    pair.agree(run_kernel, [21], None, [data("u", 1050), Alias(0), *ints(45, 1)])


@pytest.mark.parametrize(("step", "fast"), [(2, True), (0, False)])
def test_a_recurrence_must_move(pair_of, run_kernel, step, fast):
    body = "{ row[j * step] = row[(j - 1) * step] + 1; s += row[(j - 1) * step]; }"
    loop = f"uint s = 0; for (int j = 1; j < n; j++) {body} other[0] = s;"
    pair = pair_of(SWEEP % loop, steps="carry x j S1")
    args = [data("u", 400), data("u", 401), *ints(20, step)]
    assert pair.agree(run_kernel, [8], None, args) == fast


def test_another_store_breaks_a_recurrence(pair_of):
    loop = "for (int j = 1; j < n; j++) { row[j] = row[j - 1] + 1; if (j > step) row[j] = 7; }"
    with pytest.raises(InputError, match="order of the read of 'x'"):
        pair_of(SWEEP % loop, steps="carry x j S0")
