"""Gives loops back the `break`s that normalisation has turned into flags.

    while (!left && k < n) {            while (!left && k < n) {
        if (a[k]) left = 1;                 if (a[k]) { left = 1; break; }
        if (!left) k++;                     if (!left) k++;
    }                                   }

A compiler would make the flag a conditional move, so that each iteration waits for the last.
"""

from collections.abc import Sequence
from dataclasses import replace

from polycl.ir.nodes import (
    Assign,
    Block,
    Break,
    Declare,
    Evaluate,
    If,
    IntLit,
    Node,
    Ref,
    Stmt,
    Var,
    While,
)
from polycl.polyhedral.normalise.form import required_clear


def with_breaks(node: Node) -> Node:
    """A rule for `rewrite`."""
    if isinstance(node, While) and (flags := required_clear(node.condition)):
        return replace(node, body=_leaving(node.body.stmts, flags))
    return node


def _leaving(stmts: Sequence[Stmt], flags: set[Var]) -> Block:
    """If one of `flags` is set at the end of `stmts`, the loop ends without doing anything more."""
    done: list[Stmt] = []
    for s in reversed(stmts):
        match s:
            case Evaluate(Assign(_, Ref(var=var), IntLit(value=value), None)) if var in flags:
                done += [Break(), s] if value else [s]
            case If(_, then, otherwise) if flags:
                arms = _leaving(then.stmts, flags), _leaving(otherwise.stmts, flags)
                done.append(replace(s, then=arms[0], otherwise=arms[1]))
            case Block():
                done.append(_leaving(s.stmts, flags))
            case _:
                done.append(s)
        if isinstance(s, If) and not s.otherwise.stmts:
            flags = flags & required_clear(s.condition)
        elif not (isinstance(s, Declare) and s.init is None):
            flags = set()
    return Block(tuple(reversed(done)))
