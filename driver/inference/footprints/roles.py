"""Guesses what a kernel's integers mean, from the shape of its arithmetic."""

from collections.abc import Iterator
from dataclasses import dataclass

from polycl.inference.footprints.groups import group_stride, local_sizes
from polycl.inference.footprints.outlines import IDS, MOVING, Outlines, has
from polycl.inference.footprints.places import READ, uses
from polycl.inference.footprints.safety import space_of
from polycl.inference.footprints.survey import Survey
from polycl.inference.footprints.trial import Input
from polycl.ir.build import COMPARISONS, SHIFTS, is_integer
from polycl.ir.nodes import Assign, Binary, For, While
from polycl.ir.rewrite import walk
from polycl.ir.types import Space
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.normalise import form


@dataclass(frozen=True)
class ArgumentRoles:
    """`small` inputs act as a window or an offset, `bounds` end loops or ids, `flags` choose code.

    `named` has the numbers that each input is compared with. `groups` are the local sizes to try,
    and `strides` say how far apart groups start along each axis, where that is a number.
    """

    small: set[Input]
    bounds: set[Input]
    flags: set[Input]
    named: dict[Input, list[int]]
    groups: list[tuple[int, ...]]
    strides: tuple[int | None, ...]
    divides_by_data: bool
    feeds_back: bool


def guess_roles(survey: Survey) -> ArgumentRoles:
    outlines = Outlines(survey)
    tests = [n.condition for n in survey.nodes if isinstance(n, For | While) and n.condition]
    divisions = (n for n in survey.nodes if isinstance(n, Binary) and n.op == "/")
    divisors = survey.sources(n.right for n in divisions if not is_integer(n))[0]
    named = _named(outlines)
    return ArgumentRoles(
        small=_small(outlines),
        bounds=survey.sources(tests)[1] | _limits(outlines),
        flags=set(named) - _measures(outlines),
        named=named,
        groups=local_sizes(survey, outlines),
        strides=tuple(group_stride(outlines, axis) for axis in range(survey.dimensions)),
        divides_by_data=any(map(form.is_array, divisors)),
        feeds_back=any(_feeds_back(survey, n) for n in survey.nodes if isinstance(n, For | While)),
    )


def _feeds_back(survey: Survey, loop: For | While) -> bool:
    """Whether an inner loop reads the results of earlier iterations, as in solving a triangle."""
    written = [p for _, p, mode in uses(loop) if mode != READ and survey.is_buffer(p.var)]
    arrays = {place.var for place in written if space_of(place.var) is Space.GLOBAL}
    inner = (n for n in walk(loop.body) if isinstance(n, For | While))
    return any(p.var in arrays and p not in written for n in inner for _, p, _ in uses(n))


def _small(outlines: Outlines) -> set[Input]:
    steps = {name for poly in outlines.sums for name in _window_steps(poly)}
    plain = [poly.substitute(dict.fromkeys(steps, Poly.of(1))) for poly in outlines.sums]
    added = {name for poly in plain for _, name in _added_to_ids(poly)}
    windows, offsets = set[Input](), outlines.inputs_named(added)
    for name, loop in outlines.loops.items():
        assert loop.condition and isinstance(loop.step, Assign)
        start = outlines.of(form.counter_of(loop)[1])
        if name in added:
            windows |= outlines.inputs_in(loop.condition, *loop.init)
        windows |= outlines.inputs_named(other for _, other in _added_to_ids(start))
        if all(factor > 0 for _, factor in outlines.of(loop.step.value).terms):
            offsets |= outlines.inputs_in(*loop.init) - outlines.inputs_in(loop.condition)
    counts = outlines.inputs_in(*(n.right for n in outlines.binaries if n.op in SHIFTS))
    small = (windows | (offsets - _limits(outlines))) - _strides(outlines)
    return small | counts | outlines.inputs_named(steps)


def _added_to_ids(poly: Poly) -> Iterator[tuple[str, str]]:
    """Axes, with the counters and inputs that move `poly` exactly as far as their global id."""
    for monomial, factor in poly.terms:
        for name in map(str, monomial):
            if name[0] == "x" or (name[0] == "l" and f"g{name[1]}" in poly.symbols):
                stride = Poly.sum([(tuple(n for n in monomial if n != name), factor)])
                for other in (n for n in poly.symbols if n[0] in "pc"):
                    step = stride * other
                    if step.terms[0] in poly.terms or (-step).terms[0] in poly.terms:
                        yield name[1], other


def _window_steps(poly: Poly) -> Iterator[str]:
    """The `s` of `(y * s + v) * width + x * s + u`, where `u` and `v` are counters."""

    def axes(p: Poly) -> set[str]:
        return {axis for axis, other in _added_to_ids(p) if other[0] == "c"}

    for name in (n for n in poly.symbols if n[0] == "p" and has(poly.symbols, "c")):
        if len(axes(poly.substitute({name: Poly.of(1)})) - axes(poly)) > 1:
            yield name


def _strides(outlines: Outlines) -> set[Input]:
    """The inputs that multiply an id, or that divide."""
    factors = (n for poly in outlines.sums for m, _ in poly.terms if has(m, IDS) for n in m)
    divisors = (n.right for n in outlines.binaries if n.op in "/%")
    return outlines.inputs_named(factors) | outlines.inputs_in(*divisors)


def _limits(outlines: Outlines) -> set[Input]:
    """The inputs that an id or a counter is compared with."""
    found = set()
    for test in (n for n in outlines.binaries if n.op in COMPARISONS):
        sides = outlines.of(test.left), outlines.of(test.right)
        for moving, invariant in (sides, sides[::-1]):
            if has(moving.symbols, MOVING) and not has(invariant.symbols, MOVING):
                found |= outlines.inputs_named(n for m, f in invariant.terms if f > 0 for n in m)
    return found


def _measures(outlines: Outlines) -> set[Input]:
    """The inputs that meet an id or a counter in any way."""
    summed = (n for poly in outlines.sums if has(poly.symbols, MOVING) for n in poly.symbols)
    return outlines.inputs_named(summed) | _strides(outlines) | _limits(outlines)


def _named(outlines: Outlines) -> dict[Input, list[int]]:
    named: dict[Input, dict[int, None]] = {}
    for test in (n for n in outlines.binaries if n.op in ("==", "!=")):
        match (outlines.of(test.left) - outlines.of(test.right)).terms:
            case (((name,), 1 | -1 as sign), *rest):
                if (gap := Poly(tuple(rest)).constant) is not None:
                    for given in outlines.inputs_named([name]):
                        named.setdefault(given, {})[-gap * sign] = None
    return {given: list(values) for given, values in named.items()}
