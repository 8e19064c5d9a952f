"""Expressions, statements and declarations: the whole IR.

The IR is faithful to the source, but leaves nothing to be inferred:

* Every expression has a type, and every conversion is a `Cast`, array decay and the splat of a
  scalar into a vector included. Only reading an lvalue, and conversions that change nothing but
  qualifiers or typedefs, have no node.
* There are no parentheses: the tree is the grouping.
* A floating-point product may be fused with a sum exactly where it is that sum's operand and
  `FP_CONTRACT` is on. A pass must neither put a product in such a place nor take one out.
* Integer arithmetic wraps in unsigned types. In signed types it is taken not to overflow.

Nodes compare by structure, ignoring source positions. A `Var` is equal only to itself.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from polycl.ir.diagnostics import Location
from polycl.ir.environment import Environment
from polycl.ir.types import Attribute, Enumeration, Named, Record, Type


@dataclass(frozen=True, eq=False, slots=True)
class Var:
    """A variable or a parameter. Its address space qualifies its type."""

    name: str
    type: Type
    storage: Literal["static", "extern"] | None = None
    attributes: tuple[Attribute, ...] = ()


@dataclass(frozen=True, slots=True)
class Node:
    loc: Location | None = field(default=None, compare=False, repr=False, kw_only=True)


# Expressions


@dataclass(frozen=True, slots=True)
class Expr(Node):
    type: Type


@dataclass(frozen=True, slots=True)
class IntLit(Expr):
    """`value` may be negative. `spelling` is the source's, which may be a character literal."""

    value: int
    spelling: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class FloatLit(Expr):
    """Kept as spelled, suffix included, so that no digit is lost."""

    spelling: str


@dataclass(frozen=True, slots=True)
class StringLit(Expr):
    """Kept as spelled, quotes and escapes included."""

    spelling: str


@dataclass(frozen=True, slots=True)
class Constant(Expr):
    """An enumerator, or a constant of the language such as `INT_MAX` or `CLK_LOCAL_MEM_FENCE`.

    It is printed by name. `value` is set for integers that are the same with every vendor.
    """

    name: str
    value: int | None = None


@dataclass(frozen=True, slots=True)
class Ref(Expr):
    var: Var


@dataclass(frozen=True, slots=True)
class Unary(Expr):
    """`op` is one of `+ - ~ !`."""

    op: str
    operand: Expr


@dataclass(frozen=True, slots=True)
class Binary(Expr):
    """Any binary operator that does not assign, `&&`, `||` and the comma included."""

    op: str
    left: Expr
    right: Expr


@dataclass(frozen=True, slots=True)
class Conditional(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr


@dataclass(frozen=True, slots=True)
class Cast(Expr):
    """A conversion to `type`. An implicit one is not printed."""

    operand: Expr
    implicit: bool = False


@dataclass(frozen=True, slots=True)
class Reinterpret(Expr):
    """`as_T(operand)`: the same bits as another type."""

    operand: Expr


@dataclass(frozen=True, slots=True)
class Assign(Expr):
    """`target = value`, or with `op`, `target op= value`.

    A compound assignment converts `target` to `computed_in`, applies `op` and converts back.
    """

    target: Expr
    value: Expr
    op: str | None = None
    computed_in: Type | None = None


@dataclass(frozen=True, slots=True)
class Increment(Expr):
    """`op` is `++` or `--`."""

    op: str
    target: Expr
    prefix: bool = False


@dataclass(frozen=True, slots=True)
class AddressOf(Expr):
    operand: Expr


@dataclass(frozen=True, slots=True)
class Deref(Expr):
    pointer: Expr


@dataclass(frozen=True, slots=True)
class Index(Expr):
    """`base[index]`. `base` is the pointer (an array has decayed) or the vector."""

    base: Expr
    index: Expr


@dataclass(frozen=True, slots=True)
class Member(Expr):
    """`base.name`; `p->name` is the member of a `Deref`."""

    base: Expr
    name: str


@dataclass(frozen=True, slots=True)
class Swizzle(Expr):
    """The given components of a vector. `spelling` is the source's, such as `xy` or `hi`."""

    base: Expr
    components: tuple[int, ...]
    spelling: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class VectorLit(Expr):
    """`(float4)(a, b, c)`: scalars and vectors whose components add up to the type's."""

    parts: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Designated(Expr):
    """`.name[index] = value` in an `InitList`. `path` holds field names and indices."""

    path: tuple[str | Expr, ...]
    value: Expr


@dataclass(frozen=True, slots=True)
class InitList(Expr):
    """`{a, b}`, as written."""

    items: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class CompoundLit(Expr):
    init: InitList


@dataclass(frozen=True, slots=True)
class SizeOf(Expr):
    """`sizeof`, `__alignof__` or `vec_step`, as `op` says, of a type or an unevaluated operand."""

    op: str
    subject: Type | Expr


@dataclass(frozen=True, slots=True)
class Call(Expr):
    """A call of a builtin (see `builtins`) or of a function that the module declares."""

    callee: str
    args: tuple[Expr, ...]
    builtin: bool = True


@dataclass(frozen=True, slots=True)
class StmtExpr(Expr):
    """GNU's `({ ... })`."""

    body: Block


# Statements


@dataclass(frozen=True, slots=True)
class Stmt(Node):
    pass


@dataclass(frozen=True, slots=True)
class Block(Stmt):
    """A scope. The bodies of all other statements are blocks."""

    stmts: tuple[Stmt, ...] = ()


@dataclass(frozen=True, slots=True)
class Declare(Stmt):
    var: Var
    init: Expr | None = None


@dataclass(frozen=True, slots=True)
class DeclareType(Stmt):
    """A typedef, or a record or enumeration: its definition or, if `forward`, just its tag."""

    declared: Named | Record | Enumeration
    forward: bool = False


@dataclass(frozen=True, slots=True)
class Evaluate(Stmt):
    expr: Expr


@dataclass(frozen=True, slots=True)
class If(Stmt):
    condition: Expr
    then: Block
    otherwise: Block = Block()


@dataclass(frozen=True, slots=True)
class For(Stmt):
    """`init` holds declarations or one `Evaluate`. `hints` are whole pragma or attribute lines."""

    init: tuple[Stmt, ...]
    condition: Expr | None
    step: Expr | None
    body: Block
    hints: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class While(Stmt):
    condition: Expr
    body: Block
    hints: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class DoWhile(Stmt):
    body: Block
    condition: Expr
    hints: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Switch(Stmt):
    subject: Expr
    body: Block


@dataclass(frozen=True, slots=True)
class Case(Stmt):
    """Marks a place inside a `Switch`. `value` is None for `default`.

    `last` ends a GNU range, `case value ... last`.
    """

    value: Expr | None
    last: Expr | None = None


@dataclass(frozen=True, slots=True)
class Label(Stmt):
    """Marks a place for `Goto`."""

    name: str


@dataclass(frozen=True, slots=True)
class Goto(Stmt):
    label: str


@dataclass(frozen=True, slots=True)
class Break(Stmt):
    pass


@dataclass(frozen=True, slots=True)
class Continue(Stmt):
    pass


@dataclass(frozen=True, slots=True)
class Return(Stmt):
    value: Expr | None = None


@dataclass(frozen=True, slots=True)
class Asm(Stmt):
    """Inline assembly: `pieces` is its text, cut at each of its `operands`."""

    pieces: tuple[str, ...]
    operands: tuple[Expr, ...] = ()


@dataclass(frozen=True, slots=True)
class Pragma(Stmt):
    """`#pragma text`, with single spaces between words."""

    text: str


@dataclass(frozen=True, slots=True)
class HintMacro(Stmt):
    """Defines the macro `name`, by which the loops that follow spell the pragma `hint`."""

    name: str
    hint: str


@dataclass(frozen=True, slots=True)
class Comment(Stmt):
    text: str


@dataclass(frozen=True, slots=True)
class FeatureTest(Stmt):
    """`#if condition`, left to the vendor's preprocessor. Its branches open no scope."""

    condition: str
    then: tuple[Stmt, ...]
    otherwise: tuple[Stmt, ...] = ()


@dataclass(frozen=True, slots=True)
class Function(Stmt):
    """A definition or, with no body, a prototype. `specifiers` are `static`, `inline`, `extern`."""

    name: str
    result: Type
    params: tuple[Var, ...]
    body: Block | None
    is_kernel: bool = False
    specifiers: tuple[str, ...] = ()
    attributes: tuple[Attribute, ...] = ()
    variadic: bool = False


@dataclass(frozen=True, slots=True)
class Verbatim(Stmt):
    """File-level source that the IR cannot hold, as text that brings along the macros it needs.

    `names` are what it declares, `kernels` those of them that are kernels, and `mentions` every
    identifier that it may refer to.
    """

    text: str
    names: tuple[str, ...]
    kernels: tuple[str, ...] = ()
    mentions: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Module(Node):
    """A file: its functions, declarations and pragmas in order. `language_version` 120 is 1.2.

    `licence` is the comment that the source opens with, delimiters included.
    """

    items: tuple[Stmt, ...]
    language_version: int = 120
    address_bits: int = 64
    licence: str = ""
    environment: Environment = field(default_factory=Environment)

    @property
    def kernels(self) -> list[Function]:
        """Those that it defines."""
        return [i for i in self.items if isinstance(i, Function) and i.is_kernel and i.body]


Loop: TypeAlias = For | While | DoWhile
