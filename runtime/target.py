"""What a device means to the compiler."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from polycl.ir.target import Dialect, Machine, Target, runs_cpu_code
from polycl.runtime.device import Device
from polycl.runtime.errors import DeviceError
from polycl.runtime.macros import Probe, predefined_macros

_LEVEL_2_CACHE = Path("/sys/devices/system/cpu/cpu0/cache/index2")


def target_of(device: Device, options: Sequence[str] = (), probe: Probe | None = None) -> Target:
    """The dialect is the device's under the build `options`. `probe` is for `predefined_macros`."""
    macros = predefined_macros(device, (), probe)
    known = runs_cpu_code(macros) if device.kind == "cpu" else device.kind == "gpu"
    machine = Machine(device.kind, _vector_bytes(device, macros), device.compute_units, known=known)
    if device.kind == "cpu":
        machine = replace(machine, cache_bytes=cache_share(_LEVEL_2_CACHE) or machine.cache_bytes)
        machine = replace(machine, vectorises=device.platform != "Portable Computing Language")
    else:
        machine = replace(machine, local_bytes=0 if device.emulates_local else device.local_bytes)
    dialect = dialect_of(device, macros)
    if standards := [word for word in options if word.startswith("-cl-std=")]:
        with suppress(DeviceError):  # The device lacks that version: the output is for another.
            chosen = dialect_of(device, predefined_macros(device, (standards[-1],), probe))
            dialect = replace(chosen, language_version=dialect.language_version)
    return Target(dialect, machine, str(device), is_at_hand=device.kind == "gpu")


def _vector_bytes(device: Device, macros: dict[str, str]) -> int:
    """An x86 compiler that does not know the processor may use narrower vectors than it reports."""
    if "__x86_64__" not in macros:
        return device.vector_bytes
    compiled = 64 if "__AVX512F__" in macros else 32 if "__AVX__" in macros else 16
    return min(device.vector_bytes, compiled)


def cache_share(cache: Path) -> int | None:
    """The bytes of a cache that fall to one of its processors, if Linux describes it.

    A CPU device is this machine. OpenCL will not do: by "the cache", some runtimes mean one core's
    and others the one that all share.
    """
    with suppress(OSError, ValueError):
        kilobytes = int((cache / "size").read_text().strip().removesuffix("K"))
        sharers = int((cache / "shared_cpu_map").read_text().replace(",", ""), 16).bit_count()
        return (kilobytes << 10) // max(sharers, 1)
    return None


def dialect_of(device: Device, predefined: dict[str, str]) -> Dialect:
    macros = dict(predefined)
    device_version = int(macros.pop("__OPENCL_VERSION__"))
    # `__OPENCL_C_VERSION__` came with OpenCL 1.2. Before that, a device had just one language.
    language_version = int(macros.pop("__OPENCL_C_VERSION__", device_version))
    extensions = tuple(name for name in macros if name.startswith(("cl_", "cles_")))
    # Some compilers define features' macros before OpenCL C 3.0. From then on, `features` do it.
    implied = (*extensions, *device.features) if language_version >= 300 else extensions
    return Dialect(
        device_version=device_version,
        language_version=language_version,
        address_bits=device.address_bits,
        extensions=extensions,
        features=tuple(name for name in device.features if name.startswith("__opencl_c_")),
        macros=tuple((name, value) for name, value in macros.items() if name not in implied),
    )
