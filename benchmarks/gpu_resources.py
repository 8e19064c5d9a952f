"""Tables what vendors' GPU compilers make of the default GPU schedules, beside the originals.

Prints Markdown. Exits with 1 if an output spills more than its original, or allows smaller groups.
It needs no GPU, but `ptxas`, `ocloc`, and `clang` with ROCm's device libraries.
"""

import argparse
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple
from functools import partial
from pathlib import Path

import gpu_compilers
import suite
from gpu_compilers import Needs

import polycl

COLUMNS = ("kernel", "compiler", "registers", "spilled", "width", "local bytes", "largest group")
Row = tuple[str, str, Needs, Needs]


def main() -> int:
    compilers = [*gpu_compilers.installed()]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="parts of names, such as gemm or samples/")
    parser.add_argument("--arch", action="append", choices=compilers, help="by default, all")
    options = parser.parse_intermixed_args()
    files, faults = suite.files(options.filters), list[str]()
    print(f"| {' | '.join(COLUMNS)} |\n" + "| --- " * len(COLUMNS) + "|")
    with ProcessPoolExecutor() as pool:
        for found in pool.map(partial(rows, arches=options.arch or compilers), files):
            for name, arch, old, new in found:
                cells = map(_change, astuple(old), astuple(new))
                print("|", " | ".join([name, arch, *cells]), "|", flush=True)
                faults += (f"{name} for {arch}: {fault}" for fault in new.faults_beside(old))
    print("", *faults or [f"No faults for {', '.join(options.arch or compilers)}."], sep="\n")
    return int(bool(faults) or not compilers)


def rows(path: Path, arches: list[str]) -> list[Row]:
    """For the kernels that get a schedule, wherever the original builds."""
    result = polycl.optimize(source := path.read_text(), device="none", target="gpu")
    changed = [remark.kernel for remark in result.remarks if remark.transformed and remark.kernel]

    def measured(arch: str) -> Iterator[Row]:
        compiler = gpu_compilers.installed()[arch]
        try:
            old = compiler(source)
        except (gpu_compilers.Rejected, polycl.InputError):
            return
        new = compiler(result.source)
        for name in changed:
            yield (
                suite.file_name(path) + f"/{name}" * (name != path.stem),
                arch,
                old[name],
                new[name],
            )

    return [row for arch in arches if changed for row in measured(arch)]


def _change(old: int, new: int) -> str:
    return str(old) if old == new else f"{old} → {new}"


if __name__ == "__main__":
    sys.exit(main())
