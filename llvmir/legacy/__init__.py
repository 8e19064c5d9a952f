"""Writes LLVM 3.2's bitcode, which is SPIR 1.2's and which every later LLVM reads.

It starts from today's LLVM IR, as `reading` parses it. `functions` gives pointers their types back,
`tables` numbers types and constants, `modules` lays out the records and `bitstream` packs them.
`spir` and `amd` add what those two kinds of runtime expect around the code, and `writer` chooses.
"""

from polycl.llvmir.legacy.writer import old_bitcode

__all__ = ["old_bitcode"]
