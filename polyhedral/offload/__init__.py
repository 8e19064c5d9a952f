"""Finds the parallel loops of sequential code, and makes kernels and host code of them.

The model is the optimiser's, with no work-items. `units` gathers statements that share private
scalars and finds their dependences, `mapping` has isl schedule those, `transfers` says which parts
of each array are needed, and `outline` writes the kernels and the function that launches them.
"""

from polycl.polyhedral.offload.outline import outline

__all__ = ["outline"]
