"""What a file takes from others and offers them, found even if it is not valid."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from polycl.frontend.isolation import parse_confined
from polycl.frontend.libclang import encode
from polycl.frontend.predefined import STANDARD_FILE, Setup
from polycl.frontend.unit import KEEP_GOING
from polycl.ir.nodes import Function, Stmt


def read_linkage(
    setup: Setup, main: str, texts: Sequence[tuple[str, str]]
) -> tuple[set[str], set[str], set[str]]:
    """The files read from disk, the functions defined, and those that are only declared.

    `texts` are the preludes and then `main`, by name. Passing clang's limits ends this process.
    """
    files = [(name, encode(text)) for name, text in texts]
    invocation = replace(setup.invocation(main, files, error_limit=0), flags=KEEP_GOING)
    defined, declared = set[str](), set[str]()
    with parse_confined(invocation) as unit:
        for cursor in unit.functions():
            if unit.api.clang_isCursorDefinition(cursor):
                defined.add(unit.spelling(cursor))
            elif not unit.is_implicit(cursor) and unit.location(cursor).file != STANDARD_FILE:
                declared.add(unit.spelling(cursor))
        includes = {name for name, _ in unit.inclusions() if name not in invocation.files}
    return includes, defined, declared - defined


def declared_in_headers(items: Iterable[Stmt], main: str) -> dict[str, str]:
    """For each kernel that has one, a file with its prototype that other sources could include."""
    placed = [(item, item.loc.file) for item in items if isinstance(item, Function) and item.loc]
    homes = {f.name: file for f, file in placed if f.is_kernel and f.body}
    return {f.name: file for f, file in placed if file not in (main, homes.get(f.name, file))}
