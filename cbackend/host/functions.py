"""The arithmetic of a host function as plain C, by way of pycparser's syntax tree."""

from collections.abc import Iterator
from typing import Any

from pycparser import c_ast
from pycparser.c_generator import CGenerator

from polycl.ir import nodes as ir
from polycl.ir import types as ty

PREFIX = "polycl_"
_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long long"}


def c_type(t: ty.Type) -> str:
    """Any pointer is `void *`."""
    if (scalar := ty.scalar_of(t)) is None:
        return "void *"
    if not scalar.is_integer:
        return scalar.name
    sign = "unsigned " if scalar.family is ty.Family.UNSIGNED else "signed " * (scalar.bits == 8)
    return sign + _INTEGERS[scalar.bits]


def prototype(function: ir.Function) -> str:
    params = ", ".join(c_type(var.type) for var in function.params)
    return f"static int {function.name}({params or 'void'})"


def definition(function: ir.Function) -> str:
    """Its variables get a suffix, and builtins are the runtime's functions."""
    assert function.body
    params = c_ast.ParamList([_declaration(var, None) for var in function.params])
    head = c_ast.FuncDecl(params, _typed(function.name, ty.INT))
    declaration = c_ast.Decl(function.name, [], [], ["static"], [], head, None, None)
    return str(
        CGenerator(reduce_parentheses=True).visit(
            c_ast.FuncDef(declaration, None, _block(function.body))
        )
    )


def _name(var: ir.Var) -> str:
    return f"{var.name}_"


def _typed(name: str | None, t: ty.Type) -> Any:
    return c_ast.TypeDecl(name, [], None, c_ast.IdentifierType(c_type(t).split()))


def _declaration(var: ir.Var, init: ir.Expr | None) -> Any:
    return c_ast.Decl(
        _name(var), [], [], [], [], _typed(_name(var), var.type), init and _value(init), None
    )


def _block(block: ir.Block) -> Any:
    return c_ast.Compound([node for s in block.stmts for node in _statement(s)])


def _statement(s: ir.Stmt) -> Iterator[Any]:
    match s:
        case ir.Block():
            yield _block(s)
        case ir.Declare(var, init):
            yield _declaration(var, init)
        case ir.Evaluate(e):
            yield _value(e)
        case ir.If(test, then, otherwise):
            yield c_ast.If(
                _value(test), _block(then), _block(otherwise) if otherwise.stmts else None
            )
        case ir.For((first,), ir.Expr() as test, ir.Expr() as step, body):
            yield c_ast.For(
                c_ast.DeclList([*_statement(first)]), _value(test), _value(step), _block(body)
            )
        case ir.Return(ir.Expr() as value):
            yield c_ast.Return(_value(value))
        case _:
            assert isinstance(s, ir.Comment), s


def _operand(e: ir.Expr, op: str) -> Any:
    """In parentheses where a compiler would warn without them."""
    node = _value(e)
    is_unclear = op in ("<<", ">>", "&", "|", "^", "||") and isinstance(node, c_ast.BinaryOp)
    return c_ast.ExprList([node]) if is_unclear else node


def _value(e: ir.Expr) -> Any:
    """pycparser puts no space between two signs, so a negative number stands in parentheses."""
    match e:
        case ir.IntLit(t, value):
            suffix = {"long": "LL", "ulong": "ULL", "uint": "U"}.get(
                getattr(ty.scalar_of(t), "name", ""), ""
            )
            return c_ast.Constant("int", f"({value}{suffix})" if value < 0 else f"{value}{suffix}")
        case ir.FloatLit(_, text):
            return c_ast.Constant("double", text)
        case ir.Ref(var=var):
            return c_ast.ID(_name(var))
        case ir.Cast(t, operand, implicit):
            return (
                _value(operand)
                if implicit
                else c_ast.Cast(c_ast.Typename(None, [], None, _typed(None, t)), _value(operand))
            )
        case ir.Unary(_, op, operand):
            return c_ast.UnaryOp(op, _value(operand))
        case ir.Binary(_, op, left, right):
            return c_ast.BinaryOp(op, _operand(left, op), _operand(right, op))
        case ir.Conditional(_, test, then, otherwise):
            return c_ast.TernaryOp(*map(_value, (test, then, otherwise)))
        case ir.Assign(_, target, value, op):
            return c_ast.Assignment(f"{op or ''}=", _value(target), _value(value))
        case ir.Increment(_, op, target):
            return c_ast.UnaryOp(f"p{op}", _value(target))
    assert isinstance(e, ir.Call), e
    return c_ast.FuncCall(c_ast.ID(PREFIX + e.callee), c_ast.ExprList([*map(_value, e.args)]))
