"""Generated code steers clear of faults in Intel's compiler."""

from functools import partial

import pytest

from differential import DifferentialPair, data, ints, run_on
from polycl.ir.target import Machine, Target
from polycl.runtime.discovery import choose, intel_wheel_library
from polycl.runtime.runner import Runner

pytestmark = pytest.mark.skipif(not intel_wheel_library(), reason="needs the extra 'intel'")

RESTARTED_SUM = """
__kernel void k(__global const uint *a, __global uint *out, int n, int r) {
    int x = get_global_id(0);
    uint sum = 0;
    for (int i = n - 1; i >= 0; i--) {
        sum = a[i];
        for (int j = 0; j < r; j++) sum += a[x * 96 + i];
    }
    out[x] = sum;
}"""


def test_an_outer_loop_with_vectors_keeps_its_last_value():
    steps = "reassociate j 16 S2; jam x 4 S2; jam j 2 S2"
    pair = DifferentialPair.of(RESTARTED_SUM, Target(machine=Machine(vector_bytes=64)), steps=steps)
    args = [data("u", 16 * 96, below=250), data("u", 16), *ints(9, 3)]
    with Runner(choose("intel")) as runner:
        assert pair.agree(partial(run_on, runner), [16], None, args, plain=["-cl-opt-disable"])
