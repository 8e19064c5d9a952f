"""Has LLVM parse and verify a module, which also brings older IR up to its own version."""

import re

from polycl.binary.bitcode import is_bitcode
from polycl.ir.diagnostics import Diagnostic, InputError, Location, Severity

try:
    from llvmlite import binding as llvm
except ImportError:
    raise InputError.at(None, "LLVM IR needs llvmlite: install polycl's extra 'llvm'") from None

__all__ = ["llvm", "load"]

# LLVM no longer knows what clang up to 20 writes under -g. The lengths are equal, so columns stay.
_RENAMED = ("DW_CC_LLVM_OpenCLKernel", "DW_CC_LLVM_DeviceKernel")
_KERNEL_CALL = re.compile(r"call spir_kernel void @(\w+)\(")


def load(
    data: str | bytes, filename: str, context: llvm.ContextRef | None = None
) -> llvm.ModuleRef:
    """`data` is text or bitcode. Raises `InputError`.

    LLVM may crash on damaged bitcode, so the commands call this in a child process.
    """
    start, context = Location(filename, 1, 1), context or llvm.create_context()
    try:
        if isinstance(data, bytes) and is_bitcode(data):
            module = llvm.parse_bitcode(data, context)
        else:
            raw = data if isinstance(data, bytes) else data.encode(errors="surrogateescape")
            text = raw.decode("utf-8-sig", "replace")
            if "\0" in text:
                raise InputError.at(start, "this is neither LLVM's text, in UTF-8, nor its bitcode")
            if not text.strip():
                raise InputError.at(start, "the file is empty")
            module = llvm.parse_assembly(text.replace(*_RENAMED), context)
        if _KERNEL_CALL.search(printed := str(module)):
            module = llvm.parse_assembly(_with_callable_kernels(printed), context)
        module.verify()
    except (RuntimeError, UnicodeError) as error:
        raise InputError(_diagnostic(str(error), start)) from None
    return module


def _with_callable_kernels(text: str) -> str:
    """clang up to 20 calls kernels, which LLVM has since forbidden. They get plain copies."""
    for name in dict.fromkeys(_KERNEL_CALL.findall(text)):
        pattern = rf"(?ms)^define [^@\n]*@{re.escape(name)}(\([^\n]*?)(?: !\w+ !\d+)* \{{$(.*?^\}})"
        if found := re.search(pattern, text):
            body = re.sub(r"(?m), !dbg !\d+|^ +#dbg_.*$", "", found[2])
            text += f"\ndefine internal spir_func void @{name}.called{found[1]} {{{body}\n"
    return _KERNEL_CALL.sub(r"call spir_func void @\1.called(", text)


def _diagnostic(report: str, start: Location) -> Diagnostic:
    if found := re.search(r"<string>:(\d+):(\d+): error: (.*)\n(.*)", report):
        location = Location(start.file, int(found[1]), int(found[2]))
        return Diagnostic(Severity.ERROR, found[3], location, found[4])
    lines = report.removeprefix("LLVM bitcode parsing error").strip().splitlines()
    return Diagnostic(Severity.ERROR, f"LLVM rejects it: {' '.join(lines[:3])}", start)
