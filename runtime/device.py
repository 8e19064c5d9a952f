"""An OpenCL device as plain data, which any process can read and a child can open again."""

from dataclasses import dataclass
from typing import Any, Self

from polycl.ir.target import DeviceKind

# Tells `guest/sitecustomize.py` of a socket. Where it is unset or empty, pyopencl is left alone.
HOST_VARIABLE = "POLYCL_HOST"


@dataclass(frozen=True, slots=True)
class Address:
    """Where a child finds a device: by its indices among the platforms that the ICD loader shows.

    `library` is a driver that the loader must be told of first, and None for the user's own set.
    """

    platform: int
    device: int
    library: str | None = None


@dataclass(frozen=True, slots=True)
class Device:
    """`id` is "PLATFORM:DEVICE", as `--device` takes it. `features` are OpenCL C 3.0's."""

    id: str
    name: str
    kind: DeviceKind
    platform: str
    platform_version: str
    version: str
    driver_version: str
    compute_units: int
    vector_bytes: int
    address_bits: int
    max_buffer_bytes: int
    local_bytes: int
    extensions: tuple[str, ...]
    features: tuple[str, ...]
    is_default: bool
    address: Address

    @classmethod
    def of_host(cls, facts: dict[str, Any]) -> Self:
        """A device that only a user's program can open, so its address means nothing."""
        return cls(id="", is_default=False, address=Address(0, 0), **facts)

    def __str__(self) -> str:
        return f"{self.name}, {self.platform} {self.driver_version}"


def child_environment(library: str | None) -> dict[str, str]:
    """Shows a child the driver `library` beside the user's own, and has it build every source.

    It builds them as they are, even if polycl itself runs under `polycl run`.
    """
    plain = {"PYOPENCL_NO_CACHE": "1", HOST_VARIABLE: ""}
    return plain | ({"OCL_ICD_FILENAMES": library} if library else {})
