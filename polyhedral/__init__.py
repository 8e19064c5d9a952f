"""The optimiser: IR in, IR out.

Each kernel is normalised (`normalise`), modelled (`model`), given a schedule (`scheduling`) of
checked `steps`, and generated again (`codegen`). Wherever one of these refuses, the kernel stays as
it was.
"""

from polycl.polyhedral.decision import Settings
from polycl.polyhedral.explanation import Explanation, explain
from polycl.polyhedral.optimiser import optimise
from polycl.polyhedral.steps import Step, parse_step

__all__ = ["Explanation", "Settings", "Step", "explain", "optimise", "parse_step"]
