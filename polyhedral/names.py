"""Names for what is added at file scope."""

from functools import cached_property

from polycl.ir.nodes import Call, Declare, DeclareType, Function, Module, Verbatim
from polycl.ir.rewrite import walk
from polycl.ir.types import Enumeration, Named
from polycl.polyhedral.launch import PREFIX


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
