"""The regions of a plain C program to IR.

The user's own C compiler does the `preprocessing`. pycparser cannot read system headers, so
`scopes` finds just the declarations that a region needs. `translation` makes IR of its statements,
and `regions` of the whole.
"""

from polycl.frontend.plain.preprocessing import Program, preprocess
from polycl.frontend.plain.regions import Site, find_sites, read_region

__all__ = ["Program", "Site", "find_sites", "preprocess", "read_region"]
