"""Checks a range of seeds, and prints those that polycl gets wrong.

To see one of them, give it with a count of 1 and --show or --save, on the same device.
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from fuzz.bench import Bench
from fuzz.check import check, optimised, prepare
from fuzz.features import FEATURES
from fuzz.verdict import EXCUSES, Fault
from polycl.runtime.discovery import choose

parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
parser.add_argument("first", type=int)
parser.add_argument("count", type=int)
parser.add_argument("--device")
parser.add_argument("--target", choices=["gpu"], help="use the schedules for GPUs")
parser.add_argument("--coarsen", action="store_true", help="coarsen, with random settings")
parser.add_argument("--show", action="store_true", help="print the kernels too")
parser.add_argument("--save", type=Path, metavar="FOLDER", help="write kernels and outputs there")
parser.add_argument("--features", nargs="*", choices=FEATURES, help="instead of the seeds' own")
parser.add_argument("--options", type=str.split, help="likewise, as in --options=-cl-mad-enable")
options = parser.parse_args()
chosen = {"features": options.features, "options": options.options}
choices = {name: tuple(words) for name, words in chosen.items() if words is not None}
choices |= {"gpu": options.target == "gpu", "coarsen": options.coarsen}


def check_seed(seed, bench):
    case, target = prepare(seed, bench, **choices)
    about = f"{case.plan}, vectors of {case.vector_bytes} bytes, {case.coarsening or 'drop-in'}"
    if options.show:
        print(f"// {about}\n{case.source}", flush=True)
    try:
        if options.save:
            options.save.mkdir(parents=True, exist_ok=True)
            (options.save / f"{seed}.cl").write_text(f"// {about}\n{case.source}")
            (options.save / f"{seed}.out.cl").write_text(optimised(case, target)[0].source)
        return check(case, target, bench)
    except Exception as error:
        message = error if isinstance(error, Fault) else traceback.format_exc(limit=-3).strip()
        print(f"seed {seed}: {message}\n    {about}", flush=True)
        return Counter(kernels=1, failures=1)


totals, excused, start = Counter(), {}, time.monotonic()
with tempfile.TemporaryDirectory() as cache, Bench(choose(options.device)) as bench:
    os.environ["POCL_CACHE_DIR"] = cache  # A long run would fill the user's.
    for seed in range(options.first, options.first + options.count):
        totals += (counts := check_seed(seed, bench))
        for excuse in filter(counts.get, EXCUSES):
            excused.setdefault(excuse, []).append(seed)
        if (seed + 1) % 100 == 0:
            print(f"up to seed {seed}: {dict(totals)}", flush=True)
print(f"{bench.device}, in {time.monotonic() - start:.0f} s: {dict(totals)}")
if excused:
    print(f"the runtime's faults, by seed: {excused}")
sys.exit(bool(totals["failures"]))
