"""The schedule tree: loops, each over one named iterator, around sequences of statements.

Steps edit this tree. `codegen.isl_tree` hands it to isl, band for loop and sequence for sequence.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import TypeAlias

import islpy as isl

from polycl.ir.diagnostics import Location
from polycl.ir.nodes import Expr, Stmt, Var
from polycl.ir.nodes import Node as IrNode
from polycl.ir.rewrite import exchange, rewrite
from polycl.ir.types import LONG
from polycl.polyhedral.model.accesses import Access, accesses_of
from polycl.polyhedral.model.handles import LoopId, StatementId
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.symbols import Position


@dataclass(frozen=True, eq=False)
class Statement:
    """`body` runs once for each value of the enclosing loops' iterators that lies in `domain`.

    Whatever is not affine stays inside a body, with its accesses over-approximated. A step that
    adds a statement may state its `purpose`, as a comment on the loops around it.
    """

    name: StatementId
    domain: isl.Set
    body: tuple[Stmt, ...]
    location: Location | None = None
    purpose: str = ""

    @cached_property
    def accesses(self) -> list[Access]:
        return accesses_of(self.body)

    def rewritten(self, rule: Callable[[IrNode], IrNode]) -> Statement:
        return replace(self, body=tuple(rewrite(part, rule) for part in self.body))

    def replacing(self, new: Callable[[IrNode], Expr | None]) -> Statement:
        """With the `new` expression for each outermost one that has any."""
        return replace(self, body=tuple(exchange(part, new) for part in self.body))


@dataclass(frozen=True)
class Side:
    """A coordinate of a box, called `name`, that adds `offset` to the array's index.

    It goes from `first` to `last`, which makes at most `length` values. If it `is_listed`, those
    are positions in the list of selected rows.
    """

    name: LoopId
    offset: Poly
    first: Poly
    last: Poly
    length: int
    is_listed: bool


@dataclass(frozen=True, eq=False)
class Staging:
    """A box of an array that a group copies to `tile`: those elements whose `sides` are `used`.

    `read` is how the kernel reads one of them.
    """

    read: Expr
    tile: Var
    sides: tuple[Side, ...]
    used: isl.Set

    @property
    def elements(self) -> int:
        return prod(side.length for side in self.sides)

    @property
    def size(self) -> int:
        return self.elements // self.sides[-1].length * self._pitch

    @property
    def _pitch(self) -> int:
        """An odd one puts the elements of a column in different banks."""
        return self.sides[-1].length | (len(self.sides) > 1)

    def position(self, subscripts: Sequence[Poly]) -> Position:
        parts: list[tuple[int, Poly]] = []
        for side, subscript in zip(self.sides, subscripts, strict=True):
            length = self._pitch if side is self.sides[-1] else side.length
            parts = [*((by * length, at) for by, at in parts), (1, subscript - side.first)]
        return Position(LONG, sum((at * by for by, at in parts), Poly()), tuple(parts))


@dataclass(frozen=True, eq=False)
class Loop:
    """An ascending loop. `lanes` iterations run as one vector, and `copies` vectors side by side.

    The reads of the `transposed` arrays are made for several iterations at once. Each lane keeps
    a partial result for each of the `reductions`. What is `staged` is copied ahead of the loop.
    """

    name: LoopId
    body: Tree
    lanes: int = 1
    copies: int = 1
    transposed: tuple[Var, ...] = ()
    reductions: tuple[Var, ...] = ()
    staged: tuple[Staging, ...] = ()

    @property
    def interleaves(self) -> bool:
        """Whether its iterations overlap, so that none is sure to come before another."""
        return self.lanes * self.copies > 1


Node: TypeAlias = Loop | Statement
Tree: TypeAlias = tuple[Node, ...]


@dataclass(frozen=True)
class Place:
    """Where a statement is: the loops around it, and its position in each sequence on the way."""

    statement: Statement
    loops: tuple[Loop, ...]
    positions: tuple[int, ...]

    @property
    def iterators(self) -> list[LoopId]:
        return [loop.name for loop in self.loops]


def places(tree: Iterable[Node]) -> Iterator[Place]:
    """Every statement of `tree`, in order."""
    for at, node in enumerate(tree):
        if isinstance(node, Statement):
            yield Place(node, (), (at,))
        else:
            for inner in places(node.body):
                yield Place(inner.statement, (node, *inner.loops), (at, *inner.positions))


def statements(tree: Iterable[Node]) -> list[Statement]:
    return [place.statement for place in places(tree)]


def iterators_in(tree: Iterable[Node]) -> list[LoopId]:
    return list(dict.fromkeys(name for place in places(tree) for name in place.iterators))


def stagings(tree: Iterable[Node]) -> Iterator[Staging]:
    for loop in (node for node in tree if isinstance(node, Loop)):
        yield from (*loop.staged, *stagings(loop.body))


def splice(tree: Tree, old: Node, new: Iterable[Node]) -> Tree:
    """`tree` with `new` in the place of the node `old`."""
    result: list[Node] = []
    for node in tree:
        if node is old:
            result += new
        elif isinstance(node, Loop):
            result.append(replace(node, body=splice(node.body, old, new)))
        else:
            result.append(node)
    return tuple(result)


def map_statements(tree: Tree, change: Callable[[Statement], Statement]) -> Tree:
    return tuple(
        replace(node, body=map_statements(node.body, change))
        if isinstance(node, Loop)
        else change(node)
        for node in tree
    )


def prune(tree: Tree) -> Tree:
    """`tree` without the statements and loops whose bodies are empty."""
    nodes = (replace(n, body=prune(n.body)) if isinstance(n, Loop) else n for n in tree)
    return tuple(node for node in nodes if node.body)


def rewrite_statements(tree: Tree, rule: Callable[[IrNode], IrNode]) -> Tree:
    return map_statements(tree, lambda s: s.rewritten(rule))


def restrict(tree: Tree, where: isl.Set) -> Tree:
    """`tree` with only the instances that lie in `where`."""
    return map_statements(tree, lambda s: replace(s, domain=(s.domain & where).coalesce()))


def nest(iterators: Iterable[LoopId], body: Tree) -> Tree:
    """`body` inside loops over `iterators`, the first outermost."""
    for name in reversed(list(iterators)):
        body = (Loop(name, body),)
    return body
