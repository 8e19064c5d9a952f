"""`polycl.extract` and `polycl.inject`, for vendors' binaries. See docs/binaries.md."""
