"""What a runtime is told about a kernel, in clang's words."""

import re
from collections.abc import Iterator, Mapping

from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.dump import type_name
from polycl.ir.types import Space, Type
from polycl.llvmir.writing.abi import SPIR_SPACES
from polycl.llvmir.writing.builder import Inexpressible, quoted
from polycl.llvmir.writing.mangling import typedef_name
from polycl.llvmir.writing.types import Types, family_of

_SIZES = ("reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size")


def kernel_metadata(
    kernel: ir.Function, types: Types, typedefs: Mapping[str, Type]
) -> Iterator[tuple[str, str]]:
    """The name and the operands of each node."""
    params = [param.type for param in kernel.params]
    yield "kernel_arg_addr_space", ", ".join(f"i32 {SPIR_SPACES[_space(t)]}" for t in params)
    for name, texts in (
        ("access_qual", map(_access, params)),
        ("type", (_argument(t, canonical=False) for t in params)),
        ("base_type", (_argument(t, canonical=True) for t in params)),
        ("type_qual", map(_qualifiers, params)),
        ("name", (param.name for param in kernel.params)),
    ):
        yield f"kernel_arg_{name}", ", ".join(f"!{quoted(text)}" for text in texts)
    for name, text in {a.name: a.arguments or "" for a in kernel.attributes}.items():
        if name in _SIZES:
            yield name, ", ".join(f"i32 {int(size)}" for size in text.split(","))
        elif name == "vec_type_hint":
            if not (t := typedefs.get(text) or ty.NUMBERS.get(_short(text))):
                raise Inexpressible(f"'vec_type_hint({text})'")
            yield name, f"{types.value(t)} poison, i32 {int(family_of(t) is ty.Family.SIGNED)}"


def _space(t: Type) -> Space:
    core = ty.bare(t)
    if isinstance(core, ty.Pointer):
        return ty.qualifiers(core.pointee).space or Space.PRIVATE
    return Space.PRIVATE if _access(t) == "none" else Space.GLOBAL


def _access(t: Type) -> str:
    core = ty.bare(t)
    if isinstance(core, ty.Pipe) or (isinstance(core, ty.Opaque) and "image" in core.name):
        return (core.access or "read_only").removeprefix("__")
    return "none"


def _qualifiers(t: Type) -> str:
    core = ty.bare(t)
    if not isinstance(core, ty.Pointer):
        return "pipe" if isinstance(core, ty.Pipe) else ""
    kind = ty.qualifiers(core.pointee)
    words = {
        "restrict": ty.qualifiers(t).restrict,
        "const": kind.const or kind.space is Space.CONSTANT,
        "volatile": kind.volatile,
    }
    return " ".join(word for word, holds in words.items() if holds)


def _argument(t: Type, *, canonical: bool) -> str:
    match ty.bare(t):
        case ty.Pointer(ty.Array() | ty.Qualified(ty.Array()) as array) if not canonical:
            return f"{_array(array)}*"
        case ty.Pointer(pointee):
            return f"{_spelled(pointee, canonical)}*"
        case ty.Pipe(element):
            return _spelled(element, canonical)
    return _spelled(t, canonical)


def _array(array: Type) -> str:
    """An array's qualifiers are those of its elements, so they stay."""
    kind, inner = ty.qualifiers(array), array
    while isinstance(inner, ty.Array | ty.Qualified):
        inner = inner.element if isinstance(inner, ty.Array) else inner.type
    name = _spelled(array, canonical=False)
    if isinstance(inner, ty.Named):
        name = inner.name + name[name.index("[") :]
    return f"{'const ' * kind.const}{'volatile ' * kind.volatile}{kind.space} {name}"


def _spelled(t: Type, canonical: bool) -> str:
    """A typedef is seen through if it holds a qualifier."""
    outer = t
    while isinstance(outer, ty.Qualified | ty.Named) and not canonical:
        if isinstance(outer, ty.Named) and ty.qualifiers(outer) == ty.Qualified(ty.bare(t)):
            return _short(outer.name)
        outer = outer.type if isinstance(outer, ty.Qualified) else outer.target
    match core := ty.bare(t):
        case ty.Opaque(name):
            return name
        case ty.Vector(element, lanes) if canonical:
            return f"{element.name} __attribute__((ext_vector_type({lanes})))"
        case ty.Record(tag=None) | ty.Enumeration(tag=None):
            return typedef_name(t)
        case ty.Scalar() | ty.Vector() | ty.Record() | ty.Enumeration() | ty.Void():
            return type_name(core)
        case ty.Atomic(value):
            return f"_Atomic({re.sub('^u', 'unsigned ', _spelled(value, canonical))})"
        case ty.Array(element, length):
            inner = _spelled(element, canonical)
            return re.sub(r"(?=\[| __attribute__|$)", f"[{length or ''}]", inner, count=1)
        case ty.Pointer(pointee):
            return f"{ty.qualifiers(pointee).space} {_spelled(pointee, canonical)} *"
    return ""


def _short(name: str) -> str:
    return name.replace("unsigned ", "u").removeprefix("signed ")
