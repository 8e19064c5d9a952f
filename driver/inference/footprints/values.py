"""Evaluates the pure expressions of the normal form, for all work-items at once."""

import math
from dataclasses import dataclass, field

from polycl.inference.footprints.arithmetic import Arithmetic
from polycl.inference.footprints.conditions import (
    ALWAYS,
    NEVER,
    Condition,
    every,
    opposite,
    some,
)
from polycl.inference.footprints.faults import Meter
from polycl.inference.footprints.places import Place, place_of
from polycl.inference.footprints.reals import Interval, interval
from polycl.inference.footprints.survey import Survey
from polycl.inference.footprints.symbols import Symbols, hull
from polycl.inference.footprints.trial import Span, Trial
from polycl.ir.build import COMPARISONS, LOGICAL, as_extreme, is_integer, type_of
from polycl.ir.layout import size_of
from polycl.ir.nodes import (
    Binary,
    Call,
    Cast,
    Conditional,
    Constant,
    Designated,
    Expr,
    InitList,
    IntLit,
    Ref,
    Reinterpret,
    SizeOf,
    Unary,
    Var,
)
from polycl.ir.rewrite import children
from polycl.ir.types import BOOL, Scalar, Space, bare, pointee_of, qualifiers, scalar_of
from polycl.polyhedral.model.poly import Poly
from polycl.polyhedral.normalise.plain import leaf_of

Known = dict[Var, Poly | Interval]

_SIDES = {"get_image_width": 0, "get_image_height": 1, "get_image_depth": 2}


@dataclass
class Values:
    """`known` has the variables' values `when` control is here. It may leave any of them out.

    Without `wrapping`, integers have no limits, and results are only guesses.
    """

    survey: Survey
    trial: Trial
    meter: Meter
    wrapping: bool
    symbols: Symbols = field(default_factory=Symbols)
    known: Known = field(default_factory=dict)
    when: Condition = ALWAYS

    def of(self, e: Expr) -> Poly | Interval:
        return self.integer(e) if is_integer(e) else interval(e, self._real)

    def address(self, place: Place) -> Poly:
        """In bytes. A 64-bit index wraps as addresses do."""
        total = Poly.of(place.offset)
        for step in place.subscripts:
            exact = type_of(step.index).bits < 64
            total += (self.integer if exact else self._modular)(step.index) * step.size
        return total

    # Integers

    def integer(self, e: Expr) -> Poly:
        value = self._modular(e)
        if isinstance(e, IntLit | Ref) or not (self.wrapping or value.constant is not None):
            return value
        return Arithmetic(self.symbols, self.when).wrap(value, type_of(e))

    def _modular(self, e: Expr) -> Poly:
        """The value, give or take multiples of the range of its type."""
        self.meter.spend(1)
        t = type_of(e)
        match e:
            case IntLit(value=value) | Constant(value=int(value)):
                return Poly.of(value)
            case SizeOf(op="sizeof", subject=subject) if not isinstance(subject, Expr):
                return Poly.of(size_of(subject, self.survey.address_bits))
            case Cast() if t == BOOL:
                return self._truth(e.operand)
            case Cast(operand=inner) | Reinterpret(operand=inner) if is_integer(inner):
                narrows = t.bits <= type_of(inner).bits
                return self._modular(inner) if narrows else self.integer(inner)
            case Cast() if scalar_of(e.operand.type):
                return self._converted(e.operand, t, rounds=False)
            case Unary(op="-" | "~"):
                return -self._modular(e.operand) - (e.op == "~")
            case Unary(op="!"):
                return self._truth(e)
            case Binary():
                return self._truth(e) if e.op in COMPARISONS + LOGICAL else self._binary(e, t)
            case Conditional():
                return self._chosen(e)
            case Call():
                return self._called(e, t)
        return self._read(e, t)

    def _binary(self, e: Binary, t: Scalar) -> Poly:
        operand = self._modular if e.op in "+-" else self.integer
        a, b = operand(e.left), operand(e.right)
        return Arithmetic(self.symbols, self.when).apply(e.op, a, b, t)

    def _truth(self, e: Expr) -> Poly:
        return self.symbols.choose(self.condition(e), Poly.of(1), Poly())

    def _chosen(self, e: Conditional) -> Poly:
        if not (extreme := as_extreme(e)):
            test = self.condition(e.condition)
            return self.symbols.choose(test, self.integer(e.then), self.integer(e.otherwise))
        a, b = map(self.integer, extreme[1:])
        return self.symbols.extreme(extreme[0] == "max", a, b)

    def _called(self, e: Call, t: Scalar) -> Poly:
        match e.callee, e.args:
            case name, (Ref(var=image),) if name in _SIDES:
                return Poly.of(self.trial.images[image][_SIDES[name]])
            case "mul24" | "mad24", (a, b, *more):
                factors = self.integer(a), self.integer(b)
                product = Arithmetic(self.symbols, self.when).apply("*", *factors, t)
                return sum(map(self._modular, more), product)
            case name, (x,) if name.startswith("convert_") and not is_integer(x):
                return self._converted(x, t, rounds=True)
            case "clz" | "ctz" | "popcount", _:
                return self.symbols.unknown((0, t.bits))
        return self.symbols.unknown(t.limits)

    def _converted(self, e: Expr, t: Scalar, *, rounds: bool) -> Poly:
        bounds = interval(e, self._real)
        if not bounds.is_finite:
            return self.symbols.unknown(t.limits)
        down, up = (math.floor, math.ceil) if rounds else (math.trunc, math.trunc)
        low, high = down(bounds.low), up(bounds.high)
        fits = t.limits[0] <= low and high <= t.limits[1]
        return self.symbols.unknown((low, high) if fits else t.limits)

    # Variables and memory

    def _read(self, e: Expr, t: Scalar) -> Poly:
        if isinstance(e, Ref) and isinstance(value := self.known.get(e.var), Poly):
            return value
        if not (place := place_of(e)) or place.punned:
            return self.symbols.unknown(t.limits)
        if given := self.survey.input_at(place):
            return Poly.of(int(self.trial.values[given]))
        var = self.survey.whole(place.var)
        if var in self.survey.tables and leaf_of(var.type) == t:
            return self.symbols.unknown(
                self._listed(self.survey.tables[var], t), [self.address(place)], var
            )
        if not self._is_filled(place):
            return self.symbols.unknown(t.limits)
        address = self.address(place)
        if span := self.trial.data.integers(var, t):
            return self.symbols.unknown(span, [address], (var, t))
        if bare(place.type) != leaf_of(pointee_of(var.type)) or not self.survey.is_dense(var):
            return self.symbols.unknown(t.limits, [address], (var, t))
        return Arithmetic(self.symbols, self.when).wrap(self.symbols.floor(address, t.bits // 8), t)

    def _is_filled(self, place: Place) -> bool:
        """Whether `place` keeps what the host put there, and is read as the same type."""
        var = self.survey.whole(place.var)
        if var in self.survey.written or not self.survey.is_buffer(var):
            return False
        inner = pointee_of(var.type)
        is_same = self.survey.is_field(place.var) or leaf_of(inner) == bare(place.type)
        return is_same and qualifiers(inner).space is not Space.LOCAL

    def _listed(self, init: Expr, t: Scalar) -> Span:
        """Bounds on the numbers of an initialiser, and on the zeros that may follow them."""
        if isinstance(init, Designated):
            return self._listed(init.value, t)
        if is_integer(init) and not isinstance(init, InitList):
            return self.symbols.span(self.integer(init))
        parts = [self._listed(part, t) for part in children(init) if isinstance(part, Expr)]
        if not isinstance(init, InitList):
            return hull(*parts) if parts else t.limits
        length = getattr(bare(init.type), "length", None)
        is_full = len(parts) == length and not any(isinstance(i, Designated) for i in init.items)
        return hull(*parts, *([] if is_full and parts else [(0, 0)]))

    def _real(self, e: Expr) -> Interval:
        self.meter.spend(1)
        if is_integer(e):
            return Interval(*map(float, self.symbols.span(self.integer(e), self.when)))
        if isinstance(e, Ref) and isinstance(value := self.known.get(e.var), Interval):
            return value
        if (place := place_of(e)) and not place.punned:
            if given := self.survey.input_at(place):
                return Interval(self.trial.values[given], self.trial.values[given])
            if self._is_filled(place):
                return self._filled_reals(self.survey.whole(place.var))
        return Interval()

    def _filled_reals(self, buffer: Var) -> Interval:
        usual = Interval(*self.trial.data.reals)
        if not (kinds := set(self.trial.data.extremes.get(buffer, ()))):
            return usual
        return usual.hull(Interval(0.0, 0.0)) if kinds == {"zero"} else Interval()

    # Conditions

    def condition(self, e: Expr) -> Condition:
        match e:
            case Binary(_, "&&" | "||", left, right):
                join = every if e.op == "&&" else some
                return join(self.condition(left), self.condition(right))
            case Unary(op="!"):
                return opposite(self.condition(e.operand))
            case Binary(_, op, left, right) if op in COMPARISONS:
                if is_integer(left):
                    return self._compared(op, self.integer(left), self.integer(right))
                return self._compared_reals(op, left, right)
        if is_integer(e):
            return opposite(self.symbols.equal(self.integer(e), 0))
        return self.symbols.maybe() if scalar_of(e.type) else ALWAYS

    def _compared(self, op: str, a: Poly, b: Poly) -> Condition:
        if op in ("==", "!="):
            same = self.symbols.equal(a, b)
            return same if op == "==" else opposite(same)
        return self.symbols.at_least(a - b if op[0] == ">" else b - a, int(len(op) == 1))

    def _compared_reals(self, op: str, left: Expr, right: Expr) -> Condition:
        if scalar_of(left.type) is None:  # A pointer and null, which no argument is.
            return ALWAYS if op == "!=" else NEVER
        a, b = interval(left, self._real), interval(right, self._real)
        if a.is_finite and b.is_finite and (a.high < b.low or b.high < a.low):
            return self._compared(op, Poly.of(int(a.low > b.low)), Poly.of(int(a.low < b.low)))
        return self.symbols.maybe()
