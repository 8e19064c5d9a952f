"""A kernel's new code, and its original body as a branch of that, for CPUs and GPUs alike."""

from dataclasses import dataclass

from polycl.ir.nodes import Declare, Function, Stmt, Var
from polycl.polyhedral.codegen.helpers import Helpers
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import rename


@dataclass(frozen=True)
class Rewritten:
    """`support` declares what `helpers` need, and they are what `kernel` needs."""

    support: tuple[Stmt, ...]
    helpers: tuple[Function, ...]
    kernel: Function


def original_body(kernel: Kernel, helpers: Helpers, moved: dict[Var, Var]) -> list[Stmt]:
    """The source's body, less the declarations of its tables and of the variables that `moved`."""
    assert kernel.source.body
    stmts, tables = kernel.source.body.stmts, helpers.tables
    moved = moved | {v: tables[d.var] for v, d in kernel.constants.items() if d.var in tables}
    return rename((s for s in stmts if not (isinstance(s, Declare) and s.var in moved)), moved)
