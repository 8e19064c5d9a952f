"""The time and memory that `polycl opt` takes, as a whole process."""

import resource
import subprocess
import sys
import time
from pathlib import Path

from polycl.runtime.worker import Worker

_TIMEOUT = 300


def measure(path: Path, device_id: str) -> tuple[float, float]:
    """Seconds, and the peak megabytes of the command or of its largest child.

    A process starts with its parent's peak, so the command is started from a small one.
    """
    command = [sys.executable, "-m", "polycl", "opt", str(path), "--device", device_id]
    with Worker({}) as worker:
        return worker.call(_run, command, timeout=_TIMEOUT)


def _run(command: list[str]) -> tuple[float, float]:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    seconds = time.perf_counter() - start
    return seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
