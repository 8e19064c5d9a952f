"""`python -m polycl` is the `polycl` command."""

from polycl.cli import main

main()
