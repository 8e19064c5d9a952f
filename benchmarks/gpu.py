"""Checks and times the GPU schedules and thread coarsening, beside CLBlast and the vendor's BLAS.

Prints a Markdown table. Exits with 1 if a result is wrong, or if a kernel's maximum work-group size
has fallen. On a CPU device it still checks the results, but its times say nothing about a GPU.
"""

import argparse
import statistics
import sys
from pathlib import Path

import libraries
import suite

import polycl
from polycl.runtime.discovery import choose

GOALS = "Goals: a geometric mean of 3, no kernel below 0.95, and sgemm at 70% of the vendor's."
COLUMNS = ("kernel", "ms", "speed-up", "coarsened by 2", "by 4", "CLBlast ms", "vendor ms")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="parts of names, such as gemm or samples/")
    parser.add_argument("--device", default="gpu", help="as for polycl; by default, the first GPU")
    options = parser.parse_intermixed_args()
    try:
        device = choose(options.device)
    except polycl.DeviceError as error:
        sys.exit(str(error))
    print(f"{device}\n\n| {' | '.join(COLUMNS)} |\n" + "| --- " * len(COLUMNS) + "|")
    speedups, faults = [], []
    for path in suite.files():
        is_chosen = any(part in suite.file_name(path) for part in options.filters or [""])
        if is_chosen and path.parent.name != "spellings":
            own, *coarse = (timing(path, device, faults, factor) for factor in (None, 2, 4))
            seconds = [own and statistics.median(own.b), *library_seconds(path, device)]
            mine, *theirs = (f"{s * 1e3:.3f}" if s else "" for s in seconds)
            ratios = (f"{t.speedup:.2f}" if t else "" for t in (own, *coarse))
            print("|", " | ".join([path.stem, mine, *ratios, *theirs]), "|", flush=True)
            speedups += [own.speedup] if own else []
    if speedups:
        mean, worst = statistics.geometric_mean(speedups), min(speedups)
        print(f"\ngeometric mean {mean:.2f}, worst {worst:.2f}. {GOALS}")
    print(*faults, sep="\n")
    return int(bool(faults) or not speedups)


def timing(
    path: Path, device: polycl.Device, faults: list[str], factor: int | None
) -> polycl.Timing | None:
    results = polycl.compare(path, device=device, target="gpu", coarsen=factor).results
    for result in results:
        faults += (f"{path.stem}: {failure}" for failure in result.failures)
        sizes = [build.max_work_group for build in result.builds]
        if factor is None and sizes != sorted(sizes):
            faults.append(f"{path.stem}: its largest work-group fell from {sizes[0]} to {sizes[1]}")
    return next((result.timing for result in results if result.timing), None)


def library_seconds(path: Path, device: polycl.Device) -> tuple[float | None, float | None]:
    if not (make := libraries.PRODUCTS.get(suite.file_name(path))):
        return None, None
    product = make(**suite.load(path, device, polycl.find_target(device))[0].sizes)
    return libraries.clblast_seconds(product, device), libraries.vendor_seconds(product)


if __name__ == "__main__":
    sys.exit(main())
