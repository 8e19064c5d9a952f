"""`polycl.offload`, for plain C. See docs/offload.md."""
