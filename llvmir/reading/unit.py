"""What a file's functions share: names, types, variables, and what all that needs enabled."""

import re
from collections.abc import Iterator
from dataclasses import replace

from polycl.binary.formats import AMD
from polycl.ir import builtins
from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.dump import type_name
from polycl.ir.identifiers import is_reserved
from polycl.ir.types import Attribute, Type
from polycl.llvmir.reading import llvm
from polycl.llvmir.reading.legalise import is_illegal
from polycl.llvmir.reading.pointees import Pointees
from polycl.llvmir.reading.tokens import name_of

PREFIX = "pcl_"


class Namer:
    """Hands out identifiers that are close to LLVM's names, and that clash with nothing."""

    def __init__(self, taken: set[str]) -> None:
        self.taken = taken

    def fresh(self, wanted: str) -> str:
        text = name_of(wanted) if wanted.startswith("%") else wanted
        stem = re.sub(r"\W", "_", re.sub(r"(\.(\d+|i\d*|addr))+$", "", text), flags=re.ASCII)
        if stem.isdigit() or not stem:
            stem = f"{PREFIX}v{stem}"
        elif is_reserved(stem) or builtins.lookup(stem):
            stem = PREFIX + stem.lstrip("_")
        name, count = stem, 1
        while name in self.taken:
            name = f"{stem}_{(count := count + 1)}"
        self.taken.add(name)
        return name


class ReadingUnit:
    """`size_type` is the device's, which may be wider than the module's. `declarations` grow as
    the functions ask for things, each after what it needs.
    """

    def __init__(self, module: llvm.Module, address_bits: int, kernels: set[str]) -> None:
        self.module, self.bits = module, module.address_bits
        self.size_type = ty.size_t(address_bits)
        self.pointees, self.names, self._tags = Pointees(module), Namer(kernels), Namer(set())
        self.functions: dict[str, ir.Function] = {}
        self.shared: dict[str, list[llvm.Global]] = {}
        self.variables: dict[llvm.Global | int, ir.Var] = {}
        self.declarations: list[ir.Stmt] = []
        self._declared: set[ty.Record | ty.Named] = set()
        self._unaligned: dict[tuple[Type, int], ty.Named] = {}
        self._aliases: dict[str, ty.Named] = {}
        self._stem = min(kernels, default="")

    def generated(self, role: str) -> str:
        """A name at file scope that survives being linked with other outputs."""
        return self.names.fresh(f"{PREFIX}{self._stem}_{role}")

    def unaligned(self, t: Type, align: int) -> ty.Named:
        """`t` as a type that may alias anything, and needs only the alignment `align`."""
        if (t, align) not in self._unaligned:
            name = self.generated(f"any_{type_name(t) if ty.element_of(t) else 'value'}")
            attributes = (Attribute("may_alias"), Attribute("aligned", str(align)))
            self._unaligned[t, align] = ty.Named(name, t, attributes)
        return self._unaligned[t, align]

    def aliased(self, t: Type, name: str) -> Type:
        """A parameter's type under the typedef `name`, which hosts can ask for, if that is free."""
        if isinstance(t, ty.Named):
            return t
        kind = ty.qualifiers(t)
        if isinstance(kind.type, ty.Pointer):
            pointee = ty.qualifiers(kind.type.pointee)
            pointer = ty.Pointer(replace(pointee, type=self.aliased(pointee.type, name)))
            return replace(kind, type=pointer) if kind.restrict else pointer
        if name not in self._aliases and name.isidentifier() and not is_reserved(name):
            self._aliases[name] = ty.Named(self.names.fresh(name), t)
        alias = self._aliases.get(name)
        return alias if alias and alias.target == t else t

    def types_for(self, t: Type) -> Iterator[ir.Stmt]:
        """Declarations of what `t` mentions, unless they have been given before."""
        match t:
            case ty.Pointer(inner) | ty.Array(inner) | ty.Qualified(inner):
                yield from self.types_for(inner)
            case ty.Named(_, target) if t not in self._declared and _is_own(t):
                self._declared.add(t)
                yield from self.types_for(target)
                yield _counter(t) if t.name == AMD.counter else ir.DeclareType(t)
            case ty.Record() if t not in self._declared:
                self._declared.add(t)
                t.tag = self._tags.fresh(t.tag or self.generated("struct"))
                for field in t.fields or ():
                    yield from self.types_for(field.type)
                yield ir.DeclareType(t, forward=t.fields is None)
            case ty.Scalar(name) if name not in ty.SCALARS:
                raise llvm.Inexpressible(f"the type {name} in memory or in a signature")
            case ty.Vector(_, lanes) if is_illegal(t):
                raise llvm.Inexpressible(f"a vector of {lanes} such components in a signature")


def _counter(t: ty.Named) -> ir.Stmt:
    """Where counters are unknown, a pointer to the buffer does the same."""
    enable = ir.Pragma(f"OPENCL EXTENSION {AMD.counters} : enable")
    return ir.FeatureTest(f"defined({AMD.counters})", (enable,), (ir.DeclareType(t),))


def _is_own(t: ty.Named) -> bool:
    return t.name not in ("size_t", "memory_order", "memory_scope")
