"""What a device says of itself."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyopencl as cl

_FLOAT_BYTES = 4


def facts_of(device: cl.Device) -> dict[str, Any]:
    """The fields of polycl's `Device`, but for those that say where it is."""
    import pyopencl as cl

    features: list[str] = []
    with suppress(cl.LogicError, AttributeError):  # Only OpenCL 3.0 has the query.
        features = [feature.name for feature in device.opencl_c_features]
    kinds = {cl.device_type.CPU: "cpu", cl.device_type.GPU: "gpu"}
    return {
        "name": device.name.strip(),
        "kind": next((kinds[bit] for bit in kinds if device.type & bit), "accelerator"),
        "platform": device.platform.name.strip(),
        "platform_version": device.platform.version.strip(),
        "version": device.version.strip(),
        "driver_version": device.driver_version.strip(),
        "compute_units": device.max_compute_units,
        "vector_bytes": device.native_vector_width_float * _FLOAT_BYTES,
        "address_bits": device.address_bits,
        "max_buffer_bytes": device.max_mem_alloc_size,
        "local_bytes": device.local_mem_size,
        "extensions": tuple(sorted(set(device.extensions.split()))),
        "features": tuple(sorted(set(features))),
    }
