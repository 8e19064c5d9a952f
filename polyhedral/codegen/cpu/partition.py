"""Cuts a launch into tiles at run time, and partitions them among the leaders of some groups.

These *workers* are evenly spaced among the groups, since a runtime may give neighbouring groups to
one core. There are just enough of them to balance the load, so that tiny groups cost nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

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
from polycl.ir.rewrite import variables
from polycl.ir.types import INT, LONG, ULONG
from polycl.polyhedral.codegen.chunks import ceiling, let, linearise, product
from polycl.polyhedral.launch import Launch
from polycl.polyhedral.normalise.form import rename, temporary

WORKERS_PER_CORE = 32


@dataclass(frozen=True)
class Cut:
    """`length` ids from `first` on, cut into chunks of at most `size`, in multiples of `unit`.

    `begin` and `end` get each chunk's bounds.
    """

    name: str
    first: Expr
    length: Expr
    size: int
    unit: int
    begin: Var
    end: Var


class Workers:
    """In a helper, this is worker `number` of `total`. `cores` is how many should have work."""

    def __init__(self, cores: int) -> None:
        self.number, self.total = temporary("worker", LONG), temporary("workers", LONG)
        self._cores = cores

    def elect(self, launch: Launch) -> tuple[Expr, list[Stmt], Expr]:
        """For the kernel: a quick test that most idle groups fail, declarations of `number` and
        `total`, and a last test. A group works if it passes both.

        The first thins out the groups along x alone, since Intel's runtime is slow to give the
        other ids. It holds if the id ends in enough zero bits.
        """
        bits = (WORKERS_PER_CORE * self._cores).bit_length()
        out: list[Stmt] = [Comment("Elect evenly spaced groups, whose leaders do all the work.")]

        def thinned(name: str, number: Expr, total: Expr) -> tuple[Expr, Expr, Expr]:
            zeros = cast(call("clz", ULONG, total), INT)
            shift = let(out, name, maximum(binary("-", literal(64 - bits), zeros), literal(0)))
            last = binary(">>", binary("-", total, 1), shift)
            return binary(">>", number, shift), binary("+", last, 1), shift

        ids = [(cast(ref(a.group_id), ULONG), cast(ref(a.num_groups), ULONG)) for a in launch.axes]
        (x, across), *others = ids
        is_left = binary(">=", binary("^", x, binary("-", x, 1)), binary(">>", across, bits - 1))
        number, total = linearise([thinned("shift_x", x, across)[:2], *others], ULONG)
        group, groups = let(out, "group", number), let(out, "groups", total)
        number, total, shift = thinned("shift", group, groups)
        out += (declare(self.number, number), declare(self.total, total))
        return is_left, out, binary("==", binary("<<", number, shift), group)

    def partition(self, cuts: Sequence[Cut], tile: list[Stmt]) -> list[Stmt]:
        """Run `tile` for each of this worker's tiles. The first of `cuts` runs fastest."""
        out: list[Stmt] = []
        lengths = [let(out, f"{cut.name}_length", cut.length) for cut in cuts]
        out += when(any_of(binary("<=", length, 0) for length in lengths), [Return()])
        plans = [_Plan(out, cut, length) for cut, length in zip(cuts, lengths, strict=True)]
        self._fill_cores(out, plans)
        out.append(Comment("Run this worker's tiles."))
        first, end = self._chunk(out, let(out, "tiles", product(plan.chunks for plan in plans)))
        counter = temporary("tile", LONG)
        opening: list[Stmt] = []
        rest: Expr = ref(counter)
        for plan in plans:
            plan.bound(opening, rest if plan is plans[-1] else binary("%", rest, plan.chunks))
            rest = binary("/", rest, plan.chunks)
        return [*out, count(counter, first, end, opening + tile)]

    def each_group(self, launch: Launch, is_repeat: Var | None, work: list[Stmt]) -> list[Stmt]:
        """Run `work` as each of this worker's groups would. `is_repeat` is set after the first."""
        out: list[Stmt] = [Comment("Run this worker's groups.")]
        groups = let(out, "groups", product(long(ref(axis.num_groups)) for axis in launch.axes))
        (first, end), counter = self._chunk(out, groups), temporary("group", LONG)
        opening: list[Stmt] = (
            [declare(is_repeat, binary(">", ref(counter), first))] if is_repeat else []
        )
        rest, used, ids = long(ref(counter)), variables(*work), {}
        for axis in launch.axes:
            if axis.group_id in used:
                ids[axis.group_id] = own = temporary(f"group_{axis.letter}", axis.group_id.type)
                opening.append(declare(own, binary("%", rest, long(ref(axis.num_groups)))))
            rest = binary("/", rest, long(ref(axis.num_groups)))
        return [*out, count(counter, first, end, opening + rename(work, ids))]

    def _chunk(self, out: list[Stmt], whole: Expr) -> tuple[Expr, Expr]:
        """Where this worker's part of `whole` things starts and ends."""
        first, end = (
            let(out, hint, ceiling(binary("*", n, whole), ref(self.total)))
            for hint, n in (("first", ref(self.number)), ("end", binary("+", ref(self.number), 1)))
        )
        return first, end

    def _fill_cores(self, out: list[Stmt], plans: list["_Plan"]) -> None:
        """Make more and shorter chunks, outermost loop first, until every core has a tile.

        If that is not enough, stop rounding the chunks to whole vectors and register tiles.
        """

        def spread(plan: _Plan, into: list[Stmt]) -> None:
            others = product(other.chunks for other in plans if other is not plan)
            wanted = let(into, "wanted", ceiling(long(self._cores), others))
            even = binary("*", ceiling(plan.chunks, wanted), wanted)
            into.append(assign(plan.chunks, minimum(even, plan.units)))

        out.append(Comment(f"Make enough tiles for {self._cores} compute units."))
        for plan in reversed(plans):
            spread(plan, out)
        for plan in (plan for plan in reversed(plans) if plan.cut.unit > 1):
            finer = [assign(plan.unit, long(1)), assign(plan.units, plan.length)]
            spread(plan, finer)
            out += when(binary("<", product(other.chunks for other in plans), self._cores), finer)


class _Plan:
    """The variables that say how one dimension is cut: into `units` of `unit`, and `chunks`."""

    def __init__(self, out: list[Stmt], cut: Cut, length: Expr) -> None:
        self.cut, self.length = cut, length
        self.unit = let(out, f"{cut.name}_unit", long(cut.unit)) if cut.unit > 1 else long(1)
        self.units = let(out, f"{cut.name}_units", ceiling(length, long(cut.unit)))
        self.chunks = let(
            out, f"{cut.name}_chunks", ceiling(self.units, long(cut.size // cut.unit))
        )

    def bound(self, out: list[Stmt], index: Expr) -> None:
        """Declare the bounds of chunk `index`. The first few chunks are one unit longer."""
        cut, index = self.cut, let(out, f"{self.cut.name}_chunk", index)
        each, longer = (binary(op, self.units, self.chunks) for op in "/%")
        for var, at in ((cut.begin, index), (cut.end, binary("+", index, 1))):
            units = binary("+", binary("*", at, each), minimum(at, longer))
            reached = binary("*", units, self.unit)
            reached = minimum(reached, self.length) if var is cut.end else reached
            out.append(declare(var, binary("+", cut.first, reached)))
