"""Spells out the loops that are to be vectorised or jammed, each with loops for its remainder.

    for (; x + 31 < end; x += 32) four vectors of 8
    for (; x + 7 < end; x += 8) one vector of 8
    for (; x < end; x++) one iteration

Every remainder loop costs the vendor's compiler time, so the less important ones are left out.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

from polycl.ir.build import advance, binary, cast, declare, long, minimum, ref, when
from polycl.ir.nodes import Block, Comment, Expr, For, IntLit, Ref, Stmt, Var, While
from polycl.ir.rewrite import substitute, walk
from polycl.ir.types import INT
from polycl.polyhedral.analysis.quotients import share_quotients
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.normalise.form import counter_of, has_effect, has_loop, map_blocks, temporary
from polycl.polyhedral.vectorise.jam import jam
from polycl.polyhedral.vectorise.loops import Planned
from polycl.polyhedral.vectorise.masks import VectorMemory
from polycl.polyhedral.vectorise.statements import vectorise

LARGE_NODES, _SMALL_NODES = 2000, 200
NARROW = 4
"""Wider vectors get a remainder loop of this many lanes as well."""
_REPEATING = 8
"""The most lanes of a remainder that sweeps rows: transposing spare lanes takes time too."""


def strip_mine(stmts: Iterable[Stmt], memory: VectorMemory, *, rare: bool = False) -> list[Stmt]:
    """`rare` statements are themselves a remainder."""
    done = []
    for s in stmts:
        if isinstance(s, Planned) and s.lanes * s.copies > 1:
            done.append(_cascade(s, memory, rare=rare))
        else:
            s = For(s.init, s.condition, s.step, s.body) if isinstance(s, Planned) else s
            done.append(map_blocks(s, lambda body: strip_mine(body, memory, rare=rare)))
    return done


def _cascade(loop: Planned, memory: VectorMemory, *, rare: bool) -> Stmt:
    counter, start = counter_of(loop)
    stop = temporary(counter.name + "_stop", counter.type)
    end = loop.end if isinstance(loop.end, IntLit | Ref) else ref(stop)
    shapes = [(loop.lanes, loop.copies), (loop.lanes, max(1, loop.copies // 4)), (loop.lanes, 1)]
    repeats = not rare and _sweeps_rows(loop)
    if not (loop.masks_remainder or repeats):
        if loop.lanes > 2 * NARROW and has_loop(loop.body) and not (rare or _is_large(loop)):
            shapes.append((loop.narrow or NARROW, 1))
        shapes.append((1, 1))
    is_whole = start == long(0) and loop.end == long(loop.lanes * loop.copies * loop.stride)
    is_whole |= loop.is_whole
    loops: list[Stmt] = [declare(stop, loop.end)] * (end is not loop.end)
    for shape in shapes[:1] if is_whole else dict.fromkeys(shapes):
        is_first = shape == shapes[0]
        shares = loop.shares_quotients and is_first
        wide = strip(loop.body.stmts, counter, end, shape, loop.stride, memory, shares=shares)
        if not rare:
            loops += map(Comment, _label(loop, shape, is_first=is_first))
        loops += strip_mine([wide], memory, rare=rare or not is_first)
    remains = binary("<", ref(counter), end)
    if repeats and not is_whole:
        lanes, held = min(loop.lanes, _REPEATING), minimum(ref(counter), binary("-", end, 1))
        last = vectorise(substitute(loop.body, {counter: held}).stmts, counter, 1, lanes, memory)
        body = Block(tuple(strip_mine(last, memory, rare=True)))
        loops.append(Comment(f"Remainder: vectors of {lanes}, whose spare lanes repeat the last."))
        loops.append(For((), remains, advance(counter, lanes), body))
    elif loop.masks_remainder and not is_whole:
        masked = when(binary("<", cast(ref(counter), INT), cast(end, INT)), loop.body.stmts)
        last = vectorise(masked, counter, loop.stride, loop.lanes, memory)
        loops += [Comment("Remainder: one more vector, under a mask.")] * (not rare)
        loops += when(remains, strip_mine(last, memory, rare=True))
    return Block((declare(counter, start), *loops))


def _label(loop: Planned, shape: tuple[int, int], *, is_first: bool) -> list[str]:
    """A comment on one loop of a cascade. A plain vector loop with a short body needs none."""
    (lanes, copies), name = shape, counter_of(loop)[0].name.removeprefix(PREFIX)
    if loop.copies == 1 and not has_loop(loop.body):
        return []
    vectors = f"{copies} vectors" if copies > 1 else "a vector"
    size = f"{vectors} of {lanes}" if lanes > 1 else copies
    kind = "Remainder" if not is_first else "Register tile" if copies > 1 else "Vectorised"
    return [f"{kind}: {name}, {size} at a time."]


def _sweeps_rows(loop: Planned) -> bool:
    """Whether each iteration is a short chain of arithmetic along a row, which may be long.

    A launch may then have few iterations, and each pass of a remainder costs as much as a vector.
    Lanes that run one iteration in lock step store the same values, so only effects would show.
    """
    nodes, along = [*walk(loop.body)], Uniformity(loop.body.stmts, counter_of(loop)[0])
    if len(nodes) >= _SMALL_NODES or loop.stride > 1 or loop.lanes == 1:
        return False
    is_apart = any(
        has_effect(n) or (isinstance(n, For | While) and along.diverges(n)) for n in nodes
    )
    return not is_apart and any(isinstance(n, Planned) and n.transposed for n in nodes)


def _is_large(loop: For) -> bool:
    return next(islice(walk(loop), LARGE_NODES, None), None) is not None


def strip(
    body: Sequence[Stmt],
    counter: Var,
    end: Expr,
    shape: tuple[int, int],
    stride: int,
    memory: VectorMemory,
    *,
    shares: bool = False,
) -> For:
    """A loop that moves `counter` towards `end` by (lanes, copies) iterations, while they fit.

    If it `shares` quotients, it has second versions for where all of those iterations do.
    """
    (lanes, copies), first = shape, temporary("first", counter.type)
    opening = [declare(first, ref(counter))] * shares
    if shares:
        body = share_quotients(body, counter, first, lanes * copies)
    if lanes > 1:
        body = vectorise(body, counter, stride, lanes, memory)
    if copies > 1:
        body = jam(body, counter, [at * lanes * stride for at in range(copies)])
    fits = binary("<", binary("+", ref(counter), (lanes * copies - 1) * stride), end)
    return For((), fits, advance(counter, lanes * copies * stride), Block((*opening, *body)))
