"""Optimising a `source` as a program builds it, in the program's own process.

`api` is `polycl.build`, which has the `optimiser` do the work, with any `winners` of tuning.
"""
