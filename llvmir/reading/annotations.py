"""Reads what AMD APP's IR says of a kernel's arguments, and restates it as clang's metadata."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from polycl.binary.formats import AMD
from polycl.ir import types as ty
from polycl.ir.dump import type_name
from polycl.llvmir.reading import llvm
from polycl.llvmir.reading.llvm import Instruction, Value
from polycl.llvmir.reading.text import Text

_ACCESSES = {1: "read_only", 2: "write_only"}
_QUALIFIERS = {"const": ("argtypeconst", 4), "restrict": ("restrictpointer", 8)}
_QUALIFIERS |= {"volatile": ("volatilepointer", 16)}
"""The annotation for a GPU, and the bit in the table for a CPU."""
_SIZES = {"RWG": "reqd_work_group_size", "WGH": "work_group_size_hint"}


class KernelRecord(NamedTuple):
    """A kernel's entry in `llvm.global.annotations`. `attributes` are such as "RWG64,1,1"."""

    attributes: str
    locals: llvm.Global


class _Argument(NamedTuple):
    type: str
    bits: int
    is_signed: bool = True


def record_of(symbol: str, text: Text) -> KernelRecord:
    for entry in _items(text, "llvm.global.annotations"):
        match [*map(_pointee, _parts(entry))]:
            case [llvm.Global(name=name), attributes, _, llvm.Global() as own, *_] if (
                name == symbol
            ):
                return KernelRecord(_string(attributes), own)
    return KernelRecord("", llvm.Global(ty.VOID, ""))


def describe(kernel: llvm.Function, text: Text) -> None:
    """Give `kernel` the metadata, if the module has annotations for each of its arguments."""
    arguments = [*_for_a_gpu(kernel, text)] or [*_for_a_cpu(kernel, text)]
    if len(arguments) != len(kernel.parameters):
        return
    pairs = zip(arguments, kernel.parameters, strict=True)
    kernel.metadata |= {
        "kernel_arg_type": tuple(a.type for a in arguments),
        "kernel_arg_base_type": tuple(_base_type(a, p, text) for a, p in pairs),
        "kernel_arg_access_qual": tuple(_ACCESSES.get(a.bits & 3, "none") for a in arguments),
        "kernel_arg_type_qual": tuple(
            " ".join(word for word, (_, bit) in _QUALIFIERS.items() if a.bits & bit)
            for a in arguments
        ),
    }
    for key, sizes in re.findall(r"(RWG|WGH)([\d,]+)", record_of(kernel.name, text).attributes):
        numbers = (llvm.Number(ty.INT, int(n)) for n in sizes.split(",") if n)
        kernel.metadata[_SIZES[key]] = tuple(numbers)


def _for_a_gpu(kernel: llvm.Function, text: Text) -> Iterator[_Argument]:
    def listed(kind: str) -> list[Value]:
        return _items(text, AMD.argument_annotation.format(kind, kernel.name))

    def names(kind: str) -> set[str]:
        return {*map(_string, listed(kind))}

    accesses = {_string(pair[0]): llvm.integer_of(pair[1]) for pair in map(_parts, listed("image"))}
    for parameter, spelled in zip(kernel.parameters, listed("argtypename"), strict=False):
        name = parameter.plain_name
        bits = sum(bit for kind, bit in _QUALIFIERS.values() if name in names(kind))
        is_signed = name in names("signedOrSignedpointee")
        yield _Argument(_string(spelled), bits + (accesses.get(name) or 0), is_signed)


def _for_a_cpu(kernel: llvm.Function, text: Text) -> Iterator[_Argument]:
    """The table has rows under each argument's name, and then one under that of its type."""
    table = _items(text, kernel.name.removesuffix("kernel") + "metadata")[4:5]
    rows = [row for whole in table for row in map(_parts, _parts(whole)) if row]
    for parameter in kernel.parameters:
        own = [at for at, row in enumerate(rows) if _string(row[-1]) == parameter.plain_name]
        if own and own[-1] + 1 < len(rows):
            yield _Argument(_string(rows[own[-1] + 1][-1]), llvm.integer_of(rows[own[0]][2]) or 0)


def _base_type(argument: _Argument, parameter: llvm.Parameter, text: Text) -> str:
    """Behind a typedef of a number is what LLVM's type and the sign say."""
    lane = ty.element_of(parameter.type)
    if lane is None or argument.type in (*ty.NUMBERS, "sampler_t"):
        return argument.type
    return "u" * (lane.is_integer and not argument.is_signed) + type_name(parameter.type)


def _items(text: Text, name: str) -> list[Value]:
    found = text.variable(name)
    return _parts(found.init) if found and found.init else []


def _parts(value: Value) -> list[Value]:
    return value.items if isinstance(value, llvm.Aggregate) else []


def _pointee(value: Value) -> Value:
    return _pointee(value.operands[0]) if isinstance(value, Instruction) else value


def _string(value: Value) -> str:
    found = _pointee(value)
    letters = _parts(found.init) if isinstance(found, llvm.Global) and found.init else []
    return bytes((llvm.integer_of(x) or 0) % 256 for x in letters).rstrip(b"\0").decode("latin-1")
