"""Kernels whose work-items cooperate: the group's leader runs them all, phase by phase.

    for t:                              for t:
        tile[l] = a[t + l];                 for l: tile[l] = a[t + l];
        barrier();              ->          for l: sum = sums[l];
        for k: sum += tile[k];                     for k: sum += tile[k];
        barrier();                                 sums[l] = sum;

Between barriers the work-items are independent, so each phase's loops over them are vectorised and
jammed with no assumption. Variables that are live across a barrier get one copy for each work-item,
unless they are uniform.

The fallback is the same phases as plain loops, for any launch. It cannot be the original body,
since PoCL miscompiles barriers that stand under a condition.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from polycl.ir.build import (
    all_of,
    assign,
    binary,
    cast,
    count,
    declare,
    element,
    fold_casts,
    literal,
    long,
    ref,
)
from polycl.ir.layout import size_of
from polycl.ir.nodes import Assign, Block, Declare, Evaluate, Expr, For, Node, Stmt, Var, While
from polycl.ir.rewrite import children, rewrite, substitute, variables, walk
from polycl.ir.types import INT, LONG, integer, scalar_of
from polycl.polyhedral.analysis.access_patterns import AccessPattern, pattern_of
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.codegen.storage import buffer_for
from polycl.polyhedral.launch import PREFIX, Axis
from polycl.polyhedral.model.symbols import LIMIT
from polycl.polyhedral.normalise import Kernel
from polycl.polyhedral.normalise.counters import may_wrap, step_of
from polycl.polyhedral.normalise.form import (
    assigned,
    counter_of,
    declared,
    has_barrier,
    has_loop,
    is_array,
    is_speculatable,
    map_blocks,
    rename,
    subscript,
    temporary,
    touches_memory,
    with_subscript,
)
from polycl.polyhedral.refusal import Reason, Refusal
from polycl.polyhedral.vectorise.loops import Planned

LARGEST_GROUP = 8192
"""Intel's runtime allows groups of so many work-items, and PoCL of half as many."""

FAST_BYTES, FALLBACK_BYTES = 896 * 1024, 1792 * 1024
"""The room for the work-items' copies. A thread's stack may be as small as 2 MiB."""

_PADDING = 16
"""Keeps the copies of an array's elements out of each other's cache sets."""


@dataclass(frozen=True)
class Phased:
    """`body` does a whole group's work if `guard` holds, for at most `capacity` work-items.

    `phases` are what one work-item does between barriers, with `counters` for its local ids, the
    vectorised one first. A kernel that `repeats` has a barrier in a loop.
    """

    guard: Expr
    body: list[Stmt]
    phases: list[list[Stmt]]
    counters: list[Var]
    capacity: int
    repeats: bool


def split_at_barriers(kernel: Kernel, lanes: int) -> Phased:
    used = variables(kernel.body)
    axes = [a for a in kernel.axes if a.global_id in used or a.local_id in used]
    if not axes:
        raise Refusal(Reason.NO_WORK_ITEMS)
    return _Splitter(kernel, axes, lanes).split()


def fallback_phases(kernel: Kernel) -> list[Stmt]:
    """The leader's work in any group."""
    return _Splitter(kernel, list(kernel.launch.axes), 1).split().body


class _Splitter:
    """Loops over the local ids along `axes`. With one lane, it assumes nothing of the launch."""

    def __init__(self, kernel: Kernel, axes: list[Axis], lanes: int) -> None:
        self._kernel, self._lanes = kernel, lanes
        counters = {
            a: Var(kernel.id_names.get(a.local_id, f"{PREFIX}local_{a.letter}"), LONG) for a in axes
        }
        self._body = _with_counters(kernel, counters, as_ints=lanes > 1)
        if lanes > 1:
            axes.sort(key=lambda a: _scatter(self._body, Uniformity(self._body.stmts, counters[a])))
        self._counters = {axis: counters[axis] for axis in axes}
        self._item: Expr = ref(counters[axes[-1]])
        for axis in reversed(axes[:-1]):
            self._item = binary(
                "+", binary("*", self._item, long(ref(axis.local_size))), ref(counters[axis])
            )
        leading, *others = self._counters.values()
        self._uniformity = Uniformity(self._body.stmts, leading, also=others)
        self._live_across_barriers = _live_across_barriers(self._body.stmts)
        self._phases: list[list[Stmt]] = []

        own = [var for var in self._live_across_barriers if var in self._uniformity.varying]
        bits = kernel.launch.size_type.bits
        each = max(1, sum(size_of(var.type, bits) for var in own))
        self._capacity = kernel.required_group or LARGEST_GROUP
        if (self._capacity + _PADDING) * each > FALLBACK_BYTES:
            raise Refusal(Reason.PRIVATE_MEMORY, max(own, key=lambda v: size_of(v.type, bits)).name)
        while lanes > 1 and (self._capacity + _PADDING) * each > FAST_BYTES and self._capacity > 1:
            self._capacity //= 2
        self._copies = {var: buffer_for(var, self._capacity + _PADDING, "_of") for var in own}

    def split(self) -> Phased:
        body = [*map(Declare, self._copies.values()), *self._skeleton(self._body.stmts)]
        repeats = any(isinstance(n, For | While) and has_barrier(n) for n in walk(self._body))
        counters = list(self._counters.values())
        return Phased(self._guard(), body, self._phases, counters, self._capacity, repeats)

    def _guard(self) -> Expr:
        """Groups are all alike, fit the buffers, and have ids that fit in an `int`."""
        tests, items = [], long(1)
        for axis in self._kernel.launch.axes:
            size = ref(axis.local_size)
            if axis not in self._counters:
                tests.append(binary("==", size, 1))
                continue
            end = binary("+", ref(axis.global_offset), ref(axis.global_size))
            tests += (axis.groups_are_alike, binary("<=", end, LIMIT))
            items = binary("*", items, long(size))
        return all_of([*tests, binary("<=", items, self._capacity)])

    def _skeleton(self, stmts: Sequence[Stmt]) -> list[Stmt]:
        """The control flow around the barriers, which is the same in all work-items."""
        done: list[Stmt] = []
        run: list[Stmt] = []
        for s in stmts:
            if not has_barrier(s):
                run.append(s)
                continue
            done += self._phase(run)
            run = []
            if self._uniformity.varies(*(c for c in children(s) if not isinstance(c, Block))):
                raise Refusal(Reason.BARRIER, at=s.loc)
            if not isinstance(s, Evaluate):
                done.append(map_blocks(s, self._skeleton))
        return done + self._phase(run)

    def _phase(self, stmts: list[Stmt]) -> list[Stmt]:
        """Each work-item works on its own copy of what is live across a barrier.

        A uniform variable has only one home, which gets the last work-item's value afterwards.
        """
        fresh = [
            s.var for s in stmts if isinstance(s, Declare) and s.var in self._live_across_barriers
        ]
        ahead: list[Stmt] = [Declare(var) for var in fresh if var not in self._copies]
        stmts = [
            s for s in stmts if not (isinstance(s, Declare) and s.var in self._live_across_barriers)
        ]
        if not (self._uniformity.varies(*stmts) or touches_memory(*stmts)):
            return ahead + stmts
        changed = assigned(*stmts)
        live = (
            var
            for var in variables(*stmts)
            if var in self._live_across_barriers and not is_array(var)
        )
        own = {var: replace(var) for var in live if var in self._copies or var in changed}
        homes = {
            v: element(self._copies[v], self._item) if v in self._copies else ref(v) for v in own
        }
        after = {v: temporary(v.name + "_next", v.type) for v in own if v not in self._copies}
        body = [
            *(Declare(own[v]) if v in fresh else declare(own[v], homes[v]) for v in own),
            *(rewrite(s, self._own_element) for s in rename(stmts, own)),
            *(assign(after.get(v) or homes[v], ref(own[v])) for v in own if v in changed),
        ]
        self._phases.append(body)
        settled = [assign(var, ref(new)) for var, new in after.items()]
        return [*ahead, *map(Declare, after.values()), *self._over_work_items(body), *settled]

    def _own_element(self, node: Node) -> Node:
        if isinstance(node, Expr) and (found := subscript(node)) and found[0] in self._copies:
            index = binary("+", binary("*", long(found[1]), self._capacity + _PADDING), self._item)
            return with_subscript(node, self._copies[found[0]], index)
        return node

    def _over_work_items(self, body: list[Stmt]) -> list[Stmt]:
        """Vectorise along the first counter. Jam the second or, if there is none, the first."""
        counters = list(self._counters.values())
        is_busy = has_loop(*body) and self._lanes > 1
        rows = _rows(body, counters) if is_busy and len(counters) > 1 else 1
        shapes = [(self._lanes, 2 if is_busy and len(counters) == 1 else 1), (1, rows), (1, 1)]
        for (axis, counter), shape in zip(self._counters.items(), shapes, strict=False):
            loop = count(counter, long(0), long(ref(axis.local_size)), body)
            body = [Planned(loop.init, loop.condition, loop.step, loop.body, (), 1, *shape)]
        return body


def _with_counters(kernel: Kernel, counters: dict[Axis, Var], *, as_ints: bool) -> Block:
    """The body in terms of `counters`. Ids that are added `as_ints` are known not to wrap."""
    t = kernel.launch.size_type
    values: dict[Var, Expr] = {}
    for axis, counter in counters.items():
        before = binary("*", ref(axis.group_id), ref(axis.local_size))
        first = binary("+", ref(axis.global_offset), before)
        start = cast(first, INT) if as_ints else axis.group_start
        values[axis.global_id] = cast(binary("+", start, cast(ref(counter), start.type)), t)
        values[axis.local_id] = cast(ref(counter), t)
    body = rewrite(substitute(kernel.body, values), fold_casts)
    return rewrite(body, lambda node: _from_zero(node, list(counters.values())))


def _from_zero(node: Node, ids: list[Var]) -> Node:
    """`for (i = id; ...; i += n)` with a counter from 0, which all work-items then share."""
    if not (isinstance(node, For) and isinstance(node.step, Assign) and node.condition):
        return node
    (counter, start), step = counter_of(node), node.step.value
    t, reads = scalar_of(counter.type), variables(start)
    is_fixed = is_speculatable(start) and assigned(node).keys().isdisjoint(reads)
    stride = step_of(step, counter)
    if not (t and t.bits >= 32 and is_fixed and stride) or counter in variables(stride):
        return node
    if not any(var in ids for var in reads):
        return node
    exact = integer(t.bits, signed=not may_wrap(step, counter))
    shifted = {counter: cast(binary("+", cast(start, exact), cast(ref(counter), exact)), t)}
    test, body = substitute(node.condition, shifted), substitute(node.body, shifted)
    return For((declare(counter, literal(0)),), test, node.step, body, loc=node.loc)


def _scatter(node: Node, uniformity: Uniformity) -> int:
    """A guess at how many accesses would go lane by lane."""
    is_scattered = (
        isinstance(node, Expr)
        and subscript(node)
        and pattern_of(node, uniformity) in (AccessPattern.STRIDED, AccessPattern.GATHER)
    )
    inside = bool(is_scattered) + sum(_scatter(child, uniformity) for child in children(node))
    return inside * 16 if isinstance(node, For | While) else inside


def _rows(body: list[Stmt], counters: list[Var]) -> int:
    """How many rows of the group to run side by side: enough reductions to fill the pipelines."""
    along_y = Uniformity(body, counters[1])
    if any(isinstance(n, Stmt) and along_y.diverges(n) and has_loop(n) for n in walk(*body)):
        return 1
    loops = [s for s in body if has_loop(s)]
    reductions = [var for var in assigned(*loops) if var not in declared(*loops)]
    return 2 if touches_memory(*loops) else max(1, min(8, 16 // max(1, len(reductions))))


def _live_across_barriers(stmts: Iterable[Stmt]) -> dict[Var, None]:
    """The variables that are used after a barrier that follows their declaration."""
    stmts = list(stmts)
    found: dict[Var, None] = {}
    for at, s in enumerate(stmts):
        if has_barrier(s):
            later = variables(*stmts[at:])
            found |= {d.var: None for d in stmts[:at] if isinstance(d, Declare) and d.var in later}
            for inner in (c for c in children(s) if isinstance(c, Block)):
                found |= _live_across_barriers(inner.stmts)
    return found
