"""Times the C programs in `plain/` as whole processes: offloaded, and as C compilers build them.

Prints a Markdown table of milliseconds, each the median of runs in turn, after one that warms the
caches. Exits with 1 if an offloaded program prints something other than its `cc -O2` build does.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import polycl

ROUNDS = 3
SIZES = (256, 1024)
COLUMNS = ("program", "size", "offloaded calls", "offloaded", "cc -O3", "Polly", "over the faster")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="parts of names, such as chain")
    parser.add_argument("--device", help="as for polycl; the ICD loader must know it")
    parser.add_argument("--clang", default="clang", help="a clang that has Polly")
    parser.add_argument("--size", type=int, action="append", help=f"repeatable; default: {SIZES}")
    options = parser.parse_intermixed_args()
    target, wrong = polycl.find_target(options.device), []
    print(f"{target}\n\n| {' | '.join(COLUMNS)} |\n| --- " + "| ---: " * (len(COLUMNS) - 1) + "|")
    paths = sorted(Path(__file__).with_name("plain").glob("*.c"))
    for size, path in product(options.size or SIZES, paths):
        if any(part in path.stem for part in options.filters or [""]):
            with tempfile.TemporaryDirectory() as folder:
                is_same = measure(path, size, Path(folder), target, options.clang)
            wrong += [path.stem] * (not is_same)
    print(*(f"{name}: different output" for name in wrong), sep="\n")
    return int(bool(wrong))


def measure(path: Path, size: int, folder: Path, target: polycl.Target, clang: str) -> bool:
    polycl.offload(path, folder, options=f"-DN={size}", target=target)
    native, host = ["-O3", "-march=native"], folder / f"{path.stem}_host.c"
    builds = {
        "offloaded": ["cc", *native, "-ffp-contract=off", host, "-lOpenCL"],
        "cc": ["cc", *native, path],
        "polly": [clang, *native, "-mllvm", "-polly", path],
        "reference": ["cc", "-O2", "-ffp-contract=off", path],
    }
    for name, command in builds.items():
        subprocess.run([*command, f"-DN={size}", "-lm", "-o", folder / name], check=True)
    first, expected = (run(folder / name)[0] for name in ("offloaded", "reference"))
    rounds = [[run(folder / name)[1] for name in list(builds)[:-1]] for _ in range(ROUNDS)]
    own, *others = map(statistics.median, zip(*rounds, strict=True))
    cells = [path.stem, size, first.stderr.count(": offloaded, ")]
    cells += [*(f"{t * 1e3:.0f}" for t in (own, *others)), f"{min(others) / own:.2f}"]
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    return first.stdout == expected.stdout


def run(program: Path) -> tuple[subprocess.CompletedProcess[str], float]:
    environment, start = os.environ | {"POLYCL_VERBOSE": "1"}, time.perf_counter()
    done = subprocess.run([program], capture_output=True, text=True, check=True, env=environment)
    return done, time.perf_counter() - start


if __name__ == "__main__":
    sys.exit(main())
