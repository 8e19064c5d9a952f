"""A leader runs a box of work-items, which is its group or a tile of the launch, phase by phase.

    for t:                              for t:
        tile[l] = a[t + l];                 for l: tile[l] = a[t + l];
        barrier();              ->          for l: sum = sums[l];
        for k: sum += tile[k];                     for k: sum += tile[k];
        barrier();                                 sums[l] = sum;

Between barriers the work-items are independent, so each phase's loops over them may be vectorised
and jammed with no assumption; `nests` makes those loops. Variables that are live across a barrier
get one copy for each work-item, unless they are uniform.

The fallback is the same phases as plain loops, for any launch. It cannot be the original body,
since PoCL miscompiles barriers that stand under a condition.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile

from polycl.ir.build import (
    all_of,
    assign,
    binary,
    cast,
    chain,
    conjuncts,
    declare,
    element,
    fold_casts,
    long,
    maximum,
    minimum,
    ref,
    when,
)
from polycl.ir.layout import size_of
from polycl.ir.nodes import Block, Declare, Evaluate, Expr, For, If, Node, Stmt, Var, While
from polycl.ir.rewrite import rewrite, substitute, variables, walk
from polycl.ir.types import BOOL, CHAR, LONG, bare
from polycl.polyhedral.analysis.costs import active_share, halved_in, trips
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.groups.blends import blend_stores
from polycl.polyhedral.groups.boxes import Box, group_box, tile_box
from polycl.polyhedral.groups.copies import homes, lifetimes
from polycl.polyhedral.groups.divergence import converge
from polycl.polyhedral.groups.hoisting import Tables, hoist
from polycl.polyhedral.groups.integers import Integers
from polycl.polyhedral.groups.linear import split_linear
from polycl.polyhedral.groups.planes import as_planes
from polycl.polyhedral.groups.promotion import promote
from polycl.polyhedral.groups.ranges import Bound, Ranges, sink
from polycl.polyhedral.groups.vector_axis import by_fitness
from polycl.polyhedral.groups.windows import Windows
from polycl.polyhedral.launch import PREFIX, Axis
from polycl.polyhedral.model.handles import LoopId, phase_id
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.form import (
    assigned,
    buffer_for,
    declared,
    has_barrier,
    has_effect,
    is_array,
    map_blocks,
    rename,
    subscript,
    temporary,
    touches_memory,
    used_atomics,
    with_subscript,
)
from polycl.polyhedral.normalise.jump_threading import thread_jumps
from polycl.polyhedral.normalise.liveness import narrow_scopes, remove_dead_code
from polycl.polyhedral.normalise.propagate import propagate
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.vectorise.loops import left_to_the_vendor

FAST_BYTES, FALLBACK_BYTES = 896 * 1024, 1792 * 1024
"""The room for the work-items' copies. A thread's stack may be as small as 2 MiB."""

_PADDING = 16
"""Keeps the copies of an array's elements out of each other's cache sets."""
USUAL_GROUP = 256
"""A cut is not worth sending groups of this size to the fallback."""


@dataclass(frozen=True)
class Region:
    """The work-items from `firsts` to `ends`, of which there is just one along each `single`
    counter. The code for them is estimated to run `times` for each work-item of the box.
    """

    firsts: dict[Var, Expr]
    ends: dict[Var, Expr]
    single: frozenset[Var] = frozenset()
    times: float = 1


@dataclass(frozen=True, slots=True)
class Phase(Stmt):
    """Stands for running `body` in each work-item of `region`. Only those that pass `tests` act."""

    name: str
    body: list[Stmt]
    region: Region
    tests: list[Expr]


@dataclass(frozen=True)
class Phased:
    """`body` does the work of `box` if the `tests` hold, for at most `capacity` work-items.

    Its `phases` are what one work-item does between barriers, with `counters` for its place in the
    box. Vectors lie along the first, for which the box has `width`. `whole` is all of that with the
    barriers. Any `tables` pay only if a leader runs several groups. `lowest` is the counter of the
    lowest dimension.
    """

    box: Box
    tests: list[Expr]
    body: list[Stmt]
    phases: list[Phase]
    counters: list[Var]
    width: Expr
    capacity: int
    whole: Block
    tables: Tables
    lowest: Var


def loop_of(counter: Var) -> LoopId:
    return LoopId(counter.name.removeprefix(PREFIX))


def split_at_barriers(kernel: Kernel, lanes: int, along: LoopId | None = None) -> Phased:
    """Vectors will lie `along` that loop, if there is one, or else where they suit the accesses."""
    used = variables(kernel.body)
    axes = [a for a in kernel.axes if a.global_id in used or a.local_id in used]
    if not kernel.body.stmts:
        raise Refusal(Reason.NO_EFFECT)
    if not kernel.axes:
        raise Refusal(Reason.NO_WORK_ITEMS)
    integers, windows = Integers(kernel), Windows(kernel.source.params)
    counters = _counters(kernel, axes or kernel.axes[:1])
    stmts = windows.shared(integers.with_named_loads(thread_jumps(kernel.body).stmts))
    if stmts != list(kernel.body.stmts):
        stmts = narrow_scopes(remove_dead_code(propagate(stmts, {}), set()))
    body = Block(tuple(promote(sink(map(integers.exact, stmts)))))

    if len(counters) > 1 and (along or not any(used_atomics(body))):
        placed = _placed(body, group_box(kernel, exact=True), counters)
        asked = [axis for axis in counters if loop_of(counters[axis]) == along]
        counters = {axis: counters[axis] for axis in (*asked, *by_fitness(placed, counters))}
    by_group = is_bound_to_groups(kernel)
    box = group_box(kernel, exact=True) if by_group else tile_box(kernel, [*counters], lanes)
    body = _placed(body, box, counters)
    guard = [*box.tests(counters), *integers.tests, *windows.tests]
    for counter in counters.values():
        body = split_linear(body, counter)
    body = blend_stores(body, [*counters.values()])
    body = as_planes(body, kernel, next(iter(counters.values())), lanes)
    whole, tables = body, Tables()
    if by_group:
        of_group = [*box.definitions, *(axis.group_id for axis in kernel.launch.axes)]
        body, tables = hoist(body, [*counters.values()], of_group, *box.numbering(counters))
    cut = Block(tuple(Ranges(body, [*counters.values()]).with_cuts(body.stmts)))
    with suppress(Refusal):
        phased = _Splitter(kernel, box, counters, cut, lanes).split(guard, whole, tables)
        if phased.capacity >= (min(USUAL_GROUP, box.most) if by_group else box.most):
            return phased
    return _Splitter(kernel, box, counters, body, lanes).split(guard, whole, tables)


def fallback_phases(kernel: Kernel) -> Phased:
    """The leader's work in any group. Dimensions that it does not ask about share one loop."""
    box, axes, needed = group_box(kernel, exact=False), kernel.launch.axes, kernel.dimensions
    counters = _counters(kernel, axes[: needed + 1])
    if idle := axes[needed:]:
        box = replace(box, sizes=box.sizes | {idle[0]: chain("*", (box.sizes[a] for a in idle))})
    body = _placed(kernel.body, box, counters)
    return _Splitter(kernel, box, counters, body, 1).split([], body, Tables())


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


class _Splitter:
    """With one lane, it assumes nothing of the launch."""

    def __init__(
        self, kernel: Kernel, box: Box, counters: dict[Axis, Var], body: Block, lanes: int
    ) -> None:
        self._box, self._axes = box, list(counters)
        self._counters = list(counters.values())
        self._body, self._votes, self._ranges = converge(
            body, self._counters, with_ranges=lanes > 1
        )
        self._uniformity, self._halved = self._ranges.uniformity, halved_in(self._body)
        self._item, self._items = box.numbering(counters)
        self._along_rows = Uniformity(self._body.stmts, self._counters[0])
        self._live_across_barriers = lifetimes(self._body)
        self._phases: list[Phase] = []

        own = [var for var in self._live_across_barriers if var in self._uniformity.varying]
        bits, owners = kernel.launch.size_type.bits, homes(self._live_across_barriers, own)
        each = max(1, sum(size_of(var.type, bits) for var in set(owners.values())))
        self._capacity = box.most
        while lanes > 1 and (self._capacity + _PADDING) * each > FAST_BYTES and self._capacity > 1:
            self._capacity //= 2
        if (self._capacity + _PADDING) * each > FALLBACK_BYTES:
            raise Refusal(Reason.PRIVATE_MEMORY, max(own, key=lambda v: size_of(v.type, bits)).name)
        buffers = {v: buffer_for(_storable(v), self._capacity + _PADDING, "_of") for v in owners}
        self._copies = {var: buffers[owner] for var, owner in owners.items()}

    def split(self, tests: list[Expr], whole: Block, tables: Tables) -> Phased:
        box, counters = self._box, self._counters
        sizes = {
            counter: box.sizes[axis] for axis, counter in zip(self._axes, counters, strict=True)
        }
        work = self._skeleton(self._body.stmts, Region(dict.fromkeys(sizes, long(0)), sizes))
        body = [*map(Declare, (*dict.fromkeys(self._copies.values()), *self._votes)), *work]
        if self._copies and self._capacity < box.most:
            tests = [*tests, binary("<=", self._items, self._capacity)]
        width = sizes[counters[0]]
        lowest = counters[self._axes.index(min(self._axes, key=lambda axis: axis.number))]
        return Phased(
            box, tests, body, self._phases, counters, width, self._capacity, whole, tables, lowest
        )

    def _skeleton(self, stmts: Sequence[Stmt], region: Region) -> list[Stmt]:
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

    def _control(self, s: Stmt, region: Region) -> list[Stmt]:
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
            share = active_share(s.condition, self._uniformity, self._halved)
            inner = replace(inner, times=inner.times * share)
            return [*opening, *when(remain, self._skeleton(s.then.stmts, inner))]
        assert isinstance(s, For) and s.step and bounds[0].end
        end = inner.ends[bounds[0].counter]  # Those that have left the loop never come back.
        onwards = [Evaluate(s.step), assign(end, minimum(end, bounds[0].end))]
        iteration = Block((*self._skeleton(s.body.stmts, inner), *onwards))
        return [Block((*s.init, *opening, While(remain, iteration, loc=s.loc)))]

    def _phase(self, stmts: list[Stmt], region: Region) -> list[Stmt]:
        """Each work-item works on its own copy of what is live across a barrier.

        A uniform variable has only one home, which gets the last work-item's value afterwards.
        What is the same for all work-items is done once.
        """
        live_across = self._live_across_barriers
        fresh = {s.var: None for s in stmts if isinstance(s, Declare) and s.var in live_across}
        ahead: list[Stmt] = [Declare(var) for var in fresh if var not in self._copies]
        stmts = [s for s in stmts if not (isinstance(s, Declare) and s.var in live_across)]
        if not (self._uniformity.varies(*stmts) or any(map(has_effect, walk(*stmts)))):
            return ahead + [rewrite(s, left_to_the_vendor) for s in stmts]
        before, stmts, later = _peeled(stmts, self._uniformity)
        ahead += (rewrite(s, left_to_the_vendor) for s in before)
        changed = assigned(*stmts)
        live = (var for var in variables(*stmts) if var in live_across and not is_array(var))
        own = {var: replace(var) for var in live if var in self._copies or var in changed}
        places = {v: self._home(v, region, is_read_only=v not in changed) for v in own}
        after = {v: temporary(v.name + "_next", v.type) for v in own if v not in self._copies}
        stmts = [rewrite(s, self._own_element) for s in rename(stmts, own)]
        body = [
            *(Declare(own[v]) if v in fresh else declare(own[v], places[v]) for v in own),
            *stmts,
            *(assign(after.get(v) or places[v], ref(own[v])) for v in own if v in changed),
        ]
        phase = Phase(phase_id(len(self._phases) + 1), body, region, _entry_tests(stmts))
        self._phases.append(phase)
        settled = [assign(var, ref(new)) for var, new in after.items()]
        return [*ahead, *map(Declare, after.values()), phase, *settled, *later]

    def _home(self, var: Var, region: Region, *, is_read_only: bool) -> Expr:
        """What is the same all along a row is read from its first work-item, and stays uniform."""
        if var not in self._copies:
            return ref(var)
        x, item = self._counters[0], self._item
        if is_read_only and var not in self._along_rows.varying:
            item = substitute(item, {x: region.firsts[x]})
        return element(self._copies[var], item)

    def _own_element(self, node: Node) -> Node:
        if isinstance(node, Expr) and (found := subscript(node)) and found[0] in self._copies:
            index = binary("+", binary("*", long(found[1]), self._capacity + _PADDING), self._item)
            return with_subscript(node, self._copies[found[0]], index)
        return node


def _storable(var: Var) -> Var:
    """There are no vectors of `bool`, so its copies could only be moved one by one."""
    return replace(var, type=CHAR) if bare(var.type) == BOOL else var


def _peeled(stmts: list[Stmt], uniformity: Uniformity) -> tuple[list[Stmt], list[Stmt], list[Stmt]]:
    """Uniform statements that can come before a phase, the phase, and those that can follow it."""

    def is_shared(s: Stmt) -> bool:
        if isinstance(s, Declare):
            return s.var not in uniformity.varying
        return not (uniformity.varies(s) or touches_memory(s))

    def changed(some: list[Stmt]) -> set[Var]:
        return {*assigned(*some), *declared(*some)}

    before = [*takewhile(is_shared, stmts)]
    while not changed(before).isdisjoint(assigned(*stmts[len(before) :])):
        before.pop()
    rest = stmts[len(before) :]
    later = [*takewhile(is_shared, reversed(rest))][::-1]
    while later and not changed(rest[: -len(later)]).isdisjoint(variables(*later)):
        del later[0]
    return before, rest[: len(rest) - len(later)], later


def _entry_tests(stmts: Iterable[Stmt]) -> list[Expr]:
    match [s for s in stmts if not isinstance(s, Declare)]:
        case [If(test, _, Block(()))]:
            return conjuncts(test)
    return []


def _narrowed(region: Region, bounds: Iterable[Bound]) -> tuple[list[Stmt], Region]:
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
    return opening, Region(firsts, ends, frozenset(single), region.times)
