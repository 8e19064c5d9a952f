"""LLVM IR to polycl's IR."""
