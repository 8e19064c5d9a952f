"""Finds the benchmarks, and makes their launches."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from polycl import Device, Target
from polycl.frontend import parse
from polycl.runtime.launchfile.arguments import Case, kernel_of, make_case
from polycl.runtime.launchfile.document import Document
from polycl.runtime.launchfile.plan import Plan, read_plans

ROOT = Path(__file__).parent
FOLDERS = (ROOT.parent / "samples", *(ROOT / name for name in ("kernels", "idioms", "spellings")))


@dataclass(frozen=True, slots=True)
class Benchmark:
    """One kernel. Its launches are made on demand, because their buffers are large."""

    path: Path
    kernel: str
    timed: Callable[[], Case]
    untimed: tuple[Callable[[], Case], ...]
    sizes: dict[str, int]

    @property
    def spelling_of(self) -> str | None:
        return self.path.stem if self.path.parent.name == "spellings" else None

    @property
    def name(self) -> str:
        return file_name(self.path) + (f"/{self.kernel}" if self.spelling_of else "")


def files(filters: Sequence[str] = ()) -> list[Path]:
    """Those whose names hold any of the `filters`, if there are some."""
    found = (path for folder in FOLDERS for path in sorted(folder.glob("*.cl")))
    return [path for path in found if any(part in file_name(path) for part in filters or [""])]


def file_name(path: Path) -> str:
    return f"{path.parent.name}/{path.stem}"


def load(path: Path, device: Device | None, target: Target) -> list[Benchmark]:
    """A benchmark for each timed launch of the file."""
    module = parse(path.read_text(), filename=str(path), dialect=target.dialect).module
    launch_file = path.with_suffix(".toml")
    plans = read_plans(Document(launch_file, launch_file.read_text()))

    def maker(plan: Plan) -> Callable[[], Case]:
        most_bytes = device.max_buffer_bytes if device else sys.maxsize
        return partial(make_case, plan, kernel_of(plan, module), most_bytes)

    def benchmark(plan: Plan) -> Benchmark:
        kernel = kernel_of(plan, module)
        untimed = [p for p in plans if not p.timed and kernel_of(p, module) is kernel]
        sizes = {name: plan.sizes.integer(*at) for name, at in plan.sizes.definitions.items()}
        return Benchmark(path, kernel.name, maker(plan), tuple(map(maker, untimed)), sizes)

    return [benchmark(plan) for plan in plans if plan.timed]
