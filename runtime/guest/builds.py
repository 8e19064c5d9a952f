"""A call of `Program.build`, as the host needs to know it.

pyopencl looks for a kernel of any name that a program lacks, so its fields are read with `vars`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any

import pyopencl as cl

from .facts import facts_of

# The field that holds the user's source, in a program that is built from another.
ORIGINAL = "_polycl_original"


class LeftAlone(Exception):
    """polycl has nothing to do with this build or launch. The message says why."""


def describe(program: Any, options: Any, context: cl.Context) -> dict[str, Any]:
    """The source, every option that the device's compiler gets, and the device."""
    fields = vars(program)
    if "_source" not in fields:
        raise LeftAlone("the program is not built from source")
    device, *others = map(facts_of, context.devices)
    if any(other != device for other in others):
        raise LeftAlone("the context has unlike devices")
    return {
        "source": text_of(fields.get(ORIGINAL, fields["_source"])),
        "options": text_of(program._process_build_options(context, options)[0]),
        "folder": os.getcwd(),  # noqa: PTH109
        "device": device,
    }


def text_of(source: str | bytes) -> str:
    """Exactly a `str`, since no subclass can be sent."""
    data = source.encode() if isinstance(source, str) else bytes(source)
    return data.decode(errors="surrogateescape")


def bytes_of(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def source_of(text: str) -> str | bytes:
    """Bytes only where they are not UTF-8, since not every pyopencl takes them."""
    return bytes_of(text) if re.search("[\udc80-\udcff]", text) else text


def kernel_names(context: cl.Context, source: str, options: Sequence[str]) -> list[str] | None:
    """A `Probe`. It goes below pyopencl's own options, warnings and cache."""
    try:
        program: Any = cl._cl._Program(context, source_of(source))
        program._build(options=bytes_of(" ".join(options)), devices=context.devices[:1])
        return [kernel.function_name for kernel in program.all_kernels()]
    except Exception:
        return None


def reason_of(error: Exception) -> str:
    """One line. In a compiler's log, that is the first error."""
    lines = str(error).splitlines() or [type(error).__name__]
    return next((line for line in lines if "error: " in line), lines[0])
