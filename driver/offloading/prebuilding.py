"""Leaves an offloaded program's kernels in its cache, so that its first run need not build them."""

import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from polycl.frontend.plain import run_compiler
from polycl.runtime.user_cache import Store

_CACHE = Store("offload", most_bytes=256 << 20)
"""The programs read and write it themselves, but only this trims it."""


def prebuild(builder: bytes, seconds: float) -> None:
    """Compiles and runs the C program `builder`. Where that fails, the first run does the build."""
    _CACHE.save_all({})
    with TemporaryDirectory() as folder, suppress(OSError, subprocess.TimeoutExpired):
        program = str(Path(folder, "builder"))
        run_compiler(["-w", "-xc", "-", "-lOpenCL", "-o", program], builder)
        subprocess.run([program], capture_output=True, timeout=seconds, check=False)
