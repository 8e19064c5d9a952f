"""What a runtime and its host depend on in LLVM IR, and whether other IR can take its place."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from polycl.binary.bitcode import Producer, producer_of
from polycl.binary.errors import Malformed, blaming
from polycl.binary.formats import AMD
from polycl.compiler.settings import Settings
from polycl.execution import jobs
from polycl.execution.sandbox import Sandbox
from polycl.ir import types as ty
from polycl.ir.layout import size_of
from polycl.ir.nodes import Function
from polycl.ir.target import Dialect, Kind, Machine, Target

if TYPE_CHECKING:
    from polycl.compiler.pipeline import Compilation

_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class Interface:
    """Only the signatures of the `kernels` count."""

    producer: Producer
    triple: str
    kernels: Mapping[str, Function] = field(default_factory=dict)
    address_bits: int = 64

    @property
    def is_amds(self) -> bool:
        return bool(re.fullmatch(AMD.triples, self.triple))

    def target(self, kind: Kind | None) -> Target:
        """What AMD's IR is for. Its compiler for CPUs is not known to run CPU code right."""
        is_gpu = self.triple.startswith(AMD.gpu_triples)
        machine = Machine(kind) if kind else Machine("gpu") if is_gpu else Machine(known=False)
        return Target(Dialect(address_bits=self.address_bits), machine)


def with_llvm(
    work: Callable[[str | bytes, str], _Result], ir: str | bytes, filename: str, sandbox: Sandbox
) -> _Result:
    """`work(ir, filename)`, where LLVM can crash. Raises `InputError`."""
    job = jobs.Job(filename, Settings(level=0), ir)
    return jobs.examine(partial(_decoding, work), job, sandbox, "the IR may be damaged: reading it")


def _decoding(work: Callable[[str | bytes, str], _Result], compilation: Compilation) -> _Result:
    with blaming(compilation.filename):
        try:
            return work(compilation.source, compilation.filename)
        except UnicodeError:
            raise Malformed("the IR is damaged: it has a name that is not text") from None


def interface_of(bitcode: bytes, filename: str, sandbox: Sandbox) -> Interface:
    with blaming(filename):
        producer = producer_of(bitcode)
    return Interface(producer, *with_llvm(_read, bitcode, filename, sandbox))


def _read(ir: str | bytes, filename: str) -> tuple[str, dict[str, Function], int]:
    from polycl.llvmir.modules import load
    from polycl.llvmir.reading import signatures_of
    from polycl.llvmir.reading.text import Text

    module = Text(str(load(ir, filename))).module
    return _plain(module.triple), signatures_of(ir, filename), module.address_bits


def objections(new: Interface, old: Interface, owner: str) -> Iterator[str]:
    """Why `new` cannot stand in for the `old` IR of `owner`. It may add kernels."""
    if new.triple != old.triple:
        yield f"the IR is for '{new.triple}', but {owner} needs the triple '{old.triple}'"
    for name, kernel in old.kernels.items():
        if name not in new.kernels:
            yield f"the IR has no kernel '{name}', but {owner} needs {_spelled(kernel)}"
        elif not _takes_the_same(new.kernels[name], kernel):
            yield f"the IR has {_spelled(new.kernels[name])}, but {owner} needs {_spelled(kernel)}"


def _plain(triple: str) -> str:
    return re.sub(r"(-unknown)+$", "", triple)


def _takes_the_same(a: Function, b: Function) -> bool:
    return len(a.params) == len(b.params) and all(
        _is_alike(p.type, q.type) for p, q in zip(a.params, b.params, strict=True)
    )


def _is_alike(a: ty.Type, b: ty.Type) -> bool:
    """As far as a host can tell. LLVM has no signs, and need not say what a pointer points to."""
    match ty.bare(a), ty.bare(b):
        case ty.Pointer(x), ty.Pointer(y):
            are_known = ty.element_of(x) and ty.element_of(y)
            has_same_space = ty.qualifiers(x).space == ty.qualifiers(y).space
            return has_same_space and (not are_known or _is_alike(x, y))
        case ty.Record(), ty.Record():
            return size_of(a) == size_of(b)
    return ty.is_alike(ty.bare(a), ty.bare(b))


def _spelled(kernel: Function) -> str:
    from polycl.cbackend import print_type

    return f"{kernel.name}({', '.join(print_type(param.type) for param in kernel.params)})"
