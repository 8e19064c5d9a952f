"""OpenCL C to IR, by walking libclang's typed syntax tree of the original source.

`parser` is the place to start. `options` and `predefined` set up the compilation; `libclang`,
`unit`, `internals` and `isolation` run it; `types`, `expressions`, `declarations`, `statements` and
`toplevel` read the tree; `directives`, `macros` and `printed` recover what the tree leaves out.
"""

from polycl.frontend.options import BuildOptions, parse_options
from polycl.frontend.parser import Parsed, parse

__all__ = ["BuildOptions", "Parsed", "parse", "parse_options"]
