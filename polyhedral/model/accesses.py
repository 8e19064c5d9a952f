"""What a statement of the model reads and writes."""

from collections.abc import Iterable
from dataclasses import dataclass

from polycl.ir.builtins import Effect
from polycl.ir.nodes import AddressOf, Assign, Block, Expr, For, IntLit, Node, Ref, Stmt, Var
from polycl.ir.rewrite import children
from polycl.ir.types import INT
from polycl.polyhedral.model.handles import ArrayId
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.symbols import Affine
from polycl.polyhedral.normalise.form import (
    declared,
    effect_of,
    has_effect,
    is_array,
    root,
    scale_of,
    subscript,
)

OUTPUT = Var("the output", INT)
"""Stands for the order of atomics, `printf`s and image writes: each of them writes it."""


@dataclass(frozen=True)
class Access:
    """A use of a variable, or of `target[index]`.

    `index` is None if it is not known. `expr` is the whole lvalue or call. A `certain` access is
    made by every instance of the statement.
    """

    target: Var
    index: Poly | None
    expr: Expr
    writes: bool
    certain: bool

    @property
    def array(self) -> ArrayId:
        return ArrayId(self.target.name)

    @property
    def is_memory(self) -> bool:
        return is_array(self.target)


def accesses_of(body: Iterable[Stmt]) -> list[Access]:
    """The accesses of `body`, leaving out those to variables that it declares."""
    body = list(body)
    own, found = declared(*body), []

    def visit(node: Node, *, certain: bool, writes: bool = False) -> None:
        if isinstance(node, Expr):
            whole = root(node)
            if effect_of(node) in (Effect.ATOMIC, Effect.OUTPUT):
                found.append(Access(OUTPUT, Poly(), node, True, certain))
            if element := subscript(whole):
                stores = writes or has_effect(whole)
                index = _poly(element[1]) if scale_of(element[0]) == 1 else None
                found.append(Access(element[0], index, node, stores, certain))
            elif isinstance(whole, Ref) and not is_array(whole.var):
                found.append(Access(whole.var, Poly(), node, writes, certain))
            if element or isinstance(whole, Ref):
                for operand in _operands(node, whole):
                    visit(operand, certain=certain)
                return
        if isinstance(node, Assign):
            visit(node.value, certain=certain)
            visit(node.target, certain=certain, writes=True)
        elif isinstance(node, AddressOf):
            visit(node.operand, certain=False)
            visit(node.operand, certain=False, writes=True)
        else:
            for child in children(node):
                in_body = isinstance(child, Block) or isinstance(node, For)
                visit(child, certain=certain and not in_body)

    for s in body:
        visit(s, certain=True)
    return [access for access in found if access.target not in own]


def _operands(place: Expr, whole: Expr) -> list[Node]:
    """The expressions that must be evaluated to find `place`, which is a part of `whole`."""
    if place is whole:
        return children(place)
    inner, *indices = children(place)
    assert isinstance(inner, Expr)
    return [*_operands(inner, whole), *indices]


def _poly(index: Expr) -> Poly | None:
    if isinstance(index, IntLit):
        return Poly.of(index.value)
    return index.poly if isinstance(index, Affine) else None
