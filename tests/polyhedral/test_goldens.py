"""The default decisions, and the code that comes of them, for machines that are fixed here."""

from pathlib import Path

import pytest

import polycl
from polycl.ir.target import Machine, Target

ROOT = Path(__file__).parents[2]
SAMPLES = sorted(ROOT.glob("samples/*.cl"))
BENCHMARKS = sorted(ROOT.glob("benchmarks/kernels/*.cl"))
MACHINES = {
    "avx2": Machine(vector_bytes=32, vectorises=False),
    "avx512": Machine(vector_bytes=64, cache_bytes=1 << 20),
    "gpu": Machine("gpu"),
}
# One benchmark for each kind of code: phases, images, masks, gathers, transposes and triangles.
WITH_CODE = {
    "avx2": "matmul_tiled tree_reduction image_filter mandelbrot backproject softmax",
    "avx512": "gemv trsm",
    "gpu": "min_plus",
}


def optimised(path, machine):
    return polycl.optimize(path.read_text(), target=Target(machine=MACHINES[machine]))


def cases(with_code):
    for machine in MACHINES:
        for at, path in enumerate([*SAMPLES, *BENCHMARKS]):
            is_sample = path in SAMPLES and machine != "avx512"
            has_code = is_sample or path.stem in WITH_CODE[machine].split()
            # Every decision for one machine, and a third of them for each of the others.
            if has_code == with_code and (has_code or machine == "avx2" or at % 3 == 2):
                yield pytest.param(path, machine, id=f"{path.stem}-{machine}")


@pytest.mark.parametrize(("path", "machine"), list(cases(with_code=True)))
def test_code(path, machine, golden):
    """It opens with the schedule. The first line, which has polycl's version, is left out."""
    golden.check(f"code/{machine}/{path.name}", optimised(path, machine).source.split("\n", 1)[1])


@pytest.mark.parametrize(("path", "machine"), list(cases(with_code=False)))
def test_schedule(path, machine, golden):
    report = polycl.explain(path.read_text(), target=Target(machine=MACHINES[machine]))
    lines = (line for k in report.kernels for line in (k.remark.message, *k.schedule))
    golden.check(f"schedules/{machine}/{path.stem}.txt", "\n".join(lines) + "\n")
