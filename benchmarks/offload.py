"""Times the regions of the C programs in `plain/`: offloaded, and as the C compilers build them.

Prints a Markdown table of milliseconds, each the median over the runs of a region but a process's
first. Exits with 1 if an offloaded program prints something other than its `cc -O2` build does.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import polycl

ROUNDS = 3
COLUMNS = ("program", "offloaded", "cc -O3", "Polly", "over the faster", "kernel build, s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="parts of names, such as chain")
    parser.add_argument("--device", help="as for polycl; the ICD loader must know it")
    parser.add_argument("--clang", default="clang", help="a clang that has Polly")
    options = parser.parse_intermixed_args()
    target, wrong = polycl.find_target(options.device), []
    print(f"{target}\n\n| {' | '.join(COLUMNS)} |\n| --- " + "| ---: " * (len(COLUMNS) - 1) + "|")
    for path in sorted(Path(__file__).with_name("plain").glob("*.c")):
        if any(part in path.stem for part in options.filters or [""]):
            with tempfile.TemporaryDirectory() as folder:
                wrong += [path.stem] * (not measure(path, Path(folder), target, options.clang))
    print(*(f"{name}: different output" for name in wrong), sep="\n")
    return int(bool(wrong))


def measure(path: Path, folder: Path, target: polycl.Target, clang: str) -> bool:
    polycl.offload(path, folder, target=target)
    builds = {
        "offloaded": ["cc", "-O2", folder / f"{path.stem}_host.c", "-lOpenCL"],
        "cc": ["cc", "-O3", "-march=native", path],
        "polly": [clang, "-O3", "-march=native", "-mllvm", "-polly", path],
        "reference": ["cc", "-O2", path],
    }
    for name, command in builds.items():
        subprocess.run([*command, "-lm", "-o", folder / name], check=True)
    expected, timed = run(folder / "reference")[0], list(builds)[:-1]
    rounds = [[run(folder / name) for name in timed] for _ in range(ROUNDS)]
    own, *others = (
        statistics.median(t for _, times in runs for t in times[1:])
        for runs in zip(*rounds, strict=True)
    )
    build = statistics.median(runs[0][1][0] for runs in rounds) - own
    cells = [*(f"{t * 1e3:.1f}" for t in (own, *others)), f"{min(others) / own:.2f}"]
    print("|", " | ".join([path.stem, *cells, f"{build:.1f}"]), "|", flush=True)
    return all(runs[0][0] == expected for runs in rounds)


def run(program: Path) -> tuple[str, list[float]]:
    """What it prints, and its times. Any other message, as of a missing device, ends the run."""
    environment = os.environ | {"POCL_KERNEL_CACHE": "0"}
    done = subprocess.run([program], capture_output=True, text=True, check=True, env=environment)
    if "polycl:" in done.stderr:
        sys.exit(done.stderr)
    return done.stdout, [float(line.split()[1]) for line in done.stderr.splitlines()]


if __name__ == "__main__":
    sys.exit(main())
