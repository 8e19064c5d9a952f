"""Names for what is added at file scope."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property

from polycl.ir.nodes import Call, Declare, DeclareType, Function, Module, Node, Stmt, Verbatim
from polycl.ir.rewrite import rewrite, walk
from polycl.ir.types import Enumeration, Named, Space, qualifiers
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.refusal import Reason, Refusal


class FileScope:
    """`names` are those that a module declares. `internal` keeps a function from being linked."""

    def __init__(self, module: Module) -> None:
        self._items = module.items
        self.names: set[str] = set()
        self.internal = ("static",) if module.language_version >= 120 else ()
        for item in module.items:
            match item:
                case Function(name=name) | DeclareType(Named(name=name)):
                    self.names.add(name)
                case Declare(var):
                    self.names.add(var.name)
                case DeclareType(Enumeration(enumerators=enumerators)):
                    self.names.update(e.name for e in enumerators)
                case Verbatim():
                    self.names.update(item.names)

    @cached_property
    def called(self) -> set[str]:
        calls = (n for n in walk(*self._items) if isinstance(n, Call))
        return {call.callee for call in calls if not call.builtin}

    def prefix(self, kernel: str) -> str:
        """What the names that serve `kernel` start with. One word follows, so no two clash."""
        prefix, count = f"{PREFIX}{kernel}_", 1
        while any(name.startswith(prefix) for name in self.names):
            count += 1
            prefix = f"{PREFIX}{count}_{kernel}_"
        return prefix

    def require_replaceable(self, kernel: Function) -> None:
        """Raises `Refusal` unless the callers of `kernel` could call a plain copy of it instead."""
        if any(isinstance(i, Verbatim) and kernel.name in i.mentions for i in self._items):
            raise Refusal(Reason.UNSUPPORTED, "a caller that is kept as text")
        spaces = {qualifiers(n.var.type).space for n in walk(kernel) if isinstance(n, Declare)}
        if spaces & {Space.LOCAL, Space.CONSTANT} and kernel.name in self.called:
            raise Refusal(Reason.UNSUPPORTED, "__local or __constant variables, and is called")

    def copies(self, kernels: Iterable[str]) -> dict[str, str]:
        """For each of `kernels` that is called, the name of the plain copy that takes its calls."""
        return {name: self.prefix(name) + "original" for name in kernels if name in self.called}


def redirected(item: Stmt, copies: Mapping[str, str]) -> Stmt:
    """`item` with calls of the `copies` for those of their kernels."""

    def rule(node: Node) -> Node:
        if isinstance(node, Call) and not node.builtin and node.callee in copies:
            return replace(node, callee=copies[node.callee])
        return node

    return rewrite(item, rule) if copies else item
