"""Checks the invariants of the IR: types, scopes and the targets of jumps."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.diagnostics import Location
from polycl.ir.dump import dump
from polycl.ir.rewrite import children
from polycl.ir.typecheck import fault, same

_QUOTED_LINES = 12


class VerificationError(Exception):
    """The IR is malformed. That is a fault in polycl, never in its input."""


def verify(node: ir.Node) -> None:
    """Raise `VerificationError` at the first fault.

    Anything less than a module may use variables and functions that it does not declare, and
    anything less than a function may jump out of itself.
    """
    _Verifier(is_module=isinstance(node, ir.Module)).visit(node)


class _Verifier:
    def __init__(self, *, is_module: bool) -> None:
        self.is_module = is_module
        self.visible: dict[str, ir.Var | None] = {}
        # For each open scope, the names that it declares and what they meant outside it.
        self.scopes: list[dict[str, ir.Var | None]] = [{}]
        self.prototypes: dict[str, list[ir.Function]] = {}
        self.defined: set[str] = set()
        self.textual: set[str] = set()
        self.function: ir.Function | None = None
        self.enclosing: list[ir.Stmt] = []
        self.labels: set[str] = set()
        self.gotos: list[ir.Goto] = []
        self.location: Location | None = None
        self.visitors: dict[type[ir.Node], Callable[[Any], None]] = {
            ir.Ref: self.reference,
            ir.Call: self.call,
            ir.Block: self.block,
            ir.Declare: self.declare,
            ir.For: self.breakable,
            ir.While: self.breakable,
            ir.DoWhile: self.breakable,
            ir.Switch: self.breakable,
            ir.If: self.branch,
            ir.Break: lambda s: self.require_inside(s, ir.Loop | ir.Switch),
            ir.Continue: lambda s: self.require_inside(s, ir.Loop),
            ir.Case: lambda s: self.require_inside(s, ir.Switch),
            ir.Label: self.label,
            ir.Goto: self.gotos.append,
            ir.Return: self.return_,
            ir.FeatureTest: self.feature_test,
            ir.Function: self.define,
            ir.Verbatim: lambda s: self.textual.update(s.names),
        }

    def require(self, holds: object, node: ir.Node, message: str) -> None:
        if not holds:
            place = f" in '{self.function.name}'" if self.function else ""
            place += f" near {self.location}" if self.location else ""
            shown = "\n".join(dump(node).splitlines()[:_QUOTED_LINES])
            raise VerificationError(f"malformed IR{place}: {message}\n{shown}")

    def visit(self, node: ir.Node) -> None:
        self.location = node.loc or self.location
        self.visitors.get(node.__class__, self.visit_children)(node)
        if isinstance(node, ir.Expr) and (message := fault(node)):
            self.require(False, node, message)

    def visit_all(self, nodes: Iterable[ir.Node]) -> None:
        for node in nodes:
            self.visit(node)

    def visit_children(self, node: ir.Node) -> None:
        self.visit_all(children(node))

    @contextmanager
    def new_scope(self) -> Iterator[None]:
        self.scopes.append({})
        yield
        self.visible |= self.scopes.pop()

    def block(self, block: ir.Block) -> None:
        for stmt in block.stmts:
            self.require(isinstance(stmt, ir.Stmt), block, "a block holds only statements")
        with self.new_scope():
            self.visit_all(block.stmts)

    def bind(self, var: ir.Var, node: ir.Node) -> None:
        may_repeat = len(self.scopes) == 1 or var.storage == "extern" or not var.name
        is_new = var.name not in self.scopes[-1]
        self.require(is_new or may_repeat, node, f"'{var.name}' is declared twice in one scope")
        self.scopes[-1].setdefault(var.name, self.visible.get(var.name))
        self.visible[var.name] = var

    def reference(self, ref: ir.Ref) -> None:
        name = ref.var.name
        found = self.visible.get(name)
        if found is not ref.var:
            self.require(found is None, ref, f"'{name}' here would mean another variable")
            self.require(not self.is_module, ref, f"'{name}' is not in scope")

    def declare(self, stmt: ir.Declare) -> None:
        self.bind(stmt.var, stmt)
        if stmt.init is None:
            return
        self.visit(stmt.init)
        is_aggregate = isinstance(stmt.init, ir.InitList | ir.StringLit)
        fits = is_aggregate or same(stmt.init.type, stmt.var.type)
        self.require(fits, stmt, "the initialiser must have the variable's type")

    def call(self, call: ir.Call) -> None:
        self.visit_all(call.args)
        if call.builtin or call.callee in self.textual:
            return
        candidates = self.prototypes.get(call.callee, [])
        self.require(candidates or not self.is_module, call, f"'{call.callee}' is not declared")
        fits = not candidates or any(_accepts(function, call) for function in candidates)
        self.require(fits, call, f"the call does not have the types of '{call.callee}'")

    def branch(self, stmt: ir.If) -> None:
        are_blocks = isinstance(stmt.then, ir.Block) and isinstance(stmt.otherwise, ir.Block)
        self.require(are_blocks, stmt, "the branches must be blocks")
        self.condition(stmt.condition)
        self.visit_children(stmt)

    def condition(self, expr: ir.Expr | None) -> None:
        if expr is not None:
            is_scalar = not isinstance(ty.bare(expr.type), ty.Vector | ty.Record | ty.Void)
            self.require(is_scalar, expr, "a statement's condition must be a scalar")

    def breakable(self, stmt: ir.Loop | ir.Switch) -> None:
        self.require(isinstance(stmt.body, ir.Block), stmt, "the body must be a block")
        self.condition(stmt.subject if isinstance(stmt, ir.Switch) else stmt.condition)
        self.enclosing.append(stmt)
        with self.new_scope():
            self.visit_children(stmt)
        self.enclosing.pop()

    def require_inside(self, stmt: ir.Stmt, kinds: Any) -> None:
        is_inside = any(isinstance(outer, kinds) for outer in self.enclosing)
        self.require(is_inside or not self.function, stmt, "nothing encloses this statement")
        self.visit_children(stmt)

    def label(self, label: ir.Label) -> None:
        self.require(label.name not in self.labels, label, "the label is defined twice")
        self.labels.add(label.name)

    def return_(self, stmt: ir.Return) -> None:
        self.visit_children(stmt)
        if self.function and ty.bare(self.function.result) != ty.VOID:
            fits = stmt.value is None or same(stmt.value.type, self.function.result)
            self.require(fits, stmt, "the value must have the function's result type")

    def feature_test(self, test: ir.FeatureTest) -> None:
        """Each branch starts from the same state, and what either declares is known afterwards."""
        scope, before = dict(self.scopes[-1]), (set(self.defined), set(self.labels))
        self.visit_all(test.then)
        hidden = {name: self.scopes[-1][name] for name in self.scopes[-1].keys() - scope.keys()}
        declared = {name: self.visible[name] for name in hidden}
        defined, labels = self.defined, self.labels
        self.scopes[-1], (self.defined, self.labels) = scope, before
        self.visible |= hidden
        self.visit_all(test.otherwise)
        self.visible |= {n: var for n, var in declared.items() if n not in self.scopes[-1]}
        self.scopes[-1] |= hidden
        self.defined |= defined
        self.labels |= labels

    def define(self, function: ir.Function) -> None:
        overloads = self.prototypes.setdefault(function.name, [])
        overloads.append(function)
        if function.body is None:
            return
        is_overloaded = any(a.name == "overloadable" for f in overloads for a in f.attributes)
        is_new = function.name not in self.defined
        self.require(is_new or is_overloaded, function, "the function is defined twice")
        self.require(self.function is None, function, "functions do not nest")
        self.defined.add(function.name)
        self.function = function
        with self.new_scope():
            for param in function.params:
                self.bind(param, function)
            self.visit_all(function.body.stmts)
        for goto in self.gotos:
            self.require(goto.label in self.labels, goto, "there is no such label")
        self.function = None
        self.labels.clear()
        self.gotos.clear()


def _accepts(function: ir.Function, call: ir.Call) -> bool:
    extra = len(call.args) - len(function.params)
    pairs = zip(call.args, function.params, strict=False)
    return (
        (extra == 0 or (extra > 0 and function.variadic))
        and all(same(arg.type, param.type) for arg, param in pairs)
        and same(call.type, function.result)
    )
