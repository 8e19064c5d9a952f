"""Statements and declarations. Each prints as lines that start at the left margin."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from polycl.cbackend.declarators import Tagged, attributes, base_of, indent
from polycl.cbackend.expressions import CONDITIONAL, ExpressionPrinter
from polycl.ir import nodes as ir
from polycl.ir import types as ty

_MARKS = (ir.Case, ir.Label)
_DECLARATIONS = (ir.Declare, ir.DeclareType, ir.Function)
_NOT_CODE = (ir.Comment, ir.Pragma, ir.FeatureTest)


def comment(text: str) -> str:
    """`text` as line comments, of which nothing in it can break out."""
    # A final backslash, or its trigraph, would swallow the next line.
    lines = [re.sub(r"(\\|\?\?/)$", r"\1.", line.rstrip()) for line in text.splitlines() or [""]]
    safe = [re.sub(r"[\0-\x08\x0e-\x1f]", "?", line).replace("*/", "* /") for line in lines]
    return "\n".join(f"// {line}".rstrip() for line in safe)


class StatementPrinter(ExpressionPrinter):
    def __init__(self, language_version: int, tags: Mapping[Tagged, str]) -> None:
        super().__init__(language_version, tags)
        self._statement_printers: dict[type[ir.Stmt], Callable[[Any], str]] = {
            ir.Block: self.braced,
            ir.Declare: self._declare,
            ir.DeclareType: self._declare_type,
            ir.Evaluate: lambda s: self.expression(s.expr) + ";",
            ir.If: self._if,
            ir.For: self._for,
            ir.While: self._while,
            ir.DoWhile: self._do,
            ir.Switch: lambda s: f"switch ({self.expression(s.subject)}) {self.braced(s.body)}",
            ir.Case: self._case,
            ir.Label: lambda s: f"{s.name}:",
            ir.Goto: lambda s: f"goto {s.label};",
            ir.Break: lambda s: "break;",
            ir.Continue: lambda s: "continue;",
            ir.Return: lambda s: f"return {self.expression(s.value)};" if s.value else "return;",
            ir.Asm: self._asm,
            ir.Pragma: lambda s: f"#pragma {s.text}",
            ir.Comment: lambda s: comment(s.text),
            ir.FeatureTest: self._feature_test,
            ir.Function: self._function,
            ir.Verbatim: lambda s: s.text,
        }

    def sequence(self, stmts: Sequence[ir.Stmt]) -> Iterator[tuple[ir.Stmt, str]]:
        """Each statement with its text. A tag's definition joins the declaration it belongs to."""
        joined: Tagged | None = None
        for stmt, following in zip_longest(stmts, stmts[1:]):
            if joined:
                declare: Any = self._declare if isinstance(stmt, ir.Declare) else self._typedef
                yield stmt, _packed(joined, declare(stmt, define=True))
                joined = None
            elif not (joined := _joined_tag(stmt, following)):
                text = self._statement_printers[stmt.__class__](stmt)
                if isinstance(stmt, _MARKS) and (
                    following is None or isinstance(following, _DECLARATIONS + _NOT_CODE)
                ):
                    text += ";"  # Only a statement can be labelled.
                yield stmt, text

    def braced(self, block: ir.Block) -> str:
        lines = [t if isinstance(s, _MARKS) else indent(t) for s, t in self.sequence(block.stmts)]
        return "\n".join(["{", *lines, "}"]) if lines else "{}"

    def _condition(self, expr: ir.Expr) -> str:
        text = self.expression(expr)
        return f"({text})" if isinstance(expr, ir.Assign) else text

    def _if(self, stmt: ir.If) -> str:
        parts = []
        while True:
            parts.append(f"if ({self._condition(stmt.condition)}) {self.braced(stmt.then)}")
            match stmt.otherwise.stmts:
                case [ir.If() as inner]:
                    stmt = inner
                case []:
                    return " else ".join(parts)
                case _:
                    return " else ".join([*parts, self.braced(stmt.otherwise)])

    def _for(self, loop: ir.For) -> str:
        init = self._for_init(loop.init)
        if init is None:
            bare_loop = ir.For((), loop.condition, loop.step, loop.body, loop.hints)
            return self.braced(ir.Block((*loop.init, bare_loop)))
        condition = f" {self._condition(loop.condition)}" if loop.condition else ""
        step = f" {self.expression(loop.step)}" if loop.step else ""
        return "\n".join([*loop.hints, f"for ({init};{condition};{step}) {self.braced(loop.body)}"])

    def _for_init(self, stmts: tuple[ir.Stmt, ...]) -> str | None:
        """The statements as one expression or one declaration, if they can be written so."""
        if len(stmts) == 1 and isinstance(stmts[0], ir.Evaluate):
            return self.expression(stmts[0].expr)
        parts = [self._variable(stmt) for stmt in stmts if isinstance(stmt, ir.Declare)]
        if len(parts) < len(stmts) or len({specifiers for specifiers, _ in parts}) > 1:
            return None
        return f"{parts[0][0]} {', '.join(rest for _, rest in parts)}" if parts else ""

    def _while(self, loop: ir.While) -> str:
        text = f"while ({self._condition(loop.condition)}) {self.braced(loop.body)}"
        return "\n".join([*loop.hints, text])

    def _do(self, loop: ir.DoWhile) -> str:
        text = f"do {self.braced(loop.body)} while ({self._condition(loop.condition)});"
        return "\n".join([*loop.hints, text])

    def _case(self, case: ir.Case) -> str:
        ends = [self.expression(end, CONDITIONAL) for end in (case.value, case.last) if end]
        return f"case {' ... '.join(ends)}:" if ends else "default:"

    def _asm(self, stmt: ir.Asm) -> str:
        operands = [*map(self.expression, stmt.operands), ";"]
        return "".join(a + b for a, b in zip(stmt.pieces, operands, strict=True))

    def _feature_test(self, test: ir.FeatureTest) -> str:
        lines = [f"#if {test.condition}", *(text for _, text in self.sequence(test.then))]
        if test.otherwise:
            lines += ["#else", *(text for _, text in self.sequence(test.otherwise))]
        return "\n".join([*lines, "#endif"])

    def _variable(self, stmt: ir.Declare, *, define: bool = False) -> tuple[str, str]:
        var = stmt.var
        specifiers, declarator = self.split(var.type, var.name, define=define)
        init = f" = {self.operand(stmt.init)}" if stmt.init else ""
        storage = f"{var.storage} " if var.storage else ""
        return storage + specifiers, declarator + attributes(var.attributes) + init

    def _declare(self, stmt: ir.Declare, *, define: bool = False) -> str:
        return " ".join(self._variable(stmt, define=define)) + ";"

    def _declare_type(self, stmt: ir.DeclareType) -> str:
        if isinstance(stmt.declared, ty.Named):
            return self._typedef(stmt)
        if stmt.forward:
            return self.reference(stmt.declared) + ";"
        return _packed(stmt.declared, self.definition(stmt.declared) + ";")

    def _typedef(self, stmt: ir.DeclareType, *, define: bool = False) -> str:
        named = stmt.declared
        assert isinstance(named, ty.Named)
        target = named.target
        if isinstance(target, ty.Vector) and any(a.name == "vector_size" for a in named.attributes):
            target = target.element
        text = self.declaration(target, named.name, define=define)
        if isinstance(target, ty.Record | ty.Enumeration) and not named.attributes:
            self.aliases.setdefault(target, named.name)
        return f"typedef {text}{attributes(named.attributes)};"

    def _function(self, function: ir.Function) -> str:
        params = [
            self.declaration(p.type, p.name) + attributes(p.attributes) for p in function.params
        ]
        if function.variadic:
            params.append("...")
        words = [
            *function.specifiers,
            *(["__kernel"] if function.is_kernel else []),
            attributes(function.attributes).lstrip(),
            self.declaration(function.result, f"{function.name}({', '.join(params) or 'void'})"),
        ]
        head = " ".join(filter(None, words))
        return f"{head} {self.braced(function.body)}" if function.body else f"{head};"


def _joined_tag(stmt: ir.Stmt, following: ir.Stmt | None) -> Tagged | None:
    """The tag that `stmt` defines, if that reads better, or only works, inside `following`."""
    if not isinstance(stmt, ir.DeclareType) or stmt.forward or isinstance(stmt.declared, ty.Named):
        return None
    match following:
        case ir.DeclareType(ty.Named(_, t)) if base_of(t) is stmt.declared:
            return stmt.declared
        case ir.Declare(var) if base_of(var.type) is stmt.declared and stmt.declared.tag is None:
            return stmt.declared
    return None


def _packed(t: Tagged, text: str) -> str:
    if isinstance(t, ty.Record) and t.pack:
        return f"#pragma pack(push, {t.pack})\n{text}\n#pragma pack(pop)"
    return text
