"""The loops over work-items, however a kernel spells its ids.

* An id built from the group's and the local id is the global id again: the group's id cancels.
* An id that is split by `/` and `%` becomes one iterator for each digit.
* A grid-stride loop becomes the loop over work-items, if its iterations prove to be independent.
"""

from dataclasses import dataclass, field, replace

import islpy as isl

from polycl.ir.build import binary, cast, ref, uncast
from polycl.ir.nodes import Assign, Binary, Block, Cast, Expr, For, If, IntLit, Ref, Stmt, Var
from polycl.ir.rewrite import substitute, variables, walk
from polycl.ir.types import INT, scalar_of
from polycl.polyhedral.launch import PREFIX, Axis
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.assumptions import Assumption, never, within
from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.model.phases import Extent
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.model.reader import Reader
from polycl.polyhedral.model.symbols import LIMIT, NotAffine, Symbols, affine
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import counter_of

LEAST_RADIX = 16
"""A division by a smaller constant scales an id; it does not split it into coordinates."""


@dataclass
class WorkItems:
    """`body` runs once for each point of `domain`; `launched` has each iterator's range.

    `known` gives each id as a polynomial. It may hold the symbols `groups`, which isl must not see;
    where those do not cancel, `formulas` gives code for the id. `unproven` iterators came from
    grid-stride loops. `phantoms` are points of `domain` that may lie outside the launch.
    """

    kernel: Kernel
    symbols: Symbols
    invariant: set[Var]
    body: tuple[Stmt, ...]
    domain: isl.Set = field(default_factory=sets.everything)
    context: isl.Set = field(default_factory=sets.everything)
    usual: isl.Set = field(default_factory=sets.everything)
    phantoms: isl.Set = field(default_factory=sets.nothing)
    launched: dict[LoopId, tuple[Poly, Poly]] = field(default_factory=dict)
    known: dict[Var, Poly] = field(default_factory=dict)
    formulas: dict[Var, Expr] = field(default_factory=dict)
    groups: list[LoopId] = field(default_factory=list)
    unproven: list[LoopId] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    used: list[str] = field(default_factory=list)

    def add(self, axis: Axis, *, strides: bool) -> None:
        """Add the loops for one dimension. `strides` allows a grid-stride loop to be one."""
        first, size = self._size(axis.global_offset), self._size(axis.global_size)
        self.context &= sets.compare(first, ">=", 0) & sets.compare(size, ">=", 1)
        self.usual &= sets.compare(first, "==", 0)
        self._assume(sets.compare(first + size, ">", LIMIT), "global ids fit in an int")
        name = self.symbols.new_iterator(
            self.kernel.id_names.get(axis.global_id, PREFIX + axis.letter)
        )
        self._identify(axis, name, Poly.of(name), first)

        before = list(self.launched)
        stride_end = self._take_stride_loop(axis, name) if strides else None
        end = first + size if stride_end is None else stride_end
        if radices := self._radices(name, first):
            self._assume(sets.compare(first, "!=", 0), "the launch has no offset")
            self._identify(axis, name, self._digits(name, radices, end), first)
        else:
            self._launch(name, first, end)
        self.unproven += [n for n in self.launched if n not in before and stride_end is not None]

    def add_extent(self, extent: Extent) -> None:
        """Add the loop along one side of a phase's box."""
        name = self.symbols.new_iterator(extent.counter.name)
        first, end = (
            Poly.of(e.value) if isinstance(e, IntLit) else self.symbols.given(cast(e, INT), hint)
            for e, hint in ((extent.first, f"{name}_first"), (extent.end, f"{name}_end"))
        )
        self.context &= sets.between(Poly(), first, end) & sets.compare(end, "<=", extent.most)
        self.known[extent.counter] = Poly.of(name)
        self._launch(name, first, end)

    def _size(self, var: Var) -> Poly:
        poly = self.symbols.given(ref(var), var.name)
        self.used += poly.symbols
        return poly

    def _assume(self, excluded: isl.Set, claim: str) -> None:
        self.assumptions += never(self.symbols, excluded, claim)

    def _launch(self, name: LoopId, first: Poly, end: Poly) -> None:
        self.launched[name] = first, end
        self.domain &= sets.between(first, Poly.of(name), end)
        self.used += end.symbols

    def _read(self, e: Expr, counters: dict[Var, Poly] | None = None) -> Poly | None:
        """`e` up to wrapping, which is enough to spot a pattern."""
        try:
            known = self.known | (counters or {})
            return Reader(self.symbols, known, self.invariant, self.domain).modular(e)
        except NotAffine:
            return None

    def _identify(self, axis: Axis, name: LoopId, position: Poly, first: Poly) -> None:
        self.known[axis.global_id] = position
        if {axis.local_id, axis.group_id}.isdisjoint(variables(*self.body)):
            return
        group, width = self.symbols.companion(name, "group"), self._size(axis.local_size)
        if spelled := _spelled_width(self.body, axis):
            self._assume(sets.compare(width, "!=", spelled), f"work-groups are {spelled} wide")
            width = Poly.of(spelled)
        self.known[axis.group_id] = Poly.of(group)
        self.known[axis.local_id] = position - first - width * group
        self.groups.append(group)
        for var, op in ((axis.group_id, "/"), (axis.local_id, "%")):
            self.formulas[var] = binary(op, affine(position - first), affine(width))

    # Grid-stride loops

    def _take_stride_loop(self, axis: Axis, name: LoopId) -> Poly | None:
        """If the whole body is `for (i = id; i < end; i += size)`, drop the loop; give `end`."""
        ends: list[Poly] = []

        def visit(stmts: tuple[Stmt, ...]) -> tuple[Stmt, ...]:
            match stmts:
                case (For() as loop,) if end := self._stride_end(loop, axis, name):
                    ends.append(end)
                    counter = counter_of(loop)[0]
                    position = cast(ref(axis.global_id), counter.type)
                    return substitute(loop.body, {counter: position}).stmts
                case (If(condition, then, Block(())) as s,) if not _mentions(condition, axis):
                    return (replace(s, then=Block(visit(then.stmts))),)
                case (For() as loop,) if not _mentions(replace(loop, body=Block()), axis):
                    if any(_mentions(loop.init[0], other) for other in self.kernel.axes):
                        return (replace(loop, body=Block(visit(loop.body.stmts))),)
            return stmts

        self.body = visit(self.body)
        return ends[0] if ends else None

    def _stride_end(self, loop: For, axis: Axis, name: LoopId) -> Poly | None:
        (counter, start), test = counter_of(loop), loop.condition
        position, first = Poly.of(name), self._size(axis.global_offset)
        if not (isinstance(test, Binary) and test.op == "<" and _keeps_ints(test.left)):
            return None
        assert isinstance(loop.step, Assign)
        if not (_keeps_ints(start) and _keeps_ints(loop.step.value)):
            return None
        begin, left, step = (
            self._read(e, {counter: position}) for e in (start, test.left, loop.step.value)
        )
        sizes = (
            self._size(axis.global_size),
            self._size(axis.num_groups) * self._size(axis.local_size),
        )
        is_stride = left == position and step is not None and step - position in sizes
        if not is_stride or begin not in (position, position - first) or _mentions(loop.body, axis):
            return None
        reader = Reader(self.symbols, {}, self.invariant, self.domain)
        try:
            end = self.symbols.derived(reader.exact(test.right))
        except NotAffine:
            return None
        for need in reader.needs:
            self.assumptions += within(
                self.symbols, need.value, need.limits, need.where, need.location
            )
        if begin != position:
            self._assume(sets.compare(first, "!=", 0), "the launch has no offset")
        self.used += (*reader.used, *end.symbols)
        return end

    # Digits

    def _radices(self, name: LoopId, first: Poly) -> list[Poly]:
        """The radices in which the body reads the id, least significant first."""
        divisions = [n for n in walk(*self.body) if isinstance(n, Binary) and n.op in ("/", ">>")]
        remainders = [n for n in walk(*self.body) if isinstance(n, Binary) and n.op == "%"]
        ids = (Poly.of(name), Poly.of(name) - first)

        def divisor(e: Binary) -> Poly | None:
            by = self._read(e.right)
            if e.op == ">>":
                count = (by and by.constant) or 0
                by = Poly.of(1 << count) if 0 < count < 31 else None
            below = scale(e.left)
            return below * by if by and below and not self.symbols.varies(by) else None

        def scale(e: Expr) -> Poly | None:
            """What the id has been divided by to give `e`."""
            if isinstance(e, Cast):
                return scale(e.operand)
            if isinstance(e, Binary) and e.op in ("/", ">>"):
                return divisor(e)
            if self._read(e) in ids:
                return Poly.of(1)
            return scale(e.left) if isinstance(e, Binary) and e.op in ("%", "-", "&") else None

        has_rest = len(self.kernel.axes) == 1 or any(map(divisor, remainders))
        if not (has_rest and any(map(divisor, divisions))):
            return []
        found = dict.fromkeys(d for e in divisions + remainders if (d := divisor(e)))
        radices: list[Poly] = []
        reached = Poly.of(1)
        for whole in sorted(found, key=lambda d: (len(d.terms[0][0]), d.terms[0][1])):
            radix, rest = whole.divide(reached)
            least = 2 if radices else LEAST_RADIX
            if not rest and (radix.constant is None or radix.constant >= least):
                radices.append(radix)
                reached = whole
        return radices

    def _digits(self, name: LoopId, radices: list[Poly], end: Poly) -> Poly:
        """Launch one iterator for each digit of the ids below `end`, and return the id."""
        symbols, position, weight = self.symbols, Poly(), Poly.of(1)
        for at, radix in enumerate(radices):
            digit, bound = symbols.new_iterator(f"{PREFIX}{name}_digit{at}"), symbols.derived(radix)
            self._assume(sets.compare(bound, "<", 1), f"{radix} is positive")
            self._launch(digit, Poly(), bound)
            position, weight = position + weight * digit, weight * radix
        top = symbols.new_iterator(f"{PREFIX}{name}_digit{len(radices)}")
        self._launch(top, Poly(), symbols.derived(end + weight - 1, "/", weight))
        self.phantoms |= sets.compare(Poly.of(top), ">=", symbols.derived(end, "/", weight))
        return position + weight * top


def _mentions(node: Stmt | Expr, axis: Axis) -> bool:
    return not set(axis.ids).isdisjoint(variables(node))


def _keeps_ints(e: Expr) -> bool:
    """Whether `e` only adds and multiplies ids and sizes, in types that hold any of them."""
    t = scalar_of(e.type)
    is_wide = t is not None and t.is_integer and t.bits >= 32
    match e:
        case Cast(operand=inner):
            return is_wide and _keeps_ints(inner)
        case Binary(_, "+" | "*", left, right):
            return _keeps_ints(left) and _keeps_ints(right)
    return is_wide and (isinstance(e, Ref) or (isinstance(e, IntLit) and e.value > 0))


def _spelled_width(body: tuple[Stmt, ...], axis: Axis) -> int | None:
    """The constant in `group_id * constant + local_id`, where the body has just one such."""
    widths = set()
    for node in walk(*body):
        if isinstance(node, Binary) and node.op == "+":
            for product, other in ((node.left, node.right), (node.right, node.left)):
                match uncast(product), uncast(other):
                    case Binary(_, "*", a, b), Ref(var=var) if var is axis.local_id:
                        for group, factor in ((uncast(a), b), (uncast(b), a)):
                            if group == ref(axis.group_id) and isinstance(factor, IntLit):
                                widths.add(factor.value)
    return widths.pop() if len(widths) == 1 and min(widths) > 0 else None
