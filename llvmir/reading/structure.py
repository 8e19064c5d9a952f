"""Rebuilds loops and conditions from a graph of statements.

Each piece is written inside the one that dominates it: in a branch if it has one way in, and else
after the branches. Code *falls out* of the end of a block on its way to such a later piece. Where
it may be on its way to several, a flag says to which. Only an edge into the middle of a cycle is a
`goto`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from polycl.ir import nodes as ir
from polycl.ir.build import assign, literal, ref, when
from polycl.ir.nodes import Block, Stmt, Var
from polycl.ir.rewrite import rewrite
from polycl.ir.types import INT, Type
from polycl.llvmir.reading.flow import Piece, assignment, graph_of, is_bare_return
from polycl.llvmir.reading.graphs import Graph


@dataclass(frozen=True)
class _Code:
    """`exits` are the pieces to which it may be on its way when it falls out."""

    stmts: tuple[Stmt, ...] = ()
    exits: tuple[Piece, ...] = ()


@dataclass(frozen=True)
class _Loop:
    """`breaks` gathers the pieces for which the loop is left."""

    header: Piece
    members: set[Piece]
    breaks: dict[Piece, None] = field(default_factory=dict)


class Structure:
    def __init__(self, entry: Piece, new_variable: Callable[[str, Type], Var]) -> None:
        self._new_variable, self._entry = new_variable, entry
        self.gotos = graph_of(entry).irreducible_edges()
        self._graph = Graph(entry, self._successors)
        targets = {target for _, target in self.gotos}
        self._labels = {
            p: f"pcl_label{at}" for at, p in enumerate(self._graph.order) if p in targets
        }
        self._loops = self._graph.loops()
        self._inside: dict[Piece, list[Piece]] = {piece: [] for piece in self._graph.order}
        self._after: dict[Piece, list[Piece]] = {header: [] for header in self._loops}
        self._nested: set[Piece] = set()
        self._flags: dict[Piece, Var] = {}
        self._tested: dict[Var, None] = {}
        self._arrange()

    def _successors(self, piece: Piece) -> list[Piece]:
        """A `return` is simply repeated."""
        ordinary = (s for s in piece.successors if (piece, s) not in self.gotos)
        return [s for s in ordinary if not is_bare_return(s)]

    def _arrange(self) -> None:
        """A piece that a loop is left for comes after it, unless it is a short one of several."""
        graph, parents = self._graph, self._graph.dominators()
        busy = set(parents.values())
        for piece in graph.order[1:]:
            ways = [p for p in graph.predecessors[piece] if not graph.goes_back(p, piece)]
            left = [
                h for h, own in self._loops.items() if parents[piece] in own and piece not in own
            ]
            is_short = len(ways) == 1 and piece not in busy and piece not in self._loops
            if left and not (is_short and self._has_several_exits(left[-1])):
                self._after[left[0]].append(piece)
            elif len(ways) == 1:
                self._nested.add(piece)
            else:
                self._inside[parents[piece]].append(piece)

    def _has_several_exits(self, header: Piece) -> bool:
        own = self._loops[header]
        return len({s for piece in own for s in self._successors(piece)} - own) > 1

    def body(self) -> list[Stmt]:
        stmts = self._whole(self._entry, None).stmts
        unused = set(self._flags.values()) - self._tested.keys()

        def prune(node: ir.Node) -> ir.Node:
            if not isinstance(node, Block):
                return node
            return Block(tuple(s for s in node.stmts if (assignment(s) or [None])[0] not in unused))

        start = [assign(flag, literal(0)) for flag in self._tested if self.gotos]
        return [*start, *rewrite(Block(stmts), prune).stmts]

    def _whole(self, piece: Piece, loop: _Loop | None) -> _Code:
        """A piece with all that it dominates."""
        if piece not in self._loops:
            return self._own(piece, loop)
        inner = _Loop(piece, self._loops[piece])
        body = self._own(piece, inner)
        code = _Code((ir.While(literal(1), Block(body.stmts)),), tuple(inner.breaks))
        code = self._followed(code, self._after[piece], loop)
        for target in code.exits:
            if loop and (target is loop.header or target not in loop.members):
                code = self._then(code, target, self._onward(target, loop))
        return code

    def _own(self, piece: Piece, loop: _Loop | None) -> _Code:
        stmts: list[Stmt] = [ir.Label(self._labels[piece])] if piece in self._labels else []
        if self.gotos:  # No flag may still be set after a `goto`.
            stmts.append(assign(self._flag(piece), literal(0)))
        arms = [self._jump(piece, target, loop) for target in piece.successors]
        if piece.condition:
            branch: Iterable[Stmt] = [ir.If(piece.condition, *(Block(arm.stmts) for arm in arms))]
        else:
            branch = (s for arm in arms for s in arm.stmts)
        code = _Code(tuple(branch), tuple(dict.fromkeys(p for arm in arms for p in arm.exits)))
        code = self._followed(code, self._inside[piece], loop)
        return _Code((*stmts, *piece.stmts, *code.stmts), code.exits)

    def _followed(self, code: _Code, pieces: list[Piece], loop: _Loop | None) -> _Code:
        for piece in pieces:
            code = self._then(code, piece, self._whole(piece, loop))
        return code

    def _then(self, code: _Code, target: Piece, rest: _Code) -> _Code:
        """`code`, and then `rest` if that was on its way to `target`."""
        others = tuple(piece for piece in code.exits if piece is not target)
        exits = tuple(dict.fromkeys(others + rest.exits))
        if not others:
            return _Code(code.stmts + rest.stmts, exits)
        self._tested[flag := self._flag(target)] = None
        return _Code((assign(flag, literal(0)), *code.stmts, *when(ref(flag), rest.stmts)), exits)

    def _jump(self, source: Piece, target: Piece, loop: _Loop | None) -> _Code:
        if (source, target) in self.gotos:
            return _Code((ir.Goto(self._labels[target]),))
        if is_bare_return(target):
            return _Code(tuple(target.stmts))
        if target in self._nested and not self._graph.goes_back(source, target):
            return self._whole(target, loop)
        if loop and target is loop.header:
            return _Code((ir.Continue(),))
        onward = self._onward(target, loop)
        return _Code((assign(self._flag(target), literal(1)), *onward.stmts), onward.exits)

    def _onward(self, target: Piece, loop: _Loop | None) -> _Code:
        if loop is None or (target in loop.members and target is not loop.header):
            return _Code((), (target,))
        if target is loop.header:
            return _Code((ir.Continue(),))
        loop.breaks[target] = None
        return _Code((ir.Break(),))

    def _flag(self, target: Piece) -> Var:
        if target not in self._flags:
            self._flags[target] = self._new_variable("pcl_go", INT)
        return self._flags[target]
