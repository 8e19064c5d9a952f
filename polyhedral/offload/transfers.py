"""Host code that works out which run of each array a region uses, and which it writes."""

from collections.abc import Iterator

import islpy as isl

from polycl.ir.build import all_of, binary, call, literal, when
from polycl.ir.nodes import Evaluate, Expr, For, If, Stmt, Var, While
from polycl.ir.regions import Unfit
from polycl.ir.rewrite import walk
from polycl.ir.types import VOID
from polycl.polyhedral.codegen.isl_tree import condition
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.accesses import Access, accesses_of
from polycl.polyhedral.model.assumptions import Assumption, never, rules_out
from polycl.polyhedral.model.dependences import Pair
from polycl.polyhedral.model.handles import AUXILIARY
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly, extreme
from polycl.polyhedral.model.tree import Place, places, statements
from polycl.polyhedral.normalise.form import is_array

_UNCOUNTED = (
    "the iterations of a loop cannot be counted: it needs affine bounds and a constant step, with "
    "no break and no test of data around it"
)
_Parts = list[tuple[Poly, Poly]]
"""Strides with their subscripts, outermost first."""


def runtime_call(name: str, *arguments: Expr | int) -> Stmt:
    return Evaluate(call(name, VOID, *(literal(a) if isinstance(a, int) else a for a in arguments)))


def require_affine(model: Model) -> None:
    """Raises `Unfit` unless it is known which elements of buffers each statement may use."""
    for s in statements(model.tree):
        for access in (a for a in s.accesses if a.index is None and a.target not in model.private):
            loops = (node for node in walk(*s.body) if isinstance(node, For | While))
            if loop := next((n for n in loops if access.expr in walk(n)), None):
                raise Unfit(_UNCOUNTED, loop.loc or access.expr.loc)
            raise Unfit(f"a subscript of '{access.target.name}' is not affine", access.expr.loc)


class Transfers:
    """`touches` tell the runtime of each access, if `assumptions` hold. `arrays` go by number."""

    def __init__(self, model: Model, arrays: list[Var], bounded: set[Var]) -> None:
        """The `bounded` arrays have a declared length, or exist only on the device."""
        self._model, self._symbols, self._arrays = model, model.symbols, arrays
        self.assumptions: list[Assumption] = []
        self.touches: list[Stmt] = []
        sized, first_uses = set(bounded), dict[Var, Access]()
        for place in places(model.tree):
            s, certain = place.statement, set(_certain(place.statement.body))
            own = {a: a.expr in certain for a in s.accesses if a.target in arrays}
            sized |= {a.target for a, is_certain in own.items() if is_certain}
            first_uses = {a.target: a for a in own} | first_uses
            for piece in map(isl.Set.from_basic_set, s.domain.get_basic_sets()):
                calls = (c for a, sure in own.items() for c in self._calls(place, piece, a, sure))
                runs = sets.eliminate(piece, self._symbols.iterators)
                test = condition(runs, sets.everything(), self._symbols)
                self.touches += when(test, dict.fromkeys(calls))
        for array in (array for array in arrays if array not in sized):
            why = f"'{array.name}' is used only under conditions on data, so its size is unknown"
            raise Unfit(why, first_uses[array].expr.loc)

    def _calls(self, place: Place, piece: isl.Set, access: Access, sure: bool) -> Iterator[Stmt]:
        assert access.index is not None
        parts, code = self._parts(access.index), self._symbols.code
        low, high = map(code, self._ends(parts, piece))
        run = self._arrays.index(access.target), low, high
        yield runtime_call("touch", *run, access.writes, sure)
        if access.writes and sure and self._is_box(parts, piece):
            inner = (self._ends(parts[at:], piece) for at in range(1, len(parts) + 1))
            no_gaps = all_of(
                binary("<=", code(stride), code(last - first + 1))
                for (stride, _), (first, last) in zip(parts, inner, strict=True)
                if stride != last - first + 1
            )
            yield from when(no_gaps, [runtime_call("fill", *run, self._is_first(place, access))])

    def _parts(self, index: Poly) -> _Parts:
        """Going backwards along a diagonal is a falling subscript, not a negative stride."""
        parts = self._symbols.delinearise(index).items()
        return [(-stride, -own) if stride.content < 0 else (stride, own) for stride, own in parts]

    def _is_box(self, parts: _Parts, piece: isl.Set) -> bool:
        """Whether the subscripts take every combination of values between their bounds."""
        iterators = list(self._symbols.iterators)
        image, box = piece, sets.eliminate(piece, iterators)
        for at, (_, subscript) in enumerate(parts):
            value, linear = Poly.of(AUXILIARY.companion(f"subscript{at}")), self._symbols.linear
            low, high = -self._greatest(-subscript, piece), self._greatest(subscript, piece)
            image &= sets.compare(value, "==", linear(subscript))
            box &= sets.between(linear(low), value, linear(high) + 1)
        return box.is_subset(sets.eliminate(image, iterators))

    def _is_first(self, writer: Place, write: Access) -> bool:
        """Whether no element is read before `write` sets it."""
        for place in places(self._model.tree):
            pair = Pair(self._model, place, writer)
            ordered = pair.instances(pair.order())
            for read in place.statement.accesses:
                if read.target is write.target and not read.writes:
                    meeting, needs = pair.meeting(read, write, ordered)
                    is_apart = meeting.is_empty() and not rules_out(self._symbols, needs, ordered)
                    if place.statement is writer.statement or not is_apart:
                        return False
                    self.assumptions += needs
        return True

    def _ends(self, parts: _Parts, domain: isl.Set) -> tuple[Poly, Poly]:
        backwards = [(stride, -subscript) for stride, subscript in parts]
        return -self._last(backwards, domain), self._last(parts, domain)

    def _last(self, parts: _Parts, domain: isl.Set) -> Poly:
        """An upper bound on the sum of strides times subscripts. It is exact unless rows overlap.

        A triangle ends in its last row, which may be short: the bound of a box would be past that.
        """
        if not parts:
            return Poly()
        (stride, subscript), *rest = parts
        top, box = self._greatest(subscript, domain), self._last(rest, domain)
        backwards = sets.compare(self._symbols.linear(stride), "<", 0)
        self.assumptions += never(self._symbols, backwards, f"the stride {stride} is not negative")
        if len(rest) != 1:
            return top * stride + box
        in_last_row = domain & sets.compare(
            self._symbols.linear(subscript), "==", self._symbols.linear(top)
        )
        if (own := self._last(rest, in_last_row)) == box:
            return top * stride + box
        return top * stride + extreme("max", [extreme("min", [own, box]), box - stride])

    def _greatest(self, subscript: Poly, domain: isl.Set) -> Poly:
        if ends := sets.bounds(domain, self._symbols.linear(subscript), self._symbols.iterators):
            return ends[1]
        raise Unfit("a subscript has no bounds")


def _certain(body: tuple[Stmt, ...]) -> Iterator[Expr]:
    """The elements that `body` uses whichever way its branches go."""
    yield from (a.expr for a in accesses_of(body) if a.certain and is_array(a.target))
    for s in (s for s in body if isinstance(s, If)):
        yield from set(_certain(s.then.stmts)).intersection(_certain(s.otherwise.stmts))
