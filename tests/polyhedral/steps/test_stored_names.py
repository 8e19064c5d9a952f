"""Version 1 of schedule files fixes the names of loops and statements."""

import pytest

from differential import data, ints

KERNEL = """__kernel void k(__global int *a, __global const int *b, __global int *c, int n) {{
    int x = get_global_id(0), j, f = 0;
    {first}
    for (j = 0; j < n; j++) c[j * 40 + x] += f * b[j];
    a[x] = f;
}}"""


@pytest.mark.parametrize(
    ("first", "steps"),
    [
        (
            "for (j = 0; j < n; j++) if (b[j] == a[x]) break; f = j;",
            "tile j 4 S4; vectorise x 8 S5",
        ),
        ("for (j = 0; j < n && b[j] != a[x]; j++) f += 2;", "tile j 4 S4; vectorise x 8 S5"),
        (
            "int y = x; for (int r = 0; r < 20; r++) if (y < n) { c[r * 40 + x] = y; y++; }",
            "tile r 4 S1; tile j 4 S2; vectorise x 8 S3",
        ),
        ("for (j = 0; j < n; j++) { f++; if (b[j] == a[x]) break; }", "tile j 4 S1"),
    ],
)
def test_schedules_of_version_1_apply(pair_of, run_kernel, first, steps):
    pair = pair_of(KERNEL.format(first=first), steps=steps)
    assert pair.agree(
        run_kernel, (40,), None, [data("i", 40), data("i", 9), data("i", 800), *ints(9)]
    )
