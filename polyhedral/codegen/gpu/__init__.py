"""The shape of a kernel for a GPU, in which the work-items of a group share a tile."""
