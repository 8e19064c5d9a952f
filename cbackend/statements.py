"""Statements and declarations. Each prints as lines that start at the left margin."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, takewhile
from types import NoneType
from typing import Any

from polycl.cbackend.declarators import Tagged, attributes, base_of, indent, qualified_base
from polycl.cbackend.expressions import CONDITIONAL, ExpressionPrinter
from polycl.cbackend.wrapping import WIDTH, wrap
from polycl.ir import nodes as ir
from polycl.ir import types as ty

_MARKS = (ir.Case, ir.Label)
# What cannot follow a label directly.
_UNLABELLED = (
    *(NoneType, ir.Declare, ir.DeclareType, ir.Function),
    *(ir.Comment, ir.Pragma, ir.FeatureTest),
)


def comment(text: str) -> str:
    """`text` as line comments, of which nothing in it can break out."""
    # A final backslash, or its trigraph, would swallow the next line.
    lines = [re.sub(r"(\\|\?\?/)$", r"\1.", line.rstrip()) for line in text.splitlines() or [""]]
    safe = [re.sub(r"[\0-\x08\x0e-\x1f]", "?", line).replace("*/", "* /") for line in lines]
    return "\n".join(f"// {line}".rstrip() for line in safe)


class StatementPrinter(ExpressionPrinter):
    def __init__(self, language_version: int, tags: Mapping[Tagged, str]) -> None:
        super().__init__(language_version, tags)
        self._depth = 0
        self._hint_macros: dict[str, str] = {}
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
            ir.HintMacro: self._hint_macro,
            ir.Comment: lambda s: comment(s.text),
            ir.FeatureTest: self._feature_test,
            ir.Function: self._function,
            ir.Verbatim: lambda s: s.text,
        }

    def sequence(self, stmts: Sequence[ir.Stmt]) -> Iterator[tuple[ir.Stmt, str]]:
        """Each statement with its text. A tag's definition joins the declaration it belongs to."""
        index = 0
        while index < len(stmts):
            stmt, index = stmts[index], index + 1
            following = stmts[index] if index < len(stmts) else None
            match following, _defined_tag(stmt):
                case ir.DeclareType(ty.Named(_, t)), tag if tag and base_of(t) is tag:
                    yield following, _packed(tag, self._typedef(following, define=True))
                    index += 1
                case ir.Declare(var), tag if tag and not tag.tag and base_of(var.type) is tag:
                    run = list(takewhile(partial(_is_like, following), islice(stmts, index, None)))
                    yield following, _packed(tag, self._shared_declaration(run))
                    index += len(run)
                case _:
                    text = self._statement_printers[stmt.__class__](stmt)
                    is_dangling = isinstance(stmt, _MARKS) and isinstance(following, _UNLABELLED)
                    yield stmt, text + ";" * is_dangling

    def _shared_declaration(self, run: list[ir.Stmt]) -> str:
        """`struct { ... } a, b;`, the only way to give two variables one type without a name."""
        declares = [stmt for stmt in run if isinstance(stmt, ir.Declare)]
        specifiers = self._specifiers(declares[0].var, define=True)
        return f"{specifiers} {', '.join(map(self._declarator, declares))};"

    def spaced(self, stmts: Sequence[ir.Stmt]) -> str:
        """Items with blank lines between, except in a run of one-liners and after a comment."""
        parts: list[str] = []
        previous: ir.Stmt | None = None
        for item, text in self.sequence(stmts):
            if previous:
                alike = type(item) is type(previous) and "\n" not in text + parts[-1]
                parts.append("\n" if alike or isinstance(previous, ir.Comment) else "\n\n")
            parts.append(text if isinstance(item, ir.Verbatim) else wrap(text))
            previous = item
        return "".join(parts)

    def braced(self, block: ir.Block) -> str:
        self._depth += 1
        lines = [t if isinstance(s, _MARKS) else indent(t) for s, t in self.sequence(block.stmts)]
        self._depth -= 1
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
        return self._hinted(loop, f"for ({init};{condition};{step}) {self.braced(loop.body)}")

    def _for_init(self, stmts: tuple[ir.Stmt, ...]) -> str | None:
        """The statements as one expression or one declaration, if they can be written so."""
        if len(stmts) == 1 and isinstance(stmts[0], ir.Evaluate):
            return self.expression(stmts[0].expr)
        declares = [stmt for stmt in stmts if isinstance(stmt, ir.Declare)]
        specifiers = {self._specifiers(stmt.var) for stmt in declares}
        if len(declares) < len(stmts) or len(specifiers) > 1:
            return None
        return " ".join([*specifiers, ", ".join(map(self._declarator, declares))])

    def _while(self, loop: ir.While) -> str:
        text = f"while ({self._condition(loop.condition)}) {self.braced(loop.body)}"
        return self._hinted(loop, text)

    def _do(self, loop: ir.DoWhile) -> str:
        text = f"do {self.braced(loop.body)} while ({self._condition(loop.condition)});"
        return self._hinted(loop, text)

    def _hinted(self, loop: ir.Loop, text: str) -> str:
        return "".join(self._hint_macros.get(hint, f"{hint}\n") for hint in loop.hints) + text

    def _hint_macro(self, macro: ir.HintMacro) -> str:
        self._hint_macros[macro.hint] = f"{macro.name} "
        return f'#define {macro.name} _Pragma("{macro.hint.removeprefix("#pragma ")}")'

    def _case(self, case: ir.Case) -> str:
        ends = [self.expression(end, CONDITIONAL) for end in (case.value, case.last) if end]
        return f"case {' ... '.join(ends)}:" if ends else "default:"

    def _asm(self, stmt: ir.Asm) -> str:
        operands = [*map(self.expression, stmt.operands), ";"]
        return "".join(a + b for a, b in zip(stmt.pieces, operands, strict=True))

    def _feature_test(self, test: ir.FeatureTest) -> str:
        then, otherwise = self._branch(test.then), self._branch(test.otherwise)
        lines = [f"#if {test.condition}", then, "#else" * bool(otherwise), otherwise, "#endif"]
        return "\n".join(filter(None, lines))

    def _branch(self, stmts: Sequence[ir.Stmt]) -> str:
        """What it defines is not known outside it."""
        outer = dict(self._hint_macros)
        text = "\n".join(t for _, t in self.sequence(stmts)) if self._depth else self.spaced(stmts)
        self._hint_macros = outer
        return text

    def _specifiers(self, var: ir.Var, *, define: bool = False) -> str:
        specifiers = self.specifiers(var.type, define=define)
        return f"{var.storage} {specifiers}" if var.storage else specifiers

    def _declarator(self, stmt: ir.Declare) -> str:
        text = self.declarator(stmt.var.type, stmt.var.name) + attributes(stmt.var.attributes)
        return f"{text} = {self.operand(stmt.init)}" if stmt.init else text

    def _declare(self, stmt: ir.Declare) -> str:
        return f"{self._specifiers(stmt.var)} {self._declarator(stmt)};"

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
        signature = f"{function.name}({', '.join(params) or 'void'})"
        words = " ".join([*function.specifiers, *["__kernel"] * function.is_kernel])
        before = (words + attributes(function.attributes)).lstrip()
        head = self.declaration(function.result, signature)
        is_crowded = function.attributes and len(before) + len(head) + len("  {") > WIDTH
        head = (before + ("\n" if is_crowded else " ") + head).lstrip()
        return f"{head} {self.braced(function.body)}" if function.body else f"{head};"


def _defined_tag(stmt: ir.Stmt) -> Tagged | None:
    if not isinstance(stmt, ir.DeclareType) or stmt.forward or isinstance(stmt.declared, ty.Named):
        return None
    return stmt.declared


def _is_like(first: ir.Declare, stmt: ir.Stmt) -> bool:
    """Whether `stmt` declares a variable with the same specifiers as `first`."""
    if not isinstance(stmt, ir.Declare) or stmt.var.storage != first.var.storage:
        return False
    return qualified_base(stmt.var.type) == qualified_base(first.var.type)


def _packed(t: Tagged, text: str) -> str:
    if isinstance(t, ty.Record) and t.pack:
        return f"#pragma pack(push, {t.pack})\n{text}\n#pragma pack(pop)"
    return text
