"""What each pass takes and returns."""

from dataclasses import dataclass, field
from functools import cached_property

from polycl.ir.nodes import Block, Declare, Function, Var
from polycl.ir.rewrite import variables, walk
from polycl.ir.types import Space, pointee_of, qualifiers
from polycl.polyhedral.launch import Axis, Launch
from polycl.polyhedral.normalise import form
from polycl.polyhedral.normalise.eligibility import Reach


@dataclass(frozen=True)
class Kernel:
    """What one work-item of `source` does, in normal form once all passes have run.

    Besides its own variables, `body` refers to the parameters of `source`, the variables of
    `launch`, the `constants` that functions declare, the pointers to `shared` (`__local`)
    variables, the `views` of any of those, and constants at file scope.
    `id_names` has the user's names for the ids. If it `keeps_tests`, no test moves into or out of
    a loop's own. That is slower, but gives statements the names that stored schedules may use.
    """

    source: Function
    body: Block
    launch: Launch
    reach: Reach
    constants: dict[Var, Declare] = field(default_factory=dict)
    shared: dict[Var, Var] = field(default_factory=dict)
    views: dict[Var, Var] = field(default_factory=dict)
    id_names: dict[Var, str] = field(default_factory=dict)
    keeps_tests: bool = False

    @cached_property
    def size(self) -> int:
        """How many nodes the body has."""
        return sum(1 for _ in walk(self.body))

    @property
    def cooperates(self) -> bool:
        """Whether the work-items of a group meet at barriers or share `__local` memory."""
        arrays = (var for var in variables(self.body) if form.is_array(var))
        is_shared = any(qualifiers(pointee_of(var.type)).space is Space.LOCAL for var in arrays)
        return is_shared or form.has_barrier(self.body)

    @property
    def invariant(self) -> set[Var]:
        """The variables that are the same throughout a launch."""
        sizes = (size for axis in self.launch.axes for size in axis.sizes)
        return {*self.source.params, self.launch.work_dim, *sizes}

    @property
    def required_sides(self) -> tuple[int, ...]:
        """The size of every group, if the source says so in plain numbers."""
        for attribute in self.source.attributes:
            sizes = (attribute.arguments or "").replace(" ", "").split(",")
            if attribute.name.strip("_") == "reqd_work_group_size" and all(map(str.isdigit, sizes)):
                return tuple(map(int, sizes))
        return ()

    @property
    def axes(self) -> list[Axis]:
        """The dimensions along which work-items differ."""
        used = variables(self.body)
        return [axis for axis in self.launch.axes if any(var in used for var in axis.ids)]

    @property
    def dimensions(self) -> int:
        """How many a launch needs, up to the last of `axes`."""
        return max((axis.number for axis in self.axes), default=0) + 1
