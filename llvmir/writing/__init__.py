"""polycl's IR to LLVM IR, as text.

`toplevel` is the place to start. The other files:

* `abi` holds all that is particular to a target, and `lowering` its SIMT operations;
* `statements`, `calls`, `expressions`, `memory` and `operators` write a function, each on top of
  the next, into a `builder`;
* `unit` holds what functions share, and `data` their variables outside private memory;
* `types`, `mangling`, `signatures` and `metadata` spell things as clang does;
* `literals`, `folding`, `initialisers` and `directives` work out what the IR keeps as written.
"""

from polycl.llvmir.writing.toplevel import write

__all__ = ["write"]
