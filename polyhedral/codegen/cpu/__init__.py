"""The shape of a kernel for a CPU, in which a few leaders do the work of the whole launch."""
