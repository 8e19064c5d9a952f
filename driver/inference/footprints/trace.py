"""All that any work-item may do under one launch."""

from dataclasses import dataclass, field

from polycl.inference.footprints.conditions import Condition
from polycl.inference.footprints.faults import Fault
from polycl.inference.footprints.solver import Solver
from polycl.ir.nodes import Node, Var
from polycl.polyhedral.model.poly import Poly


@dataclass(frozen=True)
class Access:
    """`width` bytes of `array` from `start`, used in a `mode` `when` a condition holds.

    Two accesses of one group are separated by a barrier if their `epoch` differs. `causes` are the
    expression itself, and the conditions around it.
    """

    array: Var
    start: Poly
    width: int
    mode: str
    when: Condition
    epoch: Poly
    causes: tuple[Node, ...]


@dataclass(frozen=True)
class Hazard:
    """A launch has `fault` if `when` can hold."""

    when: Condition
    fault: Fault


@dataclass
class Trace:
    """`groups` and `lanes` are the group and local ids. `work` counts a work-item's operations, and
    `loads` the components that it reads from memory.
    """

    solver: Solver
    groups: tuple[Poly, ...]
    lanes: tuple[Poly, ...]
    accesses: list[Access] = field(default_factory=list)
    hazards: list[Hazard] = field(default_factory=list)
    work: float = 0
    loads: float = 0
