"""Expressions, with the parentheses that the grammar needs and the few that a reader does."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from polycl.cbackend.declarators import Tagged, TypePrinter, indent
from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.builtins import CONVERT_VECTOR

# Text, and how tightly its outermost operator binds.
Printed: TypeAlias = tuple[str, int]

COMMA, ASSIGNMENT, CONDITIONAL, OR, AND, BIT_OR, BIT_XOR, BIT_AND = range(8)
EQUALITY, RELATION, SHIFT, SUM, PRODUCT, PREFIX, POSTFIX = range(8, 15)
_LEVELS = {
    op: level
    for ops, level in {
        ",": COMMA,
        "||": OR,
        "&&": AND,
        "|": BIT_OR,
        "^": BIT_XOR,
        "&": BIT_AND,
        "== !=": EQUALITY,
        "< <= > >=": RELATION,
        "<< >>": SHIFT,
        "+ -": SUM,
        "* / %": PRODUCT,
    }.items()
    for op in ops.split()
}
# Where C's precedence is famously misread, operands must bind at least this tightly.
_CLEAR_FROM = {
    OR: EQUALITY,
    AND: EQUALITY,
    BIT_OR: PREFIX,
    BIT_XOR: PREFIX,
    BIT_AND: PREFIX,
    EQUALITY: SHIFT,
    RELATION: SHIFT,
    SHIFT: PREFIX,
}
_SUFFIXES = {"int": "", "uint": "u", "long": "L", "ulong": "UL"}
_SHORT_LIST = 72


class ExpressionPrinter(TypePrinter):
    def __init__(self, language_version: int, tags: Mapping[Tagged, str]) -> None:
        super().__init__(language_version, tags)
        self._printers: dict[type[ir.Expr], Callable[[Any], Printed]] = {
            ir.IntLit: self._integer,
            ir.FloatLit: lambda e: (e.spelling, PREFIX if e.spelling[0] in "+-" else POSTFIX),
            ir.StringLit: lambda e: (e.spelling, POSTFIX),
            ir.Constant: lambda e: (e.name, POSTFIX),
            ir.Ref: lambda e: (e.var.name, POSTFIX),
            ir.Unary: lambda e: self._prefixed(e.op, e.operand),
            ir.AddressOf: lambda e: self._prefixed("&", e.operand),
            ir.Deref: lambda e: self._prefixed("*", e.pointer),
            ir.Increment: self._increment,
            ir.Binary: self._binary,
            ir.Conditional: self._conditional,
            ir.Cast: self._cast,
            ir.Reinterpret: self._reinterpret,
            ir.Assign: self._assignment,
            ir.Index: lambda e: (f"{self._postfixed(e.base)}[{self.operand(e.index)}]", POSTFIX),
            ir.Member: self._member,
            ir.Swizzle: self._swizzle,
            ir.VectorLit: lambda e: self._vector(e.type, e.parts),
            ir.Designated: self._designated,
            ir.InitList: self._init_list,
            ir.CompoundLit: self._compound_literal,
            ir.SizeOf: self._sizeof,
            ir.Call: self._call,
            ir.StmtExpr: lambda e: (f"({self.braced(e.body)})", POSTFIX),
        }

    @abstractmethod
    def braced(self, block: ir.Block) -> str:
        """A block, from its opening brace to its closing one."""

    def expression(self, expr: ir.Expr, least: int = COMMA) -> str:
        """`expr`, in parentheses unless it binds at least as tightly as `least`."""
        text, level = self._printers[expr.__class__](expr)
        return text if level >= least else f"({text})"

    def operand(self, expr: ir.Expr) -> str:
        return self.expression(expr, ASSIGNMENT)

    def _list(self, items: Iterable[ir.Expr]) -> str:
        return ", ".join([self.expression(item, ASSIGNMENT) for item in items])

    def _postfixed(self, expr: ir.Expr) -> str:
        text = self.expression(expr, POSTFIX)
        return f"({text})" if text[0].isdigit() else text

    def _integer(self, literal: ir.IntLit) -> Printed:
        value, scalar = literal.value, ty.scalar_of(literal.type)
        if literal.spelling is not None:
            return literal.spelling, PREFIX if literal.spelling[0] == "-" else POSTFIX
        if scalar is ty.BOOL:
            return "true" if value else "false", POSTFIX
        if scalar is None or scalar.name not in _SUFFIXES:
            plain = ty.INT if abs(value) < 1 << 31 else ty.LONG if value < 0 else ty.ULONG
            return self._cast(ir.Cast(literal.type, ir.IntLit(plain, value)))
        suffix, value = _SUFFIXES[scalar.name], scalar.wrap(value)
        if value == scalar.limits[0] < 0:  # Its magnitude is not a value of the type.
            return f"({value + 1}{suffix} - 1)", POSTFIX
        return f"{value}{suffix}", PREFIX if value < 0 else POSTFIX

    def _prefixed(self, op: str, operand: ir.Expr) -> Printed:
        text = self.expression(operand, PREFIX)
        would_fuse = op[-1] in "+-&" and text[0] == op[-1]
        return f"{op}({text})" if would_fuse else op + text, PREFIX

    def _increment(self, expr: ir.Increment) -> Printed:
        if expr.prefix:
            return self._prefixed(expr.op, expr.target)
        return self._postfixed(expr.target) + expr.op, POSTFIX

    def _binary(self, expr: ir.Binary) -> Printed:
        level = _LEVELS[expr.op]
        least = _CLEAR_FROM.get(level, level + 1)
        left, left_level = self._printers[expr.left.__class__](expr.left)
        chains = left_level == level and level not in (EQUALITY, RELATION)
        looks_negated = left[0] == "!" and level in (EQUALITY, RELATION, BIT_AND, BIT_OR)
        if (left_level < least and not chains) or (looks_negated and left_level == PREFIX):
            left = f"({left})"
        right = self.expression(expr.right, least)
        return f"{left}, {right}" if level == COMMA else f"{left} {expr.op} {right}", level

    def _conditional(self, expr: ir.Conditional) -> Printed:
        condition, level = self._printers[expr.condition.__class__](expr.condition)
        if level not in (OR, AND, EQUALITY, RELATION, PREFIX, POSTFIX):
            condition = f"({condition})"
        then = self.expression(expr.then, OR)
        return f"{condition} ? {then} : {self.expression(expr.otherwise, CONDITIONAL)}", CONDITIONAL

    def _assignment(self, expr: ir.Assign) -> Printed:
        target = self.expression(expr.target, PREFIX)
        return f"{target} {expr.op or ''}= {self.expression(expr.value, ASSIGNMENT)}", ASSIGNMENT

    def _cast_to(self, t: ty.Type) -> str:
        return f"({self.declaration(t.type if isinstance(t, ty.Qualified) else t)})"

    def _cast(self, cast: ir.Cast) -> Printed:
        if cast.implicit:
            return self._printers[cast.operand.__class__](cast.operand)
        if isinstance(ty.bare(cast.type), ty.Vector):
            # Without parentheses of its own, `(a + b).x` would be taken for a literal's parts.
            return self._vector(cast.type, [cast.operand])
        return self._cast_to(cast.type) + self.expression(cast.operand, PREFIX), PREFIX

    def _vector(self, t: ty.Type, parts: Iterable[ir.Expr]) -> Printed:
        return f"{self._cast_to(t)}({self._list(parts)})", PREFIX

    def _reinterpret(self, expr: ir.Reinterpret) -> Printed:
        t, operand = expr.type, self.operand(expr.operand)
        if isinstance(t, ty.Named) and t.name in ("size_t", "ptrdiff_t", "intptr_t", "uintptr_t"):
            return f"as_{t.name}({operand})", POSTFIX
        if ty.element_of(t) is None:
            return f"__builtin_astype({operand}, {self.declaration(t)})", POSTFIX
        return f"as_{self.declaration(ty.scalar_of(t) or ty.bare(t))}({operand})", POSTFIX

    def _call(self, call: ir.Call) -> Printed:
        goal = f", {self.declaration(call.type)}" if call.callee == CONVERT_VECTOR else ""
        return f"{call.callee}({self._list(call.args)}{goal})", POSTFIX

    def _member(self, expr: ir.Member) -> Printed:
        if isinstance(expr.base, ir.Deref):
            return f"{self._postfixed(expr.base.pointer)}->{expr.name}", POSTFIX
        return f"{self._postfixed(expr.base)}.{expr.name}", POSTFIX

    def _swizzle(self, expr: ir.Swizzle) -> Printed:
        accessor = expr.spelling or "s" + "".join(f"{lane:x}" for lane in expr.components)
        return f"{self._postfixed(expr.base)}.{accessor}", POSTFIX

    def _designated(self, expr: ir.Designated) -> Printed:
        path = [f".{p}" if isinstance(p, str) else f"[{self.operand(p)}]" for p in expr.path]
        return f"{''.join(path)} = {self.operand(expr.value)}", ASSIGNMENT

    def _init_list(self, expr: ir.InitList) -> Printed:
        items = [self.operand(item) for item in expr.items]
        flat = ", ".join(items)
        if len(flat) <= _SHORT_LIST and "\n" not in flat:
            return f"{{{flat}}}", POSTFIX
        has_rows = any(isinstance(item, ir.InitList | ir.Designated) for item in expr.items)
        body = ",\n".join(items) if has_rows else flat
        return f"{{\n{indent(body)}\n}}", POSTFIX

    def _compound_literal(self, expr: ir.CompoundLit) -> Printed:
        return f"({self.declaration(expr.type)}){self._init_list(expr.init)[0]}", PREFIX

    def _sizeof(self, expr: ir.SizeOf) -> Printed:
        subject = expr.subject
        text = (
            self.expression(subject) if isinstance(subject, ir.Expr) else self.declaration(subject)
        )
        return f"{expr.op}({text})", PREFIX
