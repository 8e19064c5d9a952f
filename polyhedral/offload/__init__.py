"""Finds the parallel loops of sequential code, and makes kernels and host code of them.

The model is the optimiser's, with no work-items. `clusters` gathers statements that share private
scalars and finds their dependences, and `mapping` has isl schedule those. Where that leaves
sequential loops outermost, `planning` tries the forms that `splitting` and `scratch` offer.
`transfers` says which parts of each array are needed, and `outline` writes the kernels and the
function that launches them.
"""

from polycl.polyhedral.offload.intel import keep_opening_tests
from polycl.polyhedral.offload.outline import outline

__all__ = ["keep_opening_tests", "outline"]
