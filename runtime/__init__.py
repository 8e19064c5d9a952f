"""Real OpenCL runtimes: their devices, and running kernels on them.

OpenCL is only ever loaded in a child process (`worker`), so a driver or a kernel that crashes or
hangs is an exception here, and the calling program's own platforms stay as they are. `discovery`
lists and chooses devices, `target` says what one means to the compiler, and `runner` runs a
`launch` on one. `query`, `execute` and `pocl_wheel` are what the child does.
"""
