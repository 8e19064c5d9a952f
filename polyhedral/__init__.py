"""The optimiser: IR in, IR out.

Each kernel is normalised (`normalise`), modelled (`model`), given a schedule (`scheduler`) of checked
`steps`, and generated again (`codegen`). Wherever one of these refuses, the kernel stays as it was.
"""

from polycl.polyhedral.optimiser import optimise

__all__ = ["optimise"]
