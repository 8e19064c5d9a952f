"""Host code that works out which run of each array a region reads, and which it writes."""

from collections.abc import Iterator

import islpy as isl

from polycl.ir.build import call, literal, when
from polycl.ir.nodes import Evaluate, Expr, If, Stmt, Var
from polycl.ir.regions import Unfit
from polycl.ir.types import VOID
from polycl.polyhedral.codegen.isl_tree import condition
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.accesses import Access, accesses_of
from polycl.polyhedral.model.assumptions import Assumption, never
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly, extreme
from polycl.polyhedral.model.tree import Statement, statements
from polycl.polyhedral.normalise.form import is_array


class Transfers:
    """`touches` tell the runtime of each access, if `assumptions` hold. `arrays` go by number."""

    def __init__(self, model: Model, arrays: list[Var], bounded: set[Var]) -> None:
        """The declared length of the `bounded` arrays is known."""
        self._symbols, self._arrays = model.symbols, arrays
        self.assumptions: list[Assumption] = []
        self.touches: list[Stmt] = []
        sure: set[Var] = set()
        doubtful: dict[Var, Access] = {}
        for s in statements(model.tree):
            certain = set(_certain(s.body))
            for access in (a for a in s.accesses if a.target in arrays):
                sure.update([access.target] * (access.expr in certain))
                doubtful.setdefault(access.target, access)
            self.touches += self._of_statement(s, certain)
        for array, access in doubtful.items():
            if array not in sure | bounded:
                why = (
                    f"'{array.name}' is used only under conditions on data, so its size is unknown"
                )
                raise Unfit(why, access.expr.loc)

    def _of_statement(self, s: Statement, certain: set[Expr]) -> Iterator[Stmt]:
        for piece in map(isl.Set.from_basic_set, s.domain.get_basic_sets()):
            calls: dict[Stmt, None] = {}
            for access in (a for a in dict.fromkeys(s.accesses) if a.target in self._arrays):
                if access.index is None:
                    raise Unfit(
                        f"a subscript of '{access.target.name}' is not affine", access.expr.loc
                    )
                parts = list(self._symbols.delinearise(access.index).items())
                ends = (
                    -self._last([(stride, -part) for stride, part in parts], piece),
                    self._last(parts, piece),
                )
                flags = map(literal, (access.writes, access.expr in certain))
                number = literal(self._arrays.index(access.target))
                calls[
                    Evaluate(call("touch", VOID, number, *map(self._symbols.code, ends), *flags))
                ] = None
            runs = sets.eliminate(piece, self._symbols.iterators)
            yield from when(condition(runs, sets.everything(), self._symbols), calls)

    def _last(self, parts: list[tuple[Poly, Poly]], domain: isl.Set) -> Poly:
        """A bound on the sum of strides times subscripts that is reached if rows do not overlap.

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
        own = extreme("min", [self._last(rest, in_last_row), box])
        return top * stride + extreme("max", [own, box - stride])

    def _greatest(self, subscript: Poly, domain: isl.Set) -> Poly:
        if ends := sets.bounds(domain, self._symbols.linear(subscript), self._symbols.iterators):
            return ends[1]
        raise Unfit("a subscript has no bounds")


def _certain(body: tuple[Stmt, ...]) -> Iterator[Expr]:
    """The elements that `body` uses whichever way its branches go."""
    yield from (a.expr for a in accesses_of(body) if a.certain and is_array(a.target))
    for s in (s for s in body if isinstance(s, If)):
        yield from set(_certain(s.then.stmts)).intersection(_certain(s.otherwise.stmts))
