"""The compiler from end to end: parse, optimise, print."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from polycl import __version__
from polycl.binary.formats import is_binary, recognise
from polycl.cbackend import print_module
from polycl.compiler.coarsening import NewLaunch, header_line, in_header
from polycl.compiler.files import SIGNATURE, is_llvm, read_text
from polycl.compiler.report import Report
from polycl.compiler.results import GPU_FORMATS, Format, Linkage, Result
from polycl.compiler.settings import Settings, names
from polycl.frontend import Parsed, parse, parse_linkage, parse_options
from polycl.ir.diagnostics import InputError, Location
from polycl.ir.environment import Environment
from polycl.ir.nodes import Call, Function, Module, Verbatim
from polycl.ir.reals import keep_double
from polycl.ir.rewrite import rewrite, walk
from polycl.ir.stack import with_deep_stack
from polycl.ir.target import CPU_MACRO
from polycl.ir.verify import verify
from polycl.runtime.options import join_options

if TYPE_CHECKING:
    from polycl import polyhedral
    from polycl.compiler.coarsener import Account


@dataclass(frozen=True, slots=True)
class Compilation:
    """A source with all that decides its meaning.

    It is `expendable` in a child process, which may crash on bad input. Parsing is then faster.
    """

    source: str | bytes
    filename: str
    settings: Settings
    expendable: bool = False

    @property
    def reassociates(self) -> bool:
        settings = self.settings
        return settings.reassociate or parse_options(settings.options).allows_reassociation

    def __post_init__(self) -> None:
        """A vendor's binary stands for its IR."""
        if isinstance(data := self.source, bytes) and is_binary(data):
            object.__setattr__(self, "source", recognise(data, self.filename).require_ir())

    def parse(self) -> Parsed:
        def run() -> Parsed:
            if not isinstance(self.source, str) or self._is_llvm:
                return Parsed(self._from_llvm(self.source))
            parsed = parse(
                self.source,
                filename=self.filename,
                options=self.settings.options,
                dialect=self.settings.target.dialect,
                preludes=self.settings.preludes,
                params=self.settings.params,
                predefined=self._target_macros,
                expendable=self.expendable,
            )
            verify(parsed.module)
            return replace(parsed, module=_without_unused_symbols(parsed.module))

        return with_deep_stack(run)

    def linkage(self) -> Linkage:
        """Only for an `expendable` process. It works on invalid OpenCL C too."""
        if isinstance(self.source, str) and not self._is_llvm:
            how = (self.settings.options, self.settings.target.dialect, self.settings.preludes)
            return Linkage.of(*parse_linkage(self.source, self.filename, *how))

        from polycl.llvmir.modules import load

        functions = {f.name: f.is_declaration for f in load(self.source, self.filename).functions}
        declared = {name for name in functions if functions[name]}
        return Linkage.of((), functions.keys() - declared, declared)

    @property
    def _is_llvm(self) -> bool:
        return is_llvm(self.filename, self.source)

    @property
    def _target_macros(self) -> tuple[str, ...]:
        """The macros with which polycl picks, from its own output, the branch for the target."""
        return (CPU_MACRO,) if self.settings.target.machine.takes_cpu_code else ()

    def _from_llvm(self, data: str | bytes) -> Module:
        from polycl.llvmir.reading import read

        dialect = self.settings.target.dialect
        version = parse_options(self.settings.options).language_version or dialect.language_version
        module = read(data, self.filename, replace(dialect, language_version=version))
        if "-cl-single-precision-constant" in self.settings.options:
            module = rewrite(module, keep_double)
        verify(module)
        return module

    def _after_llvm(self) -> Parsed:
        """Parse, and run the user's LLVM passes. The source's macros still bind the output."""
        if not (pipeline := self.settings.llvm_passes):
            return self.parse()

        from polycl.llvmir.modules import load
        from polycl.llvmir.passes import run_passes

        parsed = Parsed(Module(())) if self._is_llvm else self.parse()
        module = load(self.source if self._is_llvm else self._as_llvm(parsed.module), self.filename)
        run_passes(module, pipeline)
        old, new = parsed.module, self._from_llvm(str(module))
        return replace(
            parsed, module=replace(new, licence=old.licence, environment=old.environment)
        )

    def translate(self, format: Format = "opencl") -> Result:
        compilation = self
        if format in GPU_FORMATS:
            from polycl.compiler.assembly import with_sub_groups

            compilation = replace(self, settings=with_sub_groups(self.settings))
        return with_deep_stack(lambda: compilation._translate(format))

    def _translate(self, format: Format) -> Result:
        parsed, settings = self._after_llvm(), self.settings
        if settings.alone:
            parsed = replace(parsed, module=_with_only(settings.kernels, parsed.module))
        module, kernels = parsed.module, _kernels(parsed)
        launches = dict.fromkeys(kernels, NewLaunch())
        about = (settings.target, kernels, _params(module), parsed.includes)
        result = Result("", parsed.remarks, parsed.warnings, *about, launches=launches)
        if settings.print_after:
            from polycl.compiler.tracing import after_passes

            text, refusals = after_passes(module, settings)
            return replace(result, source=text, remarks=parsed.remarks + refusals)
        if settings.level > 0:
            from polycl.polyhedral import optimise

            with self._citing_schedules():
                module, coarse, rest = self._coarsened(parsed)
                module, decisions = optimise(
                    module, self._fitted(module, rest) if format == "opencl" else rest
                )
            verify(module)
            remarks = (coarse[r.kernel].remark if r.kernel in coarse else r for r in decisions)
            launches |= {name: coarse[name].launch for name in kernels if name in coarse}
            result = replace(result, remarks=(*parsed.remarks, *remarks), launches=launches)
        if format in GPU_FORMATS:
            from polycl.compiler.assembly import parse_builtins
            from polycl.llvmir.compiling import compile_module

            how = (settings.options, settings.arch, settings.libraries)
            code = compile_module(module, format, parse_builtins, self.filename, *how)
            return replace(result, source=code.assembly, object=code.object)
        if format == "opencl":
            return replace(result, source=self.as_opencl(module, launches))
        if format == "ir":
            from polycl.ir.dump import dump

            return replace(result, source=dump(module))
        return self._through_llvm(module, format, result)

    def _through_llvm(self, module: Module, format: Format, result: Result) -> Result:
        from polycl.llvmir.modules import load

        text = self._as_llvm(module, for_spirv=format == "spirv")
        verified, result = load(text, self.filename), replace(result, source=text)
        if format == "spirv":
            from polycl.llvmir.spirv import as_spirv

            return replace(result, object=as_spirv(verified, self.filename))
        if format == "spir":
            from polycl.llvmir.legacy import old_bitcode

            return replace(result, bitcode=old_bitcode(text, self.filename))
        return replace(result, bitcode=verified.as_bitcode() if format == "bitcode" else None)

    def explain(self, *, isl: bool) -> Report:
        return with_deep_stack(lambda: self._explain(isl))

    def _explain(self, isl: bool) -> Report:
        from polycl.polyhedral import explain

        parsed, settings = self._after_llvm(), self.settings
        kernels = _kernels(parsed)
        settings.require_scheduled(kernels)
        with self._citing_schedules():
            module, coarse, rest = self._coarsened(parsed)
            found = explain(module, self._fitted(module, rest), isl=isl)
        found = tuple(coarse.get(kernel.remark.kernel, kernel) for kernel in found)
        warnings = (*parsed.warnings, *settings.unmatched(kernels, _params(parsed.module)))
        cited = (d.location for kernel in found for d in kernel.declined if d.location)
        lines = self._lines_at(cited, parsed.includes)
        return Report(settings.target, found, parsed.remarks, warnings, lines, parsed.includes)

    def _coarsened(
        self, parsed: Parsed
    ) -> tuple[Module, dict[str | None, Account], polyhedral.Settings]:
        """Coarsening comes first. The optimiser's settings are for the kernels that it leaves."""
        from polycl import polyhedral
        from polycl.compiler.coarsener import coarsen_chosen

        own, exported = self.settings, dict((*self.settings.exported, *parsed.exported))
        rest = polyhedral.Settings(
            own.target.machine,
            force=own.force,
            reassociate=self.reassociates,
            wanted=own.wants_drop_in,
            schedules=own.steps_of(_kernels(parsed)),
            exported=exported,
        )
        return *coarsen_chosen(parsed.module, own, exported), rest

    def _fitted(self, module: Module, settings: polyhedral.Settings) -> polyhedral.Settings:
        """On a GPU that is at hand, automatic schedules step down until they allow every launch."""
        if not self.settings.target.is_at_hand:
            return settings

        from polycl.compiler.fitting import Fitting
        from polycl.polyhedral import optimise

        fitting, misfits = Fitting(self.settings, self.as_opencl(module)), dict[str, list[str]]()
        while True:
            new, remarks = optimise(module, settings := replace(settings, misfits=misfits))
            changed = {r.kernel for r in remarks if r.transformed and r.kernel} - {
                *settings.schedules
            }
            if not (changed and (found := fitting.misfits(self.as_opencl(new), changed))):
                return settings
            for name, fault in found.items():
                misfits.setdefault(name, []).append(fault)

    @contextmanager
    def _citing_schedules(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            notes = (note for own in self.settings.schedules for note in own.notes_on(error))
            raise InputError(*error.diagnostics, *notes) from None

    def _lines_at(self, places: Iterable[Location], includes: Iterable[str]) -> dict[Location, str]:
        texts = [*((name, read_text(Path(name))) for name in includes), *self.settings.preludes]
        texts += [(self.filename, self.source)] if isinstance(self.source, str) else []
        files = {Path(name).absolute(): re.split(r"\r\n?|\n", text) for name, text in texts}
        return {
            place: line
            for place in places
            for line in files.get(Path(place.file).absolute(), [])[place.line - 1 : place.line]
        }

    def as_opencl(self, module: Module, launches: Mapping[str, NewLaunch] | None = None) -> str:
        """Include paths stay out of the header: the output does not depend on where it was made.

        A source that was coarsened before still needs the launches that its own header gave.
        """
        header = [f"{SIGNATURE} {__version__}.", f"target: {self.settings.target}"]
        if options := [word for word in self.settings.options if not word.startswith("-I")]:
            header.append(f"options: {join_options(options)}")
        if self.settings.llvm_passes:
            header.append(f"LLVM passes: {self.settings.llvm_passes}")
        if self.settings.level > 0 and self.reassociates:
            header.append("reassociation: allowed, so floating-point sums may round differently")
        changes = (*in_header(self.source), *(launches or {}).items())
        header += (header_line(name, launch) for name, launch in changes if launch.factor > 1)
        return print_module(module, header=header)

    def _as_llvm(self, module: Module, *, for_spirv: bool = False) -> str:
        from polycl.llvmir.writing import write
        from polycl.llvmir.writing.abi import spir, spirv
        from polycl.llvmir.writing.directives import chosen

        abi = (spirv if for_spirv else spir)(module.address_bits)
        macros = {**abi.macros, **dict.fromkeys(self._target_macros, 1)}
        module = replace(module, items=tuple(chosen(module.items, macros)))
        return write(module, filename=self.filename, options=self.settings.options, abi=abi)


def _kernels(parsed: Parsed) -> tuple[str, ...]:
    """Kernels that are kept as written are known only from their remarks."""
    defined = [kernel.name for kernel in parsed.module.kernels]
    return names([*defined, *(remark.kernel for remark in parsed.remarks if remark.kernel)])


def _with_only(kernels: Iterable[str], module: Module) -> Module:
    """Other kernels stay if they are called."""
    needed = {*kernels, *(node.callee for node in walk(module) if isinstance(node, Call))}
    needed.update(*(item.mentions for item in module.items if isinstance(item, Verbatim)))
    items = (
        item
        for item in module.items
        if not (isinstance(item, Function) and item.is_kernel) or item.name in needed
    )
    return replace(module, items=tuple(items))


def _params(module: Module) -> tuple[str, ...]:
    return tuple(symbol.name for symbol in module.environment.symbols)


def _without_unused_symbols(module: Module) -> Module:
    """The output demands a value for each symbol, which a host that never needed one will lack."""
    if not module.environment.symbols:
        return module
    code = print_module(replace(module, licence="", environment=Environment()))
    words = set(re.findall(r"\w+", code))
    used = tuple(symbol for symbol in module.environment.symbols if symbol.name in words)
    return replace(module, environment=replace(module.environment, symbols=used))
