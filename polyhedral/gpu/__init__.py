"""Schedules and code for GPUs, from the same model and the same checked steps as for CPUs.

`traffic` says how the work-items of a group use each access, `scheduler` chooses steps from that,
`tiles` deals out the launch, `nest` generates one tile's code, and `assemble` makes the kernel.
"""
