"""A whole file: its licence, a header, the macro guards and then the code."""

from collections.abc import Sequence

from polycl.cbackend.declarators import Tagged
from polycl.cbackend.guards import guards
from polycl.cbackend.statements import StatementPrinter, comment
from polycl.ir import nodes as ir
from polycl.ir.stack import with_deep_stack
from polycl.ir.types import Type


def print_module(module: ir.Module, *, header: Sequence[str] = ()) -> str:
    """`module` as one self-contained file of OpenCL C, with `header` as a comment at its top."""
    code = with_deep_stack(lambda: _code(module))
    top = "\n".join(map(comment, header))
    sections = (module.licence, top, guards(module.environment, code), code)
    return "\n\n".join(filter(None, sections)) + "\n"


def print_type(t: Type, name: str = "") -> str:
    """The name of type `t`, or a declaration of `name` with that type."""
    return StatementPrinter(120, {}).declaration(t, name)


def _code(module: ir.Module) -> str:
    tags: dict[Tagged, str] = {}
    while True:
        printer = StatementPrinter(module.language_version, tags)
        text = printer.spaced(module.items)
        if not printer.nameless:
            return text
        for t in printer.nameless:
            tags[t] = f"polycl_tag_{len(tags)}"
