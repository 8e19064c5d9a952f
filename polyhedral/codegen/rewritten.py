"""A kernel's new code, for CPUs and GPUs alike."""

from dataclasses import dataclass

from polycl.ir.nodes import Function, Stmt


@dataclass(frozen=True)
class Rewritten:
    """`support` declares what `helpers` need, and they are what `kernel` needs."""

    support: tuple[Stmt, ...]
    helpers: tuple[Function, ...]
    kernel: Function
