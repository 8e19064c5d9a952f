"""Finds faster schedules than the cost model's, by measuring.

For each kernel, `search` says which setting to try next, `candidates` compiles it, and the `arena`
checks and times it. `contest` puts those together, and `api` does so for files and folders.
"""
