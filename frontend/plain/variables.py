"""The types of a region's variables, and whether their values matter after it."""

import platform
from dataclasses import dataclass
from typing import Any

from pycparser import c_ast
from pycparser.c_generator import CGenerator

from polycl.frontend.plain.scopes import Scope, end_of_statement
from polycl.ir import types as ty
from polycl.ir.regions import Unfit

_INTEGERS = {"char": 8, "short": 16, "long": 64}


@dataclass(frozen=True)
class Shape:
    """It takes `rank` subscripts to reach an `element`. `rows` is C for how many the first has."""

    element: ty.Scalar
    rank: int = 0
    rows: str | None = None


def shape_of(node: Any, name: str, scope: Scope, before: int | None = None) -> Shape:
    """Of pycparser's type `node`, which belongs to the variable `name`."""
    match node:
        case c_ast.Enumerator():
            return Shape(ty.INT)
        case _ if "volatile" in (getattr(node, "quals", None) or ()):
            raise Unfit(f"'{name}' is volatile")
        case c_ast.Decl() | c_ast.Typedef() | c_ast.Typename() | c_ast.TypeDecl():
            return shape_of(node.type, name, scope, before)
        case c_ast.ArrayDecl() | c_ast.PtrDecl():
            inner = shape_of(node.type, name, scope, before)
            if inner.rank and inner.rows is None:
                raise Unfit(f"'{name}' holds pointers, so its rows are not one block of memory")
            length = getattr(node, "dim", None)
            return Shape(
                inner.element, inner.rank + 1, CGenerator().visit(length) if length else None
            )
        case c_ast.IdentifierType(names=words):
            if scalar := _scalar(words):
                return Shape(scalar)
            if len(words) == 1 and words[0] not in ("void", "_Bool"):
                declaration, number = scope.lookup(words[0], before)
                return shape_of(declaration.node, name, scope, number)
    raise Unfit(f"'{name}' is not a number or an array of numbers that OpenCL C has")


def _scalar(words: list[str]) -> ty.Scalar | None:
    if words in (["float"], ["double"]):
        return ty.SCALARS[words[0]]
    if not set(words) <= {"signed", "unsigned", "int", *_INTEGERS}:
        return None
    is_unsigned = "unsigned" in words or (words == ["char"] and platform.machine() == "aarch64")
    return ty.integer(
        next((_INTEGERS[w] for w in words if w in _INTEGERS), 32), signed=not is_unsigned
    )


def is_exposed(name: str, scope: Scope) -> bool:
    """Whether a pointer may lead to the scalar `name`."""
    words = scope.words

    def takes_address(at: int) -> bool:
        while words[at := at - 1] == "(":
            pass
        return words[at] == "&"

    is_taken = any(words[at] == name and takes_address(at) for at in scope.function)
    return is_taken or not scope.lookup(name)[0].is_automatic


def is_used_elsewhere(name: str, scope: Scope, region: range) -> bool:
    """Whether code outside `region` may read what it leaves in the automatic variable `name`.

    Not if all that is inside loops which begin by setting it, or comes before and cannot repeat.
    """
    words, at = scope.words, scope.function.start
    has_jumps = any(words[k] == "goto" for k in scope.function)
    loops = (k for k in range(at, region.start) if words[k] in ("for", "while", "do"))
    at = (
        at
        if has_jumps
        else next((k for k in loops if end_of_statement(words, k) >= region.start), region.stop)
    )
    while at < scope.function.stop:
        if words[at : at + 4] == ["for", "(", name, "="] and not has_jumps and at not in region:
            end, first = end_of_statement(words, at), words[at + 4 : words.index(";", at)]
            if name not in first and not at < region.start <= end:
                at = end
        elif words[at] == name and at not in region and at not in scope.declaring:
            return True
        at += 1
    return False
