"""Variables that stand for what the work-item functions return."""

from dataclasses import dataclass, fields

from polycl.ir.build import binary, call, cast, choose, literal, ref
from polycl.ir.nodes import Cast, Expr, Var
from polycl.ir.types import UINT, Scalar, integer, size_t

PREFIX = "pcl_"
"""Starts every generated name."""

WARP = 32
"""How many work-items a GPU runs together."""


@dataclass(frozen=True)
class Axis:
    """One dimension of the NDRange."""

    number: int
    global_id: Var
    local_id: Var
    group_id: Var
    global_offset: Var
    global_size: Var
    local_size: Var
    num_groups: Var

    @property
    def letter(self) -> str:
        return "xyz"[self.number]

    @property
    def ids(self) -> tuple[Var, ...]:
        return self.global_id, self.local_id, self.group_id

    @property
    def group_start(self) -> Expr:
        """The group's first global id. The last group may be smaller than the others.

        A leader could ask for its own, but on PoCL 7 that would cost every idle work-item time.
        """
        size, number = ref(self.local_size), ref(self.group_id)
        is_last = binary("==", binary("+", number, 1), ref(self.num_groups))
        before = choose(
            is_last, binary("-", ref(self.global_size), size), binary("*", number, size)
        )
        return binary("+", ref(self.global_offset), before)

    @property
    def groups_are_alike(self) -> Expr:
        whole = binary("*", ref(self.local_size), ref(self.num_groups))
        return binary("==", whole, ref(self.global_size))

    @property
    def sizes(self) -> tuple[Var, ...]:
        return self.global_offset, self.global_size, self.local_size, self.num_groups


_QUERIES = [field.name for field in fields(Axis) if field.type is Var]


class Launch:
    """The variables of one kernel's launch. `queries` gives the call that each one stands for."""

    def __init__(self, address_bits: int) -> None:
        self.size_type: Scalar = integer(address_bits, signed=False)
        self.work_dim = Var(PREFIX + "work_dim", UINT)
        self.queries: dict[Var, Expr] = {self.work_dim: call("get_work_dim", UINT)}
        self.axes = tuple(self._axis(number) for number in range(3))

    def _axis(self, number: int) -> Axis:
        spelled = size_t(self.size_type.bits)
        made = [Var(f"{PREFIX}{query}_{'xyz'[number]}", spelled) for query in _QUERIES]
        for var, query in zip(made, _QUERIES, strict=True):
            self.queries[var] = call(
                "get_" + query, spelled, Cast(UINT, literal(number), implicit=True)
            )
        return Axis(number, *made)

    def answer(self, function: str, dimension: int) -> Expr | None:
        """The value of `function(dimension)`, if these variables can give it."""
        query = function.removeprefix("get_")
        if query == "work_dim":
            return ref(self.work_dim)
        if query in ("global_linear_id", "local_linear_id"):
            return self._linear_id(within_group=query.startswith("local"))
        if query in _QUERIES and 0 <= dimension < 3:
            return ref(getattr(self.axes[dimension], query))
        return None

    def _linear_id(self, *, within_group: bool) -> Expr:
        total = literal(0, self.size_type)
        for axis in reversed(self.axes):
            if within_group:
                position, size = cast(ref(axis.local_id), self.size_type), axis.local_size
            else:
                position = binary("-", ref(axis.global_id), ref(axis.global_offset))
                size = axis.global_size
            total = binary("+", binary("*", total, ref(size)), position)
        return total
