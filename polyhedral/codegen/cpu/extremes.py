"""Hides scalar minima and maxima of integers from Intel's CPU compiler.

With AVX-512, it moves the arithmetic around them into vector registers, and there gets `~x` wrong,
or `a - x - 1`: the result is garbage or an illegal instruction. So one side of each comparison that
picks a value passes through a zero that the compiler does not know:

    a < b ? a : b    ->    a < (b ^ zero()) ? a : b

For other compilers the zero is a constant.
"""

from collections.abc import Iterable
from dataclasses import replace

from polycl.ir.build import binary, cast, is_integer, literal, maximum, minimum, type_of
from polycl.ir.nodes import (
    Assign,
    Binary,
    Block,
    Call,
    Cast,
    Conditional,
    Expr,
    FeatureTest,
    Function,
    If,
    IntLit,
    Node,
    Return,
    Stmt,
    StringLit,
)
from polycl.ir.rewrite import N, rewrite, walk
from polycl.ir.types import CHAR, INT, LONG, ULONG, Array, Pointer, Qualified, Space, scalar_of
from polycl.polyhedral.normalise.form import has_effect, has_loop


def unknown_zero(name: str, specifiers: tuple[str, ...], where: str) -> Function:
    """The top bit of an address, which only the linker decides, `where` that test holds."""
    letter = Qualified(CHAR, Space.CONSTANT)
    text = Cast(Pointer(letter), StringLit(Array(letter, 1), '""'), implicit=True)
    unknown = cast(binary(">>", Cast(ULONG, text), 63), INT)
    choice = FeatureTest(where, (Return(unknown),), (Return(literal(0)),))
    return Function(name, INT, (), Block((choice,)), specifiers=specifiers)


def if_called(function: Function, *callers: Stmt) -> list[Function]:
    calls = (node for node in walk(*callers) if isinstance(node, Call))
    return [function] * any(call.callee == function.name for call in calls)


def hide_extremes(item: N, unknown: Function) -> N:
    zero = Call(INT, unknown.name, (), builtin=False)

    def rule(node: Node) -> Node:
        match node:
            case Call(args=(x,)) if _is_saturation(node):
                return rewrite(_clamped(x, node), rule)
            case Conditional(_, test, then, otherwise) if _is_scalar(node):
                return replace(node, condition=_hidden(test, (then, otherwise), zero))
            case If(test, then, otherwise) if not has_loop(node):
                moves = (
                    n for n in walk(then, otherwise) if isinstance(n, Assign) and _is_scalar(n)
                )
                picks = [side for move in moves for side in (move.target, move.value)]
                return replace(node, condition=_hidden(test, picks, zero))
        return node

    return rewrite(item, rule)


def _is_scalar(e: Expr) -> bool:
    return scalar_of(e.type) is not None and is_integer(e)


def _hidden(test: Expr, picks: Iterable[Expr], zero: Expr) -> Expr:
    terms = {term for term in map(_term, picks) if not isinstance(term, IntLit)}

    def rule(node: Node) -> Node:
        match node:
            case Binary(_, "<" | "<=" | ">" | ">=", left, right) if _is_scalar(left):
                is_hidden = isinstance(right, Binary) and right.left == zero
                if not is_hidden and not terms.isdisjoint(map(_term, (left, right))):
                    return replace(node, right=binary("^", zero, right))
        return node

    return rewrite(test, rule) if terms else test


def _term(e: Expr) -> Expr:
    """Without casts and constant offsets, which a compiler sees through."""
    match e:
        case Cast(operand=inner) | Binary(_, "+" | "-", inner, IntLit()):
            return _term(inner)
    return e


def _is_saturation(e: Call) -> bool:
    """Of a 64-bit integer, which Intel's library does with a minimum and a maximum."""
    is_between_integers = (
        _is_scalar(e) and scalar_of(e.args[0].type) in (LONG, ULONG) and "_sat" in e.callee
    )
    is_plain = not any(has_effect(n) or isinstance(n, Assign) for n in walk(*e.args))
    return e.builtin and e.callee.startswith("convert_") and is_between_integers and is_plain


def _clamped(x: Expr, conversion: Call) -> Expr:
    own, (low, high) = type_of(x), type_of(conversion).limits
    x = maximum(x, literal(low, own)) if low > own.limits[0] else x
    x = minimum(x, literal(high, own)) if high < own.limits[1] else x
    return cast(x, conversion.type)
