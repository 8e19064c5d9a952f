"""A whole module: its functions, their linkage and attributes, and the text around them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.diagnostics import Location
from polycl.ir.stack import with_deep_stack
from polycl.llvmir.writing.abi import Abi, spir
from polycl.llvmir.writing.builder import Inexpressible, identifier, quoted
from polycl.llvmir.writing.directives import Arithmetic, chosen
from polycl.llvmir.writing.metadata import kernel_metadata
from polycl.llvmir.writing.statements import FunctionWriter
from polycl.llvmir.writing.unit import CALLED, Callee, WritingUnit, located

_OPTIONS = {
    "-cl-mad-enable": '"less-precise-fpmad"="true"',
    "-cl-denorms-are-zero": '"denormal-fp-math-f32"="preserve-sign,preserve-sign"',
}


def write(
    module: ir.Module, *, filename: str, options: Sequence[str] = (), abi: Abi | None = None
) -> str:
    """`module` as LLVM's text, for SPIR unless `abi` is given. `options` are the build options.

    Raises `InputError` for what cannot be expressed.
    """
    return write_with_callees(module, filename, options, abi or spir(module.address_bits))[0]


def write_with_callees(
    module: ir.Module, filename: str, options: Sequence[str], abi: Abi
) -> tuple[str, list[Callee]]:
    """The text, and the functions that it calls but does not define."""
    writer = _ModuleWriter(module, abi, options)
    with located(Location(filename, 1, 1)):
        return with_deep_stack(lambda: writer.text(filename))


@dataclass(frozen=True, slots=True)
class _Definition:
    function: ir.Function
    arithmetic: Arithmetic
    is_internal: bool


class _ModuleWriter:
    def __init__(self, module: ir.Module, abi: Abi, options: Sequence[str]) -> None:
        self._module, self._abi, self._options, self._unit = module, abi, options, WritingUnit(abi)
        self._declared: dict[str, list[ir.Function]] = {}
        self._bodies: dict[str, tuple[ir.Function, Arithmetic]] = {}
        self._typedefs: dict[str, ty.Type] = {}

    def text(self, filename: str) -> tuple[str, list[Callee]]:
        self._read_items()
        unit, functions = self._unit, self._functions()
        functions |= unit.lowered
        undefined = [callee for symbol, callee in unit.callees.items() if symbol not in functions]
        major, minor = divmod(self._module.language_version // 10, 10)
        version = unit.node(f"i32 {major}, i32 {minor}")
        spir_version = version if major < 2 else unit.node("i32 2, i32 0")
        sections = (
            [
                f"source_filename = {quoted(filename)}",
                f'target datalayout = "{self._abi.data_layout}"',
                f'target triple = "{self._abi.triple}"',
            ],
            unit.types.definitions(),
            unit.data.definitions(),
            *functions.values(),
            [*map(unit.prototype, undefined), *unit.declarations],
            [
                f"!opencl.ocl.version = !{{{version}}}",
                f"!opencl.spir.version = !{{{spir_version}}}",
            ],
            [f"{name} = {text}" for text, name in unit.nodes.items()],
        )
        return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n", undefined

    def _read_items(self) -> None:
        unit, arithmetic = self._unit, Arithmetic.of(self._options)
        for item in chosen(self._module.items, self._abi.macros):
            with located(item.loc):
                match item:
                    case ir.Pragma():
                        arithmetic = arithmetic.after(item)
                    case ir.DeclareType(ty.Named(name) as named):
                        self._typedefs[name] = named
                    case ir.Declare(var, init):
                        unit.folder.declare(var, init)
                        unit.data.declare(var, init)
                    case ir.Function():
                        unit.declare(item)
                        self._declared.setdefault(unit.symbol(item), []).append(item)
                        if item.body:
                            self._bodies[unit.symbol(item)] = item, arithmetic
                    case ir.Verbatim(names=names):
                        what = f"'{names[0]}'" if names else "this declaration"
                        raise Inexpressible(f"{what}, which is kept as written,")

    def _definitions(self) -> Iterator[tuple[str, _Definition]]:
        """C makes no symbol of a function that is `inline` in all its declarations."""
        for symbol, (function, arithmetic) in self._bodies.items():
            specifiers = [f.specifiers for f in self._declared[symbol]]
            attributes = tuple(a for f in self._declared[symbol] for a in f.attributes)
            function = replace(function, attributes=attributes)
            is_inline = all("inline" in words and "extern" not in words for words in specifiers)
            is_internal = is_inline or any("static" in words for words in specifiers)
            yield symbol, _Definition(function, arithmetic, is_internal and not function.is_kernel)
            if function.is_kernel:
                yield (
                    symbol + CALLED,
                    _Definition(replace(function, is_kernel=False), arithmetic, True),
                )

    def _functions(self) -> dict[str, list[str]]:
        """The lines of each function by symbol, but for internal ones that nothing calls."""
        definitions, written = dict(self._definitions()), dict[str, list[str]]()
        wanted = [symbol for symbol, d in definitions.items() if not d.is_internal]
        while wanted:
            for symbol in wanted:
                with located(definitions[symbol].function.loc):
                    written[symbol] = self._function(symbol, definitions[symbol])
            wanted = [s for s in self._unit.callees if s in definitions and s not in written]
        return {symbol: written[symbol] for symbol in definitions if symbol in written}

    def _function(self, symbol: str, definition: _Definition) -> list[str]:
        unit, abi, function = self._unit, self._abi, definition.function
        params, body = FunctionWriter(unit, definition.arithmetic, function).write()
        words = [
            "define internal" if definition.is_internal else "define",
            abi.kernel_convention if function.is_kernel else abi.function_convention,
            unit.result(function.result),
            f"@{identifier(symbol)}({', '.join(params)})",
            *self._attributes(function),
        ]
        if function.is_kernel:
            nodes = kernel_metadata(function, unit.types, self._typedefs)
            words += [f"!{name} {unit.node(operands)}" for name, operands in nodes]
        return [f"{' '.join(words)} {{", *body, "}"]

    def _attributes(self, function: ir.Function) -> Iterator[str]:
        given = {a.name: a.arguments for a in function.attributes}
        yield "convergent nounwind"
        if "noinline" in given:
            yield "noinline"
        elif "always_inline" in given:
            yield "alwaysinline"
        if width := given.get("min_vector_width"):
            yield f'"min-legal-vector-width"={quoted(width)}'
        yield from (text for option, text in _OPTIONS.items() if option in self._options)
        if function.is_kernel:
            size = given.get("reqd_work_group_size")
            yield from self._abi.kernel_attributes(
                [int(n) for n in size.split(",")] if size else ()
            )
            is_uniform = "-cl-uniform-work-group-size" in self._options
            is_uniform = is_uniform or self._module.language_version < 200
            yield f'"uniform-work-group-size"="{str(is_uniform).lower()}"'
