"""A differential fuzzer for the optimiser. For a long run: `cd tests && python -m fuzz --help`."""
