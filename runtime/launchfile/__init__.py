"""Launch files: TOML that says how to run a file's kernels. docs/launch-files.md is the format.

`document` reads a file against `schema` and places errors in it. `plan` resolves what each launch
inherits, and `arguments` matches that with a kernel's signature to make the data.
"""
