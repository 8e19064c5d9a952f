"""What `gpu.py` measures of one benchmark. Each raises `RunError` on a wrong result."""

import statistics
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import cuda
import kernel_times
import libraries
import suite
from suite import Benchmark

import polycl
from polycl.comparison.checking import Reference
from polycl.runtime.errors import RunError
from polycl.runtime.launch import Outcome, Program
from polycl.runtime.launchfile.arguments import Case
from polycl.runtime.runner import Runner
from polycl.runtime.worker import Worker

Figures = dict[str, float]
FACTORS = (2, 4)


@dataclass(frozen=True, eq=False)
class Bench:
    """There is a `runner` if there is an OpenCL `device`. One step may take `timeout` seconds."""

    device: polycl.Device | None
    target: polycl.Target
    runner: Runner | None
    timeout: float

    def schedule(self, benchmark: Benchmark) -> Figures:
        """The default output, on all of the launches."""
        assert self.runner
        result = _optimised(benchmark.path, self.target, None)
        if not any(remark.transformed for remark in result.remarks):
            return {}
        programs = Program(benchmark.path.read_text()), Program(result.source)
        for make_case in benchmark.untimed:
            old, new = (o.build for o in kernel_times.check(self.runner, programs, make_case()))
            if new.max_work_group < old.max_work_group:
                raise RunError(f"its largest work-group fell to {new.max_work_group}")
        timing = kernel_times.timing(self.runner, programs, benchmark.timed(), quick=True)
        return {"ms": 1e3 * statistics.median(timing.b), "speed-up": timing.speedup}

    def vendor(self, benchmark: Benchmark) -> Figures:
        if not (make := libraries.PRODUCTS.get(benchmark.name)):
            return {}
        seconds = libraries.vendor_seconds(make(**benchmark.sizes), self.timeout)
        return {"vendor ms": 1e3 * seconds} if seconds else {}

    def ptx(self, benchmark: Benchmark, worker: Worker) -> Figures:
        """The reference is the original's result under OpenCL, or else as PTX."""
        texts, figures = [cuda.ptx_of(benchmark.path, level) for level in cuda.LEVELS], {}
        cases = (make() for make in (*benchmark.untimed, benchmark.timed))
        for case in (case for case in cases if all(texts) and not any(case.launch.offset or ())):
            old, new = (worker.call(cuda.run, t, case.launch, timeout=self.timeout) for t in texts)
            reference = self._original(benchmark, case) if self.runner else old
            _require_same(case, reference, old)
            _require_same(case, reference, new)
            figures = {"PTX ms": 1e3 * new.seconds, "PTX speed-up": old.seconds / new.seconds}
        return figures

    def coarsening(self, benchmark: Benchmark) -> Figures:
        assert self.runner
        case, figures = benchmark.timed(), {}
        original = self._original(benchmark, case)
        before = self._seconds(Program(benchmark.path.read_text()), case, original)
        for factor in FACTORS:
            result = _optimised(benchmark.path, self.target, factor)
            try:
                how = result.launches[benchmark.kernel]
                sizes = how.sizes(case.launch.global_size, case.launch.local_size)
            except ValueError:
                continue
            launch = replace(case.launch, global_size=sizes[0], local_size=sizes[1])
            outcome = self.runner.run(program := Program(result.source), launch)
            _require_same(case, original, outcome)
            after = self._seconds(program, replace(case, launch=launch), outcome)
            figures |= {f"coarsened by {factor}": before / after} if how.factor > 1 else {}
        return figures

    def tuning(self, benchmark: Benchmark, seconds: float) -> Figures:
        """Over the default output. The tuner checks each candidate itself."""
        how = {"budget": seconds, "timeout": self.timeout, "device": self.device, "target": "gpu"}
        (file,) = polycl.tune(benchmark.path, **how).files
        (kernel,) = file.kernels
        return {"tuning's gain": kernel.gain} if kernel.gain else {}

    def _original(self, benchmark: Benchmark, case: Case) -> Outcome:
        assert self.runner
        return self.runner.run(Program(benchmark.path.read_text()), case.launch)

    def _seconds(self, program: Program, case: Case, first: Outcome) -> float:
        assert self.runner
        rounds = range(5 if first.seconds < 0.05 else 0)
        return min([first.seconds, *(self.runner.time(program, case.launch) for _ in rounds)])

    def benchmarks(self, filters: list[str]) -> list[Benchmark]:
        """Products come first, in case the time runs out."""
        paths = (path for path in suite.files(filters) if path.parent.name != "spellings")
        found = (b for path in paths for b in suite.load(path, self.device, self.target))
        return sorted(found, key=lambda benchmark: benchmark.name not in libraries.PRODUCTS)


@cache
def _optimised(path: Path, target: polycl.Target, factor: int | None) -> polycl.Result:
    return polycl.optimize(path.read_text(), filename=str(path), target=target, coarsen=factor)


def _require_same(case: Case, expected: Outcome, outcome: Outcome) -> None:
    for mismatch in Reference(case, expected).mismatches(outcome):
        raise RunError(str(mismatch))
