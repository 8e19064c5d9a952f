"""Cuts a launch into tiles at run time, and deals them out to the leaders of some work-groups.

The *dealers* are evenly spaced among the groups, since a runtime may give neighbouring groups to
one core. There are just enough of them to balance the load, so that tiny groups cost nothing.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

from polycl.ir.build import (
    any_of,
    assign,
    binary,
    call,
    cast,
    count,
    declare,
    literal,
    long,
    maximum,
    minimum,
    ref,
    when,
)
from polycl.ir.nodes import Comment, Expr, Return, Stmt, Var
from polycl.ir.types import INT, LONG, ULONG
from polycl.polyhedral.launch import Launch
from polycl.polyhedral.normalise.form import temporary

WORKERS_PER_CORE = 32


@dataclass(frozen=True)
class Cut:
    """`length` ids from `first` on, cut into shares of at most `size`, in multiples of `unit`.

    `begin` and `end` get each share's bounds.
    """

    name: str
    first: Expr
    length: Expr
    size: int
    unit: int
    begin: Var
    end: Var


class Workers:
    """In a helper, this is dealer `number` of `total`. `cores` is how many should have work."""

    def __init__(self, cores: int) -> None:
        self.number, self.total = temporary("dealer", LONG), temporary("dealers", LONG)
        self._cores = cores

    def elect(self, launch: Launch) -> tuple[list[Stmt], Expr]:
        """For the kernel: declarations of `number` and `total`, and whether this group deals."""
        *lower, top = launch.axes
        number, total = cast(ref(top.group_id), ULONG), cast(ref(top.num_groups), ULONG)
        for axis in reversed(lower):
            number = binary("+", binary("*", number, ref(axis.num_groups)), ref(axis.group_id))
            total = binary("*", total, ref(axis.num_groups))
        out: list[Stmt] = []
        group, groups = _let(out, "group", number), _let(out, "groups", total)
        most = 64 - (WORKERS_PER_CORE * self._cores).bit_length()
        spare = _let(
            out, "spare", binary("-", literal(most), cast(call("clz", ULONG, groups), INT))
        )
        shift = _let(out, "shift", maximum(spare, literal(0)))
        out.append(declare(self.number, binary(">>", group, shift)))
        out.append(declare(self.total, binary("+", binary(">>", binary("-", groups, 1), shift), 1)))
        return out, binary("==", binary("<<", cast(ref(self.number), ULONG), shift), group)

    def partition(self, cuts: Sequence[Cut], tile: list[Stmt]) -> list[Stmt]:
        """Run `tile` for each of this dealer's tiles. The first of `cuts` runs fastest."""
        out: list[Stmt] = []
        lengths = [_let(out, f"{cut.name}_length", cut.length) for cut in cuts]
        out += when(any_of(binary("<=", length, 0) for length in lengths), [Return()])
        plans = [_Plan(out, cut, length) for cut, length in zip(cuts, lengths, strict=True)]
        self._fill_cores(out, plans)
        tiles, number = (
            _let(out, "tiles", _product(plan.chunks for plan in plans)),
            ref(self.number),
        )
        first, end = (
            _let(out, hint, _ceiling(binary("*", n, tiles), ref(self.total)))
            for hint, n in (("first", number), ("end", binary("+", number, 1)))
        )
        counter = temporary("tile", LONG)
        opening: list[Stmt] = []
        rest: Expr = ref(counter)
        for plan in plans:
            plan.bound(opening, rest if plan is plans[-1] else binary("%", rest, plan.chunks))
            rest = binary("/", rest, plan.chunks)
        return [*out, count(counter, first, end, opening + tile)]

    def _fill_cores(self, out: list[Stmt], plans: list["_Plan"]) -> None:
        """Cut finer, outermost first, until each core has a tile; at last give up the units."""

        def spread(plan: _Plan, into: list[Stmt]) -> None:
            others = _product(other.chunks for other in plans if other is not plan)
            wanted = _let(into, "wanted", _ceiling(long(self._cores), others))
            even = binary("*", _ceiling(plan.chunks, wanted), wanted)
            into.append(assign(plan.chunks, minimum(even, plan.units)))

        out.append(Comment(f"Make enough tiles for {self._cores} compute units."))
        for plan in reversed(plans):
            spread(plan, out)
        for plan in (plan for plan in reversed(plans) if plan.cut.unit > 1):
            finer = [assign(plan.unit, long(1)), assign(plan.units, plan.length)]
            spread(plan, finer)
            out += when(binary("<", _product(other.chunks for other in plans), self._cores), finer)


class _Plan:
    """The variables that say how one dimension is cut: into `units` of `unit`, and `chunks`."""

    def __init__(self, out: list[Stmt], cut: Cut, length: Expr) -> None:
        self.cut, self.length = cut, length
        self.unit = _let(out, f"{cut.name}_unit", long(cut.unit)) if cut.unit > 1 else long(1)
        self.units = _let(out, f"{cut.name}_units", _ceiling(length, long(cut.unit)))
        self.chunks = _let(
            out, f"{cut.name}_shares", _ceiling(self.units, long(cut.size // cut.unit))
        )

    def bound(self, out: list[Stmt], index: Expr) -> None:
        """Declare the bounds of share `index`. The first few shares are one unit longer."""
        cut, index = self.cut, _let(out, f"{self.cut.name}_share", index)
        each, longer = (binary(op, self.units, self.chunks) for op in "/%")
        for var, at in ((cut.begin, index), (cut.end, binary("+", index, 1))):
            reached = binary(
                "*", binary("+", binary("*", at, each), minimum(at, longer)), self.unit
            )
            out.append(
                declare(
                    var,
                    binary(
                        "+", cut.first, minimum(reached, self.length) if var is cut.end else reached
                    ),
                )
            )


def _let(out: list[Stmt], hint: str, value: Expr) -> Expr:
    var = temporary(hint, value.type)
    out.append(declare(var, value))
    return ref(var)


def _ceiling(a: Expr, b: Expr) -> Expr:
    return binary("/", binary("+", a, binary("-", b, 1)), b)


def _product(factors: Iterable[Expr]) -> Expr:
    return reduce(lambda a, b: binary("*", a, b), factors, long(1))
