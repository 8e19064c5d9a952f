"""Launches for kernels that come with none. See docs/inference.md."""
