"""Vendors' binaries, as bytes. Nothing here calls LLVM or OpenCL.

`formats` recognises a binary and finds its IR. `elf` reads and writes sections, `stripping` removes
some of them, and `bitcode` says which LLVM wrote a module. `offload` is the container of bundles.
"""
