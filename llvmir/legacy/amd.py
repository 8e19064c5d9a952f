"""Puts new kernels among the annotations of the IR in one of AMD APP's binaries.

The annotations, and for a CPU the stubs and the tables of arguments, stay the container's. They
describe only the kernels' interfaces, which must therefore be the same.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from polycl.binary.formats import AMD
from polycl.ir import types as ty
from polycl.ir.diagnostics import InputError
from polycl.llvmir.legacy.modules import Contents, bitcode
from polycl.llvmir.legacy.spir import in_old_terms
from polycl.llvmir.modules import load
from polycl.llvmir.passes import run_passes
from polycl.llvmir.reading import annotations, llvm
from polycl.llvmir.reading.demangling import Symbol, demangled
from polycl.llvmir.reading.llvm import Instruction, Value
from polycl.llvmir.reading.signatures import kernel_names, note
from polycl.llvmir.reading.text import Text
from polycl.llvmir.reading.tokens import pointer_to

_UPGRADE = "-i128:128"
"""What today's LLVM adds to an old layout for x86."""
_ANY = pointer_to(ty.Space.PRIVATE)
_SIZES = ("reqd_work_group_size", "work_group_size_hint")


def grafted(ir: str, filename: str, container: bytes) -> bytes:
    """`ir` is polycl's own, for SPIR with the container's addresses."""
    old = load(container, "the container")
    graft = _Graft(Text(str(old)), in_old_terms(ir, filename), filename)
    return bitcode(graft.contents(old.data_layout.replace(_UPGRADE, "")))


def as_it_is(ir: str, layout: str) -> bytes:
    """`ir` is in AMD's dialect already."""
    text = Text(ir)
    for symbol in kernel_names(text):
        annotations.describe(text.function(symbol), text)
    texts, layout = dict.fromkeys(text.symbols, text), layout.replace(_UPGRADE, "")
    return bitcode(Contents(text.module.triple, layout, text.variables(), texts, _handle))


class _Graft:
    def __init__(self, old: Text, ir: str, filename: str) -> None:
        self._old, self._filename = old, filename
        self._is_gpu = old.module.triple.startswith(AMD.gpu_triples)
        self._kernels = kernel_names(old)
        module = load(self._respelled(ir), filename)
        run_passes(module, "sroa")  # Then an argument that the code ignores has no use at all.
        self._new = Text(str(module))

    def contents(self, layout: str) -> Contents:
        old, new = self._old, self._new
        stubs = [name for name in old.heads if re.fullmatch(AMD.stub.format(r"\w+"), name)]
        texts = dict.fromkeys(new.symbols, new) | dict.fromkeys(stubs, old)
        contents = Contents(old.module.triple, layout, new.variables(), texts, _handle)
        for name in new.heads:
            function = contents.function(name)
            function.words -= {"spir_func", "spir_kernel"}
            for block in function.blocks:
                block.instructions = [new for i in block.instructions for new in self._plain(i)]
        for name in new.symbols - new.heads.keys():
            new.function(name).words -= {"spir_func"}
        for symbol in self._kernels:
            self._adopt(symbol, contents)
        kept = (var for var in old.variables() if re.fullmatch(AMD.annotations, var.name))
        contents.variables = [*dict.fromkeys([*_variables_in(kept), *contents.variables])]
        return contents

    def _respelled(self, ir: str) -> str:
        """With AMD's names for kernels and builtins."""
        own, names = Text(str(load(ir, self._filename))), {}
        known = {
            demangled(name, len(self._old.function(name).parameters)): name
            for name in self._old.symbols - self._old.heads.keys()
        }
        for name in own.symbols:
            if name in kernel_names(own):
                names[name] = AMD.kernel.format(name)
                if names[name] not in self._kernels:
                    self._refuse(f"the container has no annotations for the kernel '{name}'")
            elif name not in own.heads and not name.startswith("llvm."):
                names[name] = self._spelling(demangled(name, 0), known)
        for name in sorted(self._kernels.keys() - names.values()):
            self._refuse(f"the container needs a kernel '{self._kernels[name]}'")
        ir = re.sub(r"@([\w.]+)(?=\()", lambda found: f"@{names.get(found[1], found[1])}", ir)
        ir = re.sub(r"(?m)^(declare .*@barrier\()", r"\1i32, ", ir)
        return re.sub(r"(call .*@barrier\()", r"\1i32 0, ", ir)

    def _spelling(self, builtin: Symbol, known: dict[Symbol, str]) -> str:
        if builtin.name in AMD.plain_builtins + AMD.gpu_builtins * self._is_gpu:
            return builtin.name
        if builtin not in known:
            why = "since the container does not call it with these types"
            self._refuse(f"AMD's name for '{builtin.name}' is not known, {why}")
        return known[builtin]

    def _plain(self, i: Instruction) -> Iterator[Instruction]:
        """AMD's own IR has no `llvm.fmuladd`, which may also be a product and a sum."""
        if i.word.startswith("llvm.fmuladd"):
            yield (product := replace(i, op="fmul", word="", operands=i.operands[:2]))
            i.op, i.word, i.operands = "fadd", "", [product, i.operands[2]]
        yield i

    def _adopt(self, symbol: str, contents: Contents) -> None:
        """The annotations know arguments by their names, and list the `__local` variables."""
        name, old, new = (
            self._kernels[symbol],
            self._old.function(symbol),
            contents.function(symbol),
        )
        annotations.describe(old, self._old)
        if _interface(old, old) != _interface(new, old):
            self._refuse(
                f"the qualifiers or group sizes of '{name}' differ from the container's annotations"
            )
        operands = [value for i in new.instructions() for value in i.operands]
        for at, (theirs, ours) in enumerate(zip(old.parameters, new.parameters, strict=True)):
            ours.name = theirs.name
            if note(old, "type", at) == AMD.counter:
                if ours in operands:
                    self._refuse(f"how AMD's IR uses the counter '{ours.plain_name}' is not known")
                ours.type = theirs.type
        shared = [
            var for var in dict.fromkeys(_variables_in(operands)) if var.space is ty.Space.LOCAL
        ]
        if shared and not self._is_gpu:
            self._refuse("how AMD's runtime for CPUs takes __local variables is not known")
        for var in shared:
            var.name, var.init = (
                AMD.local.format(name, var.name.partition(".")[2]),
                llvm.Zero(var.holds),
            )
        listed = annotations.record_of(symbol, self._old).locals
        listed.holds = ty.Array(_ANY, len(shared))
        listed.init = llvm.Aggregate(
            listed.holds, [Instruction(_ANY, "bitcast", [v]) for v in shared]
        )

    def _refuse(self, reason: str) -> None:
        raise InputError.in_file(self._filename, reason)


def _interface(kernel: llvm.Function, annotated: llvm.Function) -> object:
    """What the annotations say of `kernel` beyond its types. All `__constant` data is `const`."""
    words = (
        {*note(kernel, "type_qual", at).split(), note(kernel, "access_qual", at)}
        - ({"const"} if parameter.type == pointer_to(ty.Space.CONSTANT) else set())
        - ({"volatile"} if note(annotated, "type", at) == AMD.counter else set())
        for at, parameter in enumerate(kernel.parameters)
    )
    sizes = (kernel.metadata.get(key, ()) for key in _SIZES)
    return [*words], [[llvm.integer_of(n) for n in own if isinstance(n, Value)] for own in sizes]


def _handle(t: ty.Opaque) -> ty.Type:
    return ty.Opaque(AMD.handle.format(t.name))


def _variables_in(values: Iterable[Value]) -> Iterator[llvm.Global]:
    for value in values:
        if isinstance(value, llvm.Global) and not value.is_function:
            yield from _variables_in([value.init] if value.init else [])
            yield value
        elif isinstance(value, llvm.Aggregate):
            yield from _variables_in(value.items)
        elif isinstance(value, Instruction) and not value.block:
            yield from _variables_in(value.operands)
