"""Runs a tile whose rows a condition on data selects. The group keeps the list in `__local` memory.

Every work-item counts the rows, so that the count is uniform, and the first one writes them down.
"""

from collections.abc import Callable
from dataclasses import replace

from polycl.ir.build import assign, binary, count, declare, element, long, negation, ref, when
from polycl.ir.nodes import Block, Comment, Expr, Stmt, Var
from polycl.ir.rewrite import substitute
from polycl.ir.types import INT, LONG, Pointer, Qualified, Space
from polycl.polyhedral.codegen.gpu.fences import BARRIER
from polycl.polyhedral.codegen.selected import through, version_for
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.selection import OUTCOME, Selection
from polycl.polyhedral.model.tree import Loop, Tree
from polycl.polyhedral.normalise.form import temporary

ROWS = temporary("rows", Pointer(Qualified(INT, Space.LOCAL)))
STOP = temporary("rows_end", LONG)
"""The list goes by position in the chunk. It stands for the rows from the chunk's first to this."""


def selected(model: Model, thread: Var, generate: Callable[[Model], list[Stmt]]) -> list[Stmt]:
    """The code of one tile, for work-item `thread`. `generate` is for a model with no selection."""
    if (selection := model.selection) is None:
        return generate(model)
    done: list[Stmt] = []
    for holds in (True, False):
        if version := version_for(model, selection, holds=holds):
            version = replace(version, tree=_pruned(version.tree, selection, holds=holds))
            test = selection.test if holds else negation(selection.test)
            if selection.loop is None:
                tile = when(model.symbols.lower(test), [BARRIER, *generate(version), BARRIER])
            else:
                code = generate(through(version, selection.loop, ROWS))
                tile = _over_rows(model, selection.loop, test, thread, code)
            done += (BARRIER, Block(tuple(tile)))
    return [*done, BARRIER]


def _over_rows(model: Model, loop: LoopId, test: Expr, thread: Var, code: list[Stmt]) -> list[Stmt]:
    chunk, row = model.chunks[loop], temporary("row", LONG)
    begin, end = (model.symbols.iterators[name] for name in (chunk.begin, chunk.end))
    length = temporary("listed", INT)
    note = when(binary("==", ref(thread), 0), [assign(element(ROWS, ref(length)), ref(row))])
    note.append(assign(length, binary("+", ref(length), 1)))
    passes = model.symbols.lower(test, {loop: ref(row)})
    tile = substitute(Block((BARRIER, *code, BARRIER)), {end: ref(STOP)})
    return [
        Comment("List the rows that pass their test."),
        declare(length, long(0)),
        count(row, ref(begin), ref(end), when(passes, note)),
        declare(STOP, binary("+", ref(begin), ref(length))),
        BARRIER,
        *when(binary("<", ref(begin), ref(STOP)), tile.stmts),
    ]


def _pruned(tree: Tree, selection: Selection, *, holds: bool) -> Tree:
    """Without the statements and copies that belong to the other outcome."""
    kept = []
    for node in tree:
        if isinstance(node, Loop):
            own = (replace(s, used=s.used & selection.where(holds=holds)) for s in node.staged)
            staged = (replace(s, used=sets.eliminate(s.used, [OUTCOME])) for s in own)
            body = _pruned(node.body, selection, holds=holds)
            node = replace(
                node, body=body, staged=tuple(s for s in staged if not s.used.is_empty())
            )
        if node.body if isinstance(node, Loop) else not node.domain.is_empty():
            kept.append(node)
    return tuple(kept)
