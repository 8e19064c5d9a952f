"""polycl's IR to LLVM IR."""
