"""Checks and times the GPU schedules, their PTX, coarsening and tuning, beside the vendor's BLAS.

Writes a Markdown table and JSON, and leaves out what there is no time for. Exits with 1 if a result
is wrong or a kernel's largest work-group has fallen. On a CPU device it still checks the results,
but its times say nothing about a GPU.
"""

import argparse
import ctypes.util
import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import cuda
from gpu_stages import FACTORS, Bench, Figures
from suite import Benchmark

import polycl
from polycl.runtime.discovery import choose
from polycl.runtime.errors import HangError, RunError
from polycl.runtime.runner import Runner
from polycl.runtime.worker import Worker

GOALS = "Goals: a geometric mean of 3, no kernel below 0.95, and sgemm at 70% of the vendor's."
COLUMNS = (
    *("ms", "speed-up", "vendor ms", "PTX ms", "PTX speed-up"),
    *(*(f"coarsened by {factor}" for factor in FACTORS), "tuning's gain"),
)
_STEP_SECONDS, _LEAST_TUNING_SECONDS = 30, 12
_NVIDIA = "libnvidia-opencl.so.1"


@dataclass
class Results:
    opencl: str | None
    cuda: str | None
    kernels: dict[str, Figures]
    faults: list[str] = field(default_factory=list)
    out_of_time: list[str] = field(default_factory=list)

    def markdown(self) -> Iterator[str]:
        yield f"OpenCL: {self.opencl or 'none'}. CUDA: {self.cuda or 'none'}.\n"
        yield f"| kernel | {' | '.join(COLUMNS)} |\n" + "| --- " * (1 + len(COLUMNS)) + "|"
        for name, figures in self.kernels.items():
            cells = (f"{figures[c]:.3g}" if c in figures else "" for c in COLUMNS)
            yield f"| {name} | {' | '.join(cells)} |"
        yield ""
        for column in ("speed-up", "PTX speed-up"):
            if ratios := [
                figures[column] for figures in self.kernels.values() if column in figures
            ]:
                mean = statistics.geometric_mean(ratios)
                yield f"- {column}: geometric mean {mean:.2f}, worst {min(ratios):.2f}. {GOALS}"
        yield from (f"- **{fault}**" for fault in self.faults)
        yield from (f"- No time for {what}." for what in self.out_of_time)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="parts of names, such as gemm or samples/")
    parser.add_argument("--device", default="gpu", help="as for polycl; by default, the first GPU")
    parser.add_argument("--minutes", type=float, default=8, help="when to start no more (8)")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path(), help="a folder for gpu.md/json"
    )
    options, start = parser.parse_intermixed_args(), time.monotonic()
    device, in_cuda = opencl_device(options.device), cuda.device_name()
    if not (device or in_cuda):
        sys.exit(f"no OpenCL device matches {options.device!r}, and CuPy sees no GPU")
    runner = device and Runner(device, timeout=_STEP_SECONDS)
    bench = Bench(device, polycl.find_target(device or "none", "gpu"), runner, _STEP_SECONDS)
    benchmarks = bench.benchmarks(options.filters)
    results = Results(device and str(device), in_cuda, {b.name: {} for b in benchmarks})
    options.output.mkdir(parents=True, exist_ok=True)

    def left(share: float) -> float:
        return start + share * 60 * options.minutes - time.monotonic()

    def stage(name: str, share: float, measure: Callable[[Benchmark], Figures]) -> None:
        """It goes on until `share` of the time has passed."""
        for at, benchmark in enumerate(benchmarks):
            if left(share) < 0:
                results.out_of_time.append(f"{name} of {len(benchmarks) - at} kernels")
                break
            try:
                results.kernels[benchmark.name] |= measure(benchmark)
            except HangError:
                results.out_of_time.append(f"{name} of {benchmark.name}")
            except (RunError, polycl.InputError) as error:
                results.faults.append(f"{name} of {benchmark.name}: {error}")
            print(name, benchmark.name, results.kernels[benchmark.name], file=sys.stderr)
        (options.output / "gpu.json").write_text(json.dumps(asdict(results), indent=1))
        (options.output / "gpu.md").write_text("\n".join([*results.markdown(), ""]))

    workers = [Worker({})]

    def ptx(benchmark: Benchmark) -> Figures:
        workers[:] = [worker for worker in workers if worker.alive] or [Worker({})]
        return bench.ptx(benchmark, workers[0])

    def tuning(benchmark: Benchmark) -> Figures:
        is_scheduled = "speed-up" in results.kernels[benchmark.name]
        return bench.tuning(benchmark, min(_LEAST_TUNING_SECONDS, left(1))) if is_scheduled else {}

    if device:
        stage("the schedule", 0.5, bench.schedule)
    if in_cuda:
        stage("the vendor's BLAS", 0.55, bench.vendor)
        stage("PTX", 0.7 if device else 1, ptx)
    if device:
        stage("coarsening", 0.85, bench.coarsening)
        stage("tuning", 1, tuning)
    print(*results.markdown(), sep="\n")
    return int(bool(results.faults))


def opencl_device(wanted: str) -> polycl.Device | None:
    """In containers, NVIDIA's library often lacks the `.icd` file that would register it."""
    with suppress(polycl.DeviceError):
        return choose(wanted)
    known = Path("/usr/local/nvidia/lib64", _NVIDIA)
    is_listed = ctypes.util.find_library("nvidia-opencl") or not known.exists()
    os.environ["OCL_ICD_VENDORS"] = _NVIDIA if is_listed else str(known)
    with suppress(polycl.DeviceError):
        return choose(wanted)
    return None


if __name__ == "__main__":
    sys.exit(main())
