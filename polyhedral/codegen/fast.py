"""The optimised path: one work-group's shares of the whole launch, in the scheduled order."""

from collections.abc import Iterable
from functools import reduce

from polycl.ir.build import any_of, assign, binary, cast, count, declare, long, minimum, ref, when
from polycl.ir.nodes import Comment, Expr, Return, Stmt, Var
from polycl.ir.rewrite import variables
from polycl.ir.target import Machine
from polycl.ir.types import LONG, ULONG
from polycl.polyhedral.codegen.interleave import interleave
from polycl.polyhedral.codegen.isl_tree import IslTree
from polycl.polyhedral.codegen.storage import allocate
from polycl.polyhedral.codegen.wide import LooseVectors
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly, extreme
from polycl.polyhedral.model.symbols import Derived
from polycl.polyhedral.model.tree import places
from polycl.polyhedral.normalise.form import temporary
from polycl.polyhedral.refusal import Reason, Refusal


def fast_path(
    model: Model, machine: Machine, group: Var, groups: Var, loose: LooseVectors
) -> list[Stmt]:
    """What the leader of `group`, of `groups` in all, does."""
    if missing := [name for name in model.work_items if name not in model.shares]:
        raise Refusal(Reason.BAD_STEP, f"{missing[0]} is not distributed")
    ranges = {name: _range(model, name) for name in model.work_items}
    context = model.context
    for name, (first, end) in ranges.items():
        share = model.shares[name]
        begin, stop = Poly.of(share.begin), Poly.of(share.end)
        context &= sets.between(first, begin, stop) & sets.compare(stop, "<=", end)
        context &= sets.compare(stop - begin, "<=", share.size)
    with sets.budget("generating loops"):
        tile = IslTree(*allocate(model), model.symbols).code(context.coalesce())
    body = _Dealer(model, machine).deal(ranges, group, groups, interleave(tile, loose))
    return _definitions(model, body) + body


def _range(model: Model, name: str) -> tuple[Poly, Poly]:
    """The ids along `name` for which any statement may run: from the first to before the second."""
    others = [other for other in model.symbols.iterators if other != name]
    inside = (place.statement for place in places(model.tree) if name in place.iterators)
    ids = sets.union(sets.eliminate(s.domain, others) for s in inside)
    lows, highs = sets.limits(ids.simple_hull(), name)
    first, end = model.launched[name]
    return extreme("max", [first, *lows]), extreme("min", [end, *(high + 1 for high in highs)])


def _definitions(model: Model, body: list[Stmt]) -> list[Stmt]:
    """The derived parameters that `body` needs. The guard has made sure of their values."""
    symbols, used = model.symbols, variables(*body)
    derived = {name: p for name, p in symbols.parameters.items() if isinstance(p, Derived)}
    needed = symbols.closure(name for name, p in derived.items() if p.var in used)
    return [declare(derived[n].var, symbols.definition(derived[n])) for n in needed if n in derived]


def _ceiling(a: Expr, b: Expr | int) -> Expr:
    return binary("/", binary("+", a, b - 1 if isinstance(b, int) else binary("-", b, 1)), b)


class _Dealer:
    """Cuts the launch into tiles, one share along each dimension, and deals them out evenly."""

    def __init__(self, model: Model, machine: Machine) -> None:
        self._model, self._machine = model, machine
        self._out: list[Stmt] = []

    def _let(self, hint: str, value: Expr) -> Expr:
        var = temporary(hint, value.type)
        self._out.append(declare(var, value))
        return ref(var)

    def deal(
        self, ranges: dict[str, tuple[Poly, Poly]], group: Var, groups: Var, tile: list[Stmt]
    ) -> list[Stmt]:
        code, shares = self._model.symbols.code, self._model.shares
        firsts = {
            name: self._let(f"{name}_first", code(first)) for name, (first, _) in ranges.items()
        }
        lengths = {
            n: self._let(f"{n}_length", binary("-", code(ranges[n][1]), firsts[n])) for n in ranges
        }
        self._out += when(any_of(binary("<=", n, 0) for n in lengths.values()), [Return()])
        units = {n: self._let(f"{n}_units", _ceiling(lengths[n], shares[n].unit)) for n in ranges}
        counts = self._counts(units)
        total = self._let("tiles", _product(counts.values()))
        mine = self._mine(total, ref(group), ref(groups))

        number = temporary("tile", LONG)
        rest: Expr = ref(number)
        opening: list[Stmt] = []
        for name in ranges:
            index = temporary(f"{name}_share", LONG)
            is_last = name == list(ranges)[-1]
            opening.append(declare(index, rest if is_last else binary("%", rest, counts[name])))
            rest = binary("/", rest, counts[name])
            for role, at in (
                (shares[name].begin, ref(index)),
                (shares[name].end, binary("+", ref(index), 1)),
            ):
                reached = binary(
                    "*", binary("/", binary("*", at, units[name]), counts[name]), shares[name].unit
                )
                value = minimum(reached, lengths[name]) if role == shares[name].end else reached
                opening.append(
                    declare(self._model.symbols.iterators[role], binary("+", firsts[name], value))
                )
        return [*self._out, count(number, *mine, opening + tile)]

    def _counts(self, units: dict[str, Expr]) -> dict[str, Expr]:
        """How many shares there are along each dimension.

        As few as the sizes allow, but then more, outermost first, until all cores have work.
        """
        counts = {}
        for name, share in self._model.shares.items():
            counts[name] = self._let(
                f"{name}_shares", _ceiling(units[name], share.size // share.unit)
            )
        cores = self._machine.compute_units
        self._out.append(Comment(f"Make enough tiles for {cores} compute units."))
        for name in reversed(units):
            wanted = _ceiling(long(cores), _product(c for n, c in counts.items() if n != name))
            wanted = self._let("wanted", wanted)
            even = self._let("even", binary("*", _ceiling(counts[name], wanted), wanted))
            self._out.append(assign(counts[name], minimum(even, units[name])))
        return counts

    def _mine(self, tiles: Expr, group: Expr, groups: Expr) -> tuple[Expr, Expr]:
        """This group's run of tiles. Runs are spread over all groups, since a runtime may give
        neighbouring groups to one core.
        """
        tiles = cast(tiles, ULONG)
        starts = (_ceiling(binary("*", g, tiles), groups) for g in (group, binary("+", group, 1)))
        first, end = (
            self._let(hint, long(s)) for hint, s in zip(("first", "end"), starts, strict=True)
        )
        return first, end


def _product(factors: Iterable[Expr]) -> Expr:
    return reduce(lambda a, b: binary("*", a, b), factors, long(1))
