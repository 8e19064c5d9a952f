"""polycl's IR to a GPU's assembly: write, link the builtins, optimise, and generate code."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from polycl.binary.bitcode import is_bitcode
from polycl.ir import nodes as ir
from polycl.ir.diagnostics import Diagnostic, InputError, Location, Severity
from polycl.llvmir.library.instructions import instructions, vendor_function
from polycl.llvmir.library.sources import HEADER, source
from polycl.llvmir.modules import llvm, load
from polycl.llvmir.passes import run_passes
from polycl.llvmir.targets import BACKENDS, LEVEL, Backend, describe
from polycl.llvmir.writing.directives import chosen
from polycl.llvmir.writing.toplevel import write_with_callees
from polycl.llvmir.writing.unit import Callee, WritingUnit

# Reads OpenCL C 2.0 that has the sub-group builtins.
Parser: TypeAlias = Callable[[str], ir.Module]

_LIBRARY = "<builtins>"
# ROCm's library asks these of the program. `ISA_version` is added.
_CONTROLS = {"finite_only_opt": 0, "unsafe_math_opt": 0, "daz_opt": 0}
_CONTROLS |= {"correctly_rounded_sqrt32": 1}


@dataclass(frozen=True, slots=True)
class Code:
    """`object` is relocatable ELF. PTX has none: its assembler is NVIDIA's."""

    assembly: str
    object: bytes | None


def compile_module(
    module: ir.Module,
    format: str,
    parse: Parser,
    filename: str,
    options: Sequence[str],
    arch: str,
    libraries: Sequence[str],
) -> Code:
    """Without `libraries`, the vendor's is looked for. Raises `InputError`."""
    if module.address_bits != 64:
        raise InputError.in_file(filename, f"{format} output needs 64-bit addresses")
    backend, description = BACKENDS[format], describe(format, arch)
    backend = replace(backend, abi=replace(backend.abi, data_layout=description.data_layout))
    machine = backend.machine(arch)
    linked = link(module, backend, parse, filename, options, description.arch, libraries)
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(LEVEL))
    builder.getModulePassManager().run(linked, builder)
    code = machine.emit_object(linked.clone()) if format == "amdgcn" else None
    return Code(machine.emit_assembly(linked), code)


def link(
    module: ir.Module,
    backend: Backend,
    parse: Parser,
    filename: str,
    options: Sequence[str] = (),
    arch: str = "",
    libraries: Sequence[str] = (),
) -> llvm.ModuleRef:
    """`module` with all that it calls. Only kernels and variables stay visible."""
    text, callees = write_with_callees(module, filename, options, backend.abi)
    context = llvm.create_context()
    linked = load(text, filename, context)
    items = chosen(module.items, backend.abi.macros)
    kernels = {item.name for item in items if isinstance(item, ir.Function) and item.is_kernel}
    own = {variable.name for variable in linked.global_variables}
    texts, origins, vendors = _builtins(callees, backend, parse)
    for text in texts:
        linked.link_in(load(text, _LIBRARY, context))
    for path in libraries or (backend.installed() if vendors else ()):
        _link_library(linked, path, context, backend)
    if backend.abi.column == "amdgcn":
        linked.link_in(load(_controls(linked, backend, arch), _LIBRARY, context))
    _keep(linked, kernels | own)
    _require_resolved(linked, origins, vendors, backend, Location(filename, 1, 1))
    return linked


def _builtins(
    callees: Sequence[Callee], backend: Backend, parse: Parser
) -> tuple[list[str], dict[str, Callee], set[str]]:
    """Modules that define `callees`, the one of them that needs each symbol, and the vendor's."""
    unit, texts, vendors = WritingUnit(backend.abi), list[str](), set[str]()
    origins = {callee.symbol: callee for callee in callees}
    lines = [f'target datalayout = "{backend.abi.data_layout}"']
    lines.append(f'target triple = "{backend.abi.triple}"')
    while callees:
        sources = []
        for callee in (callee for callee in callees if callee.builtin):
            if body := instructions(callee, backend, unit.types):
                lines.append(unit.definition(callee, body))
            elif text := source(callee):
                sources.append(text)
            if symbol := vendor_function(callee, backend):
                lines.append(unit.prototype(replace(callee, symbol=symbol)))
                origins[symbol] = origins[callee.symbol]
                vendors.add(symbol)
        if not sources:
            break
        text, called = write_with_callees(
            parse("\n".join([HEADER, *sources])), _LIBRARY, (), backend.abi
        )
        texts.append(text)
        callees = [callee for callee in called if callee.symbol not in origins]
        origins |= {callee.symbol: origins[callee.caller] for callee in callees}
    return [*texts, "\n".join(lines)], origins, vendors


def _link_library(
    linked: llvm.ModuleRef, path: str, context: llvm.ContextRef, backend: Backend
) -> None:
    try:
        data = Path(path).read_bytes()
        if not is_bitcode(data):
            raise InputError.in_file(path, "a library must be LLVM bitcode")
        library = llvm.parse_bitcode(data, context)
        if library.triple.partition("-")[0] != backend.abi.column:
            raise InputError.in_file(path, f"this library is not for {backend.abi.column}")
        library.triple, library.data_layout = linked.triple, linked.data_layout
        linked.link_in(library)
    except OSError as error:
        raise InputError.at(None, f"cannot read '{path}': {error.strerror}") from None
    except RuntimeError as error:
        raise InputError.in_file(path, f"LLVM rejects it: {' '.join(str(error).split())}") from None


def _controls(linked: llvm.ModuleRef, backend: Backend, arch: str) -> str:
    """The lowering reads the hidden arguments where version 5 of the code object has them."""
    name = backend.arch(arch).removeprefix("gfx")
    version = int(name[:-2]) * 1000 + int(name[-2]) * 100 + int(name[-1], 16)
    values = {key: f"i8 {n}" for key, n in _CONTROLS.items()} | {"ISA_version": f"i32 {version}"}
    lines = [f"@__oclc_{key} = weak_odr addrspace(4) constant {v}" for key, v in values.items()]
    lines += ["!llvm.module.flags = !{!0}", '!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}']
    return "\n".join([f'target datalayout = "{linked.data_layout}"', *lines])


def _keep(linked: llvm.ModuleRef, names: Collection[str]) -> None:
    for value in (*linked.functions, *linked.global_variables):
        if not (value.is_declaration or value.name in names or value.name.startswith("llvm.")):
            value.linkage = "internal"
    run_passes(linked, "globaldce")


def _require_resolved(
    linked: llvm.ModuleRef,
    origins: dict[str, Callee],
    vendors: Collection[str],
    backend: Backend,
    start: Location,
) -> None:
    errors = []
    for name in (f.name for f in linked.functions if f.is_declaration):
        if re.match(r"llvm\.|__nvvm_reflect", name):
            continue
        callee = origins.get(name)
        shown = callee.builtin or callee.symbol if callee else name
        message = f"'{shown}' cannot be resolved for {backend.abi.column}"
        message += f": give {backend.library} with --library" * (name in vendors)
        errors.append(Diagnostic(Severity.ERROR, message, (callee and callee.location) or start))
    if errors:
        raise InputError(*dict.fromkeys(errors))
