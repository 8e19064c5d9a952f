"""What each kernel of some captures costs to optimise, and to build beside its original.

Both versions are built with no other kernel in their file, and with the runtime's cache off.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import polycl
from polycl.comparison.pairs import find_paths, read_pair
from polycl.comparison.preparing import Planned, prepare, program_of
from polycl.compiler.settings import Settings
from polycl.execution import jobs
from polycl.execution.sandbox import Sandbox
from polycl.runtime.discovery import choose
from polycl.runtime.errors import RunError
from polycl.runtime.launch import Launch, Program
from polycl.runtime.launchfile.arguments import make_case
from polycl.runtime.runner import Runner

_BUILDS = 2


@dataclass(frozen=True)
class Cost:
    """In seconds: `opt` within a running process, and the builds of the two versions."""

    opt: float
    original: float
    optimised: float


def _build_seconds(runner: Runner, program: Program, launch: Launch) -> float:
    """A runner builds each text only once, so every build gets a comment of its own."""
    texts = (f"{program.source!s}\n// {number}\n" for number in range(_BUILDS))
    return min(runner.run(replace(program, source=text), launch).build.seconds for text in texts)


def _cost(job: jobs.Job, planned: Planned, runner: Runner, sandbox: Sandbox) -> Cost | None:
    """None if the kernel is left unchanged."""
    own = job.settings.after(planned.plan.options)
    job = replace(job, settings=replace(own, kernels=(planned.kernel.name,), alone=True))
    plain = jobs.run(replace(job, settings=replace(job.settings, level=0)), sandbox)
    start = time.perf_counter()
    result = jobs.run(job, sandbox)
    seconds = time.perf_counter() - start
    if not any(remark.transformed for remark in result.remarks):
        return None
    launch = make_case(planned.plan, planned.kernel, runner.device.max_buffer_bytes).launch
    programs = (program_of(replace(job, source=each.source)) for each in (plain, result))
    return Cost(seconds, *(_build_seconds(runner, program, launch) for program in programs))


def _costs(captures: list[Path], device: polycl.Device) -> Iterator[tuple[str, Cost]]:
    settings = Settings(polycl.find_target(device))
    found = (paths for capture in captures for paths in find_paths(capture, None, None, (), [])[0])
    with Sandbox() as sandbox, Runner(device, cold=True) as runner:
        for paths in found:
            pair = read_pair(paths, settings)
            launches = prepare(replace(pair, b=pair.a), device.max_buffer_bytes, sandbox).launches
            for name, planned in {each.kernel.name: each for each in launches}.items():
                label = f"{paths.a.parent.name}/{name}"
                try:
                    if cost := _cost(pair.a, planned, runner, sandbox):
                        yield label, cost
                except RunError as error:  # The capture may be of another device.
                    print(f"{label} is left out: {error}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captures", nargs="+", type=Path, help="folders from polycl capture")
    parser.add_argument("--device")
    options = parser.parse_args()
    device, costs = choose(options.device), []
    print(f"{device}\n{'seconds':56}{'opt':>8}{'original':>10}{'optimised':>10}")
    for name, cost in _costs(options.captures, device):
        print(f"{name:56}{cost.opt:8.2f}{cost.original:10.2f}{cost.optimised:10.2f}", flush=True)
        costs.append(cost)
    if not costs:
        sys.exit("no kernel is transformed")
    print(f"\n{f'{len(costs)} kernels':24}{'median':>8}{'most':>8}")
    for label, values in {
        "opt, seconds": [c.opt for c in costs],
        "build, times as long": [c.optimised / c.original for c in costs],
        "build, seconds longer": [c.optimised - c.original for c in costs],
    }.items():
        print(f"{label:24}{median(values):8.2f}{max(values):8.2f}")


if __name__ == "__main__":
    main()
