"""Translates a whole module: its kernels, what they call, and the functions that it exports."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from polycl.binary.formats import AMD
from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.build import ref
from polycl.ir.diagnostics import InputError, Location
from polycl.ir.layout import LayoutError
from polycl.ir.nodes import Var
from polycl.ir.rewrite import rewrite, variables
from polycl.ir.stack import with_deep_stack
from polycl.ir.target import Dialect
from polycl.llvmir.modules import load
from polycl.llvmir.reading import annotations, body, calls, flow, llvm, numbers, signatures
from polycl.llvmir.reading.counting import Shaper
from polycl.llvmir.reading.declarations import declared
from polycl.llvmir.reading.llvm import Inexpressible
from polycl.llvmir.reading.needs import language_version, pragmas, types_in
from polycl.llvmir.reading.pointees import MAKES_SAMPLER, SAMPLER, is_pointer
from polycl.llvmir.reading.scope import Scope, aligned
from polycl.llvmir.reading.simplify import simplify
from polycl.llvmir.reading.structure import Structure
from polycl.llvmir.reading.text import BodyParser, Text
from polycl.llvmir.reading.unit import Namer, ReadingUnit

_TRIPLES = re.compile(rf"spirv?(32|64)?(-.*)?|{AMD.triples}|")
_NOT_EXPORTED = re.compile(r"__clang_ocl_kern_imp_.*|__OpenCL_.*")
_LINKAGES = {"internal", "private", "linkonce_odr", "available_externally"}


def read(data: str | bytes, filename: str, dialect: Dialect) -> ir.Module:
    """`data` is LLVM's text or bitcode. Raises `InputError`."""
    program = _Program(data, filename, dialect)
    return with_deep_stack(program.module)


def signatures_of(data: str | bytes, filename: str) -> dict[str, ir.Function]:
    """The kernels by name, with empty bodies. Raises `InputError`."""
    program = _Program(data, filename, Dialect())
    return with_deep_stack(program.signatures)


class _Program:
    def __init__(self, data: str | bytes, filename: str, dialect: Dialect) -> None:
        self._text, self._dialect = Text(str(load(data, filename))), dialect
        self._start, self._kernels = Location(filename, 1, 1), signatures.kernel_names(self._text)
        self._unit = ReadingUnit(self._text.module, dialect.address_bits, {*self._kernels.values()})

    def module(self) -> ir.Module:
        unit, triple = self._unit, self._text.module.triple
        if not _TRIPLES.fullmatch(triple):
            advice = "make it with clang's -target spir64"
            raise InputError.at(self._start, f"this LLVM IR is for {triple}: {advice}")
        for symbol, head in self._text.heads.items():
            if symbol in self._kernels or not _is_hidden(symbol, head.split()):
                self._visit(symbol)
        unit.names.taken.update(g.name for g in unit.module.globals.values() if not g.is_internal)
        for symbol in reversed(unit.shared):
            with self._inside(symbol) as function:
                self._solve_pointers(function)
                unit.functions[symbol] = self._signature(function)
        functions = []
        for symbol in unit.shared:
            with self._inside(symbol) as function:
                functions.append(self._definition(function))
        items = [*unit.declarations, *functions]
        with self._blaming("the module"):
            items = [*(d for t in types_in(items) for d in unit.types_for(t)), *items]
        version = language_version(items, self._dialect)
        return ir.Module((*pragmas(items), *items), version, self._dialect.address_bits)

    def signatures(self) -> dict[str, ir.Function]:
        found = {}
        for symbol, name in self._kernels.items():
            with self._inside(symbol) as function:
                if "kernel_arg_type" not in function.metadata:
                    self._parse(function)
                self._solve_pointers(function)
                found[name] = replace(self._signature(function), body=ir.Block())
        return found

    @contextmanager
    def _inside(self, symbol: str) -> Iterator[llvm.Function]:
        with self._blaming(f"'{self._kernels.get(symbol, symbol)}'"):
            function = self._text.function(symbol)
            if symbol in self._kernels and not function.metadata:
                annotations.describe(function, self._text)
            yield function

    @contextmanager
    def _blaming(self, place: str) -> Iterator[None]:
        try:
            yield
        except (Inexpressible, LayoutError) as error:
            what = "a type without a size" if isinstance(error, LayoutError) else error
            message = f"{place} uses {what}, which OpenCL C cannot express"
            raise InputError.at(self._start, message) from None

    def _parse(self, function: llvm.Function) -> None:
        if function.lines:
            BodyParser(function, self._text.names).parse()
            simplify(function, self._unit.bits)

    def _visit(self, symbol: str) -> None:
        """Add a function to the unit's `shared`, after those that it calls."""
        if symbol in self._unit.shared:
            return
        with self._inside(symbol) as function:
            if function.blocks:
                raise Inexpressible("recursion")
            self._parse(function)
            shared = dict.fromkeys(g for i in function.instructions() for g in _locals_in(i))
            for i in function.instructions():
                is_given = i.word.startswith("llvm.") or i.word == MAKES_SAMPLER
                is_own = i.word in self._text.heads or not (is_given or calls.builtin_called(i))
                if i.op == "call" and is_own:
                    if i.word.startswith("__") and i.word not in self._text.heads:
                        raise Inexpressible(f"the run-time function '{i.word}'")
                    self._visit(i.word)
                    shared |= (
                        {} if i.word in self._kernels else dict.fromkeys(self._unit.shared[i.word])
                    )
            self._unit.shared[symbol] = list(shared)

    def _solve_pointers(self, function: llvm.Function) -> None:
        for number, parameter in enumerate(function.parameters):
            if t := signatures.declared_type(function, number, self._text):
                self._unit.pointees.known[parameter] = t
        if any("ocl_sampler" in symbol for symbol in self._text.symbols):
            samplers = calls.samplers_of(function, self._text.module)
            self._unit.pointees.known |= dict.fromkeys(samplers, SAMPLER)
        self._unit.pointees.solve(function)

    def _signature(self, function: llvm.Function) -> ir.Function:
        unit, kernel = self._unit, self._kernels.get(function.name)
        names, params = Namer(set(unit.names.taken)), []
        for number, parameter in enumerate(function.parameters):
            own = parameter.name if parameter.plain_name else f"arg{number}"
            name = signatures.note(function, "name", number) or own
            t = unit.pointees.known.get(parameter) or parameter.copied or _plain(parameter)
            alias = signatures.note(function, "type", number).removesuffix("*")
            params.append(Var(names.fresh(name), unit.aliased(t, alias) if kernel else t))
        for found in () if kernel else unit.shared.get(function.name, ()):
            t = ty.Pointer(ty.Qualified(found.holds, ty.Space.LOCAL))
            params.append(Var(names.fresh(found.name.rpartition(".")[2]), t))
        is_hidden = _is_hidden(function.name, function.words)
        attributes = (signatures.attributes_of if kernel else signatures.helper_attributes)(
            function
        )
        has_static = self._dialect.language_version >= 120
        return ir.Function(
            kernel or unit.names.fresh(function.name),
            _plain(llvm.Parameter(function.result, "", None, "zeroext" in function.words)),
            tuple(params),
            None,
            is_kernel=bool(kernel),
            specifiers=("static",) * bool(is_hidden and not kernel and has_static),
            attributes=tuple(attributes),
            loc=self._start,
        )

    def _definition(self, function: llvm.Function) -> ir.Function:
        head, scope = self._unit.functions[function.name], Scope(self._unit, body.translate)
        if not function.blocks:
            return head
        scope.names.taken.update(var.name for var in head.params)
        for parameter, var in zip(function.parameters, head.params, strict=False):
            if parameter.copied:
                scope.places[parameter] = ref(var)
            else:
                scope.held[parameter] = var
        shared, top = self._unit.shared[function.name], []
        for found, var in zip(shared, head.params[len(function.parameters) :], strict=False):
            scope.places[found] = ir.Deref(found.holds, ref(var))
        for found in shared if head.is_kernel else ():
            name, t = found.name.rpartition(".")[2], ty.Qualified(found.holds, ty.Space.LOCAL)
            var = Var(scope.names.fresh(name), t, None, aligned(found.holds, found.align))
            scope.places[found] = ref(var)
            top.append(ir.Declare(var))
        translation = body.Body(function, scope, head.result)
        entry = translation.pieces()
        flow.tidy(entry, [var for var in scope.locals if not isinstance(var.type, ty.Record)])
        structure = Structure(entry, scope.new_variable)
        stmts = Shaper(structure.body(), scope).body
        if structure.gotos:
            stmts[:0] = [ir.Declare(var) for var in variables(*stmts) if var in scope.locals]
        else:
            stmts = declared(stmts, set(scope.locals))
        block = ir.Block((*top, *translation.arrays, *stmts))
        return replace(head, body=rewrite(block, _unvectorised) if function.stays_scalar else block)


def _is_hidden(symbol: str, words: Iterable[str]) -> bool:
    return bool(_NOT_EXPORTED.fullmatch(symbol)) or not _LINKAGES.isdisjoint(words)


def _unvectorised(node: ir.Node) -> ir.Node:
    """Loops are rebuilt, so what one of them forbade holds for all of its function."""
    return (
        replace(node, hints=("#pragma clang loop vectorize(disable)",))
        if isinstance(node, ir.Loop)
        else node
    )


def _plain(parameter: llvm.Parameter) -> ty.Type:
    if parameter.type is ty.BOOL or is_pointer(parameter):
        return parameter.type
    return numbers.holder(parameter.type, signed=not parameter.is_unsigned)


def _locals_in(i: llvm.Instruction) -> Iterator[llvm.Global]:
    for operand in i.operands:
        if isinstance(operand, llvm.Global) and operand.space is ty.Space.LOCAL:
            yield operand
        elif isinstance(operand, llvm.Instruction) and operand.block is None:
            yield from _locals_in(operand)
