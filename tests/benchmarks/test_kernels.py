"""Every benchmark kernel keeps its results on its odd-sized launch, with the optimiser forced."""

import kernel_times
import pytest
import suite
from image_runner import ImageRunner

import polycl
from polycl.runtime.launch import Program


@pytest.fixture(scope="module")
def image_runner(device):
    with ImageRunner(device) as runner:
        yield runner


@pytest.mark.parametrize("path", suite.files(), ids=suite.file_name)
def test_results_are_the_same(path, device, target, runner, image_runner):
    source = path.read_text()
    result = polycl.optimize(source, filename=str(path), target=target, force=True)
    programs = Program(source), Program(result.source)
    benchmarks = suite.load(path, device, target)
    assert {b.kernel for b in benchmarks if b.untimed} == {r.kernel for r in result.remarks}
    for benchmark in benchmarks:
        for make_case in benchmark.untimed:
            chosen = image_runner if benchmark.takes_images else runner
            kernel_times.check(chosen, programs, make_case())
