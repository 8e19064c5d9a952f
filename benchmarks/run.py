"""Checks and times the samples and the benchmark kernels against their optimised selves.

Prints a Markdown table. Exits with 1 if a result is wrong, or if the spellings of one computation
differ too much in speed. A full run with no filter also draws the plot.
"""

import argparse
import json
import statistics
import sys
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path

import kernel_times
import libraries
import opt_cost
import suite
import table
from results import Row, spreads

import polycl
from polycl.runtime.discovery import choose
from polycl.runtime.errors import RunError
from polycl.runtime.launch import Program
from polycl.runtime.runner import Runner

DOCS = suite.ROOT.parent / "docs"


def main() -> int:
    options = parse_arguments()
    devices = [choose(wanted) for wanted in options.device or [None]]
    setting = {label(device): str(device) for device in devices}
    if not options.quick:
        libraries.free_openblas()
        setting["BLAS"] = libraries.describe_blas()
    columns = table.QUICK if options.quick else table.FULL
    print(*(f"- {key}: {value}" for key, value in setting.items()), sep="\n")
    print(f"\n{table.header(columns)}")
    rows = []
    for device in devices:
        for row in measure_device(device, options.filters, quick=options.quick):
            print(table.line(row, columns), flush=True)
            rows.append(row)
    if not rows:
        sys.exit("no benchmark matches the filters")
    print("", *table.summary(rows, options.spread), sep="\n")
    save(rows, setting, options)
    uneven = any(spread > options.spread for spread in spreads(rows).values())
    return int(uneven or any(row.failure for row in rows))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", help="parts of names, such as gemm, kernels/ or spellings/erode")
    add("--device", action="append", help="as for polycl; may be repeated")
    add("--quick", action="store_true", help="only speed-ups, from few rounds")
    add("--spread", type=float, default=2, help="limit of slowest over fastest spelling (2)")
    add("--json", type=Path, help="where to save the figures")
    add("--plot", type=Path, help="where to draw the plot (docs/performance.svg)")
    options = parser.parse_intermixed_args()
    if not (options.quick or options.filters):
        options.plot = options.plot or DOCS / "performance.svg"
    return options


def label(device: polycl.Device) -> str:
    if device.platform == "Portable Computing Language":
        return f"PoCL {device.driver_version[:3]}"
    return device.platform.removesuffix("(R) OpenCL")


def measure_device(device: polycl.Device, filters: list[str], *, quick: bool) -> Iterator[Row]:
    target = polycl.find_target(device)
    everything = (b for path in suite.files() for b in suite.load(path, device, target))
    chosen = (b for b in everything if any(part in b.name for part in filters or [""]))
    with Runner(device, cold=not quick) as runner:
        for benchmark in chosen:
            row = Row(benchmark.name, label(device), benchmark.spelling_of)
            try:
                measure(row, benchmark, runner, target, quick=quick)
            except Exception as error:  # One fault, even of the optimiser, must not end the run.
                row.failure = f"{type(error).__name__}: {error}"
                runner.close()
            yield row


def measure(
    row: Row, benchmark: suite.Benchmark, runner: Runner, target: polycl.Target, *, quick: bool
) -> None:
    """Fills in `row`. The spellings share a file, so they have no costs of their own."""
    result = optimised(benchmark.path, target)
    remark = next(remark for remark in result.remarks if remark.kernel == benchmark.kernel)
    row.transformed, row.remark = remark.transformed, remark.message
    programs = Program(benchmark.path.read_text()), Program(result.source)
    if not (quick or benchmark.spelling_of):
        row.opt_seconds, row.opt_megabytes = opt_cost.measure(benchmark.path, runner.device.id)
        outcomes = kernel_times.check(runner, programs, benchmark.untimed[0]())
        row.original_build, row.optimised_build = (outcome.build.seconds for outcome in outcomes)
    for make_case in () if quick else benchmark.untimed:
        kernel_times.check(runner, programs, make_case())
    timing = kernel_times.timing(runner, programs, benchmark.timed(), quick=quick)
    row.original, row.optimised = statistics.median(timing.a), statistics.median(timing.b)
    row.speedup = timing.speedup
    if not quick and benchmark.name in libraries.PRODUCTS:
        measure_libraries(row, libraries.PRODUCTS[benchmark.name](**benchmark.sizes), runner.device)


@cache
def optimised(path: Path, target: polycl.Target) -> polycl.Result:
    return polycl.optimize(path.read_text(), filename=str(path), target=target)


def measure_libraries(row: Row, product: libraries.Product, device: polycl.Device) -> None:
    row.openblas = libraries.openblas_seconds(product)
    try:
        row.clblast = libraries.clblast_seconds(product, device)
    except RunError as error:
        print(f"CLBlast failed on {row.name}: {error}", file=sys.stderr)


def save(rows: list[Row], setting: dict[str, str], options: argparse.Namespace) -> None:
    if options.json:
        document = {"setting": setting, "rows": [asdict(row) for row in rows]}
        options.json.write_text(json.dumps(document, indent=1) + "\n")
    if options.plot:
        import plot  # Only the plot needs matplotlib.

        plot.draw(rows, options.plot)


if __name__ == "__main__":
    sys.exit(main())
