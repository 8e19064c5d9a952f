"""A leader runs a box of work-items, which is its group or a tile of the launch, phase by phase.

    for t:                              for t:
        tile[l] = a[t + l];                 for l: tile[l] = a[t + l];
        barrier();              ->          for l: sum = sums[l];
        for k: sum += tile[k];                     for k: sum += tile[k];
        barrier();                                 sums[l] = sum;

Between barriers the work-items are independent, so each phase's loops over them may be vectorised
and jammed with no assumption. They are wherever that is estimated to pay. Variables that are live
across a barrier get one copy for each work-item, unless they are uniform.

The fallback is the same phases as plain loops, for any launch. It cannot be the original body,
since PoCL miscompiles barriers that stand under a condition.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf

from polycl.ir.build import (
    all_of,
    assign,
    binary,
    cast,
    chain,
    count,
    declare,
    element,
    fold_casts,
    is_zero,
    long,
    maximum,
    minimum,
    ref,
    when,
)
from polycl.ir.layout import size_of
from polycl.ir.nodes import Block, Declare, Evaluate, Expr, For, If, Node, Stmt, Var, While
from polycl.ir.rewrite import children, rewrite, substitute, variables, walk
from polycl.ir.types import LONG
from polycl.polyhedral.analysis.access_patterns import AccessPattern, pattern_of
from polycl.polyhedral.analysis.costs import GUESSED_GROUP, Style, cycles, is_elementwise, trips
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.groups.boxes import Box, group_box, tile_box
from polycl.polyhedral.groups.copies import homes, lifetimes
from polycl.polyhedral.groups.divergence import converge
from polycl.polyhedral.groups.early_exits import share_counters
from polycl.polyhedral.groups.integers import Integers
from polycl.polyhedral.groups.linear import split_linear
from polycl.polyhedral.groups.promotion import promote
from polycl.polyhedral.groups.ranges import Bound, Ranges, sink
from polycl.polyhedral.launch import PREFIX, Axis
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import (
    assigned,
    buffer_for,
    declared,
    has_barrier,
    has_effect,
    has_loop,
    is_array,
    map_blocks,
    rename,
    subscript,
    temporary,
    touches_memory,
    with_subscript,
)
from polycl.polyhedral.normalise.liveness import narrow_scopes, remove_dead_code
from polycl.polyhedral.normalise.propagate import propagate
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.vectorise.loops import Elementwise, Planned

FAST_BYTES, FALLBACK_BYTES = 896 * 1024, 1792 * 1024
"""The room for the work-items' copies. A thread's stack may be as small as 2 MiB."""

_PADDING = 16
"""Keeps the copies of an array's elements out of each other's cache sets."""
_USUAL_GROUP = 256
"""A cut is not worth sending groups of this size to the fallback."""
_VECTOR_MARGIN = 1.2
"""Vector code is larger, and its estimate is less sure."""
_LARGE_NODES = 2000
"""A larger kernel gets no remainder loops: a group that would need them takes the fallback."""
_JAMMED_NODES = 600
"""A larger body has enough independent work without a second vector beside it."""


@dataclass(frozen=True)
class Phased:
    """`body` does the work of `box` if `guard` holds, for at most `capacity` work-items.

    `phases` are what one work-item does between barriers, with `counters` for its place in the box,
    the vectorised one first. `whole` is all of that with the barriers. `vectorised` phases are
    vector code, and a work-item is estimated to take `cycles`.
    """

    box: Box
    guard: Expr
    body: list[Stmt]
    phases: list[list[Stmt]]
    counters: list[Var]
    capacity: int
    whole: Block
    vectorised: int
    cycles: float


def split_at_barriers(kernel: Kernel, lanes: int) -> Phased:
    used = variables(kernel.body)
    axes = [a for a in kernel.axes if a.global_id in used or a.local_id in used]
    if not kernel.body.stmts:
        raise Refusal(Reason.NO_EFFECT)
    if not kernel.axes:
        raise Refusal(Reason.NO_WORK_ITEMS)
    integers = Integers(kernel)
    counters = _counters(kernel, axes or kernel.axes[:1])
    stmts = share_counters(integers.with_named_loads(kernel.body.stmts))
    if stmts != list(kernel.body.stmts):
        stmts = narrow_scopes(remove_dead_code(propagate(stmts, {}), set()))
    body = Block(tuple(promote(sink(map(integers.exact, stmts)))))

    def misfit(axis: Axis) -> float:
        """Groups are nearly always widest along x, so another axis must have rows to offer."""
        placed = _placed(body, group_box(kernel, exact=True), counters)
        rows = _unit_strides(placed, Uniformity(placed.stmts, counters[axis]))
        return -rows if rows > 0 or not axis.number else inf

    if len(counters) > 1:
        counters = {axis: counters[axis] for axis in sorted(counters, key=misfit)}
    by_group = is_bound_to_groups(kernel)
    box = group_box(kernel, exact=True) if by_group else tile_box(kernel, [*counters], lanes)
    body, guard = _placed(body, box, counters), [*box.tests(counters), *integers.tests]
    for counter in counters.values():
        body = split_linear(body, counter)
    cut = Block(tuple(Ranges(body, [*counters.values()]).with_cuts(body.stmts)))
    with suppress(Refusal):
        phased = _Splitter(kernel, box, counters, cut, lanes).split(guard, body)
        if phased.capacity >= (min(_USUAL_GROUP, box.most) if by_group else box.most):
            return phased
    return _Splitter(kernel, box, counters, body, lanes).split(guard, body)


def fallback_phases(kernel: Kernel) -> list[Stmt]:
    """The leader's work in any group."""
    box, counters = group_box(kernel, exact=False), _counters(kernel, kernel.launch.axes)
    body = _placed(kernel.body, box, counters)
    return _Splitter(kernel, box, counters, body, 1).split([], body).body


def is_bound_to_groups(kernel: Kernel) -> bool:
    """Whether `kernel` asks about its group, or shares anything with it."""
    used = variables(kernel.body)
    asked = (v for a in kernel.launch.axes for v in (a.local_id, a.group_id, a.local_size))
    return kernel.cooperates or any(var in used for var in asked)


def _counters(kernel: Kernel, axes: Iterable[Axis]) -> dict[Axis, Var]:
    names = kernel.id_names
    return {a: Var(names.get(a.local_id, f"{PREFIX}local_{a.letter}"), LONG) for a in axes}


def _placed(body: Block, box: Box, counters: Mapping[Axis, Var]) -> Block:
    """`body` in terms of `counters`."""
    values: dict[Var, Expr] = dict(box.constants)
    for axis, counter in counters.items():
        start, t = box.starts[axis], axis.global_id.type
        values[axis.global_id] = cast(binary("+", start, cast(ref(counter), start.type)), t)
        values[axis.local_id] = cast(ref(counter), t)
    return rewrite(substitute(body, values), fold_casts)


@dataclass(frozen=True)
class _Region:
    """The work-items from `firsts` to `ends`, of which there is just one along each `single`
    counter. The code for them is estimated to run `times` for each work-item of the box.
    """

    firsts: dict[Var, Expr]
    ends: dict[Var, Expr]
    single: frozenset[Var] = frozenset()
    times: float = 1


class _Splitter:
    """With one lane, it assumes nothing of the launch."""

    def __init__(
        self, kernel: Kernel, box: Box, counters: dict[Axis, Var], body: Block, lanes: int
    ) -> None:
        self._box, self._lanes, self._axes = box, lanes, list(counters)
        self._counters = list(counters.values())
        self._body, self._votes, self._ranges = converge(
            body, self._counters, with_ranges=lanes > 1
        )
        self._uniformity = self._ranges.uniformity
        self._item: Expr = ref(self._counters[-1])
        for axis in reversed(self._axes[:-1]):
            self._item = binary("+", binary("*", self._item, box.sizes[axis]), ref(counters[axis]))
        self._live_across_barriers = lifetimes(self._body)
        self._phases: list[list[Stmt]] = []
        self._vectorised, self._cycles = 0, 0.0
        self._whole_vectors: Expr | None = None

        own = [var for var in self._live_across_barriers if var in self._uniformity.varying]
        bits, owners = kernel.launch.size_type.bits, homes(self._live_across_barriers, own)
        each = max(1, sum(size_of(var.type, bits) for var in set(owners.values())))
        self._capacity = box.most
        while lanes > 1 and (self._capacity + _PADDING) * each > FAST_BYTES and self._capacity > 1:
            self._capacity //= 2
        if (self._capacity + _PADDING) * each > FALLBACK_BYTES:
            raise Refusal(Reason.PRIVATE_MEMORY, max(own, key=lambda v: size_of(v.type, bits)).name)
        buffers = {var: buffer_for(var, self._capacity + _PADDING, "_of") for var in owners}
        self._copies = {var: buffers[owner] for var, owner in owners.items()}

    def split(self, tests: list[Expr], whole: Block) -> Phased:
        box, counters = self._box, self._counters
        sizes = {
            counter: box.sizes[axis] for axis, counter in zip(self._axes, counters, strict=True)
        }
        if self._lanes > 1 and not box.tiles and sum(1 for _ in walk(whole)) > _LARGE_NODES:
            self._whole_vectors = sizes[counters[0]]
            tests = [*tests, binary("==", binary("%", self._whole_vectors, self._lanes), 0)]
        work = self._skeleton(self._body.stmts, _Region(dict.fromkeys(sizes, long(0)), sizes))
        used = variables(*work)
        named = (declare(var, value) for var, value in box.definitions.items() if var in used)
        body = [*named, *map(Declare, (*dict.fromkeys(self._copies.values()), *self._votes)), *work]
        if self._copies and self._capacity < box.most:
            items = chain("*", sizes.values())
            tests = [*tests, binary("<=", items, self._capacity)]
        figures = self._capacity, whole, self._vectorised, self._cycles
        return Phased(box, all_of(tests), body, self._phases, counters, *figures)

    def _skeleton(self, stmts: Sequence[Stmt], region: _Region) -> list[Stmt]:
        """The control flow around the barriers, which the work-items of `region` share."""
        done: list[Stmt] = []
        run: list[Stmt] = []
        for s in stmts:
            if not has_barrier(s):
                run.append(s)
                continue
            done += self._phase(run, region)
            run = []
            if not isinstance(s, Evaluate):
                done += self._control(s, region)
        return done + self._phase(run, region)

    def _control(self, s: Stmt, region: _Region) -> list[Stmt]:
        if isinstance(s, For | While):
            region = replace(region, times=region.times * trips(s))
        if not self._uniformity.diverges(s):
            return [map_blocks(s, lambda body: self._skeleton(body, region))]
        bounds = self._ranges.bounds_of(s)
        assert bounds
        opening, inner = _narrowed(region, bounds)
        remain = all_of(
            binary("<", inner.firsts[c], inner.ends[c]) for c in {b.counter: 0 for b in bounds}
        )
        if isinstance(s, If):
            return [*opening, *when(remain, self._skeleton(s.then.stmts, inner))]
        assert isinstance(s, For) and s.step and bounds[0].end
        end = inner.ends[bounds[0].counter]  # Those that have left the loop never come back.
        onwards = [Evaluate(s.step), assign(end, minimum(end, bounds[0].end))]
        iteration = Block((*self._skeleton(s.body.stmts, inner), *onwards))
        return [Block((*s.init, *opening, While(remain, iteration, loc=s.loc)))]

    def _phase(self, stmts: list[Stmt], region: _Region) -> list[Stmt]:
        """Each work-item works on its own copy of what is live across a barrier.

        A uniform variable has only one home, which gets the last work-item's value afterwards.
        What is the same for all work-items is done once.
        """
        live_across = self._live_across_barriers
        fresh = {s.var: None for s in stmts if isinstance(s, Declare) and s.var in live_across}
        ahead: list[Stmt] = [Declare(var) for var in fresh if var not in self._copies]
        stmts = [s for s in stmts if not (isinstance(s, Declare) and s.var in live_across)]
        if not (self._uniformity.varies(*stmts) or any(map(has_effect, walk(*stmts)))):
            return ahead + [rewrite(s, _left_to_the_vendor) for s in stmts]
        changed = assigned(*stmts)
        live = (var for var in variables(*stmts) if var in live_across and not is_array(var))
        own = {var: replace(var) for var in live if var in self._copies or var in changed}
        places = {
            v: element(self._copies[v], self._item) if v in self._copies else ref(v) for v in own
        }
        after = {v: temporary(v.name + "_next", v.type) for v in own if v not in self._copies}
        body = [
            *(Declare(own[v]) if v in fresh else declare(own[v], places[v]) for v in own),
            *(rewrite(s, self._own_element) for s in rename(stmts, own)),
            *(assign(after.get(v) or places[v], ref(own[v])) for v in own if v in changed),
        ]
        self._phases.append(body)
        settled = [assign(var, ref(new)) for var, new in after.items()]
        loops = self._over_work_items(body, region)
        return [*ahead, *map(Declare, after.values()), *loops, *settled]

    def _own_element(self, node: Node) -> Node:
        if isinstance(node, Expr) and (found := subscript(node)) and found[0] in self._copies:
            index = binary("+", binary("*", long(found[1]), self._capacity + _PADDING), self._item)
            return with_subscript(node, self._copies[found[0]], index)
        return node

    def _over_work_items(self, body: list[Stmt], region: _Region) -> list[Stmt]:
        """Vectorise along the first counter. Jam the second or, if there is none, the first."""
        counters, shapes = self._counters, [(1, 1)] * 3
        if self._lanes > 1:
            along = Uniformity(body, counters[0])
            widths = [1] if counters[0] in region.single else [1, self._lanes]
            costs = {n: cycles(body, along, Style(n, inner_lanes=self._lanes)) for n in widths}
            lanes = min(costs, key=lambda n: costs[n] * (_VECTOR_MARGIN if n > 1 else 1))
            each = costs[lanes]
            if lanes == 1:
                body = [rewrite(s, _left_to_the_vendor) for s in body]
            self._cycles += region.times * each
            self._vectorised += lanes > 1
            shapes[0] = (lanes, 1)
            if lanes > 1 and has_loop(*body) and sum(1 for _ in walk(*body)) < _JAMMED_NODES:
                is_flat = len(counters) == 1 or counters[1] in region.single
                copies = 2 if is_flat and _stays_together(body, along) else 1
                shapes[:2] = (lanes, copies), (1, 1 if is_flat else _rows(body, counters))
        for counter, shape in zip(counters, shapes, strict=False):
            loop = count(counter, region.firsts[counter], region.ends[counter], body)
            is_whole = region.ends[counter] is self._whole_vectors and is_zero(
                region.firsts[counter]
            )
            planned = Planned(loop.init, loop.condition, loop.step, loop.body, (), 1, *shape)
            body = [replace(planned, is_whole=is_whole and shape[1] == 1)]
        return body


def _narrowed(region: _Region, bounds: Iterable[Bound]) -> tuple[list[Stmt], _Region]:
    """The declarations of the limits of the part of `region` within `bounds`, and that part."""
    opening: list[Stmt] = []
    firsts, ends, single = dict(region.firsts), dict(region.ends), set(region.single)
    for bound in bounds:
        counter = bound.counter
        for limits, limit, tighter, name in (
            (firsts, bound.first, maximum, "first"),
            (ends, bound.end, minimum, "end"),
        ):
            if limit:
                var = temporary(f"{counter.name}_{name}", LONG)
                opening.append(declare(var, tighter(limits[counter], limit)))
                limits[counter] = ref(var)
        single |= {counter} if bound.is_single else set()
    times = region.times / (GUESSED_GROUP if single != region.single else 1)
    return opening, _Region(firsts, ends, frozenset(single), times)


def _left_to_the_vendor(node: Node) -> Node:
    if isinstance(node, For) and is_elementwise(node):
        return Elementwise(node.init, node.condition, node.step, node.body)
    return node


def _stays_together(body: list[Stmt], along: Uniformity) -> bool:
    """Whether jammed copies would share their loops."""
    return not any(isinstance(n, Stmt) and along.diverges(n) and has_loop(n) for n in walk(*body))


def _unit_strides(node: Node, uniformity: Uniformity) -> float:
    """A guess at how many accesses would be whole vectors, less those that go lane by lane."""
    is_access = isinstance(node, Expr) and subscript(node)
    pattern = pattern_of(node, uniformity) if isinstance(node, Expr) and is_access else None
    own = (
        {AccessPattern.UNIT_STRIDE: 1, AccessPattern.STRIDED: -1}.get(pattern, 0) if pattern else 0
    )
    inside = own + sum(_unit_strides(child, uniformity) for child in children(node))
    return inside * trips(node) if isinstance(node, For | While) else inside


def _rows(body: list[Stmt], counters: list[Var]) -> int:
    """How many rows of the group to run side by side: enough reductions to fill the pipelines."""
    if not _stays_together(body, Uniformity(body, counters[1])):
        return 1
    loops = [s for s in body if has_loop(s)]
    reductions = [var for var in assigned(*loops) if var not in declared(*loops)]
    return 2 if touches_memory(*loops) else max(1, min(8, 16 // max(1, len(reductions))))
