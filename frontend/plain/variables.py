"""The types of a region's variables, and what the function around it does with them."""

import platform
import re
from dataclasses import dataclass
from typing import Any

from pycparser import c_ast
from pycparser.c_generator import CGenerator

from polycl.frontend.plain.flow import walk
from polycl.frontend.plain.scopes import Scope, closer_of, end_of_statement
from polycl.ir import types as ty
from polycl.ir.regions import Unfit

_INTEGERS = {"char": 8, "short": 16, "long": 64}
_CHANGES = re.compile(r"\+\+|--|[-+*/%&|^]?=|<<=|>>=")


@dataclass(frozen=True)
class Shape:
    """`lengths` has pycparser's expression for each subscript, or None where it is not given."""

    element: ty.Scalar
    lengths: tuple[Any, ...] = ()
    is_pointer: bool = False

    @property
    def rank(self) -> int:
        return len(self.lengths)

    @property
    def rows(self) -> str | None:
        """C for the first length."""
        return CGenerator().visit(self.lengths[0]) if self.rank and self.lengths[0] else None

    @property
    def stored(self) -> ty.Scalar:
        """The element's type in a kernel, whose arguments and buffers cannot hold a `bool`."""
        return ty.UCHAR if self.element == ty.BOOL else self.element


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
            lengths = getattr(node, "dim", None), *inner.lengths
            return Shape(inner.element, lengths, isinstance(node, c_ast.PtrDecl))
        case c_ast.Enum():
            whole = node if node.values else scope.lookup(node.name, before, is_tag=True)[0].node
            signs = (n.op for n in walk(whole) if isinstance(n, c_ast.UnaryOp))
            return Shape(ty.UINT if {"-", "~"}.isdisjoint(signs) else ty.INT)
        case c_ast.IdentifierType(names=words):
            if scalar := _scalar(words):
                return Shape(scalar)
            if len(words) == 1 and words[0] != "void":
                declaration, number = scope.lookup(words[0], before)
                return shape_of(declaration.node, name, scope, number)
    raise Unfit(f"'{name}' is not a number or an array of numbers that OpenCL C has")


def _scalar(words: list[str]) -> ty.Scalar | None:
    if words in (["float"], ["double"], ["_Bool"]):
        return ty.SCALARS.get(words[0], ty.BOOL)
    if not set(words) <= {"signed", "unsigned", "int", *_INTEGERS}:
        return None
    is_unsigned = "unsigned" in words or (words == ["char"] and platform.machine() == "aarch64")
    return ty.integer(
        next((_INTEGERS[w] for w in words if w in _INTEGERS), 32), signed=not is_unsigned
    )


def is_unchanged(length: str, scope: Scope) -> bool:
    """Whether a parameter's declared `length` is still what it was when the function began."""
    words, names = scope.words, set(re.findall(r"\b[A-Za-z_]\w*", length))
    return not any(
        _CHANGES.fullmatch(words[at + 1])
        or words[at - 1] in ("++", "--", "&")
        or at in scope.declaring
        for at in scope.function
        if words[at] in names
    )


def is_exposed(name: str, scope: Scope) -> bool:
    """Whether the function takes the address of `name`."""
    words = scope.words

    def takes_address(at: int) -> bool:
        while words[at := at - 1] == "(":
            pass
        is_operand = words[at - 1] == "]" or words[at - 1][0].isalnum()
        return words[at] == "&" and (not is_operand or words[at - 1] in ("return", "else", "do"))

    return any(words[at] == name and takes_address(at) for at in scope.function)


def is_used_elsewhere(name: str, scope: Scope, region: range) -> bool:
    """Whether code outside `region` may read what it leaves in the automatic variable `name`.

    Not if all that code sets it first, or comes before and cannot repeat.
    """
    words, start = scope.words, scope.function.start
    has_gotos = "goto" in words[start : scope.function.stop]
    loops = (k for k in range(start, region.start) if words[k] in ("for", "while", "do"))
    repeated = (k for k in loops if end_of_statement(words, k) >= region.start)
    at = start if has_gotos else next(repeated, region.stop)
    while at < scope.function.stop:
        if words[at] == name and at not in region and at not in scope.declaring:
            if has_gotos or (end := _reach_of_assignment(words, at)) is None:
                return True
            at = region.start if at < region.start <= end else end
        at += 1
    return False


def _reach_of_assignment(words: list[str], at: int) -> int | None:
    """If a statement or a loop begins by setting the variable `at`, the last token sure of that."""
    if words[at + 1] != "=" or words[at] in words[at + 2 : words.index(";", at)]:
        return None
    if words[at - 2 : at] == ["for", "("]:
        return end_of_statement(words, at - 2)
    if words[at - 1] not in ("{", "}", ";", "#scop", "#endscop"):
        return None
    while words[at] not in (")", "}", "case", "default") and at + 1 < len(words):
        at = min(closer_of(words, at) + 1, len(words) - 1)
    return at
