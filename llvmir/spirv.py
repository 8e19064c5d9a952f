"""SPIR-V, through LLVM's back end."""

from array import array
from collections.abc import Iterator

from polycl.llvmir.modules import llvm

_HEADER_WORDS = 5
_TYPE_INT, _CONSTANT, _CONSTANT_NULL = 21, 43, 46


def as_spirv(module: llvm.ModuleRef) -> bytes:
    """Optimising is left to the runtime, since the back end cannot express all that LLVM makes."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(module.triple)
    machine = target.create_target_machine(opt=0, codemodel="default")
    module.data_layout = str(machine.target_data)
    words = array("I", machine.emit_object(module))
    return (words[:_HEADER_WORDS] + array("I", _with_plain_zeros(words))).tobytes()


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
