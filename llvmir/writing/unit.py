"""What the functions of a module share: types, data, symbols and metadata."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.diagnostics import InputError, Location
from polycl.ir.layout import LayoutError
from polycl.ir.typecheck import same
from polycl.ir.types import Family, Type
from polycl.llvmir.writing.abi import Abi
from polycl.llvmir.writing.builder import Inexpressible, identifier
from polycl.llvmir.writing.data import Data
from polycl.llvmir.writing.folding import Folder
from polycl.llvmir.writing.mangling import mangle
from polycl.llvmir.writing.types import Types, is_aggregate

# A kernel that is called as a function is written twice, the second time under this suffix.
CALLED = ".as.function"


@contextmanager
def located(location: Location | None) -> Iterator[None]:
    """Reports what cannot be written at `location`, or if that is None, further out."""
    try:
        yield
    except (Inexpressible, LayoutError) as error:
        if location is None:
            raise
        what = error if isinstance(error, Inexpressible) else "a type whose layout is unknown"
        raise InputError.at(location, f"{what} cannot be written as LLVM IR") from None


@dataclass(frozen=True, slots=True)
class Callee:
    """`builtin` is its name, if it is one. It is first called by `caller`, at `location`."""

    symbol: str
    result: Type
    params: Sequence[Type]
    variadic: bool = False
    attributes: str = "convergent nounwind"
    builtin: str = ""
    caller: str = ""
    location: Location | None = None


class WritingUnit:
    """`callees` are all that is called, by symbol; `declarations` are intrinsics' whole lines.

    `lowered` has the functions of SIMT operations.
    """

    def __init__(self, abi: Abi) -> None:
        self.abi, self.types = abi, Types(abi)
        self.folder = Folder(self.types)
        self.data = Data(self.types, self.folder)
        self.callees: dict[str, Callee] = {}
        self.declarations: dict[str, None] = {}
        self.lowered: dict[str, list[str]] = {}
        self.nodes: dict[str, str] = {}
        self._functions: dict[str, list[ir.Function]] = {}

    def declare(self, function: ir.Function) -> None:
        self._functions.setdefault(function.name, []).append(function)

    def symbol(self, function: ir.Function) -> str:
        if function.is_kernel or ty.Attribute("overloadable") not in function.attributes:
            return function.name
        return mangle(function.name, [param.type for param in function.params], self.abi.spaces)

    def callee(self, call: ir.Call) -> Callee:
        """Of several overloads, the arguments have the types of one."""

        def fit(f: ir.Function) -> tuple[int, ...]:
            pairs = [(p.type, a.type) for p, a in zip(f.params, call.args, strict=False)]
            alike = sum(same(p, a) for p, a in pairs)
            equal = sum(_exact(p) == _exact(a) for p, a in pairs)
            return len(f.params) == len(call.args), alike, equal, f.body is not None

        function = max(self._functions[call.callee], key=fit)
        is_copy = function.is_kernel and function.body is not None
        symbol = self.symbol(function) + CALLED * is_copy
        return Callee(symbol, function.result, [p.type for p in function.params], function.variadic)

    def node(self, operands: str) -> str:
        return self.nodes.setdefault(f"!{{{operands}}}", f"!{len(self.nodes)}")

    def loop(self, properties: Sequence[str]) -> str:
        listed = ", ".join(map(self.node, properties))
        name = f"!{len(self.nodes)}"
        return self.nodes.setdefault(f"distinct !{{{name}, {listed}}}", name)

    def parameter(self, t: Type, role: str = "byval") -> str:
        """A parameter's type with its attributes. A record is passed in memory."""
        if is_aggregate(t) and self.abi.stack_space:
            return "ptr"  # The caller has made a copy.
        if is_aggregate(t):
            return f"ptr {role}({self.types.memory(t)}) align {self.types.alignment(ty.bare(t))}"
        return f"{self.types.value(t)} {_extension(t)}".strip()

    def result(self, t: Type) -> str:
        return "void" if is_aggregate(t) else f"{_extension(t)} {self.types.value(t)}".strip()

    def parameters(self, callee: Callee) -> list[str]:
        hidden = [self.parameter(callee.result, "sret")] if is_aggregate(callee.result) else []
        return [*hidden, *map(self.parameter, callee.params), *["..."] * callee.variadic]

    def prototype(self, callee: Callee) -> str:
        head = f"{self.abi.function_convention} {self.result(callee.result)}"
        params = ", ".join(self.parameters(callee))
        return f"declare {head} @{identifier(callee.symbol)}({params}) {callee.attributes}"

    def definition(self, callee: Callee, body: str, linkage: str = "") -> str:
        """`body` has the form of a cell of the lowering."""
        result = self.types.value(callee.result)
        steps = [*body.split(";"), "ret void" if result == "void" else f"ret {result} %r"]
        head = self.prototype(callee).replace("declare ", f"define {linkage}", 1)
        return "\n".join([f"{head} alwaysinline {{", *(f"  {s.strip()}" for s in steps), "}"])


def _extension(t: Type) -> str:
    scalar = ty.scalar_of(t)
    if scalar is None or not scalar.is_integer or scalar.bits >= 32:
        return ""
    return "signext" if scalar.family is Family.SIGNED else "zeroext"


def _exact(t: Type) -> Type:
    core = ty.bare(t)
    return ty.qualifiers(core.pointee) if isinstance(core, ty.Pointer) else core
