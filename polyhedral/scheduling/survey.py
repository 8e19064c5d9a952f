"""What the scheduler needs to know of a statement: how often it runs, and how it walks memory."""

from functools import cached_property
from math import prod

from polycl.ir.nodes import Assign, Binary, Call, Conditional, Expr, For, If, Node, Ref, Var, While
from polycl.ir.rewrite import children, walk
from polycl.polyhedral.analysis.access_patterns import (
    AccessPattern,
    element_bytes,
    interleave_groups,
    pattern_of,
)
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.accesses import Access
from polycl.polyhedral.model.handles import LoopId, StatementId
from polycl.polyhedral.model.model import Model
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.tree import Place, statements
from polycl.polyhedral.normalise.form import assigned, declared, is_array, subscript

UNKNOWN_TRIPS = 100
"""The guess for a loop whose length is not a constant."""


class Survey:
    """Facts about the statement `name` in `model`."""

    def __init__(self, model: Model, name: StatementId) -> None:
        self.model, self.name = model, name
        self.place: Place = model.place(name)
        self.loops = self.place.iterators
        self.own_loops = [n for n in self.loops if n.lineage[0] not in model.work_items]
        self._patterns: dict[tuple[Access, LoopId], AccessPattern] = {}
        self._exprs: dict[Access, Expr] = {}
        self._interleaved: dict[tuple[LoopId, bool], set[Expr]] = {}
        self._uniformities: dict[LoopId, Uniformity] = {}

    @cached_property
    def body(self) -> list[Node]:
        return [self.model.symbols.lower(s) for s in self.place.statement.body]

    @cached_property
    def memory(self) -> list[Access]:
        """The accesses to arrays that outlive the statement."""
        return [a for a in dict.fromkeys(self.place.statement.accesses) if a.is_memory]

    @cached_property
    def trips(self) -> dict[LoopId, int]:
        """A guess at the length of each loop around the statement."""
        domain, found = self.place.statement.domain, {}
        for name in self.loops:
            other = self.model.symbols.companion(name, "other")
            inner = self.loops[self.loops.index(name) + 1 :]
            iterations = sets.eliminate(domain, inner)
            iterations &= self.model.symbols.facts(sets.names_in(iterations))
            span = sets.greatest(
                iterations & sets.rename(iterations, {name: other}), Poly.of(name) - other
            )
            found[name] = UNKNOWN_TRIPS if span is None or span > 1 << 20 else span + 1
            found[name] = min(found[name], self.model.box.get(name, found[name]))
        return found

    @cached_property
    def operations(self) -> int:
        """A guess at the arithmetic in one instance."""
        return max(1, sum(map(operations, self.place.statement.body)))

    @cached_property
    def weight(self) -> int:
        """A guess at the arithmetic in one work-item."""
        return self.operations * prod(self.trips[name] for name in self.own_loops)

    @cached_property
    def accumulators(self) -> int:
        """How many values the statement keeps from one instance to the next; at least 1."""
        return max(1, len({a.expr for a in self.place.statement.accesses if a.writes}))

    @cached_property
    def latency(self) -> int:
        """A guess at the cycles between instances that a variable's recurrence enforces."""
        body = self.place.statement.body
        changes = [n for n in walk(*body) if isinstance(n, Assign) and isinstance(n.target, Ref)]
        longest = 0
        for var in assigned(*body).keys() - declared(*body).keys():
            ready = {var: 0}
            for change in changes:
                assert isinstance(change.target, Ref)
                if (after := _ready(change.value, ready)) is not None:
                    ready[change.target.var] = after
            longest = max(longest, ready[var])
        return longest

    @cached_property
    def element_bytes(self) -> int:
        return element_bytes(self.body)

    def uniformity(self, loop: LoopId) -> Uniformity:
        if loop not in self._uniformities:
            symbols = self.model.symbols
            whole = [symbols.lower(part) for s in statements(self.model.tree) for part in s.body]
            own = (v for v, scope in self.model.private.items() if is_array(v) and loop in scope)
            self._uniformities[loop] = Uniformity(whole, symbols.iterators[loop], also=own)
        return self._uniformities[loop]

    def pattern(self, access: Access, loop: LoopId) -> AccessPattern:
        if (access, loop) not in self._patterns:
            kind = pattern_of(self._lowered(access), self.uniformity(loop))
            selection = self.model.selection
            if selection and selection.loop == loop and kind is not AccessPattern.UNIFORM:
                kind = AccessPattern.GATHER
            elif kind is AccessPattern.STRIDED and self._is_interleaved(access, loop):
                kind = AccessPattern.INTERLEAVED
            self._patterns[access, loop] = kind
        return self._patterns[access, loop]

    def _lowered(self, access: Access) -> Expr:
        if access not in self._exprs:
            self._exprs[access] = self.model.symbols.lower(access.expr)
        return self._exprs[access]

    def _is_interleaved(self, access: Access, loop: LoopId) -> bool:
        if (key := (loop, access.writes)) not in self._interleaved:
            alike = (a for a in self.memory if a.certain and a.writes == access.writes)
            groups = interleave_groups(map(self._lowered, alike), self.uniformity(loop), {})
            self._interleaved[key] = {e for group in groups for e in group}
        return self._lowered(access) in self._interleaved[key]

    def frequency(self, access: Access) -> float:
        """The fraction of instances that make `access`, once it is hoisted out of inner loops."""
        fraction = 1.0
        for name in reversed(self.own_loops):
            if access.index is None or access.index.involves([name]):
                break
            fraction /= self.trips[name]
        return fraction

    def crossings(self, vector: LoopId) -> list[tuple[Access, LoopId]]:
        """The accesses that are strided along `vector` but have unit stride in the innermost other
        loop, each with that loop.
        """
        inner = [name for name in self.loops if name != vector][-1:]
        strided = (a for a in self.memory if self.pattern(a, vector) is AccessPattern.STRIDED)
        pairs = ((a, name) for a in strided for name in inner)
        return [pair for pair in pairs if self.pattern(*pair) is AccessPattern.UNIT_STRIDE]

    def divergent(self, loop: LoopId) -> list[If | For | While]:
        """The branches and loops in the statement at which iterations of `loop` may diverge."""
        found = (n for n in walk(*self.body) if isinstance(n, If | For | While))
        return [s for s in found if self.uniformity(loop).diverges(s)]


def surveyed(model: Model) -> list[Survey]:
    """The statements, busiest first."""
    surveys = (Survey(model, s.name) for s in statements(model.tree))
    return sorted(surveys, key=lambda survey: -survey.weight)


def _ready(node: Node, ready: dict[Var, int]) -> int | None:
    """The cycle in which `node` has its value, if it waits for any of the variables `ready`."""
    if isinstance(node, Ref):
        return ready.get(node.var)
    waits = [at for child in children(node) if (at := _ready(child, ready)) is not None]
    if not waits:
        return None
    is_slow = isinstance(node, Call) or (isinstance(node, Binary) and node.op in ("/", "%"))
    return max(waits) + (12 if is_slow else 3 if isinstance(node, Binary) else 1)


def operations(node: Node, iterations: int = UNKNOWN_TRIPS) -> int:
    """A guess at the arithmetic in `node`, subscripts aside, if each loop has `iterations`."""
    if subscript(node):
        return 1
    own = 4 if isinstance(node, Call) else isinstance(node, Binary | Conditional)
    inside = own + sum(operations(child, iterations) for child in children(node))
    return inside * iterations if isinstance(node, For | While) else inside
