"""Finds faster schedules than the cost model's, by measuring.

For each kernel, `search` says which setting to try next, `candidates` compiles it, and an `Arena`
checks and times it. `contest` puts those together. `api` does so for files and folders, and
`programs` for the hot kernels of a running program.
"""
