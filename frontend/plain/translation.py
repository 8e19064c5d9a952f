"""pycparser's statements and expressions to IR, with C's conversions spelled out."""

import re
from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Protocol

from pycparser import c_ast
from pycparser.c_generator import CGenerator

from polycl.frontend.plain import flow
from polycl.frontend.plain.initialisers import placed
from polycl.frontend.plain.scopes import Scope
from polycl.frontend.plain.variables import Shape, shape_of
from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.build import (
    SHIFTS,
    assign,
    binary,
    call,
    cast,
    chain,
    common_type,
    declare,
    element,
    literal,
    long,
    promoted,
    ref,
    type_of,
)
from polycl.ir.build import count as counted
from polycl.ir.diagnostics import Location
from polycl.ir.layout import size_of
from polycl.ir.nodes import Block, Expr, Stmt, Var
from polycl.ir.regions import Unfit
from polycl.ir.rewrite import walk

# The functions of <math.h> that OpenCL C has under the same names, by their number of arguments.
_MATH = {
    1: """acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor log
        log10 log1p log2 logb rint round sin sinh sqrt tan tanh tgamma trunc""",
    2: "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder",
    3: "fma",
}
_INFINITIES = re.compile(r"__builtin_(?:inf|huge_val)(f?)")
_WORDS = {
    "Return": "a return",
    "Goto": "a goto",
    "StructRef": "a struct",
    "Break": "a break that leaves it",
    "Continue": "a continue that leaves it",
    "Cast": "a cast to a pointer",
    "Constant": "a string",
    "FuncCall": "a call through a pointer",
    "InitList": "an initialiser in braces",
    "CompoundLiteral": "a compound literal",
    "Compound": "a statement inside an expression",
}
_ESCAPES = {"n": 10, "t": 9, "r": 13, "0": 0, "\\": 92, "'": 39, '"': 34}


_MOST_PRIVATE_BYTES = 1024
"""A larger local array, or one of variable length, lies in a buffer."""


@dataclass(frozen=True)
class Variable:
    """An array's `var` is flat, and `inner` are the lengths along its subscripts but the first."""

    var: Var
    shape: Shape
    inner: tuple[Expr, ...] = ()


class Surroundings(Protocol):
    """What a region needs from the program around it."""

    def variable(self, name: str) -> Variable:
        """What a name means that the region does not declare."""

    def size(self, operand: str) -> Expr:
        """`sizeof(operand)`, as the C compiler knows it."""

    def scratch(self, name: str, element: ty.Scalar) -> Var:
        """A pointer to memory that exists only on the device."""


class Translator:
    def __init__(self, scope: Scope, outer: Surroundings, file: str) -> None:
        self._scope, self._outer, self._file = scope, outer, file
        self._own = ChainMap[str, Variable]()
        self._rows: dict[Var, Expr] = {}
        self._loops = 0

    def block(self, node: Any) -> Block:
        self._own = self._own.new_child()
        items = node if isinstance(node, c_ast.Compound) else filter(None, [node])
        stmts = tuple(s for item in items for s in self._statement(item))
        self._own = self._own.parents
        return Block(stmts)

    def _where(self, node: Any) -> Location | None:
        return Location(self._file, node.coord.line, 1) if node.coord else None

    def _statement(self, node: Any) -> Iterator[Stmt]:
        try:
            yield from (replace(s, loc=self._where(node)) for s in self._statements(node))
        except Unfit as error:
            error.location = error.location or self._where(node)
            raise

    def _statements(self, node: Any) -> list[Stmt]:
        match node:
            case c_ast.Compound():
                return [self.block(node)]
            case c_ast.EmptyStatement():
                return []
            case c_ast.DeclList():
                return [s for each in node.decls for s in self._statements(each)]
            case c_ast.Decl():
                return self._declaration(node)
            case c_ast.If():
                return [
                    ir.If(self.value(node.cond), self.block(node.iftrue), self.block(node.iffalse))
                ]
            case c_ast.For() | c_ast.While() | c_ast.DoWhile():
                return [self._loop(node)]
            case c_ast.Break() | c_ast.Continue() if self._loops:
                return [ir.Break() if isinstance(node, c_ast.Break) else ir.Continue()]
        return [ir.Evaluate(self.value(node))]

    def _declaration(self, node: Any) -> list[Stmt]:
        if not node.name:
            raise Unfit("it declares a type")
        shape = shape_of(node, node.name, self._scope)
        if "extern" in node.storage or (
            "static" in node.storage and not (node.init and "const" in node.quals)
        ):
            raise Unfit(f"it declares '{node.name}', which outlives it")
        if shape.is_pointer:
            raise Unfit(f"it declares the pointer '{node.name}'")
        terms = {n for n in flow.walk(c_ast.ExprList(shape.lengths)) if isinstance(n, c_ast.ID)}
        if not terms.issubset(flow.walk(node)):
            raise Unfit(f"the typedef of '{node.name}' has a length that is not just numbers")
        if shape.rank:
            return self._local_array(node.name, shape, node.init)
        self._own[node.name] = Variable(var := Var(node.name, shape.stored), shape)
        return [ir.Declare(var, node.init and _converted(self.value(node.init), shape))]

    def _local_array(self, name: str, shape: Shape, braces: Any) -> list[Stmt]:
        """A length that is not constant is kept in a variable, since its terms may change."""
        stmts, lengths = list[Stmt](), list[Expr]()
        for at, node in enumerate(shape.lengths):
            lengths.append(length := long(self.value(node) if node else 0))
            if not isinstance(length, ir.IntLit):
                stmts.append(declare(kept := Var(f"{name}_size{at}", ty.LONG), length))
                lengths[-1] = ref(kept)
        constants = [n.value for n in lengths if isinstance(n, ir.IntLit)]
        if braces and (stmts or 0 in constants[1:] or not isinstance(braces, c_ast.InitList)):
            raise Unfit(f"polycl cannot work out the initialiser of '{name}'")
        values = dict(placed(braces, constants[1:])) if braces else {}
        if not shape.rows and values:
            constants[0] = max(values) // prod(constants[1:]) + 1
            lengths[0] = long(constants[0])
        count = prod(constants)
        values = {at: value for at, value in values.items() if at < count}
        if not stmts and 0 < count * size_of(shape.stored) <= _MOST_PRIVATE_BYTES:
            stmts.append(ir.Declare(var := Var(name, ty.Array(shape.stored, count))))
        else:
            var = self._outer.scratch(name, shape.stored)
        self._own[name], self._rows[var] = Variable(var, shape, tuple(lengths[1:])), lengths[0]
        if braces and len(values) < count:
            each, zero = Var(f"{name}_at", ty.LONG), cast(literal(0), shape.stored)
            stmts.append(
                counted(each, long(0), long(count), [assign(element(var, ref(each)), zero)])
            )
        for at, value in values.items():
            stmts.append(assign(element(var, long(at)), _converted(self.value(value), shape)))
        return stmts

    def _loop(self, node: Any) -> Stmt:
        self._own = self._own.new_child()
        first, step = getattr(node, "init", None), getattr(node, "next", None)
        init = tuple(self._statement(first)) if first else ()
        test = self.value(node.cond) if node.cond else literal(1)
        self._loops += 1
        body, advance = self.block(node.stmt), self.value(step) if step else None
        self._loops -= 1
        self._own = self._own.parents
        return (
            ir.DoWhile(body, test)
            if isinstance(node, c_ast.DoWhile)
            else ir.For(init, test, advance, body)
        )

    def _named(self, name: str) -> Variable:
        return self._own.get(name) or self._outer.variable(name)

    def value(self, node: Any) -> Expr:
        return replace(self._value(node), loc=self._where(node))

    def _value(self, node: Any) -> Expr:
        match node:
            case c_ast.Constant(type=kind, value=text) if kind != "string":
                return _constant(kind, text)
            case c_ast.ID(name=name):
                if (variable := self._named(name)).shape.rank:
                    raise Unfit(f"it uses the pointer '{name}' other than with subscripts")
                return ref(variable.var)
            case c_ast.ArrayRef() | c_ast.UnaryOp(op="*"):
                return self._element(node)
            case c_ast.UnaryOp(op="++" | "--" | "p++" | "p--" as op):
                if self._shape_at(node.expr).element == ty.BOOL:
                    raise Unfit(f"it applies '{op[-2:]}' to a bool")
                target = self.value(node.expr)
                return ir.Increment(target.type, op[-2:], target, op[0] != "p")
            case c_ast.UnaryOp(op="sizeof") if not flow.written(node):
                return self._size(node.expr)
            case c_ast.UnaryOp(op="!"):
                return binary("==", self.value(node.expr), 0)
            case c_ast.UnaryOp(op="+" | "-" | "~" as op):
                e = self.value(node.expr)
                e = cast(e, promoted(type_of(e)))
                return e if op == "+" else ir.Unary(e.type, op, e)
            case c_ast.BinaryOp(op="&&" | "||" as op):
                return ir.Binary(
                    ty.INT, op, *(_test(self.value(side)) for side in (node.left, node.right))
                )
            case c_ast.BinaryOp(op=op):
                return binary(op, self.value(node.left), self.value(node.right))
            case c_ast.Assignment():
                return self._assignment(node)
            case c_ast.TernaryOp():
                a, b = self.value(node.iftrue), self.value(node.iffalse)
                t = common_type(type_of(a), type_of(b))
                return ir.Conditional(t, _test(self.value(node.cond)), cast(a, t), cast(b, t))
            case c_ast.Cast() if not (shape := shape_of(node.to_type, "a cast", self._scope)).rank:
                return _converted(self.value(node.expr), shape)
            case c_ast.ExprList(exprs=[first, *rest]):
                e = self.value(first)
                for later in map(self.value, rest):
                    e = ir.Binary(later.type, ",", e, later)
                return e
            case c_ast.FuncCall(name=c_ast.ID(name=name)):
                return self._call(name, [*(node.args.exprs if node.args else ())])
        kind = type(node).__name__
        what = (
            f"'{node.op}'"
            if isinstance(node, c_ast.UnaryOp)
            else _WORDS.get(kind, f"a {kind.lower()}")
        )
        raise Unfit(f"it has {what}", self._where(node))

    def _assignment(self, node: Any) -> Expr:
        target, value, op = self.value(node.lvalue), self.value(node.rvalue), node.op[:-1]
        shape = self._shape_at(node.lvalue)
        if op and shape.element == ty.BOOL:
            if any(isinstance(n, ir.Assign | ir.Increment) for n in walk(target)):
                raise Unfit("it updates a bool whose subscript has a side effect")
            value, op = binary(op, target, value), ""
        if not op:
            return ir.Assign(target.type, target, _converted(value, shape))
        own = type_of(target)
        t = promoted(own) if op in SHIFTS else common_type(own, type_of(value))
        return ir.Assign(own, target, cast(value, t), op, t)

    def _shape_at(self, lvalue: Any) -> Shape:
        return self._named(_subscripted(lvalue)[0]).shape

    def _element(self, node: Any) -> Expr:
        name, subscripts = _subscripted(node)
        if len(subscripts) != (array := self._named(name)).shape.rank:
            raise Unfit(f"it uses '{name}' with too few or too many subscripts")
        index, *inner = (long(self.value(each) if each else 0) for each in subscripts)
        for subscript, length in zip(inner, array.inner, strict=True):
            index = binary("+", binary("*", index, length), subscript)
        return element(array.var, index)

    def _size(self, operand: Any) -> Expr:
        """A number's is a constant. The C compiler is asked for that of anything from outside."""
        if isinstance(operand, c_ast.Typename):
            if any(isinstance(n, c_ast.ID) for n in flow.walk(operand)):
                raise Unfit("it takes the size of a type of variable length")
            with suppress(Unfit):
                if not (shape := shape_of(operand, "a type", self._scope)).rank:
                    return literal(size_of(shape.stored), ty.ULONG)
            return self._outer.size(CGenerator().visit(operand))
        is_pointee = isinstance(operand, c_ast.UnaryOp) and operand.op == "*"
        if is_pointee or isinstance(operand, c_ast.ID | c_ast.ArrayRef):
            name, subscripts = _subscripted(operand)
            if name not in self._own:
                return self._outer.size(name + "[0]" * len(subscripts))
            own = self._own[name]
            lengths = [self._rows[own.var], *own.inner][len(subscripts) :] if own.shape.rank else []
            return cast(chain("*", [long(size_of(own.shape.stored)), *lengths]), ty.ULONG)
        return literal(size_of(self.value(operand).type), ty.ULONG)

    def _call(self, name: str, nodes: list[Any]) -> Expr:
        if found := _INFINITIES.fullmatch(name):
            return cast(ir.Constant(ty.FLOAT, "INFINITY"), ty.FLOAT if found[1] else ty.DOUBLE)
        if name.startswith("__builtin_"):
            raise Unfit(f"it calls '{name}', which polycl cannot offload")
        if not self._scope.is_from_the_system(name):
            raise Unfit(f"it calls '{name}', which is not a function of <math.h>")
        if name in ("abs", "labs", "llabs") and len(nodes) == 1:
            t = ty.INT if name == "abs" else ty.LONG
            return cast(
                call("abs", ty.integer(t.bits, signed=False), cast(self.value(nodes[0]), t)), t
            )
        for stem, real in ((name, ty.DOUBLE), (name.removesuffix("f"), ty.FLOAT)):
            if stem in _MATH.get(len(nodes), "").split():
                return call(stem, real, *(cast(self.value(node), real) for node in nodes))
        raise Unfit(f"it calls '{name}', which is not a function of <math.h> that OpenCL C has")


def _subscripted(node: Any) -> tuple[str, list[Any]]:
    """The variable of an lvalue, and its subscripts. That of `*p` is None."""
    subscripts: list[Any] = []
    while not isinstance(node, c_ast.ID):
        match node:
            case (
                c_ast.ArrayRef(name=inner, subscript=index)
                | c_ast.UnaryOp(op="*", expr=c_ast.BinaryOp(op="+", left=inner, right=index))
            ):
                node, subscripts = inner, [index, *subscripts]
            case c_ast.UnaryOp(op="*"):
                node, subscripts = node.expr, [None, *subscripts]
            case _:
                raise Unfit("it has a subscript of something other than an array's name")
    return node.name, subscripts


def _converted(e: Expr, to: Shape) -> Expr:
    return cast(binary("!=", e, 0) if to.element == ty.BOOL else e, to.stored)


def _test(e: Expr) -> Expr:
    """OpenCL C takes no float as the condition of `?:`."""
    return e if type_of(e).is_integer else binary("!=", e, 0)


def _constant(kind: str, text: str) -> Expr:
    if kind in ("float", "double"):
        return ir.FloatLit(ty.SCALARS[kind], text)
    if kind == "char" and (found := re.fullmatch(r"'(?:\\([ntr0\\'\"])|([ -~]))'", text)):
        return literal(_ESCAPES[found[1]] if found[1] else ord(found[2]))
    if not (found := re.fullmatch(r"(0[xb][0-9a-f]+|\d+)([ul]*)", text.lower())):
        raise Unfit(f"it has the constant {text}")
    digits, suffix = found.groups()
    value = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    signs = (False,) if "u" in suffix else (True,) if digits[0] != "0" else (True, False)
    types = (ty.integer(bits, signed=s) for bits in (32, 64)[int("l" in suffix) :] for s in signs)
    return literal(value, next((t for t in types if value <= t.limits[1]), ty.ULONG))
