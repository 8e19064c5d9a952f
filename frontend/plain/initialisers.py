"""Finds which element of an array each expression of an initialiser in braces is for."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

from pycparser import c_ast

from polycl.ir.regions import Unfit


def placed(braces: Any, inner: Sequence[int], start: int = 0) -> Iterator[tuple[int, Any]]:
    """Each expression with its flat index. `inner` are the lengths but the first subscript's."""
    at, row = 0, prod(inner)
    for item in braces.exprs:
        if isinstance(item, c_ast.NamedInitializer):
            raise Unfit("it has an initialiser with designators")
        if not isinstance(item, c_ast.InitList):
            yield start + at, item
            at += 1
        elif inner and at % row == 0:
            item = item if item.exprs else c_ast.InitList([c_ast.Constant("int", "0")])
            yield from (
                pair for pair in placed(item, inner[1:], start + at) if pair[0] < start + at + row
            )
            at += row
        else:
            raise Unfit("it has an initialiser whose braces do not match its rows")
