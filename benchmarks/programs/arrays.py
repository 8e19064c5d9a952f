"""`pyopencl.array`: element-wise arithmetic, reductions and a scan."""

import harness
import numpy as np
import pyopencl.array as cla
from pyopencl import clmath
from pyopencl.tools import ImmediateAllocator, MemoryPool

COUNT = 1 << 21

context, queue = harness.open_device()
pool, random = MemoryPool(ImmediateAllocator(queue)), np.random.default_rng(0)
x, y = (cla.to_device(queue, random.random(COUNT, np.float32), pool) for _ in range(2))
counts = cla.to_device(queue, random.integers(0, 100, COUNT, np.int32), pool)

steps = {
    "2 * x + y": lambda: 2 * x + y,
    "exp": lambda: clmath.exp(x),
    "sum": lambda: cla.sum(x),
    "dot": lambda: cla.dot(x, y),
    "cumsum": lambda: cla.cumsum(counts),
}
harness.report(queue, steps)
