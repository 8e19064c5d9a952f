"""Optimising and recording the kernels of a user's own PyOpenCL program.

`runtime/guest` runs inside the program, and asks a host for what it needs. `process` starts the
program and serves its requests. For `running` the host is the `optimiser`, and for `capturing` it
is a `recording`, saved by `replays`. `building` joins the guest and the optimiser in one process.
"""
