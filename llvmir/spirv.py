"""SPIR-V, through LLVM's back end.

That runs in a process of its own for each module. It ends the process at what it cannot translate,
and what it remembers of one module makes it define ids twice in the next.
"""

import re
import subprocess
import sys
from array import array
from collections.abc import Iterator

from polycl.ir.diagnostics import InputError
from polycl.llvmir.modules import llvm, load

_HEADER_WORDS = 5
_TYPE_INT, _CONSTANT, _CONSTANT_NULL = 21, 43, 46
_CHILD = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def as_spirv(module: llvm.ModuleRef, filename: str) -> bytes:
    """Raises `InputError`."""
    command = [sys.executable, "-c", _CHILD, *sys.path]
    done = subprocess.run(command, input=module.as_bitcode(), capture_output=True, check=False)
    if done.returncode:
        found = re.search(r"(?:LLVM ERROR|error): (.*)", done.stderr.decode(errors="replace"))
        why = found[1] if found else "it crashed"
        raise InputError.in_file(filename, f"LLVM's back end for SPIR-V cannot translate it: {why}")
    words = array("I", done.stdout)
    return (words[:_HEADER_WORDS] + array("I", _with_plain_zeros(words))).tobytes()


def serve() -> None:
    """Optimising is left to the runtime, since the back end cannot express all that LLVM makes."""
    module = load(sys.stdin.buffer.read(), "<stdin>")
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(module.triple).create_target_machine(
        opt=0, codemodel="default"
    )
    module.data_layout = str(machine.target_data)
    sys.stdout.buffer.write(machine.emit_object(module))


def _with_plain_zeros(words: "array[int]") -> Iterator[int]:
    """The back end writes 0 as `OpConstantNull`, which is not allowed as the index of a field."""
    at, int32 = _HEADER_WORDS, None
    while at < len(words):
        length, op = divmod(words[at], 1 << 16)
        own, at = words[at : at + length], at + length
        if op == _TYPE_INT and own[2] == 32:
            int32 = own[1]
        is_zero = op == _CONSTANT_NULL and own[1] == int32
        yield from (4 << 16 | _CONSTANT, own[1], own[2], 0) if is_zero else own
