"""Every benchmark kernel keeps its results on its odd-sized launch, with the optimiser forced."""

import kernel_times
import pytest
import suite

import polycl
from polycl.runtime.launch import Program


@pytest.mark.parametrize("path", suite.files(), ids=suite.file_name)
def test_results_are_the_same(path, device, target, runner):
    source = path.read_text()
    result = polycl.optimize(source, filename=str(path), target=target, force=True)
    programs = Program(source), Program(result.source)
    benchmarks = suite.load(path, device, target)
    assert {b.kernel for b in benchmarks if b.untimed} == {r.kernel for r in result.remarks}
    for benchmark in benchmarks:
        for make_case in benchmark.untimed:
            kernel_times.check(runner, programs, make_case())
