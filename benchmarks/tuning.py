"""Tunes the samples and the benchmark kernels, then times each winner against the untuned output.

That is a comparison of its own, in a new process. Prints a Markdown table, and exits with 1 if a
result is wrong or a winner is surely slower.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import suite

import polycl
from polycl.runtime.discovery import choose


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="parts of names, such as gemm or samples/")
    parser.add_argument("--device", help="as for polycl")
    parser.add_argument("--budget", type=float, default=60, help="seconds for each kernel (60)")
    options = parser.parse_intermixed_args()
    device, gains, has_lost = choose(options.device), [], False
    print(f"{device}\n\n| kernel | tried | winner | gain | 95% interval |\n" + "| --- " * 5 + "|")
    for path in suite.files(options.filters):
        if path.parent.name != "spellings":
            (file,) = polycl.tune(path, budget=options.budget, device=device).files
            (kernel,) = file.kernels
            timing = against_untuned(path, file.source, device)
            low, high = timing.interval
            row = (path.stem, kernel.tried, kernel.winner, f"{timing.speedup:.2f}")
            print("|", " | ".join(map(str, row)), f"| {low:.2f} to {high:.2f} |", flush=True)
            print(*kernel.rejected, sep="\n", end="\n" * bool(kernel.rejected), file=sys.stderr)
            gains.append(timing.speedup)
            has_lost |= high < 1
    print(f"\ngeometric mean: {statistics.geometric_mean(gains or [1]):.2f}")
    return int(has_lost)


def against_untuned(path: Path, tuned: str, device: polycl.Device) -> polycl.Timing:
    untuned = polycl.optimize(path.read_text(), filename=str(path), device=device).source
    if untuned == tuned:
        return polycl.Timing((1,), (1,))
    with tempfile.TemporaryDirectory() as folder:
        a, b = Path(folder, "untuned.cl"), Path(folder, "tuned.cl")
        a.write_text(untuned)
        b.write_text(tuned)
        comparison = polycl.compare(a, b, launches=path.with_suffix(".toml"), device=device)
    if not comparison.passed:
        sys.exit(f"{path.stem}: {[result.failures for result in comparison.results]}")
    return next(result.timing for result in comparison.results if result.timing)


if __name__ == "__main__":
    sys.exit(main())
