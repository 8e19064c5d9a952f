"""Reads integer expressions as polynomials, and conditions as sets.

C's integers wrap and truncate, and polynomials do not. Each place where the two could differ is
noted in `needs`, for the caller to turn into assumptions if it uses the result.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import islpy as isl

from polycl.ir.build import COMPARISONS, holds, is_integer, is_truth, type_of
from polycl.ir.diagnostics import Location
from polycl.ir.nodes import (
    Binary,
    Call,
    Cast,
    Conditional,
    Constant,
    Expr,
    IntLit,
    Member,
    Ref,
    SizeOf,
    Unary,
    Var,
)
from polycl.ir.rewrite import variables
from polycl.ir.types import BOOL, INT, Family, Scalar
from polycl.polyhedral.model import sets
from polycl.polyhedral.model.poly import Poly, extreme
from polycl.polyhedral.model.symbols import LIMIT, Affine, Derived, NotAffine, Symbols
from polycl.polyhedral.normalise.form import is_image_size, root

MAX_COEFFICIENT = 1 << 24
MAX_TERMS = 32
MAX_PIECES = 8
_INT24 = (-(1 << 23), (1 << 23) - 1)


@dataclass(frozen=True)
class Need:
    """`value` must keep within `limits` wherever `where` holds."""

    value: Poly
    limits: tuple[int, int]
    where: isl.Set
    location: Location | None


class Reader:
    """Reads expressions that are evaluated throughout `domain`. Raises `NotAffine` if it cannot.

    `known` gives the polynomial of each counter and id; `invariant` are the variables that are the
    same for the whole launch. `resolve` may give an equal expression for a variable or a load.
    """

    def __init__(
        self,
        symbols: Symbols,
        known: Mapping[Var, Poly],
        invariant: set[Var],
        domain: isl.Set,
        resolve: Callable[[Expr], Expr | None] | None = None,
    ) -> None:
        self._resolve = resolve
        self.needs: list[Need] = []
        self.used: list[str] = []
        self.symbols, self.known, self.domain = symbols, dict(known), domain
        self._invariant, self._where = invariant, sets.everything()

    def exact(self, e: Expr) -> Poly:
        """The value of `e`."""
        poly, is_exact = self._read(e)
        if not is_exact:
            self.require(poly, type_of(e).limits, e.loc)
        return poly

    def modular(self, e: Expr) -> Poly:
        """A polynomial whose low bits are those of `e`."""
        return self._read(e)[0]

    def linear(self, value: Poly) -> Poly:
        """`value` with parameters for its products, which the guard will have to test."""
        value = self.symbols.linear(value)
        self.used += value.symbols
        return value

    def require(self, value: Poly, limits: tuple[int, int], at: Location | None) -> None:
        self.needs.append(Need(value, limits, self._where, at))

    def condition(self, e: Expr) -> isl.Set:
        """Where `e` is true."""
        match e:
            case Binary(op="&&" | "||"):
                left = self.condition(e.left)
                outer = self._where
                self._where = outer & left if e.op == "&&" else outer - left
                right = self.condition(e.right)
                self._where = outer
                result = (left & right if e.op == "&&" else left | right).coalesce()
            case Unary(op="!"):
                result = self.condition(e.operand).complement().coalesce()
            case Binary() if e.op in COMPARISONS:
                result = self._comparison(e).coalesce()
            case _:
                result = sets.compare(self.linear(self.exact(e)), "!=", 0)
        if result.n_basic_set() > MAX_PIECES:
            raise NotAffine
        return result

    def _comparison(self, e: Binary) -> isl.Set:
        """An unsigned value may wrap below 0 on purpose: `(uint)x < n` is `0 <= x && x < n`."""
        (left, left_exact), (right, right_exact) = self._read(e.left), self._read(e.right)
        t, sides = type_of(e.left), (left, right)
        wrapped = [
            at
            for at, is_exact in enumerate((left_exact, right_exact))
            if not is_exact and t.family is Family.UNSIGNED and self._may_be_negative(sides[at])
        ]
        if len(wrapped) != 1 or e.op in ("==", "!="):
            for side, is_exact, part in ((left, left_exact, e.left), (right, right_exact, e.right)):
                if not is_exact:
                    self.require(side, t.limits, part.loc)
            return self._compare(left - right, e)
        value, other = sides[wrapped[0]], sides[1 - wrapped[0]]
        self.require(value, INT.limits, e.loc)
        self.require(other, (0, LIMIT), e.loc)
        is_huge, as_signed = sets.compare(value, "<", 0), self._compare(left - right, e)
        return as_signed | is_huge if e.op.startswith("><"[wrapped[0]]) else as_signed - is_huge

    def _may_be_negative(self, value: Poly) -> bool:
        """Whether `value` is affine, and moves to below 0 even if no parameter is negative."""
        is_affine = all(len(monomial) < 2 for monomial, _ in value.terms)
        if not (self.symbols.is_wide and is_affine and self.symbols.varies(value)):
            return False
        sizes = (Poly.of(name) for name in value.symbols if name in self.symbols.parameters)
        usual = sets.intersection(sets.compare(size, ">=", 0) for size in sizes)
        return not self._always(value, ">=", Poly(), usual)

    def _compare(self, gap: Poly, e: Binary) -> isl.Set:
        """Delinearises `gap`, since `rows * n + rest < 0` is `rows < 0` if `0 <= rest < n`."""
        strides = [s for s in self.symbols.delinearise(gap) if s.constant is None]
        if not strides or e.op in ("==", "!="):
            return sets.compare(self.linear(gap), e.op, 0)
        gap, is_below = gap - (e.op in ("<=", ">")), e.op in ("<", "<=")
        for flipped, value in enumerate((gap, -gap - 1)):
            rows, rest = value.divide(strides[0])
            invariant = rest - rest.part(self.symbols.iterators)
            if not invariant.constant and self._is_digit(rest - invariant, strides[0]):
                if invariant:
                    self.require(self.symbols.derived(invariant, "%", strides[0]), (0, 0), e.loc)
                    rows += self.symbols.derived(invariant, "/", strides[0])
                return sets.compare(self.linear(rows), "<" if is_below != flipped else ">=", 0)
        raise NotAffine

    def _is_digit(self, value: Poly, radix: Poly | None) -> bool:
        """Whether surely `0 <= value < radix`; with no radix, just `0 <= value`."""
        strides = [s for s in self.symbols.delinearise(value) if s.constant is None]
        if not strides:
            value = self.linear(value)
            is_low = radix is None or self._always(value, "<", self.linear(radix))
            return is_low and self._always(value, ">=", Poly())
        rows, rest = value.divide(strides[-1])
        height, spare = radix.divide(strides[-1]) if radix else (None, Poly())
        return not spare and self._is_digit(rest, strides[-1]) and self._is_digit(rows, height)

    def _read(self, e: Expr) -> tuple[Poly, bool]:
        """A polynomial with the low bits of `e`, and whether it is surely all of its value."""
        if not is_integer(e) or is_truth(e):
            raise NotAffine
        poly, is_exact = self._operation(e, type_of(e))
        too_big = any(abs(f) > (MAX_COEFFICIENT if m else 2 * LIMIT + 1) for m, f in poly.terms)
        if too_big or len(poly.terms) > MAX_TERMS or len(str(poly)) > 20 * MAX_TERMS:
            raise NotAffine
        self.used += poly.symbols
        return poly, is_exact

    def _operation(self, e: Expr, t: Scalar) -> tuple[Poly, bool]:
        signed = t.family is Family.SIGNED
        match e:
            case IntLit():
                return Poly.of(e.value), True
            case Affine():
                return e.poly, True
            case Ref(var=var) if var in self.known:
                return self.known[var], True
            case Ref(var=var) if var in self._invariant:
                return self.symbols.given(e, var.name), True
            case Member() if self._resolve and self._is_argument(e):
                return self.symbols.given(e, f"{variables(e)[0].name}_{e.name}"), True
            case Call(args=(Ref(var=image),)) if is_image_size(e) and image in self._invariant:
                return self.symbols.given(e, f"{image.name}_{e.callee.split('_')[-1]}"), True
            case Constant() | SizeOf():
                return self.symbols.given(e, e.name if isinstance(e, Constant) else "size"), True
            case Cast(operand=inner) if t != BOOL and is_integer(inner):
                return self._conversion(inner, t)
            case Unary(op="-"):
                poly, is_exact = self._read(e.operand)
                return -poly, signed and is_exact
            case Binary(op="+" | "-" | "*"):
                (a, a_exact), (b, b_exact) = self._read(e.left), self._read(e.right)
                poly = a * b if e.op == "*" else a + b if e.op == "+" else a - b
                return poly, signed and a_exact and b_exact
            case Binary(op="<<"):
                return self.modular(e.left) * self._power_of_two(e.right, t), False
            case Binary(op="/" | "%" | ">>" | "&" | "|" | "^"):
                return self._division(e, t), True
            case Conditional():
                return self._choice(e), True
            case Call(callee="mul24" | "mad24"):
                factors = [self.exact(arg) for arg in e.args[:2]]
                for factor in factors:
                    self.require(factor, _INT24 if signed else (0, (1 << 24) - 1), e.loc)
                addend = self.modular(e.args[2]) if e.callee == "mad24" else Poly()
                return factors[0] * factors[1] + addend, False
            case _ if self._resolve and (same := self._resolve(e)):
                return self._read(same)
        raise NotAffine

    def _is_argument(self, e: Member) -> bool:
        """Whether `e` is a field of a struct that is passed by value."""
        return isinstance(root(e), Ref) and self._invariant.issuperset(variables(e))

    def _conversion(self, e: Expr, t: Scalar) -> tuple[Poly, bool]:
        """An id or a size converts to `int` exactly, since the guard tests that it fits.

        Any other affine value is required to fit here, before a product makes it hard to bound.
        """
        source = type_of(e)
        poly, is_exact = (self.exact(e), True) if t.bits > source.bits else self._read(e)
        is_known = isinstance(e, Ref) and (e.var in self.known or e.var in self._invariant)
        is_size = is_known and source.family is Family.UNSIGNED and t.bits >= INT.bits
        if is_exact and (holds(t, source) or is_size):
            return poly, True
        is_coordinate = t == INT and all(len(monomial) < 2 for monomial, _ in poly.terms)
        if is_coordinate:
            self.require(poly, t.limits, e.loc)
        return poly, is_coordinate

    def _power_of_two(self, count: Expr, t: Scalar) -> Poly:
        """What a shift by `count` multiplies or divides by."""
        poly = self.exact(count)
        if poly.constant is not None:
            return Poly.of(1 << poly.constant % t.bits)
        if self.symbols.varies(poly):
            raise NotAffine
        return self.symbols.derived(Poly.of(1), "<<", poly)

    def _division(self, e: Binary, t: Scalar) -> Poly:
        """The operations that are, or can be, a division with remainder."""
        left = self.exact(e.left)
        right = self._power_of_two(e.right, t) if e.op == ">>" else self.exact(e.right)
        by = right.constant
        is_mask = e.op == "&" and by is not None and by >= 0 and by & (by + 1) == 0
        divides = (is_mask or e.op in ("/", "%", ">>")) and not self.symbols.varies(right)
        if divides and self.symbols.varies(left) and (radix := right + is_mask):
            rows, rest = left.divide(radix)
            if self._is_digit(rest, radix) and self._is_digit(rows, None):
                return rows if e.op in ("/", ">>") else rest
        is_quotient = e.op in ("/", ">>") and left.constant is None and self.symbols.is_wide
        is_named = is_quotient and not self.symbols.varies(left)
        if by is not None and by > 0 and not is_named and (is_mask or e.op in ("/", "%", ">>")):
            by += is_mask
            left = self.linear(left)
            quotient = left // by
            if e.op in ("/", "%") and not self._always(left, ">=", Poly()):
                above, below = (extreme("max", [p, Poly()]) for p in (left, -left))
                quotient = above // by - below // by
            return quotient if e.op in ("/", ">>") else left - quotient * by
        if self.symbols.varies(left) or self.symbols.varies(right):
            raise NotAffine
        if e.op == ">>":
            return self.symbols.derived(left, ">>", self.exact(e.right))
        return self.symbols.derived(left, e.op, right)

    def _always(self, left: Poly, op: str, right: Poly, where: isl.Set | None = None) -> bool:
        names = (left - right).symbols
        scope = self.domain & self._where & self.symbols.ranges(names)
        if where is not None:
            scope, names = scope & where, [*names, *sets.names_in(where)]
        return (scope & self.symbols.facts(names)).is_subset(sets.compare(left, op, right))

    def _choice(self, e: Conditional) -> Poly:
        """A choice that amounts to a minimum or a maximum, or to a clamp between ordered bounds.

        It is enough that it does so while none of its parameters is negative.
        """
        test = self.condition(e.condition)
        outer = self._where
        self._where = outer & test
        a = self.linear(self.exact(e.then))
        self._where = outer - test
        b = self.linear(self.exact(e.otherwise))
        self._where = outer
        ops: tuple[tuple[Literal["min", "max"], str, str], ...] = (
            ("min", "<=", ">="),
            ("max", ">=", "<="),
        )
        sizes = self.symbols.closure([*(a - b).symbols, *sets.names_in(test)])
        sizes = [n for n in sizes if not isinstance(self.symbols.parameters[n], Derived)]
        for signed in ([], sizes) if sizes and self.symbols.is_wide else ([],):
            usual = sets.intersection(sets.compare(Poly.of(n), ">=", 0) for n in signed)
            for op, if_so, if_not in ops:
                if self._always(a, if_so, b, usual & test) and self._always(
                    a, if_not, b, usual - test
                ):
                    for name in signed:
                        self.require(self.linear(Poly.of(name)), (0, LIMIT), e.loc)
                    return extreme(op, [a, b])
        raise NotAffine
