"""A whole file: its licence, a header, the macro guards and then the code."""

from collections.abc import Sequence

from polycl.cbackend.declarators import Tagged
from polycl.cbackend.guards import guards
from polycl.cbackend.statements import StatementPrinter, comment
from polycl.cbackend.wrapping import wrap
from polycl.ir import nodes as ir
from polycl.ir.stack import with_deep_stack
from polycl.ir.types import Type


def print_module(module: ir.Module, *, header: Sequence[str] = ()) -> str:
    """`module` as one self-contained file of OpenCL C, with `header` as a comment at its top."""
    code = with_deep_stack(lambda: _code(module))
    top = "\n".join(map(comment, header))
    sections = (module.licence, top, guards(module.environment, code), code)
    return "\n\n".join(filter(None, sections)) + "\n"


def print_expr(expr: ir.Expr) -> str:
    return StatementPrinter(120, {}).expression(expr)


def print_type(t: Type, name: str = "") -> str:
    """The name of type `t`, or a declaration of `name` with that type."""
    return StatementPrinter(120, {}).declaration(t, name)


def _code(module: ir.Module) -> str:
    tags: dict[Tagged, str] = {}
    while True:
        printer = StatementPrinter(module.language_version, tags)
        text = _spaced(list(printer.sequence(module.items)))
        if not printer.nameless:
            return text
        for t in printer.nameless:
            tags[t] = f"polycl_tag_{len(tags)}"


def _spaced(items: list[tuple[ir.Stmt, str]]) -> str:
    """Blank lines separate items, except one-liners of a kind, and a comment from its subject."""
    parts: list[str] = []
    previous: ir.Stmt | None = None
    for item, text in items:
        if not isinstance(item, ir.Verbatim):
            text = wrap(text)
        if previous:
            alike = type(item) is type(previous) and "\n" not in text and "\n" not in parts[-1]
            parts.append("\n" if alike or isinstance(previous, ir.Comment) else "\n\n")
        parts.append(text)
        previous = item
    return "".join(parts)
