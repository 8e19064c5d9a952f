"""A function's parameters and attributes, above all from the metadata that clang gives kernels."""

import re
from collections.abc import Iterator

from polycl.binary.formats import AMD
from polycl.ir import types as ty
from polycl.ir.types import Attribute, Type
from polycl.llvmir.reading import llvm
from polycl.llvmir.reading.text import Text

_AMD_KERNEL = re.compile(AMD.kernel.format(r"(\w+)"))
_COUNTER = ty.Named(AMD.counter, ty.Pointer(ty.Qualified(ty.INT, ty.Space.GLOBAL, volatile=True)))
_SIZES = ("reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size")
_HANDLE = re.compile(r"image\w+_t|sampler_t|queue_t|clk_event_t")


def kernel_names(text: Text) -> dict[str, str]:
    """What the host calls each kernel, by its symbol."""
    found = {}
    for symbol, head in text.heads.items():
        if amd := _AMD_KERNEL.fullmatch(symbol):
            found[symbol] = amd[1]
        elif " spir_kernel " in head.partition("@")[0]:
            found[symbol] = symbol
    return found


def note(function: llvm.Function, key: str, number: int) -> str:
    """What the metadata `kernel_arg_KEY` says of a parameter."""
    values = function.metadata.get(f"kernel_arg_{key}", ())[number : number + 1]
    return next((value for value in values if isinstance(value, str)), "")


def declared_type(function: llvm.Function, number: int, text: Text) -> Type | None:
    """A parameter's type, if the metadata gives it in terms that the module defines."""
    parameter, spelled = function.parameters[number], note(function, "base_type", number)
    words = note(function, "type_qual", number).split()
    if "pipe" in words:
        raise llvm.Inexpressible("a pipe")
    for name in (note(function, "type", number), spelled):
        if name == AMD.counter:
            return _COUNTER
        if _HANDLE.fullmatch(name):
            access = note(function, "access_qual", number)
            return ty.Opaque(name, f"__{access}" if "image" in name and access != "none" else None)
    if not (t := parameter.copied or _named(spelled.removesuffix("*"), text)):
        return None
    if parameter.copied or not isinstance(parameter.type, ty.Pointer):
        return t if parameter.copied or _bits(t) == _bits(parameter.type) else None
    space = ty.qualifiers(parameter.type.pointee).space
    is_const = "const" in words and space is not ty.Space.CONSTANT
    pointer = ty.Pointer(ty.Qualified(t, space, is_const, "volatile" in words))
    return ty.Qualified(pointer, restrict=True) if "restrict" in words else pointer


def _named(name: str, text: Text) -> Type | None:
    if name == "void":
        return ty.VOID
    name = name.replace("unsigned ", "u").replace("signed ", "")
    found = re.fullmatch(r"([a-z]+)(?: __attribute__\(\(ext_vector_type\()?(\d*)\)*", name)
    if found and (element := ty.SCALARS.get(found[1])):
        return ty.Vector(element, int(found[2])) if found[2] else element
    if name.startswith("_Atomic("):
        return _named(name.removeprefix("_Atomic(").removesuffix(")"), text)
    return text.struct_named(name.removeprefix("struct ").removeprefix("union "))


def _bits(t: Type) -> tuple[int, int, bool] | None:
    if not (element := ty.element_of(t)):
        return None
    return ty.lanes_of(t), element.bits, element.is_integer


def helper_attributes(function: llvm.Function) -> Iterator[Attribute]:
    """PoCL gives each work-item its own copy of an array that it has inlined, and overflows.

    At `-O0`, clang makes every function `noinline` and `optnone`, which would only cost speed.
    """
    has_array = any(isinstance(i.subject, ty.Array) for i in function.instructions())
    if "noinline" in function.words and (has_array or "optnone" not in function.words):
        yield Attribute("noinline")


def attributes_of(function: llvm.Function) -> Iterator[Attribute]:
    for name in _SIZES:
        if sizes := [v for v in function.metadata.get(name, ()) if isinstance(v, llvm.Value)]:
            yield Attribute(name, ", ".join(str(llvm.integer_of(size)) for size in sizes))
    match function.metadata.get("vec_type_hint"):
        case (llvm.Value(t), llvm.Value() as is_signed) if element := ty.element_of(t):
            is_unsigned = element.is_integer and not llvm.integer_of(is_signed)
            lanes = str(t.lanes) if isinstance(t, ty.Vector) else ""
            yield Attribute("vec_type_hint", "u" * is_unsigned + element.name + lanes)
