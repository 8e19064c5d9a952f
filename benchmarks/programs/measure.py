"""Times the host programs with and without `polycl run`, and replays their captures.

Prints a Markdown table. Exits with 1 if a result differs, or a capture does not compare clean.
The device is pyopencl's choice.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

PROGRAMS = ("arrays", "convolution")
POLYCL = (sys.executable, "-m", "polycl")
# Builtins such as exp may round differently as vectors, and Intel's compiler reorders sums.
TOLERANCE = 2e-5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", action="append", choices=PROGRAMS)
    parser.add_argument("--turns", type=int, default=3, help="runs of each version, interleaved")
    parser.add_argument("--no-replay", action="store_true")
    options = parser.parse_args()
    print("| program | step | original | `polycl run` | speed-up | results |")
    print("| --- | --- | ---: | ---: | ---: | --- |")
    passed = True
    for name in options.program or PROGRAMS:
        with tempfile.TemporaryDirectory() as scratch:
            command = (sys.executable, Path(__file__).with_name(f"{name}.py"))
            passed &= measure(name, command, Path(scratch), options.turns)
            passed &= options.no_replay or replay(command, Path(scratch, "capture"))
    return int(not passed)


def measure(name: str, command: tuple, scratch: Path, turns: int) -> bool:
    files = scratch / "original.npz", scratch / "optimised.npz"
    versions = (*command, files[0]), (*POLYCL, "run", "--", *command, files[1])
    times_of((*POLYCL, "run", "--eager", "--", *command, files[1]), quiet=True)
    runs = [[times_of(version, quiet=turn > 0) for version in versions] for turn in range(turns)]
    verdicts = []
    with np.load(files[0]) as expected, np.load(files[1]) as found:
        for step in expected:
            before, after = (min(run[side][step] for run in runs) for side in (0, 1))
            verdicts.append(verdict(expected[step], found[step]))
            figures = f"{before * 1e3:.2f} ms | {after * 1e3:.2f} ms | {before / after:.2f}x"
            print(f"| {name} | {step} | {figures} | {verdicts[-1]} |", flush=True)
    return "DIFFERENT" not in verdicts


def times_of(command: tuple, *, quiet: bool) -> dict[str, float]:
    errors = subprocess.DEVNULL if quiet else None
    return json.loads(subprocess.check_output(command, stderr=errors))


def verdict(expected: np.ndarray, found: np.ndarray) -> str:
    if expected.tobytes() == found.tobytes():
        return "same bits"
    is_close = expected.dtype.kind == "f" and np.allclose(found, expected, TOLERANCE, 0)
    return "within tolerance" if is_close else "DIFFERENT"


def replay(command: tuple, folder: Path) -> bool:
    steps = (("capture", "-o", folder, "--", *command), ("compare", "--no-time", folder))
    return all(subprocess.call((*POLYCL, *step), stdout=sys.stderr) == 0 for step in steps)


if __name__ == "__main__":
    sys.exit(main())
