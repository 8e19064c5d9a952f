"""Generic traversal and rebuilding of the IR."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields
from operator import attrgetter, is_not
from typing import Any, TypeVar, cast

from polycl.ir.nodes import Expr, Node, Ref, Var

N = TypeVar("N", bound=Node)

_LEAVES = {"str", "int", "bool", "Var", "Type", "Location", "Attribute", "None", "tuple"}


class _ChildFields(dict[type[Node], tuple[str, ...]]):
    """The fields of each kind of node that may hold nodes, as their annotations say."""

    def __missing__(self, kind: type[Node]) -> tuple[str, ...]:
        found = (f for f in fields(kind) if not _LEAVES.issuperset(re.findall(r"\w+", str(f.type))))
        return self.setdefault(kind, tuple(f.name for f in found))


_CHILD_FIELDS = _ChildFields()


class _Backwards(dict[type[Node], Callable[[Any], Iterable[Node]] | None]):
    """For each kind of node that has children, the quickest way to list them, last first."""

    def __missing__(self, kind: type[Node]) -> Callable[[Any], Iterable[Node]] | None:
        names = _CHILD_FIELDS[kind]
        if not names:
            return self.setdefault(kind, None)
        types = [f.type for f in fields(kind) if f.name in names]
        get: Callable[[Any], Any] = attrgetter(*reversed(names))
        if types in (["tuple[Expr, ...]"], ["tuple[Stmt, ...]"]):
            return self.setdefault(kind, lambda node: get(node)[::-1])
        if not {"Expr", "Block"}.issuperset(types):
            return self.setdefault(kind, lambda node: children(node)[::-1])
        return self.setdefault(kind, get if len(names) > 1 else lambda node: (get(node),))


_BACKWARDS = _Backwards()


def children(node: Node) -> list[Node]:
    """The nodes directly inside `node`, in source order."""
    found: list[Node] = []
    for name in _CHILD_FIELDS[node.__class__]:
        value = getattr(node, name)
        if isinstance(value, Node):
            found.append(value)
        elif isinstance(value, tuple):
            found += [item for item in value if isinstance(item, Node)]
    return found


def walk(*roots: Node) -> Iterator[Node]:
    """Every node of `roots`, parents before their children."""
    pending = list(reversed(roots))
    while pending:
        node = pending.pop()
        yield node
        if inside := _BACKWARDS[node.__class__]:
            pending += inside(node)


def map_children(node: N, change: Callable[[Any], Node]) -> N:
    """`node` with `change` applied to each child; `node` itself if nothing changed."""
    changes: dict[str, Any] = {}
    for name in _CHILD_FIELDS[node.__class__]:
        value = getattr(node, name)
        if isinstance(value, Node):
            if (new := change(value)) is not value:
                changes[name] = new
        elif isinstance(value, tuple):
            items = [change(item) if isinstance(item, Node) else item for item in value]
            if any(map(is_not, items, value)):
                changes[name] = tuple(items)
    if not changes:
        return node
    names: tuple[str, ...] = node.__match_args__
    values = [changes[name] if name in changes else getattr(node, name) for name in names]
    return node.__class__(*values, loc=node.loc)


def rewrite(node: N, rule: Callable[[Node], Node]) -> N:
    """Apply `rule` to every node, children first. It must keep an Expr an Expr, a Stmt a Stmt."""

    def visit(current: Node) -> Node:
        return rule(map_children(current, visit) if _CHILD_FIELDS[current.__class__] else current)

    return cast(N, visit(node))


def exchange(node: N, new: Callable[[Node], Node | None]) -> N:
    """`node` with the `new` node for each outermost one inside it that has any."""
    return map_children(node, lambda child: new(child) or exchange(child, new))


def substitute(node: N, values: Mapping[Var, Expr]) -> N:
    """`node` with each reference to a variable of `values` replaced."""
    return rewrite(node, lambda n: values.get(n.var, n) if isinstance(n, Ref) else n)


def variables(*roots: Node) -> list[Var]:
    """The variables that `roots` refer to, in order of first use."""
    return list({n.var: None for n in walk(*roots) if isinstance(n, Ref)})
