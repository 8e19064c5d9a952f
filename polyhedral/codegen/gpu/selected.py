"""Runs a tile whose rows a condition on data selects. The group keeps the list in `__local` memory.

Every work-item counts the rows, so that the count is uniform, and the first one writes them down.
"""

from collections.abc import Callable
from dataclasses import replace

from polycl.ir.build import assign, binary, cast, count, declare, element, long, negation, ref, when
from polycl.ir.nodes import Block, Comment, Stmt, Var
from polycl.ir.rewrite import substitute
from polycl.ir.types import BOOL, INT, LONG, Pointer, Qualified, Space
from polycl.polyhedral.codegen.gpu.fences import BARRIER
from polycl.polyhedral.codegen.selected import through, version_for
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.selection import OUTCOME, Selection
from polycl.polyhedral.model.tree import Loop, Tree
from polycl.polyhedral.normalise.form import temporary

ROWS, OTHER_ROWS = (
    temporary(name, Pointer(Qualified(INT, Space.LOCAL))) for name in ("rows", "other_rows")
)
STOP = temporary("rows_end", LONG)
"""A list goes by position in the chunk. It stands for the rows from the chunk's first to this."""


def selected(model: Model, thread: Var, generate: Callable[[Model], list[Stmt]]) -> list[Stmt]:
    """The code of one tile, for work-item `thread`. `generate` is for a model with no selection.

    Every test comes first, since either version may change what it reads.
    """
    if (selection := model.selection) is None:
        return generate(model)
    versions = {
        holds: replace(version, tree=_pruned(version.tree, selection, holds=holds))
        for holds in (True, False)
        if (version := version_for(model, selection, holds=holds))
    }
    if selection.loop:
        tests, runs = _over_rows(model, versions, thread, generate)
    else:
        outcome = temporary("is_selected", BOOL)
        tests = [declare(outcome, cast(model.symbols.lower(selection.test), BOOL))]
        runs = [
            when(ref(outcome) if holds else negation(ref(outcome)), _fenced(generate(version)))
            for holds, version in versions.items()
        ]
    return [BARRIER, *tests, *(s for run in runs for s in (BARRIER, Block(tuple(run)))), BARRIER]


def row_lists(model: Model) -> dict[Var, int]:
    """The lists that `selected` fills, with their lengths."""
    if not ((selection := model.selection) and selection.loop):
        return {}
    needed = sum(bool(version_for(model, selection, holds=holds)) for holds in (True, False))
    return dict.fromkeys((ROWS, OTHER_ROWS)[:needed], model.chunks[selection.loop].size)


def _over_rows(
    model: Model, versions: dict[bool, Model], thread: Var, generate: Callable[[Model], list[Stmt]]
) -> tuple[list[Stmt], list[list[Stmt]]]:
    """What lists the rows of each outcome, and what runs each list."""
    assert model.selection and model.selection.loop
    loop = model.selection.loop
    chunk, row = model.chunks[loop], temporary("row", LONG)
    begin, end = (model.symbols.iterators[name] for name in (chunk.begin, chunk.end))
    tests: list[Stmt] = [Comment("List the rows by the outcome of their test.")]
    notes: dict[bool, list[Stmt]] = {True: [], False: []}
    runs = []
    for (holds, version), rows in zip(versions.items(), (ROWS, OTHER_ROWS), strict=False):
        length = temporary("listed", INT)
        tests.append(declare(length, long(0)))
        note = assign(element(rows, ref(length)), ref(row))
        notes[holds] += when(binary("==", ref(thread), 0), [note])
        notes[holds].append(assign(length, binary("+", ref(length), 1)))
        code = Block(tuple(_fenced(generate(through(version, loop, ROWS)))))
        tile = substitute(code, {end: ref(STOP), ROWS: ref(rows)})
        stop = declare(STOP, binary("+", ref(begin), ref(length)))
        runs.append([stop, *when(binary("<", ref(begin), ref(STOP)), tile.stmts)])
    passes = model.symbols.lower(model.selection.test, {loop: ref(row)})
    return [*tests, count(row, ref(begin), ref(end), when(passes, *notes.values()))], runs


def _fenced(code: list[Stmt]) -> list[Stmt]:
    return [BARRIER, *code, BARRIER]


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
