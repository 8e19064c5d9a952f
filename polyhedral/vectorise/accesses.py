"""Loads and stores in several lanes: as one vector where they can be, else element by element."""

from dataclasses import dataclass, replace
from itertools import starmap

from polycl.ir.build import (
    all_of,
    assign,
    binary,
    cast,
    declare,
    is_integer,
    literal,
    long,
    negation,
    ref,
    type_of,
    when,
)
from polycl.ir.nodes import Call, Cast, Evaluate, Expr, Index, Node, Stmt, Var, VectorLit
from polycl.ir.rewrite import children, map_children, variables
from polycl.ir.types import BOOL, INT, LONG, Array, Pointer, bare, pointee_of, qualifiers
from polycl.polyhedral.analysis.access_patterns import (
    array_of,
    element_stride,
    index_of,
    is_own,
    may_be_row,
)
from polycl.polyhedral.analysis.strides import Stride, is_linear, stride_of
from polycl.polyhedral.normalise.form import root, scale_of, subscript, temporary, with_subscript
from polycl.polyhedral.vectorise.expressions import Widener
from polycl.polyhedral.vectorise.operations import pick, ramp, reduce_mask, resize, splat, vector_of


@dataclass(frozen=True)
class _Run:
    """The lanes' elements are neighbours from `lowest` on, if `test` holds."""

    test: Expr
    lowest: Expr
    backwards: bool = False

    @property
    def is_sure(self) -> bool:
        return self.test == literal(1)


class Accessor(Widener):
    """An idle lane at most repeats an active lane's access, or uses its own private copy."""

    def contiguous(self, access: Expr, index: Expr) -> Expr:
        """The vector that starts where `access` would with `index`."""
        if isinstance(access, Call):
            address = self.memory.address(array_of(access), index)
            t = vector_of(access.type, self.lanes)
            return Call(t, f"vload_half{self.lanes}", (literal(0, index.type), address))
        return self.memory.at(array_of(access), index, self.lanes)

    def load(self, e: Expr) -> Expr:
        run, mask = self._run(e), self._mask_for(e)
        if self.active and root(e) is not e and self.uniformity.varies(*_inner_indices(e)):
            return self.by_lane(e)
        if run is None and self._is_plain(e) and not self._is_invariant(e):
            is_tested = may_be_row(e, self.uniformity)
            if is_tested or mask or not is_linear(index_of(e), self.uniformity):
                return self.memory.gather(array_of(e), self._indices(e), mask, may_be_row=is_tested)
        if run is None:
            parts, t = self._elements(e, self._one_by_one(e), mask), vector_of(e.type, self.lanes)
            return VectorLit(t, tuple(cast(part, t.element) for part in parts))
        is_call = isinstance(e, Call)
        if mask and not is_call:
            start = self.memory.address(array_of(e), run.lowest)
            whole = self.memory.masked_load(start, self._ordered(mask, run))
        else:
            whole = self.contiguous(e, run.lowest)
        whole = self._ordered(whole, run)
        test = all_of([run.test, reduce_mask(mask, every=True)]) if mask and is_call else run.test
        if test == literal(1):
            return self.keep(whole, "loaded") if mask else whole
        result = self._varying("loaded", e)
        wide = self.variable(result)
        self.out += [
            declare(wide, literal(0, vector_of(e.type, self.lanes).element)),
            *when(test, [assign(wide, whole)], [self.each_lane(assign(result, e))]),
        ]
        return ref(wide)

    def store(self, target: Expr, value: Expr) -> None:
        """`target = value` in each active lane, for an element of memory."""
        if not self.uniformity.varies(target, value):
            self.out.append(assign(target, value))
            return
        wide, run = self.value(value), self._run(target)
        if target in self.pending:
            self.out.append(assign(self.pending[target], wide))
        elif run and run.is_sure:
            self.out.append(self._store_run(target, wide, run))
        elif not run and self._is_plain(target) and may_be_row(target, self.uniformity):
            wide = self.keep(wide, "stored")
            indices = self._indices(target)
            self.out.append(self.memory.scatter(array_of(target), indices, wide, self.active))
        else:
            stored = self._varying("stored", value)
            self.out.append(declare(self.variable(stored), wide))
            wide, each = ref(self.variable(stored)), assign(target, ref(stored))
            if run:
                self.out += when(
                    run.test, [self._store_run(target, wide, run)], [self.each_lane(each)]
                )
            elif self.active and not self._is_plain(target):
                assert isinstance(each, Evaluate)
                self.lane_by_lane(each.expr)
            else:
                if self.active:
                    wide = self.keep(self.memory.borrowed(wide, self.active), "stored")
                parts = self._elements(target, None, self.active)
                self.out += (assign(part, pick(wide, [lane])) for lane, part in enumerate(parts))

    def store_half(self, s: Call) -> bool:
        """`vstore_half` in each active lane, if it surely has unit stride."""
        if not subscript(s) or element_stride(s, self.uniformity) != Stride(1):
            return False
        address = self.memory.address(array_of(s), self.in_lane(index_of(s), 0))
        name, value = s.callee.replace("half", f"half{self.lanes}"), self.value(s.args[0])
        if self.active is None:
            self.out.append(Evaluate(replace(s, callee=name, args=(value, long(0), address))))
            return True
        stored = self._varying("stored", s.args[0])
        self.out.append(declare(self.variable(stored), value))
        whole = replace(s, callee=name, args=(ref(self.variable(stored)), long(0), address))
        each = self.each_lane(Evaluate(replace(s, args=(ref(stored), *s.args[1:]))))
        self.out += when(reduce_mask(self.active, every=True), [Evaluate(whole)], [each])
        return True

    def _is_plain(self, access: Expr) -> bool:
        """Whether `access` is a whole scalar behind a pointer."""
        is_scalar = isinstance(access, Index) and subscript(access) and access.type != BOOL
        return bool(is_scalar) and isinstance(bare(array_of(access).type), Pointer)

    def _is_invariant(self, load: Expr) -> bool:
        """Whether a compiler could hoist `load` out of its loop."""
        return self.changing is not None and self.changing.isdisjoint(variables(load))

    def _indices(self, access: Expr) -> Expr:
        index = index_of(access)
        narrow = index.operand if isinstance(index, Cast) and is_integer(index.operand) else index
        is_same = type_of(narrow).bits == INT.bits and type_of(index).bits > INT.bits
        return self.value(narrow if is_same else long(index))

    def _varying(self, hint: str, like: Expr) -> Var:
        self.uniformity.varying[var := temporary(hint, like.type)] = None
        return var

    def _mask_for(self, access: Expr) -> Expr | None:
        return None if is_own(root(access), self.uniformity) else self.active

    def _store_run(self, target: Expr, wide: Expr, run: _Run) -> Stmt:
        if mask := self._mask_for(target):
            start = self.memory.address(array_of(target), run.lowest)
            return self.memory.masked_store(
                start, self._ordered(wide, run), self._ordered(mask, run)
            )
        place = self.contiguous(target, run.lowest)
        return assign(place, self.blended(self._ordered(wide, run), place))

    def _run(self, access: Expr) -> _Run | None:
        """None unless `access` may have unit stride."""
        stride = element_stride(access, self.uniformity) if subscript(access) else None
        if not stride or abs(stride.step) != 1 or access.type == BOOL:
            return None
        first, last = (long(self.in_lane(index_of(access), lane)) for lane in (0, self.lanes - 1))
        if stride.sure:
            return _Run(literal(1), first if stride.step > 0 else last, stride.step < 0)
        first, scale = self.keep(first, "first"), scale_of(array_of(access))
        if stride.clamped and (mask := self._mask_for(access)):
            # It is often just the idle lanes that a border clamps.
            steps = binary("-", self.value(long(index_of(access))), splat(first, self.lanes))
            astray = resize(binary("!=", steps, ramp(LONG, self.lanes, scale)), INT.bits)
            astray = self.keep(binary("&", astray, mask), "astray")
            return _Run(negation(reduce_mask(astray, every=False)), first)
        return _Run(binary("==", binary("-", last, first), (self.lanes - 1) * scale), first)

    def _ordered(self, e: Expr, run: _Run) -> Expr:
        """From the order of the lanes to that of memory, or back."""
        return pick(e, list(reversed(range(self.lanes)))) if run.backwards else e

    def _elements(self, access: Expr, through: Var | None, mask: Expr | None) -> list[Expr]:
        whole = root(access)

        def at(lane: int, index: Expr) -> Expr:
            element = with_subscript(whole, through or array_of(whole), index)
            return element if whole is access else self.in_lane(_swap(access, whole, element), lane)

        return list(starmap(at, enumerate(self.each_index(index_of(whole), mask))))

    def each_index(self, index: Expr, mask: Expr | None) -> list[Expr]:
        """Each lane's `index`, from a first one and a stride, or else from a vector of them."""
        lanes = range(self.lanes)
        if is_linear(index, self.uniformity) and not mask:
            first = self.keep(long(self.in_lane(index, 0)), "first")
            stride = stride_of(index, self.uniformity)
            second = long(self.in_lane(index, 1))
            step = long(stride.step) if stride else self.keep(binary("-", second, first), "step")
            return [binary("+", first, binary("*", step, lane) if lane else 0) for lane in lanes]
        wide = self.value(index.operand if isinstance(index, Cast) else index)
        wide = self.keep(self.memory.borrowed(wide, mask) if mask else wide, "index")
        return [cast(pick(wide, [lane]), index.type) for lane in lanes]

    def _one_by_one(self, load: Expr) -> Var | None:
        """A volatile pointer to load through, unless `load` can be hoisted out of its loop.

        A compiler would make a gather instruction of plain loads, which is slower on many CPUs.
        """
        found = subscript(load)
        if not found or self._is_invariant(load) or isinstance(load, Call):
            return None
        if isinstance(bare(found[0].type), Array):
            return None
        kind = replace(qualifiers(pointee_of(found[0].type)), volatile=True)
        pointer = replace(found[0], name=temporary(found[0].name, INT).name, type=Pointer(kind))
        self.out.append(declare(pointer, ref(found[0])))
        return pointer


def _inner_indices(place: Expr) -> list[Node]:
    """The subscripts that lead from an element of memory to its part `place`."""
    if root(place) is place:
        return []
    inner, *indices = children(place)
    assert isinstance(inner, Expr)
    return [*_inner_indices(inner), *indices]


def _swap(place: Expr, whole: Expr, new: Expr) -> Expr:
    """`place`, which is a part of `whole`, as that part of `new`."""
    return new if place is whole else map_children(place, lambda child: _swap(child, whole, new))
