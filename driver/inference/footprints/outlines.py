"""Reads a kernel's integer arithmetic roughly, as polynomials whose names say what things are.

A name's first letter is `p` for an input, `c` for a counter, and `x`, `l` or `g` for a global id,
a local id or a group's id, which the axis follows. Any other value is `o`.
"""

from collections.abc import Iterable, Iterator

from polycl.inference.footprints.places import place_of
from polycl.inference.footprints.survey import Survey
from polycl.inference.footprints.trial import Input
from polycl.ir.build import is_integer
from polycl.ir.nodes import Binary, Call, Cast, Expr, For, IntLit, Node, Ref, Unary
from polycl.ir.rewrite import children, walk
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.normalise import form

IDS, MOVING = "xlg", "xlgc"
MAX_TERMS = 64


def has(names: Iterable[object], kinds: str) -> bool:
    return any(str(name)[0] in kinds for name in names)


class Outlines:
    """`sums` has every sum that is no part of a larger one."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._inputs = {f"p{at}": given for at, given in enumerate(survey.inputs)}
        loops = (n for n in survey.nodes if isinstance(n, For))
        self.loops = {f"c{at}": loop for at, loop in enumerate(loops)}
        self._names: dict[object, str] = {given: name for name, given in self._inputs.items()}
        self._names |= {form.counter_of(loop)[0]: name for name, loop in self.loops.items()}
        for axis in survey.kernel.launch.axes:
            self._names |= {v: f"{k}{axis.number}" for v, k in zip(axis.ids, IDS, strict=True)}
        self.sums = list(dict.fromkeys(self._sums_in(survey.kernel.body)))
        self.binaries = [n for n in survey.nodes if isinstance(n, Binary) and is_integer(n.left)]

    def of(self, e: Expr) -> Poly:
        return self._poly(e, [])

    def inputs_named(self, names: Iterable[object]) -> set[Input]:
        return {self._inputs[name] for name in map(str, names) if name in self._inputs}

    def inputs_in(self, *nodes: Node) -> set[Input]:
        places = (place for n in walk(*nodes) if (place := place_of(n)))
        return {given for place in places if (given := self._survey.input_at(place))}

    def _sums_in(self, node: Node) -> Iterator[Poly]:
        rest = children(node)
        if isinstance(node, Expr) and is_integer(node):
            yield self._poly(node, rest := [])
        for inner in rest:
            yield from self._sums_in(inner)

    def _poly(self, e: Expr, rest: list[Node]) -> Poly:
        """Adds to `rest` the operands of whatever is not a sum."""
        match e:
            case IntLit():
                return Poly.of(e.value)
            case Cast() if is_integer(e.operand):
                return self._poly(e.operand, rest)
            case Unary(op="-"):
                return -self._poly(e.operand, rest)
            case Binary(_, "+" | "-", left, right):
                return self._poly(left, rest) + self._poly(right, rest) * (1 if e.op == "+" else -1)
            case Binary(_, "*", left, right):
                return _product(self._poly(left, rest), self._poly(right, rest))
            case Call(callee="mul24" | "mad24"):
                a, b, *more = (self._poly(arg, rest) for arg in e.args)
                return sum(more, _product(a, b))
        place = place_of(e)
        key = place and (self._survey.input_at(place) or (isinstance(e, Ref) and e.var))
        rest += [] if key in self._names else children(e)
        return Poly.of(self._names.get(key, "o"))


def _product(a: Poly, b: Poly) -> Poly:
    """A factor such as `width - window + 1` stays whole, since not all of its parts are strides."""
    a, b = (Poly.of("o") if len(p.symbols) > 1 and _is_invariant_sum(p) else p for p in (a, b))
    return a * b if len(a.terms) * len(b.terms) <= MAX_TERMS else Poly.of("o")


def _is_invariant_sum(p: Poly) -> bool:
    return sum(bool(monomial) for monomial, _ in p.terms) > 1 and not has(p.symbols, MOVING)
