"""Statements, and the body of a function."""

from collections.abc import Iterable, Iterator
from functools import cache

from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.rewrite import children, walk
from polycl.ir.types import Space
from polycl.llvmir.writing.builder import Inexpressible, Value
from polycl.llvmir.writing.calls import CallWriter
from polycl.llvmir.writing.data import Place
from polycl.llvmir.writing.directives import Arithmetic, chosen, loop_properties
from polycl.llvmir.writing.types import is_aggregate, plain
from polycl.llvmir.writing.unit import WritingUnit, located

_DYNAMIC = "@__polycl_local"


class FunctionWriter(CallWriter):
    """Every variable lives in memory, as with clang: LLVM's `sroa` takes it out."""

    def __init__(self, unit: WritingUnit, arithmetic: Arithmetic, function: ir.Function) -> None:
        super().__init__(unit, arithmetic)
        self._function, self.caller = function, function.name
        self._label = cache(self.out.label)
        self._breaks: list[str] = []
        self._continues: list[str] = []
        self._cases: list[dict[int | None, str]] = []
        self._result: Place | None = None

    def write(self) -> tuple[list[str], list[str]]:
        """The parameters, and the lines of the body."""
        function = self._function
        names = [f"%{self.out.names.fresh(param.name or 'unnamed')}" for param in function.params]
        self.out.start(self.out.label("entry"))
        params = [self._parameter(*pair) for pair in zip(function.params, names, strict=True)]
        if is_aggregate(function.result):
            self._result = self.pointed_at(Value("ptr", "%.result"), ty.bare(function.result))
            params.insert(0, f"{self.unit.parameter(function.result, 'noalias sret')} %.result")
        self.block(function.body or ir.Block())
        if self.out.is_open:
            self._return(None)
        return [*params, *["..."] * function.variadic], self.out.lines()

    def block(self, block: ir.Block, result: Place | None = None) -> None:
        outer, stmts = self.arithmetic, block.stmts
        if result and isinstance(last := stmts[-1], ir.Evaluate):
            self._statements(stmts[:-1])
            self.assign(last.expr, result)
        else:
            self._statements(stmts)
        self.arithmetic = outer

    def _parameter(self, var: ir.Var, name: str) -> str:
        self.folder.declare(var, None)
        if self._function.is_kernel and (special := self._kernel_parameter(var, name)):
            return special
        declared = self.unit.parameter(var.type)
        if is_aggregate(var.type):
            self.variables[var] = self.pointed_at(Value("ptr", name), ty.bare(var.type))
        else:
            self.variables[var] = self.allocate(f"{var.name}.addr", var.type)
            self.store(Value(self.types.value(var.type), name), self.variables[var])
        return f"{declared}{' noalias' * ty.qualifiers(var.type).restrict} {name}"

    def _kernel_parameter(self, var: ir.Var, name: str) -> str | None:
        """For what a launch passes otherwise than a call does."""
        abi, t, local = self.unit.abi, self.types.memory(var.type), self.types.pointer(Space.LOCAL)
        if abi.local_offsets and t == local:
            line = f"{_DYNAMIC} = external {local.removeprefix('ptr ')} global [0 x i8], align 128"
            self.unit.declarations[line] = None
            self.variables[var] = self.allocate(f"{var.name}.addr", var.type)
            start = self.advance(Value(local, _DYNAMIC), ty.CHAR, Value("i32", name))
            self.store(start, self.variables[var])
            return f"i32 {name}"
        if abi.argument_space and is_aggregate(var.type):
            pointer = Value(f"ptr addrspace({abi.argument_space})", name)
            given = self.pointed_at(pointer, ty.bare(var.type))
            self.variables[var] = self.allocate(f"{var.name}.copy", var.type)
            self.copy(given, self.variables[var])
            return f"{pointer.type} byref({t}) align {given.alignment} {name}"
        return None

    def _statements(self, stmts: Iterable[ir.Stmt]) -> None:
        for stmt in chosen(stmts, self.unit.abi.macros):
            self.location = stmt.loc or self.location or self._function.loc
            with located(stmt.loc):
                self._statement(stmt)

    def _statement(self, stmt: ir.Stmt) -> None:
        match stmt:
            case ir.Block():
                self.block(stmt)
            case ir.Declare(var, init):
                self._declare(var, init)
            case ir.Evaluate(expr):
                self.evaluate(expr)
            case ir.If():
                self._if(stmt)
            case ir.For() | ir.While() | ir.DoWhile():
                self._loop(stmt)
            case ir.Switch():
                self._switch(stmt)
            case ir.Case(value):
                self.out.start(self._cases[-1][self.folder.integer(value) if value else None])
            case ir.Label(name):
                self.out.start(self._label(name))
            case ir.Goto(name):
                self.out.jump(self._label(name))
            case ir.Break():
                self.out.jump(self._breaks[-1])
            case ir.Continue():
                self.out.jump(self._continues[-1])
            case ir.Return(value):
                self._return(value)
            case ir.Pragma():
                self.arithmetic = self.arithmetic.after(stmt)
            case ir.Function():
                self.unit.declare(stmt)
            case ir.Asm():
                raise Inexpressible("inline assembly")

    def _declare(self, var: ir.Var, init: ir.Expr | None) -> None:
        self.folder.declare(var, init)
        if var.storage or ty.qualifiers(var.type).space not in (None, Space.PRIVATE):
            self.unit.data.declare(var, init, self._function.name)
            return
        self.variables[var] = self.allocate(var.name, var.type, var.attributes)
        if init:
            self.initialise(init, self.variables[var])

    def _return(self, e: ir.Expr | None) -> None:
        t = self._function.result
        if self._result or plain(t) == ty.VOID:
            if e and self._result:
                self.assign(e, self._result)
            elif e:
                self.evaluate(e)
            self.out.end("ret void")
        else:
            self.out.end(f"ret {self.value_as(e, t) if e else self.number(0, t)}")

    def _if(self, stmt: ir.If) -> None:
        known = self.folder.fold(stmt.condition)
        if known and not any(isinstance(node, ir.Label | ir.Case) for node in walk(stmt)):
            self.block(stmt.then if known[0] else stmt.otherwise)
        elif stmt.otherwise.stmts:
            for arm in self.arms(stmt.condition, "if"):
                self.block(stmt.then if arm else stmt.otherwise)
        else:
            then, end = self.out.label("if.then"), self.out.label("if.end")
            self.branch(stmt.condition, then, end)
            self.out.start(then)
            self.block(stmt.then)
            self.out.start(end)

    def _loop(self, loop: ir.Loop) -> None:
        """There is one edge back to the head, which carries the hints."""
        head, step, end = (self.out.label(f"loop.{part}") for part in ("head", "step", "end"))
        self._statements(loop.init if isinstance(loop, ir.For) else ())
        self.out.start(head)
        if not isinstance(loop, ir.DoWhile):
            self._leave_unless(loop.condition, "loop.body", end)
        self._breaks.append(end)
        self._continues.append(step)
        self.block(loop.body)
        del self._breaks[-1], self._continues[-1]
        self.out.start(step)
        if isinstance(loop, ir.DoWhile):
            self._leave_unless(loop.condition, "loop.again", end)
        elif isinstance(loop, ir.For) and loop.step:
            self.evaluate(loop.step)
        properties = list(loop_properties(loop.hints))
        self.out.jump(head, f", !llvm.loop {self.unit.loop(properties)}" if properties else "")
        self.out.start(end)

    def _leave_unless(self, condition: ir.Expr | None, name: str, end: str) -> None:
        if condition:
            self.branch(condition, label := self.out.label(name), end)
            self.out.start(label)

    def _switch(self, stmt: ir.Switch) -> None:
        """Ranges are tested first."""
        t, subject, end = stmt.subject.type, self.value(stmt.subject), self.out.label("switch.end")
        labels: dict[int | None, str] = {}
        table = ""
        for case in _cases(stmt.body):
            label = self.out.label("switch.case" if case.value else "switch.default")
            labels[self.folder.integer(case.value) if case.value else None] = label
            if case.value and case.last:
                above = self.compare(">=", subject, self.value_as(case.value, t), t)
                below = self.compare("<=", subject, self.value_as(case.last, t), t)
                inside = self.out.compute("i1", f"and {above}, {below.text}")
                self.out.branch(inside, label, more := self.out.label("switch.next"))
                self.out.start(more)
            elif case.value:
                table += f"\n    {self.value_as(case.value, t)}, label %{label}"
        self.out.end(f"switch {subject}, label %{labels.get(None, end)} [{table}\n  ]")
        self._breaks.append(end)
        self._cases.append(labels)
        self.block(stmt.body)
        del self._breaks[-1], self._cases[-1]
        self.out.start(end)


def _cases(node: ir.Node) -> Iterator[ir.Case]:
    for child in children(node):
        if isinstance(child, ir.Case):
            yield child
        elif isinstance(child, ir.Stmt) and not isinstance(child, ir.Switch):
            yield from _cases(child)
