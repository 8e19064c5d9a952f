"""The names that a kernel's model speaks of, and the code that gives each its value."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from hashlib import sha256

import islpy as isl

from polycl.ir.build import (
    all_of,
    assign,
    binary,
    cast,
    chain,
    choose,
    declare,
    fold_casts,
    literal,
    long,
    maximum,
    minimum,
    negative,
    ref,
    type_of,
    when,
)
from polycl.ir.nodes import Expr, IntLit, Node, Stmt, Unary, Var
from polycl.ir.rewrite import N, rewrite, variables
from polycl.ir.types import INT, LONG, Scalar, scalar_of
from polycl.polyhedral.launch import PREFIX
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.handles import AUXILIARY, LoopId
from polycl.polyhedral.model.poly import Atom, Extreme, Floor, Poly, operands
from polycl.polyhedral.normalise.form import temporary

LIMIT = INT.limits[1]
"""The guard holds every symbol to this magnitude, so the product of two fits in a `long`."""

_RESERVED = f"""exists and or implies not infty infinity nan min max mod ceil floor rat true false
    ceild floord {AUXILIARY}"""
"""isl's keywords, and the stem of names that belong to no loop."""


_MAX_CASES = 8


class NotAffine(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Affine(Expr):
    """The `long` value of a polynomial. Statements of the model use it for all that isl knows."""

    poly: Poly


@dataclass(frozen=True, slots=True)
class Position(Affine):
    """A place in a small box. It is the sum of `parts`, each a pitch and a small coordinate."""

    parts: tuple[tuple[int, Poly], ...]


def affine(poly: Poly) -> Expr:
    value = poly.constant
    return Affine(LONG, poly) if value is None else long(value)


@dataclass(frozen=True)
class Given:
    """A parameter that is an argument, a size of the launch or a constant of unknown value."""

    value: Expr


@dataclass(frozen=True)
class Derived:
    """A parameter that stands for `left op right`, or for just `left`."""

    var: Var
    left: Poly
    op: str | None = None
    right: Poly | None = None


@dataclass(frozen=True)
class Loaded:
    """A parameter that is the value of `load` if all of `tests` are at least 0, and else 0."""

    var: Var
    load: Expr
    tests: tuple[Poly, ...]


class Symbols:
    """Iterators vary within a launch; parameters do not.

    If it `is_wide`, expressions are read in more ways. `n / 2` is then a parameter of its own,
    which keeps divisions out of domains.
    """

    def __init__(self, *, is_wide: bool = False) -> None:
        self.is_wide = is_wide
        self.iterators: dict[str, Var] = {}
        self.parameters: dict[str, Given | Derived | Loaded] = {}
        self._named: dict[object, str] = {}

    def _fresh(self, hint: str) -> str:
        stem = re.sub(r"[\W_]+", "_", hint.removeprefix(PREFIX), flags=re.ASCII).strip("_")
        name = stem = stem if stem[:1].isalpha() else "v" + stem
        count = 1
        while (
            name in self.iterators or name in self.parameters or name.lower() in _RESERVED.split()
        ):
            count += 1
            name = f"{stem}{count}"
        return name

    def new_iterator(self, hint: str) -> LoopId:
        name = LoopId(self._fresh(hint))
        self.iterators[name] = Var(hint, LONG)
        return name

    def companion(self, iterator: LoopId, role: str) -> LoopId:
        """The iterator that serves `iterator` in `role`; always the same one."""
        if (name := iterator.companion(role)) not in self.iterators:
            words = (each.role or each for each in name.lineage if each != AUXILIARY)
            self.iterators[name] = temporary("_".join(words), LONG)
        return name

    def given(self, value: Expr, hint: str) -> Poly:
        if value not in self._named:
            self._named[value] = name = self._fresh(hint)
            self.parameters[name] = Given(value)
        return Poly.of(self._named[value])

    def loaded(self, load: Expr, hint: str, tests: Iterable[Poly]) -> str:
        number = sum(isinstance(p, Loaded) for p in self.parameters.values())
        name = f"{self._fresh(hint)}__{number}"
        self.parameters[name] = Loaded(temporary(hint, type_of(load)), load, tuple(tests))
        return name

    def derived(self, left: Poly, op: str | None = None, right: Poly | None = None) -> Poly:
        """A parameter for an operation on two polynomials of parameters.

        It is named after its value, so that steps that were tried and dropped leave no trace.
        """
        left, right = self.linear(left), None if right is None else self.linear(right)
        if op is None and (left.constant is not None or str(left) in self.parameters):
            return left
        if op == "/" and right is not None and right.constant == 1:
            return left
        if op == "*" and right is not None:
            if left.constant is not None or right.constant is not None:
                return left * right
            left, right = sorted((self.derived(left), self.derived(right)), key=str)
        stem = {"*": "product", None: "bound"}.get(op, "value")
        name = f"{stem}__{sha256(f'{left} | {op} | {right}'.encode()).hexdigest()[:10]}"
        self.parameters.setdefault(name, Derived(temporary(stem, LONG), left, op, right))
        return Poly.of(name)

    def varies(self, value: Poly | Atom) -> bool:
        return Poly.of(value).involves(self.iterators)

    def linear(self, poly: Poly) -> Poly:
        """`poly` with a parameter for each product of parameters. Raises `NotAffine` on others."""
        total = Poly()
        for monomial, factor in poly.terms:
            if len(monomial) > 1 and any(map(self.varies, monomial)):
                raise NotAffine
            factors = [Poly.of(atom) for atom in monomial] or [Poly.of(1)]
            total += reduce(lambda a, b: self.derived(a, "*", b), factors) * factor
        return total

    def delinearise(self, poly: Poly) -> dict[Poly, Poly]:
        """`poly` as a sum of stride times subscript, such as {n: row, 1: k + 1}.

        Strides are free of iterators, and subscripts affine in them.
        """
        scales: dict[Atom, Poly] = {}
        rest = Poly()
        for monomial, factor in poly.terms:
            moving = [atom for atom in monomial if self.varies(atom)]
            if len(moving) > 1:
                raise NotAffine
            scale = Poly.sum([(tuple(a for a in monomial if a not in moving), factor)])
            if moving:
                scales[moving[0]] = scales.get(moving[0], Poly()) + scale
            else:
                rest += scale
        one = Poly.of(1)
        parts: dict[Poly, Poly] = {}
        for atom, scale in sorted(scales.items(), key=lambda item: len(item[1].terms)):
            for stride, factor in _multiples(scale, [s for s in parts if s != one]):
                parts[stride] = parts.get(stride, Poly()) + Poly.of(atom) * factor
        strides = sorted((s for s in parts if s != one), key=lambda s: -len(s.terms[0][0]))
        for stride in strides:
            quotient, rest = rest.divide(stride)
            parts[stride] += quotient
        return {**{s: parts[s] for s in strides}, one: parts.get(one, Poly()) + rest}

    def closure(self, names: Iterable[str]) -> list[str]:
        """The parameters among `names` and those that they are derived from, in order of need."""
        needed: dict[str, None] = {}
        for name in names:
            if isinstance(parameter := self.parameters.get(name), Derived) and name not in needed:
                sources = [*parameter.left.symbols, *(parameter.right or Poly()).symbols]
                needed |= dict.fromkeys(self.closure(sources))
            elif isinstance(parameter, Loaded) and name not in needed:
                needed |= dict.fromkeys(self.closure(n for t in parameter.tests for n in t.symbols))
            if parameter:
                needed[name] = None
        return list(needed)

    def type_of(self, name: str) -> Scalar:
        parameter = self.parameters[name]
        held = parameter.value if isinstance(parameter, Given) else parameter.var
        return scalar_of(held.type) or LONG

    def ranges(self, names: Iterable[str]) -> isl.Set:
        """The values that the parameters among `names` can have once the guard has seen them."""
        tests = []
        known = [name for name in names if name in self.parameters]
        for name in known:
            low, high = self.type_of(name).limits
            tests.append(f"{max(low, -LIMIT - 1)} <= {name} <= {min(high, LIMIT)}")
        return sets.parse(" and ".join(tests) or "true", known)

    def facts(self, names: Iterable[str]) -> isl.Set:
        """How the quotients by constants among `names` are related to their dividends."""
        found = sets.everything()
        for name in self.closure(names) if self.is_wide else ():
            match self.parameters[name]:
                case Derived(_, left, "/" | ">>" as op, Poly(constant=int(by))) if 0 < by < LIMIT:
                    if op == ">>" and by > 30:
                        continue
                    by = by if op == "/" else 1 << by
                    rest = left - Poly.of(name) * by
                    floor = sets.between(Poly(), rest, Poly.of(by))
                    if op == "/":
                        ceiling = sets.between(Poly(), -rest, Poly.of(by))
                        is_negative = sets.compare(left, "<", 0)
                        floor = (floor - is_negative) | (ceiling & is_negative)
                    found &= floor
            if found.n_basic_set() >= _MAX_CASES:
                break
        return found

    # Back to code

    def value(self, name: str) -> Expr:
        parameter = self.parameters.get(name)
        if isinstance(parameter, Given):
            return long(parameter.value)
        return long(ref(parameter.var if parameter else self.iterators[name]))

    def definitions(self, body: Iterable[Stmt], known: Container[Var] = ()) -> list[Stmt]:
        """The computed parameters that `body` needs, but for those that are `known`. The guard has
        made sure of their values.
        """
        names = {p.var: name for name, p in self.parameters.items() if not isinstance(p, Given)}
        made: list[Stmt] = []
        for name in self.closure(names[var] for var in variables(*body) if var in names):
            match self.parameters[name]:
                case Derived(var) as derived if var not in known:
                    made.append(declare(var, self.definition(derived)))
                case Loaded(var) as loaded if var not in known:
                    made += self.loading(loaded)
        return made

    def loading(self, loaded: Loaded) -> list[Stmt]:
        if not loaded.tests:
            return [declare(loaded.var, loaded.load)]
        is_made = all_of(binary(">=", self.code(test), 0) for test in loaded.tests)
        return [declare(loaded.var, literal(0)), *when(is_made, [assign(loaded.var, loaded.load)])]

    def definition(self, derived: Derived) -> Expr:
        left = self.code(derived.left)
        return binary(derived.op, left, self.code(derived.right or Poly())) if derived.op else left

    def code(self, poly: Poly, values: Mapping[str, Expr] | None = None) -> Expr:
        """`poly` as a `long` expression. `values` stand in for iterators."""
        try:
            parts = self.delinearise(poly)
        except NotAffine:
            parts = {Poly.of(1): poly}
        products = (
            binary("*", self._terms(subscript, values or {}), self._terms(stride, values or {}))
            for stride, subscript in parts.items()
        )
        return reduce(_add, products)

    def _terms(self, poly: Poly, values: Mapping[str, Expr]) -> Expr:
        total = long(0)
        for monomial, factor in sorted(poly.terms, key=lambda t: (not t[0], t[1] < 0)):
            atoms = (self._atom(atom, values) for atom in monomial)
            product = chain("*", [long(abs(factor)), *atoms])
            total = _add(total, product if factor > 0 else negative(product))
        return total

    def _atom(self, atom: Atom, values: Mapping[str, Expr]) -> Expr:
        if isinstance(atom, str):
            return values[atom] if atom in values else self.value(atom)
        inner = [self._terms(operand, values) for operand in operands(atom)]
        if isinstance(atom, Floor):
            return floor_division(inner[0], atom.divisor)
        assert isinstance(atom, Extreme)
        return (minimum if atom.op == "min" else maximum)(*inner)

    def lower(self, node: N, values: Mapping[str, Expr] | None = None) -> N:
        """`node` with ordinary expressions for its `Affine` ones."""

        def rule(n: Node) -> Node:
            if isinstance(n, Position):
                parts = (binary("*", cast(self.code(at, values), INT), by) for by, at in n.parts)
                return long(chain("+", parts))
            return self.code(n.poly, values) if isinstance(n, Affine) else fold_casts(n)

        return rewrite(node, rule)


def _multiples(scale: Poly, strides: list[Poly]) -> list[tuple[Poly, int]]:
    """`scale` as multiples of known `strides` and of 1, as on a diagonal; or as a new stride."""
    multiples: list[tuple[Poly, int]] = []
    rest = scale
    for stride in strides:
        quotient, remainder = rest.divide(stride)
        if quotient.constant:
            multiples, rest = [*multiples, (stride, quotient.constant)], remainder
    if rest.constant is None:
        factor = scale.content if len(scale.terms) == 1 else abs(scale.content)
        return [(scale // factor, factor)]
    return [*multiples, (Poly.of(1), rest.constant)]


def _add(a: Expr, b: Expr) -> Expr:
    if a != long(0) and isinstance(b, Unary) and b.op == "-":
        return binary("-", a, b.operand)
    if a != long(0) and isinstance(b, IntLit) and b.value < 0:
        return binary("-", a, -b.value)
    return binary("+", a, b)


def floor_division(dividend: Expr, divisor: int) -> Expr:
    """The `long` quotient, rounded down. C's `/` rounds towards zero."""
    if divisor & (divisor - 1) == 0:
        return binary(">>", dividend, literal(divisor.bit_length() - 1))
    lowered = choose(binary("<", dividend, 0), binary("-", dividend, divisor - 1), dividend)
    return binary("/", lowered, divisor)
