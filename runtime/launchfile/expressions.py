"""Arithmetic over named sizes. Python parses it; the meaning is C's, without overflow."""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import TypeAlias

from polycl.runtime.launchfile.document import Key, Mistake, suggestion
from polycl.runtime.launchfile.schema import Expression

Number: TypeAlias = int | float

_WIDEST_BITS = 64


def _divide(a: Number, b: Number) -> Number:
    if isinstance(a, float) or isinstance(b, float):
        return a / b
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _remainder(a: int, b: int) -> Number:
    return operator.index(a) - _divide(a, operator.index(b)) * b


def _shift_left(a: int, b: int) -> int:
    if b > _WIDEST_BITS:
        raise ValueError("the shift is too large")
    return a << b


_OPERATORS: dict[type[ast.AST], Callable[..., Number]] = {
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: _divide,
    ast.Mod: _remainder,
    ast.LShift: _shift_left,
    ast.RShift: operator.rshift,
}
_FUNCTIONS: dict[str, Callable[[Number, Number], Number]] = {
    "min": min,
    "max": max,
    "ceil_div": lambda a, b: -(-a // b),
    "round_up": lambda a, b: -(-a // b) * b,
}


class Sizes:
    """A launch's named sizes, each with the key that defines it."""

    def __init__(self, definitions: Mapping[str, tuple[Key, Expression]]) -> None:
        self.definitions = definitions
        self._values: dict[str, Number] = {}
        self._pending: set[str] = set()

    def number(self, key: Key, expression: Expression) -> Number:
        if not isinstance(expression, str):
            return expression
        try:
            return self._evaluate(ast.parse(expression.strip(), mode="eval").body)
        except (SyntaxError, RecursionError):
            raise Mistake(key, f"cannot read the expression '{expression}'") from None
        except (ArithmeticError, TypeError, ValueError) as error:
            raise Mistake(key, f"in '{expression}': {error}") from None

    def integer(self, key: Key, expression: Expression) -> int:
        value = self.number(key, expression)
        if isinstance(value, float) and not value.is_integer():
            raise Mistake(key, f"must be an integer, but is {value}")
        return int(value)

    def extent(self, key: Key, expression: Expression, least: int) -> int:
        """An integer for a `size_t`."""
        value = self.integer(key, expression)
        if value < least:
            raise Mistake(key, f"must be at least {least}, but is {value}")
        if value.bit_length() > _WIDEST_BITS:
            raise Mistake(key, f"{value} is too large")
        return value

    def _evaluate(self, node: ast.expr) -> Number:
        match node:
            case ast.Constant(int(value) | float(value)) if not isinstance(value, bool):
                return value
            case ast.Name(name):
                return self._size(name)
            case ast.UnaryOp(op, a) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._evaluate(a))
            case ast.BinOp(a, op, b) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._evaluate(a), self._evaluate(b))
            case ast.Call(ast.Name(name), [a, b], []) if name in _FUNCTIONS:
                return _FUNCTIONS[name](self._evaluate(a), self._evaluate(b))
        allowed = f"+ - * / % << >> and {', '.join(_FUNCTIONS)} of two values"
        raise ValueError(f"only numbers, sizes, {allowed} are allowed")

    def _size(self, name: str) -> Number:
        if name not in self.definitions:
            raise ValueError(f"there is no size '{name}'{suggestion(name, self.definitions)}")
        if name not in self._values:
            if name in self._pending:
                raise ValueError(f"the size '{name}' depends on itself")
            self._pending.add(name)
            try:
                self._values[name] = self.number(*self.definitions[name])
            finally:
                self._pending.remove(name)
        return self._values[name]
