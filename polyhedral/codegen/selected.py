"""Runs a tile over the rows that a `Selection` picks, and then over the others.

for i in the chunk: if (test(i)) rows[count++] = i; else others[...] = i;
if (count) the tile, with its statements for rows[0..count)
"""

from collections.abc import Callable
from dataclasses import replace

from polycl.ir.build import assign, binary, count, declare, element, long, ref, when
from polycl.ir.nodes import Block, Comment, Declare, Expr, Node, Stmt, Var
from polycl.ir.rewrite import substitute
from polycl.ir.types import LONG, Array, Qualified, Space
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.selection import OUTCOME, Selection
from polycl.polyhedral.model.symbols import Affine, Position, affine
from polycl.polyhedral.model.tree import Statement, map_statements, rewrite_statements, statements
from polycl.polyhedral.normalise.form import temporary, touches_memory

Generate = Callable[[Model], list[Stmt]]


def selected(model: Model, generate: Generate) -> list[Stmt]:
    """The code of one tile. `generate` gives that of a model that has no selection."""
    if (selection := model.selection) is None:
        return generate(model)
    versions = [version_for(model, selection, holds=holds) for holds in (True, False)]
    if selection.loop is None:
        yes, no = (generate(version) if version else [] for version in versions)
        return when(model.symbols.lower(selection.test), yes, no)
    chunk, row = model.chunks[selection.loop], temporary("row", LONG)
    begin, end = (model.symbols.iterators[name] for name in (chunk.begin, chunk.end))
    lists: list[Stmt] = []
    notes: list[list[Stmt]] = [[], []]
    runs: list[Stmt] = []
    for version, note, hint in zip(versions, notes, ("chosen", "other"), strict=True):
        if version is None:
            continue
        rows = temporary(f"{hint}_rows", Array(Qualified(LONG, Space.PRIVATE), chunk.size))
        stop = temporary(f"{hint}_end", LONG)
        lists += [Declare(rows), declare(stop, ref(begin))]
        note.append(assign(element(rows, binary("-", ref(stop), ref(begin))), ref(row)))
        note.append(assign(stop, binary("+", ref(stop), long(1))))
        tile = Block(tuple(generate(through(version, selection.loop, rows))))
        runs += when(binary("<", ref(begin), ref(stop)), substitute(tile, {end: ref(stop)}).stmts)
    test = model.symbols.lower(selection.test, {selection.loop: ref(row)})
    listing = count(row, ref(begin), ref(end), when(test, *notes))
    return [Comment("List the rows by the outcome of their test."), *lists, listing, *runs]


def version_for(model: Model, selection: Selection, *, holds: bool) -> Model | None:
    """The model for one outcome of the test, unless that does nothing."""

    def change(s: Statement) -> Statement:
        domain = s.domain & selection.where(holds=holds)
        return replace(s, domain=sets.eliminate(domain, [OUTCOME]))

    tree = map_statements(model.tree, change)
    acts = any(touches_memory(*s.body) and not s.domain.is_empty() for s in statements(tree))
    return replace(model, tree=tree, selection=None) if acts else None


def through(model: Model, loop: LoopId, rows: Var) -> Model:
    """`model` with `loop` running over positions in `rows`."""
    values: dict[str, Expr] = {name: affine(Poly.of(name)) for name in model.symbols.iterators}
    values[loop] = long(element(rows, affine(Poly.of(loop) - model.chunks[loop].begin)))

    def rule(node: Node) -> Node:
        if isinstance(node, Affine) and not isinstance(node, Position):
            return model.symbols.code(node.poly, values) if node.poly.involves([loop]) else node
        return node

    return replace(model, tree=rewrite_statements(model.tree, rule))
