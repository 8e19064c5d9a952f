"""Makes each phase a nest of loops over its work-items, vectorised and jammed as a layout says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, prod

from polycl.ir.build import (
    all_of,
    binary,
    cast,
    choose,
    count,
    declare,
    is_zero,
    long,
    ref,
    when,
)
from polycl.ir.nodes import Assign, Binary, Block, Expr, IntLit, Node, Stmt, Unary, Var
from polycl.ir.rewrite import rewrite, variables, walk
from polycl.ir.types import INT, LONG, element_of
from polycl.polyhedral.analysis.costs import Style, cycles
from polycl.polyhedral.analysis.quotients import Ramps, share_quotients
from polycl.polyhedral.analysis.uniformity import Uniformity
from polycl.polyhedral.groups.phases import USUAL_GROUP, Phase, Phased
from polycl.polyhedral.normalise.form import assigned, declared, has_loop, subscript, temporary
from polycl.polyhedral.vectorise.loops import Planned, left_to_the_vendor

_LARGE_NODES = 2000
"""A larger kernel gets no remainder loops: a group that would need them takes the fallback."""
_VERSIONED_NODES, _VERSION_GAIN = 1200, 1.25
"""A smaller phase is worth a second version of its vector code, if that is so much faster."""
_LIGHT_CYCLES = 30
"""What takes less is not worth the code for a remainder under a mask."""
_GUESSED_PERIOD, _LONGEST_PERIOD = 8, 1 << 30


@dataclass(frozen=True)
class Layout:
    """The first counter's loop has vectors of `lanes`, and each loop its number of `copies`."""

    lanes: int = 1
    copies: tuple[int, ...] = (1, 1, 1)


def cycles_of(phase: Phase, counter: Var, layout: Layout, widest: int) -> float:
    """For one work-item, with vectors along `counter`. The machine's have `widest` lanes."""
    style = Style(layout.lanes, inner_lanes=widest, chains=prod(layout.copies))
    each = _cycles(phase.body, counter, style)
    if layout.lanes == 1:
        return each / (_GUESSED_PERIOD if _period(phase, counter) else 1)
    return min(each, _VERSION_GAIN * _versioned_cycles(phase, counter, style))


def lowered(phased: Phased, layouts: Mapping[str, Layout]) -> tuple[Expr, list[Stmt]]:
    """The guard and the leader's code. A phase without a layout gets plain loops."""
    tests, whole = [*phased.tests], None
    lanes = max((layout.lanes for layout in layouts.values()), default=1)
    if lanes > 1 and not phased.box.tiles and sum(1 for _ in walk(phased.whole)) > _LARGE_NODES:
        whole = phased.width
        tests.append(binary("==", binary("%", whole, lanes), 0))

    def rule(node: Node) -> Node:
        if not isinstance(node, Phase):
            return node
        return _nest(node, phased, layouts.get(node.name), whole)

    work = [rewrite(s, rule) for s in phased.body]
    used = variables(*work)
    named = (declare(var, value) for var, value in phased.box.definitions.items() if var in used)
    return all_of(tests), [*named, *work]


def _nest(phase: Phase, phased: Phased, layout: Layout | None, whole: Expr | None) -> Stmt:
    """Loops that end at `whole` fill their vectors."""
    body, region = phase.body, phase.region
    if layout and layout.lanes == 1:
        body = [rewrite(s, left_to_the_vendor) for s in body]
    order = [*enumerate(phased.counters)]
    has_rows = not (phased.box.tiles or region.single.issuperset(phased.counters[1:]))
    if has_rows and layout and layout.lanes > 1 == prod(layout.copies) and not has_loop(*body):
        # A group's row is too little work to pay for the tests and masks of its remainder.
        order[:2] = order[1::-1]
    for at, counter in order:
        first, end = region.firsts[counter], region.ends[counter]
        lanes, copies = (1 if at else layout.lanes, layout.copies[at]) if layout else (1, 1)
        if layout and not at and lanes * copies == 1 and (period := _period(phase, counter)):
            body = [_every_nth(phase, counter, *period, body)]
            continue
        plain = count(counter, first, end, body)
        loop = Planned(plain.init, plain.condition, plain.step, plain.body, (), 1, lanes, copies)
        is_multiple = end is whole and not at and copies == 1
        is_multiple |= isinstance(end, IntLit) and not end.value % (lanes * copies)
        loop = replace(loop, is_whole=is_zero(first) and is_multiple)
        if lanes > 1:
            # Hosts choose round sizes for their groups, but a bound may end anywhere.
            is_ragged = end is not phased.width or not is_zero(first) or isinstance(end, IntLit)
            # In a part of a square group, the remainder may well be all of each row.
            least = 0 if has_rows and lanes * lanes >= USUAL_GROUP else _LIGHT_CYCLES
            is_masked = is_ragged and not (whole or loop.is_whole)
            is_masked = is_masked and _pays_to_mask(phase.body, counter, lanes, least)
            versioned = _VERSION_GAIN * _versioned_cycles(phase, counter, Style(lanes))
            loop = replace(
                loop,
                masks_remainder=is_masked,
                narrow=lanes // 2 if has_rows else None,
                shares_quotients=versioned < inf
                and versioned < _cycles(phase.body, counter, Style(lanes)),
            )
        body = [loop]
    return body[0]


def _cycles(body: Sequence[Stmt], counter: Var, style: Style) -> float:
    return cycles(body, Uniformity(body, counter), style)


def _versioned_cycles(phase: Phase, counter: Var, style: Style) -> float:
    if sum(1 for _ in walk(*phase.body)) >= _VERSIONED_NODES:
        return inf
    body = share_quotients(phase.body, counter, temporary("first", LONG), style.lanes)
    return inf if body is phase.body else _cycles(body, counter, style)


def _pays_to_mask(body: Sequence[Stmt], counter: Var, lanes: int, least: float) -> bool:
    """Whether one vector under a mask costs less than half as many scalars as it has lanes, and
    each of those over `least` cycles.

    What is assigned under a mask gets a lane each, which a variable from outside cannot have.
    Processors mask narrow loads lane by lane, which a loop would do again and again.
    """
    looped = walk(*filter(has_loop, body))
    loads = (element_of(n.type) for n in looped if isinstance(n, Expr) and subscript(n))
    if any(t and t.bits < INT.bits for t in loads) or assigned(*body).keys() - declared(*body):
        return False
    masked = when(binary("<", cast(ref(counter), INT), lanes), body)
    vector, scalar = _cycles(masked, counter, Style(lanes)), _cycles(body, counter, Style())
    return max(2 * vector, least) < scalar


def _period(phase: Phase, counter: Var) -> tuple[Expr, Expr] | None:
    """`e` and `n`, if only the work-items with `e % n == 0` do anything."""
    for test in phase.tests:
        match test:
            case Binary(_, "==", Binary(_, "%", e, n), IntLit(value=0)) | Unary(
                _, "!", Binary(_, "%", e, n)
            ):
                ramps = Ramps(phase.body, Uniformity(phase.body, counter))
                if ramps.is_ramp(e) and ramps.is_fixed(n):
                    return e, n
    return None


def _every_nth(phase: Phase, counter: Var, e: Expr, n: Expr, body: list[Stmt]) -> Stmt:
    """The test stays in `body`, so a step of 1 is right whatever `e` and `n` are."""
    first, end = phase.region.firsts[counter], phase.region.ends[counter]
    ramps, step = Ramps(phase.body, Uniformity(phase.body, counter)), temporary("period", LONG)
    in_range = binary(">", long(n), 0), binary("<", long(n), _LONGEST_PERIOD)
    is_regular = all_of([*in_range, ramps.is_unbroken(e, first, binary("-", end, 1))])
    past = binary("%", long(ramps.at(e, first)), ref(step))
    start = binary("+", first, binary("%", binary("-", ref(step), past), ref(step)))
    onwards = Assign(LONG, ref(counter), ref(step), "+", LONG)
    loop = replace(count(counter, start, end, body), step=onwards)
    return Block((declare(step, choose(is_regular, long(n), long(1))), loop))
