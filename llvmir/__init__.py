"""LLVM IR both ways: `writing` makes it of polycl's IR, and `reading` recovers polycl's IR from it.

`modules` is what both ask of LLVM itself, through llvmlite. `compiling` goes on to the assembly of
one of the `targets`, with the builtins of `library`.
"""
