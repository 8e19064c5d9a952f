"""PTX and AMDGPU output, for which the back end needs the front end: its builtins are OpenCL C."""

from dataclasses import replace

from polycl.compiler.settings import Settings, names
from polycl.frontend import parse
from polycl.ir import simt
from polycl.ir.nodes import Module
from polycl.ir.target import Dialect


def with_sub_groups(settings: Settings) -> Settings:
    """These targets have the sub-group builtins, whatever the device."""
    return replace(
        settings, target=replace(settings.target, dialect=_extended(settings.target.dialect))
    )


def parse_builtins(source: str) -> Module:
    dialect = _extended(Dialect(200, 200))
    return parse(source, filename="<builtins>", dialect=dialect, expendable=True).module


def _extended(dialect: Dialect) -> Dialect:
    return replace(dialect, extensions=names([*dialect.extensions, *simt.EXTENSIONS]))
