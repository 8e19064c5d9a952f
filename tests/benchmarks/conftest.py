"""benchmarks/ is a folder of scripts, which import each other by their plain names."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
