"""Bytes and shorts under a mask, on machines with and without masked moves for them."""

from dataclasses import replace

import numpy as np
import pytest

from differential import DifferentialPair, data

SOURCE = """
__kernel void k(__global {t} *out, __global {t} *in, __global const int *wanted) {{
    int x = get_global_id(0);
    if (wanted[x]) {{ out[x] = in[x] + 1; in[x] = 0; }}
}}"""


@pytest.mark.parametrize("vector_bytes", [32, 64])
@pytest.mark.parametrize(("t", "dtype"), [("char", np.int8), ("ushort", np.uint16)])
def test_only_active_lanes_move(target, run_kernel, t, dtype, vector_bytes):
    target = replace(target, machine=replace(target.machine, vector_bytes=vector_bytes))
    pair = DifferentialPair.of(SOURCE.format(t=t), target)
    assert ("vectorize_width" in pair.optimised) == (vector_bytes == 64)
    rows = np.zeros(16), np.ones(16), np.eye(16).ravel(), data("i", 64, below=2), [1, 0, 1]
    wanted = np.concatenate(rows).astype(np.int32)
    buffers = [(data("i", len(wanted), below=below) + 1).astype(dtype) for below in (50, 100)]
    padded = np.pad(wanted, (0, 13))
    assert pair.agree(run_kernel, [len(padded)], None, [*buffers, padded])
