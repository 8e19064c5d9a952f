"""The host's half of an offloaded program: `functions` prints IR as C, `program` joins it up."""

from polycl.cbackend.host.program import Source, builder, host_program

__all__ = ["Source", "builder", "host_program"]
