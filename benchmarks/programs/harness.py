"""What the host programs share. They are plain PyOpenCL, and report in JSON on standard output."""

import json
import sys
import time
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pyopencl as cl

from polycl.runtime.pocl_wheel import repair

ROUNDS = 15

warnings.simplefilter("ignore", cl.CompilerWarning)  # Intel's compiler always leaves a log.


def open_device() -> tuple[cl.Context, cl.CommandQueue]:
    (device, *_) = cl.choose_devices(interactive=False)
    repair(device)
    return (context := cl.Context([device])), cl.CommandQueue(context)


def report(queue: cl.CommandQueue, steps: Mapping[str, Callable[[], object]]) -> None:
    """Print each step's best time, and save its result in the file that the command line names."""
    results, seconds = {}, {}
    for name, step in steps.items():
        results[name] = step().get()
        seconds[name] = min(_timed(queue, step) for _ in range(ROUNDS))
    if sys.argv[1:]:
        np.savez(Path(sys.argv[1]), **results)
    print(json.dumps(seconds))


def _timed(queue: cl.CommandQueue, step: Callable[[], object]) -> float:
    start = time.perf_counter()
    step()
    queue.finish()
    return time.perf_counter() - start
