"""One file with a version of a program for each target. `docs/bundles.md` gives the format.

`sources` gathers the user's files, and `recipes` says how to compile them. `making` does so, and
`contents` writes and reads the result. `loading` builds one version on a device.
"""
