"""IR to OpenCL C that people can read.

`module` lays out the file and `guards` its opening checks. `statements`, `expressions` and
`declarators` print the tree, and `wrapping` breaks long lines.
"""

from polycl.cbackend.module import print_module, print_type

__all__ = ["print_module", "print_type"]
