"""OpenCL C to IR, by walking libclang's typed syntax tree of the original source.

`parser` is the place to start. The other files, in the order of their work:

* `options`, `predefined`, `standard` and `vendors` set up the compilation;
* `libclang`, `unit`, `internals` and `isolation` run it, within `limits`;
* `toplevel`, `statements`, `declarations`, `expressions` and `types` read the tree;
* `directives`, `macros`, `pragmas` and `printed` recover what the tree leaves out;
* `verbatim` keeps as text what the IR cannot hold;
* `linkage` finds what a file shares with others;
* `characters` explains errors whose cause cannot be seen.
"""

from polycl.frontend.options import BuildOptions, parse_options
from polycl.frontend.parser import Parsed, parse, parse_linkage

__all__ = ["BuildOptions", "Parsed", "parse", "parse_linkage", "parse_options"]
