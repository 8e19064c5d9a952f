"""Builds in a user's own pyopencl context, for `polycl.build` and `polycl.load`."""

from collections.abc import Sequence
from typing import Any

import pyopencl as cl

from polycl.runtime.device import Address, Device
from polycl.runtime.query import describe
from polycl.runtime.text import bytes_of, source_of, text_of


def device_of(device: cl.Device) -> Device:
    """Only this process can open it, so its address means nothing."""
    return describe(device, Address(0, 0), is_default=False)


def options_of(context: cl.Context, options: str | Sequence[str] | None) -> str:
    """Every option that the device's compiler gets, pyopencl's own included."""
    return text_of(cl.Program._process_build_options(context, options)[0])


def kernel_names(context: cl.Context, source: str, options: Sequence[str]) -> list[str] | None:
    """A `Probe`. It goes below pyopencl's own options, warnings and cache."""
    try:
        program: Any = cl._cl._Program(context, source_of(source))
        program._build(options=bytes_of(" ".join(options)), devices=context.devices[:1])
        return [kernel.function_name for kernel in program.all_kernels()]
    except Exception:
        return None


def first_error(error: Exception) -> str:
    """One line. In a compiler's log, that is the first error."""
    lines = str(error).splitlines() or [type(error).__name__]
    return next((line for line in lines if "error: " in line), lines[0])
