"""`polycl.optimize_tree`: many files at once. See docs/batches.md."""
