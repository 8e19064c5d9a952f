"""OpenCL's builtins for targets that have no runtime to supply them.

Each overload is made when it is called. `instructions` has those that LLVM or the vendor's library
has, and `sources` builds the rest on them, in OpenCL C.
"""
