"""Finds out which macros a device's compiler predefines, by compiling a probe.

A device's answers to queries are not enough. PoCL reports OpenCL C 1.2 and compiles 3.0; Intel
reports 3.1 and compiles 1.2; both list extensions that have no macro, and define others.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial

from polycl.ir.target import CPU_COMPILERS, Dialect
from polycl.runtime.device import Device
from polycl.runtime.discovery import QUERY_SECONDS
from polycl.runtime.errors import DeviceError, RunError
from polycl.runtime.query import kernel_names
from polycl.runtime.user_cache import Store
from polycl.runtime.worker import Worker

Probe = Callable[[str, Sequence[str]], list[str] | None]
"""Builds a source with some options. Gives its kernels' names, or None if it does not build."""

_STANDARD = """
    __OPENCL_VERSION__ __OPENCL_C_VERSION__ __ENDIAN_LITTLE__ __IMAGE_SUPPORT__ __EMBEDDED_PROFILE__
    FP_FAST_FMA FP_FAST_FMAF FP_FAST_FMA_HALF
"""
# What portable kernels test to tell vendors and processors apart.
_VENDORS = """
    __x86_64__ __i386__ __aarch64__ __arm__ __powerpc64__ __riscv __SSE2__ __SSE4_1__ __SSE4_2__
    __AVX__ __AVX2__ __AVX512F__ __FMA__ __F16C__ __ARM_NEON __AMDGCN__ __AMDGPU__ __AMD__ __GPU__
    __CPU__ __NVPTX__ __NV_CL_C_VERSION __APPLE__ __linux__ POCL_DEVICE_ADDRESS_BITS
    __SPIR__ __SPIR32__ __SPIR64__ __SPIR __SPIR32 __SPIR64 __clang_major__ __clang_minor__
"""
_UNLISTED_EXTENSIONS = """
    cl_khr_depth_images cl_khr_gl_msaa_sharing cl_khr_int64 cl_khr_mipmap_image cl_khr_subgroups
    cl_amd_fp64 cl_amd_media_ops cl_amd_media_ops2 cl_clang_storage_class_specifiers cles_khr_int64
"""


def predefined_macros(
    device: Device, options: tuple[str, ...] = (), probe: Probe | None = None
) -> dict[str, str]:
    """The macros that are defined under the build `options`, and their values. Cached on disk.

    `probe` builds on a device that another process has open. Without it, a child opens `device`.
    """
    names = " ".join([_STANDARD, _VENDORS, _UNLISTED_EXTENSIONS]).split()
    names += (sign.lstrip("!") for signs in CPU_COMPILERS.values() for sign in signs)
    names = sorted({*names, *Dialect().extensions, *device.extensions, *device.features})
    identity = (str(device), device.platform_version, device.version, names, options)
    key, store = hashlib.sha256(repr(identity).encode()).hexdigest(), Store("macros")
    macros: dict[str, str] | None = store.load(key)
    if macros is None:
        macros = _probe(device, names, options, probe or partial(_in_child, device))
        store.save(key, macros)
    return macros


def _probe(
    device: Device, names: list[str], options: tuple[str, ...], probe: Probe
) -> dict[str, str]:
    """Macro number 7, if defined as 300, yields a kernel called `m7_300`. Nothing need be run."""
    source = "#define PASTE(a, b) a##b\n#define NAME(a, b) PASTE(a, b)\n" + "".join(
        f"#ifdef {name}\n__kernel void NAME(m{number}_, {name})(void) {{}}\n#endif\n"
        for number, name in enumerate(names)
    )
    kernels = probe(source, options)
    if kernels is None:
        raise DeviceError(f"a trivial program for {device} did not build")
    pairs = (kernel.removeprefix("m").split("_", 1) for kernel in kernels)
    return dict(sorted((names[int(number)], value) for number, value in pairs))


def _in_child(device: Device, source: str, options: Sequence[str]) -> list[str]:
    environment = {**device.address.drivers.environment, "PYOPENCL_BUILD_OPTIONS": ""}
    try:
        with Worker(environment) as worker:
            return worker.call(
                kernel_names, device.address, source, tuple(options), timeout=QUERY_SECONDS
            )
    except RunError as error:
        raise DeviceError(f"a trivial program for {device} {error}") from None
