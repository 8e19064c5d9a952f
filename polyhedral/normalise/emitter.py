"""Collects the statements that `flatten` makes, and saves values that they would disturb."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from polycl.ir.build import assign, ref
from polycl.ir.diagnostics import Location
from polycl.ir.nodes import Declare, Expr, Stmt, Var
from polycl.ir.rewrite import children, map_children, variables, walk
from polycl.ir.types import Opaque, bare
from polycl.polyhedral.normalise.form import (
    assigned,
    is_load,
    is_product,
    temporary,
    touches_memory,
)
from polycl.polyhedral.refusal import Reason, Refusal

MAX_STATEMENTS = 20_000
"""The most statements that a kernel may have once its helpers are inlined."""

T = TypeVar("T")


@dataclass
class Emitter:
    """`escaped` variables have their address taken. `at` is the place of the current statement."""

    stmts: list[Stmt] = field(default_factory=list)
    escaped: dict[Var, None] = field(default_factory=dict)
    at: Location | None = None
    _size: int = 0

    def emit(self, *stmts: Stmt) -> None:
        self._size += len(stmts)
        if self._size > MAX_STATEMENTS:
            raise Refusal(Reason.TOO_LARGE, f"more than {MAX_STATEMENTS} statements")
        self.stmts += (s if s.loc else replace(s, loc=self.at) for s in stmts)

    def aside(self, work: Callable[[], T]) -> tuple[list[Stmt], T]:
        """The statements that `work` emits, kept out of the output, and its result."""
        outer, self.stmts = self.stmts, []
        result = work()
        inner, self.stmts = self.stmts, outer
        return inner, result

    def disturbs(self, effects: list[Stmt], value: Expr) -> bool:
        """Whether running `effects` may change `value`."""
        changed, read = assigned(*effects), variables(value)
        shared = any(is_load(n) for n in walk(value)) or any(v in self.escaped for v in read)
        writes_shared = touches_memory(*effects) or any(v in self.escaped for v in changed)
        return (shared and writes_shared) or any(v in changed for v in read)

    def hold(self, value: Expr) -> Expr:
        """`value` as it is now. A product stays one, of held factors."""
        return map_children(value, self.hold) if is_product(value) else self.keep(value)

    def keep(self, value: Expr) -> Expr:
        """`value` in a variable of its own, unless it cannot change."""
        if isinstance(bare(value.type), Opaque) or not children(value) + variables(value):
            return value
        var = temporary("value", value.type)
        self.emit(Declare(var), assign(var, value))
        return ref(var)
