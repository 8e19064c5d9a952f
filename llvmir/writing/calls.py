"""Calls of the module's functions and of builtins."""

import re
from dataclasses import replace

from polycl.ir import nodes as ir
from polycl.ir import simt
from polycl.ir import types as ty
from polycl.ir.diagnostics import Location
from polycl.ir.types import Family, Space, Type
from polycl.llvmir.writing import signatures
from polycl.llvmir.writing.abi import SPIR_SPACES
from polycl.llvmir.writing.builder import NOTHING, Inexpressible, Value, identifier
from polycl.llvmir.writing.expressions import ExpressionWriter
from polycl.llvmir.writing.lowering import RUNTIME, TABLE
from polycl.llvmir.writing.mangling import mangle
from polycl.llvmir.writing.types import family_of, is_aggregate, plain
from polycl.llvmir.writing.unit import Callee

_GENERIC = ty.Pointer(ty.Qualified(ty.VOID, Space.GENERIC))
_FORMAT = ty.Pointer(ty.Qualified(ty.CHAR, Space.CONSTANT))


class CallWriter(ExpressionWriter):
    caller = ""
    location: Location | None = None

    def call(self, e: ir.Call) -> Value:
        if not e.builtin:
            return self._call(self.unit.callee(e), e.args)
        if e.callee.startswith("__"):
            return self._clangs_own(e)
        if e.callee == "printf":
            return self._call(Callee("printf", ty.INT, [_FORMAT], variadic=True), e.args)
        if re.fullmatch("to_(global|local|private)", e.callee):
            return self._call(Callee(f"__{e.callee}", e.type, [_GENERIC]), e.args)
        if e.args and isinstance(pipe := plain(e.args[0].type), ty.Pipe):
            return self._pipe(e, pipe)
        op = simt.operation(e)
        return self._call(self._lowered(op, e) if op else self._builtin(e.callee, e), e.args)

    def invoke(self, callee: Callee, args: list[Value]) -> Value:
        if callee.symbol not in self.unit.callees:
            self.unit.callees[callee.symbol] = replace(
                callee, caller=self.caller, location=self.location
            )
        params, result = self.unit.parameters(callee), self.unit.result(callee.result)
        returned = NOTHING
        if is_aggregate(callee.result):
            returned = self.allocate("result", ty.bare(callee.result)).pointer
            args = [returned, *args]
        fixed = len(params) - callee.variadic
        passed = [f"{params[i]} {a.text}" if i < fixed else str(a) for i, a in enumerate(args)]
        if callee.variadic:
            result += f" ({', '.join([*(a.type for a in args[:fixed]), '...'])})"
        flags = self.arithmetic.flags if family_of(callee.result) is Family.FLOAT else ""
        head = f"call {flags}{self.unit.abi.function_convention} {result}"
        text = f"{head} @{identifier(callee.symbol)}({', '.join(passed)})"
        if not result.startswith("void"):
            return self.out.compute(self.types.value(callee.result), text)
        self.out.do(text)
        return returned

    def _builtin(self, name: str, e: ir.Call) -> Callee:
        params = signatures.parameters(name, [a.type for a in e.args], self.types.address_bits)
        symbol = mangle(name, params, SPIR_SPACES)
        return Callee(symbol, e.type, params, False, signatures.attributes(name), name)

    def _lowered(self, op: simt.Op, e: ir.Call) -> Callee:
        cell, callee = TABLE[op][self.unit.abi.column], self._builtin(e.callee, e)
        if cell == RUNTIME:
            return callee
        callee = replace(callee, symbol=f"simt.{op.name.lower()}")
        self.unit.lowered[callee.symbol] = [self.unit.definition(callee, cell, "internal ")]
        return callee

    def _call(self, callee: Callee, args: tuple[ir.Expr, ...]) -> Value:
        types = [*callee.params, *(arg.type for arg in args[len(callee.params) :])]
        return self.invoke(callee, [self._argument(a, t) for a, t in zip(args, types, strict=True)])

    def _argument(self, e: ir.Expr, t: Type) -> Value:
        if not is_aggregate(t):
            return self.value_as(e, t)
        copy = self.allocate("argument", ty.bare(t))
        self.assign(e, copy)
        return copy.pointer

    def _pipe(self, e: ir.Call, pipe: ty.Pipe) -> Value:
        """The runtime's function also takes a packet's size and alignment."""
        name, layout = f"__{e.callee}", self.types.layout(pipe.element)
        if e.callee in ("read_pipe", "write_pipe"):
            name += f"_{len(e.args)}"
        elif e.callee.startswith("get_pipe"):
            name += "_wo" if pipe.access == "__write_only" else "_ro"
        args = (*e.args, ir.IntLit(ty.UINT, layout.size), ir.IntLit(ty.UINT, layout.alignment))
        types = [plain(arg.type) for arg in args]
        params = [
            _GENERIC if isinstance(t, ty.Pointer) else ty.UINT if family_of(t) else t for t in types
        ]
        return self._call(Callee(name, e.type, params), args)

    def _clangs_own(self, e: ir.Call) -> Value:
        match e.callee.removeprefix("__builtin_"), e.args:
            case "expect", (value, _):
                return self.value_as(value, e.type)
            case "assume", (_,):
                return NOTHING
            case "convertvector", (value,):
                return self.convert(self.value(value), value.type, e.type)
            case "trap", ():
                return self.intrinsic("llvm.trap", "void")
            case "unreachable", ():
                self.out.end("unreachable")
                return NOTHING
            case "shufflevector", (a, b, *indices) if indices:
                lanes = [lane if lane >= 0 else None for lane in map(self.folder.integer, indices)]
                return self.shuffle(self.value(a), lanes, self.value(b))
        raise Inexpressible(f"the builtin '{e.callee}'")
