"""An OpenCL device as plain data, which any process can read and a child can open again."""

from dataclasses import dataclass, field

from polycl.ir.target import DeviceKind


@dataclass(frozen=True, slots=True)
class Drivers:
    """What shows a child a device: the user's own drivers, a further `library`, and the environment
    `variables` of a program that had it.
    """

    library: str | None = None
    variables: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def environment(self) -> dict[str, str]:
        """The child builds every source as it is, even if polycl itself runs under `polycl run`."""
        plain = {"PYOPENCL_NO_CACHE": "1", "POLYCL_DISABLE": "1"}
        further = {"OCL_ICD_FILENAMES": self.library} if self.library else {}
        return dict(self.variables) | plain | further


@dataclass(frozen=True, slots=True)
class Address:
    """Where a child finds a device: by its indices among the platforms that the loader shows."""

    platform: int
    device: int
    drivers: Drivers = field(default_factory=Drivers)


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
    emulates_local: bool = False

    def __str__(self) -> str:
        return f"{self.name}, {self.platform} {self.driver_version}"
