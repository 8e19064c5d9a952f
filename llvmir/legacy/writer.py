"""Chooses the dialect that old bitcode is written in."""

import re

from polycl.binary.formats import AMD
from polycl.ir.diagnostics import InputError
from polycl.ir.stack import with_deep_stack
from polycl.llvmir.legacy import amd
from polycl.llvmir.legacy.spir import as_spir
from polycl.llvmir.modules import load
from polycl.llvmir.reading.llvm import Inexpressible


def old_bitcode(
    ir: str | bytes, filename: str, *, container: bytes = b"", is_standard: bool = True
) -> bytes:
    """`ir` is for SPIR, or in AMD's dialect. SPIR is translated if `container` is AMD's IR.

    Otherwise it becomes SPIR 1.2, or clang's variant of that unless it `is_standard`. Raises
    `InputError`.
    """
    module = load(ir, filename)

    def write() -> bytes:
        if re.fullmatch(AMD.triples, module.triple):
            return amd.as_it_is(str(module), module.data_layout)
        if not re.match(r"spir(64)?\b", module.triple):
            raise InputError.in_file(filename, f"the IR is for '{module.triple}', not for SPIR")
        if container:
            return amd.grafted(str(module), filename, container)
        return as_spir(str(module), filename, is_standard=is_standard)

    try:
        return with_deep_stack(write)
    except Inexpressible as what:
        raise InputError.in_file(filename, f"LLVM 3.2's bitcode cannot express {what}") from None
