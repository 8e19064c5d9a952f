"""What pycparser's tree of a region does with its scalars. All goes by name: `unshadow` first."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from pycparser import c_ast

LOOPS = c_ast.For | c_ast.While | c_ast.DoWhile


def children(node: Any) -> list[Any]:
    return list(node or ())


def walk(node: Any) -> Iterator[Any]:
    if node is not None:
        yield node
        for child in children(node):
            yield from walk(child)


def unshadow(tree: Any) -> None:
    """Renames each declaration in `tree` that hides a variable which `tree` also uses."""
    outer, numbers = set[str](), count(1)

    def visit(node: Any, visible: dict[str, str], *, renames: bool) -> None:
        rest = children(node)
        if isinstance(node, c_ast.Compound | c_ast.For):
            visible = dict(visible)
        elif isinstance(node, c_ast.Decl):
            visit(rest.pop(0), visible, renames=renames)  # Its lengths do not see it yet.
            hides = renames and (node.name in outer or node.name in visible)
            name = f"polycl_{node.name}{next(numbers)}" if hides else node.name
            visible[node.name] = node.name = name
            if isinstance(node.type, c_ast.TypeDecl):
                node.type.declname = name
        elif isinstance(node, c_ast.ID) and node.name in visible:
            node.name = visible[node.name]
        elif isinstance(node, c_ast.ID):
            outer.add(node.name)
        for child in rest:
            visit(child, visible, renames=renames)

    visit(tree, {}, renames=False)
    visit(tree, {}, renames=True)


def _changed_by(node: Any) -> str | None:
    match node:
        case (
            c_ast.Assignment(lvalue=c_ast.ID(name=name))
            | c_ast.UnaryOp(op="++" | "--" | "p++" | "p--", expr=c_ast.ID(name=name))
        ):
            return str(name)
    return None


def written(*trees: Any) -> set[str]:
    return {name for tree in trees for node in walk(tree) if (name := _changed_by(node))}


def declared(tree: Any) -> set[str]:
    return {node.name for node in walk(tree) if isinstance(node, c_ast.Decl)}


def is_set_first(tree: Any, name: str) -> bool:
    """Whether no path through `tree` reads `name` before it assigns it."""
    early_reads = []

    def is_set_after(node: Any, is_set: bool) -> bool:
        match node:
            case c_ast.ID() if node.name == name and not is_set:
                early_reads.append(node)
            case c_ast.Assignment(op="=", lvalue=c_ast.ID(name=target)):
                return is_set_after(node.rvalue, is_set) or target == name
            case c_ast.For():
                is_set = is_set_after(node.cond, is_set_after(node.init, is_set))
                is_set_after(node.stmt, is_set)
                is_set_after(node.next, is_set)
                return is_set
            case c_ast.If():
                is_set = is_set_after(node.cond, is_set)
                return is_set_after(node.iftrue, is_set) & is_set_after(node.iffalse, is_set)
            case c_ast.Compound() | c_ast.ExprList():
                for child in children(node):
                    is_set = is_set_after(child, is_set)
                return is_set
        for child in children(node):
            is_set_after(child, is_set)
        return is_set

    is_set_after(tree, False)
    return not early_reads


def plain_counters(tree: Any) -> set[str]:
    """The counters, if the loops' headers and the conditions around them need nothing else."""
    nodes = list(walk(tree))
    jumps = c_ast.Break | c_ast.Continue | c_ast.While | c_ast.DoWhile
    if any(isinstance(node, jumps) for node in nodes):
        return set()
    headers = [part for n in nodes if isinstance(n, c_ast.For) for part in (n.init, n.next)]
    in_headers = {node for part in headers for node in walk(part)}
    elsewhere = [node for node in nodes if node not in in_headers]
    data = {_changed_by(n) for n in elsewhere}
    data |= {n.name for n in elsewhere if isinstance(n, c_ast.Decl)}
    counters = {name for name in written(*headers) if name not in data}
    sizes = (n for n in nodes if isinstance(n, c_ast.UnaryOp) and n.op == "sizeof")
    unevaluated = {node for size in sizes for node in walk(size)}
    for node in walk(skeleton(tree, counters)):
        match node:
            case c_ast.ID() if node.name in data:
                return set()
            case c_ast.ArrayRef() | c_ast.FuncCall() | c_ast.UnaryOp(op="*") if (
                node not in unevaluated
            ):
                return set()
    return counters


def skeleton(node: Any, counters: set[str]) -> Any:
    """The loops of `node` that set `counters`, with the loops and the branches around them."""
    match node:
        case c_ast.Compound():
            kept = [s for item in children(node) if (s := skeleton(item, counters))]
            return c_ast.Compound(kept) if kept else None
        case c_ast.If():
            yes, no = (skeleton(arm, counters) for arm in (node.iftrue, node.iffalse))
            if yes or no:
                return c_ast.If(node.cond, c_ast.Compound([yes] if yes else []), no)
        case c_ast.For():
            body = skeleton(node.stmt, counters)
            if body or counters & written(node.init, node.next):
                return c_ast.For(node.init, node.cond, node.next, body or c_ast.Compound([]))
    return None
