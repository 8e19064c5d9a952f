"""A graph of statements, and what is easier to tidy before it has any structure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from polycl.ir.build import binary, negation, ref
from polycl.ir.nodes import (
    Assign,
    Binary,
    Call,
    Evaluate,
    Expr,
    IntLit,
    Node,
    Ref,
    Return,
    Stmt,
    Var,
)
from polycl.ir.rewrite import exchange, substitute, variables, walk
from polycl.ir.types import scalar_of
from polycl.llvmir.reading.graphs import Graph


@dataclass(eq=False)
class Piece:
    """It goes to its first successor if `condition` holds. With none, it ends in a `return`.

    A piece that `is_edge` only gives phis their values, which were computed before the branch.
    """

    stmts: list[Stmt] = field(default_factory=list)
    condition: Expr | None = None
    successors: list[Piece] = field(default_factory=list)
    is_edge: bool = False


def graph_of(entry: Piece) -> Graph[Piece]:
    return Graph(entry, lambda piece: piece.successors)


def tidy(entry: Piece, candidates: Collection[Var]) -> None:
    """`candidates` are the variables whose address is not taken."""
    own = dict.fromkeys(candidates)
    _merge_variables(graph_of(entry), own)
    _shorten(entry)
    _step_before_testing(graph_of(entry), own)
    _shorten(entry)


def assignment(s: Node) -> tuple[Var, Expr] | None:
    match s:
        case Evaluate(Assign(target=Ref(var=var), value=value, op=None)):
            return var, value
    return None


def step_of(s: Node) -> tuple[Var, int] | None:
    """The variable and the constant, if `s` adds one to the other."""
    match assignment(s):
        case var, Binary(op="+" | "-" as op, left=Ref() as left, right=IntLit(value=by)):
            if left.var is var and scalar_of(var.type):
                return left.var, by if op == "+" else -by
    return None


# Variables


def _live(graph: Graph[Piece], own: dict[Var, None]) -> dict[Piece, set[Var]]:
    """The variables that are live at the start of each piece."""
    live: dict[Piece, set[Var]] = {}
    written: dict[Piece, set[Var]] = {}
    for piece in graph.order:
        live[piece], written[piece] = set(variables(*filter(None, [piece.condition]))), set()
        for s in reversed(piece.stmts):
            _step_back(live[piece], s)
            written[piece].update((assignment(s) or ())[:1])
        live[piece] &= own.keys()
    is_settled = False
    while not is_settled:
        is_settled = True
        for piece in reversed(graph.order):
            size = len(live[piece])
            for successor in piece.successors:
                live[piece] |= live[successor] - written[piece]
            is_settled &= size == len(live[piece])
    return live


def _step_back(live: set[Var], s: Stmt) -> None:
    if found := assignment(s):
        live.discard(found[0])
    live.update(variables(found[1] if found else s))


def _merge_variables(graph: Graph[Piece], own: dict[Var, None]) -> None:
    """Coalesce each variable with those that are copied to it, unless they interfere.

    A result that nothing reads loses its variable.
    """
    live, copies = _live(graph, own), []
    interfering: dict[Var, set[Var]] = defaultdict(set)
    for piece in reversed(graph.order):
        now = set(variables(*filter(None, [piece.condition])))
        now.update(var for successor in piece.successors for var in live[successor])
        for at, s in reversed(list(enumerate(piece.stmts))):
            if (found := assignment(s)) and found[0] in own:
                var, value = found
                source = value.var if isinstance(value, Ref) else None
                if var not in now and (calls := [n for n in walk(value) if isinstance(n, Call)]):
                    piece.stmts[at] = Evaluate(calls[0] if len(calls) == 1 else value)
                if source and source in own and source.type == var.type:
                    copies.append((var, source))
                for other in now - {var, source}:
                    interfering[var].add(other)
                    interfering[other].add(var)
            _step_back(now, s)
    groups = {var: [var] for var in own}
    for a, b in copies:
        x, y = groups[a], groups[b]
        if x is not y and all(interfering[var].isdisjoint(y) for var in x):
            x += y
            groups |= dict.fromkeys(y, x)
    order = {var: at for at, var in enumerate(own)}
    leaders = {var: min(group, key=order.__getitem__) for var, group in groups.items()}
    names: dict[Var, Expr] = {var: ref(new) for var, new in leaders.items() if var is not new}
    for piece in graph.order:
        renamed = (substitute(s, names) for s in piece.stmts)
        piece.stmts = [s for s in renamed if not ((c := assignment(s)) and c[1] == ref(c[0]))]
        piece.condition = piece.condition and substitute(piece.condition, names)


def _step_before_testing(graph: Graph[Piece], own: dict[Var, None]) -> None:
    """Move what happens on the way back to a loop's start ahead of its test, if the exit allows.

    if (k + 1 < n) { k = k + 1; continue; }     ->      k = k + 1; if (k < n) continue;
    """
    live = _live(graph, own)
    for piece in graph.order:
        for back, out in zip(piece.successors, piece.successors[::-1], strict=True):
            is_latch = back.is_edge and graph.predecessors[back] == [piece]
            if not (piece.condition and is_latch and graph.goes_back(back, back.successors[0])):
                continue
            written = [found[0] for s in back.stmts if (found := assignment(s))]
            steps = dict(filter(None, map(step_of, back.stmts)))
            tested = set(written).intersection(variables(piece.condition))
            is_plain = len(set(written)) == len(back.stmts) and tested <= steps.keys()
            if is_plain and live[out].isdisjoint(written):
                piece.condition = _after(piece.condition, [s for s in back.stmts if step_of(s)])
                piece.stmts, back.stmts = piece.stmts + back.stmts, []
                break


def _after(test: Expr, steps: list[Stmt]) -> Expr:
    """`test` in terms of the values that its variables have after `steps`."""
    same: dict[Node, Expr] = {}
    for var, value in filter(None, map(assignment, steps)):
        assert isinstance(value, Binary)
        same |= {value: ref(var), ref(var): replace(value, op="+-"[value.op == "+"])}
    return same.get(test) or exchange(test, same.get)


# Edges


def _shorten(entry: Piece) -> None:
    """Skip empty pieces, share equal ones, and join conditions with `&&` and `||`."""
    is_settled = False
    while not is_settled:
        equals: dict[object, Piece] = {}
        for piece in graph_of(entry).order:
            piece.successors = [_shared(_skipped(s), equals) for s in piece.successors]
            if piece.condition and piece.successors[0] is piece.successors[1]:
                piece.condition, piece.successors = None, piece.successors[:1]
        graph, gone = graph_of(entry), set[Piece]()
        for piece in graph.order:
            while piece not in gone and (absorbed := _absorb(piece, graph)):
                gone.add(absorbed)
        is_settled = not gone


def _skipped(piece: Piece) -> Piece:
    seen = set()
    while not piece.stmts and len(piece.successors) == 1 and piece not in seen:
        seen.add(piece)
        piece = piece.successors[0]
    return piece


def _shared(piece: Piece, equals: dict[object, Piece]) -> Piece:
    if not piece.is_edge:
        return piece
    return equals.setdefault((tuple(piece.stmts), _skipped(piece.successors[0])), piece)


def _absorb(piece: Piece, graph: Graph[Piece]) -> Piece | None:
    """Take in a successor that nothing else leads to, and return it."""
    for at, inner in enumerate(piece.successors):
        if len(graph.predecessors[inner]) > 1 or inner is piece:
            continue
        if piece.condition is None:
            piece.stmts, piece.condition = piece.stmts + inner.stmts, inner.condition
            piece.successors, piece.is_edge = inner.successors, False
            return inner
        other = piece.successors[1 - at]
        if inner.condition and not inner.stmts and other in inner.successors:
            is_flipped = inner.successors[at] is other
            test = negation(inner.condition) if is_flipped else inner.condition
            piece.condition = binary("||" if at else "&&", piece.condition, test)
            piece.successors[at] = inner.successors[1 - at if is_flipped else at]
            return inner
    return None


def is_bare_return(piece: Piece) -> bool:
    return len(piece.stmts) == 1 and isinstance(piece.stmts[0], Return)
