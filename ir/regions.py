"""A loop nest of a plain C program, on its way to a device."""

from collections.abc import Mapping
from dataclasses import dataclass

from polycl.ir.diagnostics import Location
from polycl.ir.nodes import Function, Var
from polycl.ir.types import Scalar


class Unfit(Exception):
    """A region stays as it is. The message completes "because ..."."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message)
        self.location = location


@dataclass(frozen=True)
class Region:
    """What lies between the pragmas on the lines `location` and `last_line`, as a `function`.

    Each array is a flat pointer. `arguments` are the C expressions for the parameters. They hold if
    the C expressions in `types` have those types and the region's macros give the text `expansion`.
    `lengths` has the parameter that gives an array's declared length, and `watched` are pointers to
    scalars that an array might overlap. `prologue` is C that works out scalars before the call, and
    `epilogue` is C that gives the counters their last values.
    """

    location: Location
    last_line: int
    function: Function
    arguments: tuple[str, ...]
    types: Mapping[str, Scalar]
    expansion: str
    lengths: Mapping[Var, Var]
    watched: tuple[Var, ...]
    prologue: str
    epilogue: str


@dataclass(frozen=True)
class Offloaded:
    """`host` has the region's parameters, launches the `kernels`, and says whether it did.

    It tells the runtime of so many `arrays`. The kernels call the functions in `support`.
    """

    region: Region
    host: Function
    kernels: tuple[Function, ...]
    support: tuple[Function, ...]
    arrays: int
    summary: str
