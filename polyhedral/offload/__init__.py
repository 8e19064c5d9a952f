"""Finds the parallel loops of sequential code, and makes kernels and host code of them.

The model is the optimiser's, with no work-items. `clusters` gathers statements that share private
scalars and finds their dependences, and `mapping` has isl schedule those. Where that leaves
sequential loops outermost, `planning` tries the forms that `splitting` and `scratch` offer.
It then has `fusion` join launches, and `wavefronts` tile the loops on the host. `transfers` says
which parts of each array are needed, and `estimates` what a call would take either way. `outline`
writes the function that launches the kernels, and `nests` their bodies.
"""

from polycl.polyhedral.offload.intel import shield_plain_kernels
from polycl.polyhedral.offload.outline import TILE_BY_TILE, outline

__all__ = ["TILE_BY_TILE", "outline", "shield_plain_kernels"]
