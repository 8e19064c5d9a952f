"""Checks a range of seeds, and prints those that fail."""

import argparse
import sys
import traceback
from collections import Counter

from fuzz.check import case_for, check, check_coarsened, for_gpu
from polycl.runtime.discovery import choose
from polycl.runtime.runner import Runner
from polycl.runtime.target import target_of

parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
parser.add_argument("first", type=int)
parser.add_argument("count", type=int)
parser.add_argument("--device")
parser.add_argument("--target", choices=["gpu"], help="use the schedules for GPUs")
parser.add_argument("--coarsen", action="store_true", help="coarsen, with random settings")
parser.add_argument("--show", action="store_true", help="print the kernels too")
options = parser.parse_args()

device, totals = choose(options.device), Counter()
target = for_gpu(target_of(device)) if options.target == "gpu" else target_of(device)
check_one = check_coarsened if options.coarsen else check
with Runner(device) as runner:
    for seed in range(options.first, options.first + options.count):
        if options.show:
            print(case_for(seed, target).source)
        try:
            totals += check_one(seed, target, runner.run_kernel)
        except Exception:
            totals["failures"] += 1
            print(f"seed {seed}: {traceback.format_exc(limit=-3)}", flush=True)
        if (seed + 1) % 100 == 0:
            print(f"up to seed {seed}: {dict(totals)}", flush=True)
print(dict(totals))
sys.exit(bool(totals["failures"]))
