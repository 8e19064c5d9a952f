"""LLVM IR to polycl's IR: a back end for OpenCL C.

`program` is the place to start. The other files, in the order of their work:

* `text` reads LLVM's own print of the module into the objects of `llvm`;
* `simplify` puts variables into SSA form, and undoes idioms that hide subscripts;
* `signatures`, `demangling` and `pointees` recover the types that LLVM has dropped;
* `body` leaves SSA form. It has `scalars`, `vectors`, `memory`, `calls` and `intrinsics` translate
  each instruction, within the `scope` of a function and the `unit` of a file;
* `flow` tidies the graph of statements, `structure` finds its loops and conditions, `counting`
  makes `for` loops of them, and `declarations` gives each variable its scope.
"""

from polycl.llvmir.reading.program import read, signatures_of

__all__ = ["read", "signatures_of"]
