"""Integer sets over named symbols, on top of isl.

Every set here has only parameters: iterators and kernel arguments alike are found by name, so sets
of different statements combine without any bookkeeping of spaces.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce

import islpy as isl

from polycl.polyhedral.model.poly import Poly, extreme
from polycl.polyhedral.refusal import Reason, Refusal

PARAM = isl.dim_type.param
MAX_OPERATIONS = 4_000_000
"""isl's budget for one phase. It counts work, not time, so results do not depend on the machine."""

_VALUE = "the__value"


class Exhausted(Refusal):
    """A phase has used up its budget."""


@contextmanager
def budget(phase: str) -> Iterator[None]:
    """Turn an isl computation that runs away into a refusal."""
    context = isl.DEFAULT_CONTEXT
    before = context.get_max_operations()
    context.set_max_operations(MAX_OPERATIONS)
    context.reset_operations()
    try:
        yield
    except isl.Error as error:
        try:
            everything()
        except isl.Error:
            raise Exhausted(Reason.TOO_LARGE, f"{phase} takes too long") from error
        raise
    finally:
        context.set_max_operations(before)


def parse(formula: str, names: Iterable[str]) -> isl.Set:
    return isl.Set(f"[{', '.join(dict.fromkeys(names))}] -> {{ : {formula} }}")


def everything() -> isl.Set:
    return parse("true", ())


def nothing() -> isl.Set:
    return parse("false", ())


def compare(left: Poly, op: str, right: Poly | int) -> isl.Set:
    """Where `left op right` holds. Their difference must be affine."""
    gap = left - right
    return parse(f"{gap} {'=' if op == '==' else op} 0", gap.symbols)


def between(low: Poly, value: Poly, end: Poly) -> isl.Set:
    """Where `low <= value < end`."""
    return compare(value, ">=", low) & compare(value, "<", end)


def intersection(parts: Iterable[isl.Set]) -> isl.Set:
    return reduce(isl.Set.intersect, parts, everything())


def union(parts: Iterable[isl.Set]) -> isl.Set:
    return reduce(isl.Set.union, parts, nothing()).coalesce()


def names_in(s: isl.Set) -> list[str]:
    """The symbols that `s` constrains."""
    return [n for at, n in enumerate(_names(s)) if s.involves_dims(PARAM, at, 1)]


def _names(s: isl.Set | isl.BasicSet) -> list[str]:
    return [s.get_dim_name(PARAM, at) or "" for at in range(s.dim(PARAM))]


def eliminate(s: isl.Set, names: Iterable[str]) -> isl.Set:
    """Where `s` holds for some values of `names`."""
    gone = set(names)
    for at, name in reversed(list(enumerate(_names(s)))):
        if name in gone:
            s = s.project_out(PARAM, at, 1)
    return s.coalesce()


def rename(s: isl.Set, names: Mapping[str, str]) -> isl.Set:
    for at, name in enumerate(_names(s)):
        if name in names:
            s = s.set_dim_name(PARAM, at, names[name])
    return s


def shift(s: isl.Set, name: str, by: Poly | int) -> isl.Set:
    """`s` moved along `name`."""
    moved = rename(s, {name: _VALUE}) & compare(Poly.of(name), "==", Poly.of(_VALUE) + by)
    return eliminate(moved, [_VALUE])


def instances(s: isl.Set, label: str, iterators: Sequence[str]) -> isl.Set:
    """`s` as a set of points `label[iterators]`."""
    s = s.align_params(parse("true", iterators).get_space())
    return s.move_dims(isl.dim_type.set, 0, PARAM, 0, len(iterators)).set_tuple_name(label)


def hull(s: isl.Set) -> isl.BasicSet:
    """A convex set around `s`. Finding what its quantifiers divide by can outlast any budget."""
    return s.remove_unknown_divs().simple_hull()


def constraints(piece: isl.BasicSet) -> list[Poly]:
    """Polynomials that are at least 0 throughout `piece`. What needs a division is left out."""
    piece = piece.remove_divs().remove_redundancies()
    names, found = _names(piece), []
    for constraint in piece.get_constraints():
        factors = (
            constraint.get_coefficient_val(PARAM, at).to_python() for at in range(len(names))
        )
        poly = Poly.sum(((name,), factor) for name, factor in zip(names, factors, strict=True))
        poly += constraint.get_constant_val().to_python()
        found += [poly, -poly] if constraint.is_equality() else [poly]
    return found


def limits(piece: isl.BasicSet, name: str) -> tuple[list[Poly], list[Poly]]:
    """The lower and the upper bounds, both inclusive, that `piece` puts on `name`."""
    lows, highs = [], []
    for constraint in constraints(piece):
        factor = constraint.factor(name)
        rest = constraint - Poly.of(name) * factor
        if factor > 0:
            lows.append((-rest + factor - 1) // factor)
        elif factor < 0:
            highs.append(rest // -factor)
    return lows, highs


def bounds(domain: isl.Set, value: Poly, iterators: Iterable[str]) -> tuple[Poly, Poly] | None:
    """Bounds, free of `iterators`, on the affine `value` over `domain`. None if it has none.

    Where `domain` is empty they mean nothing, but can still be computed.
    """
    iterators = list(iterators)
    if not value.involves(iterators):
        return value, value
    values = eliminate(domain & compare(Poly.of(_VALUE), "==", value), iterators)
    pieces = [limits(piece, _VALUE) for piece in values.get_basic_sets()]
    if not pieces:
        return Poly(), Poly()
    if not all(lows and highs for lows, highs in pieces):
        return None
    return (
        extreme("min", (extreme("max", lows) for lows, _ in pieces)),
        extreme("max", (extreme("min", highs) for _, highs in pieces)),
    )


def greatest(domain: isl.Set, value: Poly) -> int | None:
    """The greatest that the affine `value` is anywhere in `domain`, if there is such a number."""
    values = domain & compare(Poly.of(_VALUE), "==", value)
    points = instances(values, "S", [_VALUE]).project_out_all_params()
    top = points.dim_max_val(0)
    return top.to_python() if top.is_int() else None
