"""Sets the cost function's estimates beside measurements, for one kind of operation at a time.

Each probe repeats its operation, as the runtime compiles it and as polycl does. The prices in
`polyhedral/analysis/costs.py` are meant to bring the two columns of each pair together.
"""

import argparse
from statistics import geometric_mean

import numpy as np

import polycl
from polycl.polyhedral.analysis.costs import GUESSED_TRIPS
from polycl.runtime.discovery import choose
from polycl.runtime.launch import Image, Launch, Program
from polycl.runtime.runner import Runner
from polycl.runtime.target import target_of

_ITEMS, _GROUP, _SIDE, _RUNS = 1 << 16, 64, 256, 7
_CHAIN = 1 << 22

_KERNEL = """
__constant sampler_t near = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
__kernel void k(__global float *out, __global const float *in, __global const int *at,
                __global int *bins, __read_only image2d_t image, int n) {{
    __local float shared[64];
    __local int tally[64];
    int x = get_global_id(0), l = get_local_id(0), whole = 0;
    float s = in[x], t = s, u = s, v = s;
    for (int k = 0; k < n; k++) {{ {} }}
    out[x] = s + t + u + v + whole;
}}"""
_BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
PROBES = {
    "arithmetic": "s = s * 0.5f + k; t = t * 0.25f + s; u = u * 0.5f - t; v = v * 0.125f + u;",
    "row": "whole += at[k * n + x];",
    "strided": "whole += at[(x & 1023) * 33 + k];",
    "gather": "whole += at[at[k * n + x]];",
    "division": "s += 1 / (t + k);",
    "integer division": "whole += x / (k + n);",
    "function": "s += exp(t - k);",
    "image": "s += read_imagef(image, near, (int2)((x & 255) + k, x >> 8)).x;",
    "branch on data": "if (at[k * n + x] & 1) out[x] += k;",
    "barrier": f"shared[l] = s; {_BARRIER} s += shared[63 - l]; {_BARRIER}",
    "local atomic": "atomic_inc(&tally[at[k * n + x] & 63]);",
    "global atomic": "atomic_inc(&bins[x]);",
}
# Each iteration waits for a shift and an exclusive or, which take a cycle each on every core.
_CLOCK = f"""__kernel void k(__global uint *a) {{
    uint x = *a;
    for (int i = 0; i < {_CHAIN}; i++) x ^= x >> a[1];
    *a = x;
}}"""


def _least(runner: Runner, source: str, launch: Launch) -> float:
    return min(runner.time(Program(source), launch) for _ in range(_RUNS))


def _launch() -> Launch:
    rng, room = np.random.default_rng(0), _ITEMS + GUESSED_TRIPS**2
    arguments = (
        np.zeros(_ITEMS, np.float32),
        rng.random(room, np.float32) + 1,
        rng.integers(0, 4096, room, np.int32),
        np.zeros(_ITEMS, np.int32),
        Image(rng.random(4 * _SIDE * _SIDE, np.float32), (_SIDE, _SIDE)),
        np.int32(GUESSED_TRIPS),
    )
    return Launch("k", (_ITEMS,), (_GROUP,), None, arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("probes", nargs="*", default=[*PROBES], metavar="PROBE")
    parser.add_argument("--device")
    options = parser.parse_args()
    device, launch, errors = choose(options.device), _launch(), []
    how = {"target": target_of(device), "schedules": {"k": []}}
    print(f"{device}\ncycles per iteration: {'original':>17}{'optimised':>20}")
    print(f"{'':20}{'estimate  measured':>20}{'estimate  measured':>20}")
    with Runner(device) as runner:
        one = Launch("k", (1,), (1,), None, (np.uint32([12345, 3]),))
        cycle = _least(runner, _CLOCK, one) / (2 * _CHAIN)
        scale = device.compute_units / cycle / _ITEMS / GUESSED_TRIPS
        for name in options.probes:
            source = _KERNEL.format(PROBES[name])
            estimate = polycl.explain(source, **how).kernels[0].estimate
            before, after = (
                scale * _least(runner, text, launch)
                for text in (source, polycl.optimize(source, **how).source)
            )
            guessed = estimate.original / GUESSED_TRIPS, estimate.optimised / GUESSED_TRIPS
            print(f"{name:20}{guessed[0]:10.1f}{before:10.1f}{guessed[1]:10.1f}{after:10.1f}")
            errors.append(max(ratio := estimate.gain * after / before, 1 / ratio))
    print(f"The estimated gains are off by {geometric_mean(errors):.2f}x (geometric mean).")


if __name__ == "__main__":
    main()
