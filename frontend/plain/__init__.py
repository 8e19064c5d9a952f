"""The regions of a plain C program to IR.

The user's own C compiler does the `preprocessing`, and `sites` finds the regions in its output.
pycparser cannot read system headers, so `scopes` finds just the declarations that a region needs.
`flow` follows scalars through a region, and `variables` through the function around it.
`translation` makes IR of its statements, and `regions` of the whole.
"""

from polycl.frontend.plain.preprocessing import Program, preprocess, run_compiler
from polycl.frontend.plain.regions import read_region
from polycl.frontend.plain.scopes import global_names
from polycl.frontend.plain.sites import Site, find_sites

__all__ = [
    "Program",
    "Site",
    "find_sites",
    "global_names",
    "preprocess",
    "read_region",
    "run_compiler",
]
