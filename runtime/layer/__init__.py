"""An OpenCL layer, through which polycl sees and steers any host program.

The C files are the layer. An ICD loader puts it between the host and the driver, and it decides
nothing. The Python files are its other end, in polycl's own process: `server` takes its calls,
`wire` has the protocol, `counters` the memory that both share, and `snapshots` copies launches.
"""

from importlib.util import find_spec


def library() -> str | None:
    """The layer's path. It is missing if polycl was installed without a C compiler."""
    spec = find_spec(f"{__name__}.native")
    return spec.origin if spec else None


class LeftAlone(Exception):
    """polycl can do nothing with this program or launch. The message says why."""
