"""Keeps values such as a `float4`'s in the order of memory, where all components fare alike.

    s0 += w * a[4x];                    s0 += w * a[4x .. 4x + 7];
    s1 += w * a[4x + 1];        ->      s1 += w * a[4x + 8 .. 4x + 15];
    ...                                 ...

A *run* is a row of isomorphic assignments, and a *pack* the variables that fill one place in them.
Their operations work lane by lane, so any order of the lanes will do, and in that of memory an
interleave group needs no shuffle. Other values are shuffled where they enter or leave a run.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from polycl.ir.build import assign, binary, long, ref
from polycl.ir.nodes import (
    Assign,
    Block,
    Declare,
    Evaluate,
    Expr,
    For,
    Index,
    Ref,
    Stmt,
    Var,
    While,
)
from polycl.ir.rewrite import children, map_children, substitute, variables, walk
from polycl.ir.types import BOOL, scalar_of
from polycl.polyhedral.analysis.access_patterns import array_of, index_of, interleave_groups
from polycl.polyhedral.analysis.costs import trips
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.normalise import form
from polycl.polyhedral.vectorise.expressions import is_widenable

Pack = tuple[Var, ...]


@dataclass(frozen=True, slots=True)
class Shuffle(Stmt):
    """`targets` get the lanes of `sources`, either `into` the order of memory or out of it."""

    targets: tuple[Expr, ...]
    sources: tuple[Expr, ...]
    into: bool


def in_memory_order(
    stmts: list[Stmt], uniformity: Uniformity, lanes: int
) -> tuple[list[Stmt], Uniformity]:
    """`stmts` with packs, if that saves shuffles, and their analysis."""
    accesses = (n for n in walk(*stmts) if isinstance(n, Index))
    sizes = {len(group) for group in interleave_groups(accesses, uniformity, {})}
    for size in sorted(sizes, reverse=True):
        packer = _Packer(uniformity, lanes, size)
        packed = packer.packed(stmts)
        if packer.saved > 0:
            varying = [*uniformity.varying, *packer.shuffled]
            return packed, Uniformity(packed, uniformity.iteration, uniformity.counter, varying)
    return stmts, uniformity


@dataclass
class _Run:
    """`operands` are the packs that it reads. It has `groups` interleave groups."""

    changes: list[Assign]
    target: Pack | None
    operands: list[Pack] = field(default_factory=list)
    groups: int = 0


class _Packer:
    """`saved` counts transpositions, weighted by the loops around them."""

    def __init__(self, uniformity: Uniformity, lanes: int, size: int) -> None:
        self._uniformity, self._lanes, self._size = uniformity, lanes, size
        self.saved = 0.0
        self.shuffled: list[Var] = []
        self._runs: list[_Run] = []
        self._homes: dict[Var, int] = {}
        self._starts: dict[int, _Run] = {}
        self._packs: dict[Var, Pack] = {}

    def packed(self, stmts: Sequence[Stmt]) -> list[Stmt]:
        body = self._surveyed(stmts)
        self._choose(body)
        return self._rewritten(body, 1)

    def _is_shared(self, s: Stmt) -> bool:
        """Whether all lanes go through `s` together."""
        header = (c for c in children(s) if not isinstance(c, Block))
        return not (isinstance(s, Declare | Evaluate) or self._uniformity.varies(*header))

    def _surveyed(self, stmts: Sequence[Stmt]) -> list[Stmt]:
        """Finds all that may be runs. The result has no values in declarations, nor bare blocks."""
        done: list[Stmt] = []
        for s in form.unblocked(stmts):
            if isinstance(s, Declare) and s.init and not form.is_array(s.var):
                done += (Declare(s.var), assign(s.var, s.init))
            else:
                done.append(form.map_blocks(s, self._surveyed) if self._is_shared(s) else s)
        home = len(self._homes)
        self._homes |= {s.var: home for s in done if isinstance(s, Declare)}
        steps = [_change(s) for s in done if not isinstance(s, Declare)]
        for at in range(len(steps) - self._size + 1):
            changes = [change for change in steps[at : at + self._size] if change]
            if len(changes) == self._size and (run := self._run(changes)):
                self._runs.append(run)
        return done

    def _run(self, changes: list[Assign]) -> _Run | None:
        targets, values = [c.target for c in changes], [c.value for c in changes]
        run = _Run(changes, self._as_pack(targets))
        if not run.target:
            if not (self._is_group(targets) and form.is_speculatable(*values)):
                return None
            run.groups += 1
        for leaves in self._leaves(values):
            if pack := self._as_pack(leaves):
                run.operands.append(pack)
            if pack and pack == run.target:
                continue
            is_group = self._is_group(leaves)
            is_alike = pack or is_group or len(set(leaves)) == 1
            if not _have_one_type(leaves) or (self._uniformity.varies(*leaves) and not is_alike):
                return None
            if not {*variables(*leaves)}.isdisjoint(run.target or ()):
                return None
            run.groups += is_group
        return run

    def _as_pack(self, exprs: Sequence[Expr]) -> Pack | None:
        pack = tuple(dict.fromkeys(e.var for e in exprs if isinstance(e, Ref)))
        is_whole = len(pack) == self._size and _have_one_type(exprs)
        return pack if is_whole and all(var in self._uniformity.varying for var in pack) else None

    def _is_group(self, exprs: Sequence[Expr]) -> bool:
        are_elements = all(isinstance(e, Index) for e in exprs)
        return are_elements and interleave_groups(exprs, self._uniformity, {}) == [exprs]

    def _are_isomorphic(self, exprs: Sequence[Expr]) -> bool:
        """Whether `exprs` are one operation. A product stays with the sum that may fuse it."""
        first = exprs[0]
        is_whole = len(set(exprs)) == 1 or not self._uniformity.varies(*exprs)
        if (is_whole and not form.is_product(first)) or form.subscript(first):
            return False
        blanks = {map_children(e, lambda child: Expr(child.type)) for e in exprs}
        return len(blanks) == 1 and bool(children(first)) and is_widenable(first)

    def _leaves(self, exprs: Sequence[Expr]) -> Iterator[list[Expr]]:
        if self._are_isomorphic(exprs):
            for operands in _operands(exprs):
                yield from self._leaves(operands)
        else:
            yield [*exprs]

    def _choose(self, body: list[Stmt]) -> None:
        """Take the runs that packs link to an interleave group, and packs that only they set."""
        chosen: dict[int, _Run] = {}
        linked: set[Pack | None] = set()
        known = -1
        while known < len(chosen):
            known = len(chosen)
            for run in self._runs:
                is_free = chosen.keys().isdisjoint(map(id, run.changes))
                if is_free and (run.groups or linked.intersection((run.target, *run.operands))):
                    chosen |= dict.fromkeys(map(id, run.changes), run)
                    linked |= {run.target, *run.operands} - {None}
        setters: dict[Var, set[Pack | None]] = {}
        for node in walk(*body):
            if isinstance(node, Assign) and isinstance(node.target, Ref):
                setter = chosen.get(id(node))
                setters.setdefault(node.target.var, set()).add(setter.target if setter else None)
        for pack in filter(None, linked):
            is_together = len({self._homes.get(var) for var in pack}) == 1
            if is_together and all(setters.get(var) == {pack} for var in pack):
                self._packs |= dict.fromkeys(pack, pack)
        for run in chosen.values():
            if not run.target or self._packs.get(run.target[0]) == run.target:
                self._starts[id(run.changes[0])] = run

    def _rewritten(self, stmts: Sequence[Stmt], times: float) -> list[Stmt]:
        done: list[Stmt] = []
        due: list[Stmt] = []
        for s in stmts:
            if run := self._starts.get(id(_change(s))):
                targets = [change.target for change in run.changes]
                values = self._ordered([change.value for change in run.changes], done, times)
                due = [*map(assign, targets if run.target else self._spans(targets), values)]
                self.saved += times * run.groups
            if isinstance(s, Declare):
                done.append(s)
            elif due:
                done.append(due.pop(0))
            elif self._is_shared(s):
                inner = times * (trips(s) if isinstance(s, For | While) else 1)
                done.append(form.map_blocks(s, partial(self._rewritten, times=inner)))
            else:
                done.append(substitute(s, self._unpacked(variables(s), done, times)))
        return done

    def _ordered(self, exprs: list[Expr], ahead: list[Stmt], times: float) -> list[Expr]:
        """`exprs` in the order of memory. What they need first goes `ahead`."""
        if self._are_isomorphic(exprs):
            operands = [self._ordered(each, ahead, times) for each in _operands(exprs)]
            return [*map(_with_operands, exprs, zip(*operands, strict=True))]
        if self._is_group(exprs):
            return self._spans(exprs)
        is_same, varies = len(set(exprs)) == 1, self._uniformity.varies(*exprs)
        pack = self._as_pack(exprs)
        if (is_same and not varies) or (pack and self._packs.get(pack[0]) == pack):
            return exprs
        plain = self._unpacked(variables(*exprs), ahead, times)
        self.saved -= times * (0.5 if is_same else varies)
        return self._shuffle([substitute(e, plain) for e in exprs], ahead, into=True)

    def _spans(self, group: Sequence[Expr]) -> list[Expr]:
        array, lane = array_of(group[0]), self._uniformity.iteration
        first = long(substitute(index_of(group[0]), {lane: long(0)}))
        offsets = (binary("+", ref(lane), at * self._lanes) for at in range(self._size))
        scaled = (binary("*", offset, form.scale_of(array)) for offset in offsets)
        return [form.with_subscript(group[0], array, binary("+", first, by)) for by in scaled]

    def _unpacked(self, used: list[Var], ahead: list[Stmt], times: float) -> dict[Var, Expr]:
        """The variables of packs among `used`, with one work-item in each lane."""
        plain: dict[Var, Expr] = {}
        for pack in dict.fromkeys(self._packs[var] for var in used if var in self._packs):
            plain |= zip(pack, self._shuffle([*map(ref, pack)], ahead, into=False), strict=True)
            self.saved -= times
        return plain

    def _shuffle(self, sources: list[Expr], ahead: list[Stmt], *, into: bool) -> list[Expr]:
        new = [form.temporary("packed" if into else "unpacked", e.type) for e in sources]
        self.shuffled += new
        ahead += (*map(Declare, new), Shuffle(tuple(map(ref, new)), tuple(sources), into))
        return [*map(ref, new)]


def _change(s: Stmt) -> Assign | None:
    match s:
        case Evaluate(Assign(op=None) as change) if not any(map(form.has_effect, walk(change))):
            return change if all(map(_is_number, (change.target, change.value))) else None
    return None


def _is_number(e: Expr) -> bool:
    return scalar_of(e.type) not in (None, BOOL)


def _have_one_type(exprs: Sequence[Expr]) -> bool:
    return len({scalar_of(e.type) for e in exprs}) == 1 and _is_number(exprs[0])


def _with_operands(e: Expr, operands: Sequence[Expr]) -> Expr:
    new = iter(operands)
    return map_children(e, lambda _: next(new))


def _operands(exprs: Sequence[Expr]) -> Iterator[list[Expr]]:
    for each in zip(*map(children, exprs), strict=True):
        yield [e for e in each if isinstance(e, Expr)]
