"""Runs kernels under Oclgrind, which sees every access to memory."""

import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

needs_oclgrind = pytest.mark.skipif(
    not shutil.which("oclgrind"), reason="oclgrind is not installed"
)


def complaints(source, launches, folder):
    """Of stray accesses, races and divergent barriers."""
    return watch(source, launches, folder, counting=False)[0]


def watch(source, launches, folder, *, counting=True):
    """The complaints, and the bytes of global loads. Counting crashes on some kernels."""
    job, log = folder / "job.pickle", folder / "oclgrind.log"
    job.write_bytes(pickle.dumps((source, "k", launches)))
    script = Path(__file__).parent / "fuzz" / "plain_host.py"
    options = ["--data-races", "--log", log, *["--inst-counts"] * counting]
    command = ["oclgrind", *options, sys.executable, script, job]
    counts = subprocess.run(command, check=True, timeout=300, capture_output=True, text=True).stdout
    loads = re.findall(r"load global \(([\d,]+) bytes\)", counts)
    return log.read_text(), sum(int(count.replace(",", "")) for count in loads)
